// RUN: %opt %s -qf-take-fake-quant | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: @int8
// CHECK-NEXT: "quantfork.stats"(%arg0) <{layerStats = dense<[-1.000000e+00, 3.087500e+01]> : tensor<2xf32>}> {qf.by_hand}
// CHECK-NEXT: "tfl.quantize"{{.*}} -> tensor<4x!quant.uniform<i8:f32, 1.250000e-01:-120>>
// CHECK-NEXT: "tfl.dequantize"
func.func @int8(%x: !t) -> !t {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[-9.0, 9.0]> : tensor<2xf32>}> : (!t) -> !t
  %1 = "tfl.fake_quant"(%0) <{min = -1.0 : f32, max = 30.875 : f32, num_bits = 8 : i32}> {qf.choice = {scheme = "int8"}} : (!t) -> !t
  return %1 : !t
}

// Symmetric 16-bit integers would not clip at -1, so the 8 bits that were trained stay.
// CHECK-LABEL: @int16
// CHECK: "tfl.quantize"{{.*}}<i8:f32
// CHECK: "tfl.quantize"{{.*}}<i16:f32
func.func @int16(%x: !t, %y: !t) {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[-9.0, 9.0]> : tensor<2xf32>}> : (!t) -> !t
  %1 = "tfl.fake_quant"(%0) <{min = -1.0 : f32, max = 30.875 : f32, num_bits = 8 : i32}> {qf.choice = {scheme = "int16x8"}} : (!t) -> !t
  %2 = "quantfork.stats"(%y) <{layerStats = dense<[0.0, 9.0]> : tensor<2xf32>}> : (!t) -> !t
  %3 = "tfl.fake_quant"(%2) <{min = 0.0 : f32, max = 6.0 : f32, num_bits = 8 : i32}> {qf.choice = {scheme = "int16x8"}} : (!t) -> !t
  return
}

// Float activations, and an empty range.
// CHECK-LABEL: @left_alone
// CHECK-COUNT-2: tfl.fake_quant
func.func @left_alone(%x: !t) {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[-9.0, 9.0]> : tensor<2xf32>}> : (!t) -> !t
  %1 = "tfl.fake_quant"(%0) <{min = 0.0 : f32, max = 6.0 : f32, num_bits = 8 : i32}> : (!t) -> !t
  %2 = "tfl.fake_quant"(%0) <{min = 0.0 : f32, max = 0.0 : f32, num_bits = 8 : i32}> {qf.choice = {scheme = "int8"}} : (!t) -> !t
  return
}
