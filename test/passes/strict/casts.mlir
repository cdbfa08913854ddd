// RUN: %opt %s -qf-integer-casts | FileCheck %s

!t = tensor<8xf32>

// CHECK-LABEL: @flags
// CHECK-NEXT: %[[WHOLE:.*]] = "tfl.cast"(%arg0) {{.*}} -> tensor<8x!quant.uniform<i8:f32, 1.000000e+00>>
// CHECK-NEXT: "tfl.dequantize"(%[[WHOLE]])
func.func @flags(%x: tensor<8xi1>) -> !t {
  %0 = "tfl.cast"(%x) : (tensor<8xi1>) -> !t
  %1 = "quantfork.stats"(%0) <{layerStats = dense<[0.0, 1.0]> : tensor<2xf32>}> : (!t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @saturated
// CHECK-NEXT: dense<-128> : tensor<i64>
// CHECK-NEXT: "tfl.maximum"
// CHECK-NEXT: dense<127> : tensor<i64>
// CHECK-NEXT: "tfl.minimum"
// CHECK-NEXT: "tfl.cast"
func.func @saturated(%x: tensor<8xi64>) -> !t {
  %0 = "tfl.cast"(%x) : (tensor<8xi64>) -> !t
  %1 = "quantfork.stats"(%0) <{layerStats = dense<[0.0, 100.0]> : tensor<2xf32>}> : (!t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @too_large
// CHECK-NEXT: "tfl.cast"(%arg0) : (tensor<8xi32>) -> tensor<8xf32>
func.func @too_large(%x: tensor<8xi32>) -> !t {
  %0 = "tfl.cast"(%x) : (tensor<8xi32>) -> !t
  %1 = "quantfork.stats"(%0) <{layerStats = dense<[0.0, 300.0]> : tensor<2xf32>}> : (!t) -> !t
  return %1 : !t
}
