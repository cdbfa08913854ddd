// RUN: %opt %s -qf-legalize-ops="target=micro" | FileCheck %s --check-prefixes=CHECK,MICRO
// RUN: %opt %s -qf-legalize-ops="target=gpu" | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: %opt %s -qf-legalize-ops="target=ethos-u scheme=int16x8" | FileCheck %s --check-prefix=NPU
// RUN: %opt %s -o %t && %opt %s -qf-legalize-ops | diff - %t

!row = tensor<1x4xf32>
!image = tensor<1x8x8x4xf32>

// The result keeps its name and its range, and the parts take that range.
// CHECK-LABEL: @many_inputs
// MICRO: "tfl.concatenation"(%arg0, %arg0, %arg0, %arg0){{.*}}name = "all/0"{{.*}}-> tensor<4x4xf32>
// MICRO-NEXT: "quantfork.stats"{{.*}}[-1.000000e+00, 2.000000e+00]
// MICRO: "tfl.concatenation"(%arg0, %arg0, %arg0){{.*}}-> tensor<3x4xf32>
// MICRO: %[[ALL:.*]] = "tfl.concatenation"({{%[0-9]+, %[0-9]+, %[0-9]+}}){{.*}}index = 5 : i32, name = "all"
// MICRO-NEXT: "quantfork.stats"(%[[ALL]])
// MICRO-NEXT: return
// GPU-NEXT: "tfl.concatenation"
// GPU-NEXT: "quantfork.stats"
// GPU-NEXT: return
func.func @many_inputs(%x: !row) -> tensor<11x4xf32> {
  %0 = "tfl.concatenation"(%x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x) <{axis = -2 : i32, fused_activation_function = "NONE"}> {qf.tensors = [{index = 5 : i32, name = "all"}]} : (!row, !row, !row, !row, !row, !row, !row, !row, !row, !row, !row) -> tensor<11x4xf32>
  %1 = "quantfork.stats"(%0) <{layerStats = dense<[-1.0, 2.0]> : tensor<2xf32>}> : (tensor<11x4xf32>) -> tensor<11x4xf32>
  return %1 : tensor<11x4xf32>
}

// Both have the op in float. It is rewritten only where it would have to stay so, and new ops keep its choice.
// CHECK-LABEL: @for_integers
// CHECK: "tfl.mul"(%arg0, %arg0){{.*}}qf.choice = {scheme = "int8"}
// CHECK-NEXT: "tfl.square"
func.func @for_integers(%x: !row) -> (!row, !row) {
  %0 = "tfl.square"(%x) {qf.choice = {scheme = "int8"}} : (!row) -> !row
  %1 = "tfl.square"(%x) {qf.choice = {scheme = "float"}} : (!row) -> !row
  return %0, %1 : !row, !row
}

// A form that is no better leaves nothing behind.
// CHECK-LABEL: @no_better
// CHECK-NEXT: "tfl.pseudo_const"
// CHECK-NEXT: "tfl.tile"
// CHECK-NEXT: return
func.func @no_better(%x: tensor<4xui8>) -> tensor<8xui8> {
  %copies = "tfl.pseudo_const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = "tfl.tile"(%x, %copies) : (tensor<4xui8>, tensor<1xi32>) -> tensor<8xui8>
  return %0 : tensor<8xui8>
}

// The pad of the first form would stop Vela, and so gets a form in turn.
// CHECK-LABEL: @far_stride
// CHECK: "tfl.conv_2d"(%arg0,{{.*}}padding = "SAME"
// NPU-LABEL: @far_stride
// NPU-NOT: "tfl.pad"
// NPU: "tfl.concatenation"{{.*}}-> tensor<1x9x8x4xf32>
// NPU: %[[PADDED:.*]] = "tfl.concatenation"{{.*}}-> tensor<1x9x9x4xf32>
// NPU: "tfl.conv_2d"(%[[PADDED]],{{.*}}padding = "VALID"
func.func @far_stride(%x: !image) -> tensor<1x2x2x2xf32> {
  %w = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<2x5x5x4xf32>}> : () -> tensor<2x5x5x4xf32>
  %b = "tfl.pseudo_const"() <{value = dense<0.0> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) <{padding = "SAME", stride_h = 4 : i32, stride_w = 4 : i32}> : (!image, tensor<2x5x5x4xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// Ranges of new tensors follow from the input's.
// NPU-LABEL: @prelu
// NPU: "tfl.relu"
// NPU-NEXT: [0.000000e+00, 3.000000e+00]
// NPU: "tfl.minimum"
// NPU-NEXT: [-2.000000e+00, 0.000000e+00]
// NPU: "tfl.mul"
// NPU-NEXT: [-1.000000e+00, 5.000000e-01]
// NPU: "tfl.add"
func.func @prelu(%x: !row) -> !row {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[-2.0, 3.0]> : tensor<2xf32>}> : (!row) -> !row
  %slopes = "tfl.pseudo_const"() <{value = dense<[0.5, 0.1, -0.25, 0.0]> : tensor<4xf32>}> : () -> tensor<4xf32>
  %1 = "tfl.prelu"(%0, %slopes) : (!row, tensor<4xf32>) -> !row
  %2 = "quantfork.stats"(%1) <{layerStats = dense<[-1.0, 3.0]> : tensor<2xf32>}> : (!row) -> !row
  return %2 : !row
}

// Seeds for the fuzzer, and ops that do not fit their forms.
// CHECK-LABEL: @odd
// CHECK: "tfl.select"(%arg0)
func.func @odd(%x: !row, %image: !image, %ids: tensor<1x2xi32>, %any: tensor<*xf32>) {
  %pair = "tfl.pseudo_const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %wide = "tfl.pseudo_const"() <{value = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : () -> tensor<2x2xi64>
  %pads = "tfl.pseudo_const"() <{value = dense<1> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %half = "tfl.pseudo_const"() <{value = dense<0.5> : tensor<f32>}> : () -> tensor<f32>
  %w = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<4x4xf32>}> : () -> tensor<4x4xf32>
  %0 = "tfl.select"(%x) : (!row) -> !row
  %1 = "tfl.tile"(%any, %pair) : (tensor<*xf32>, tensor<2xi32>) -> !row
  %2 = "tfl.pad"(%x, %wide) : (!row, tensor<2x2xi64>) -> tensor<2x9xf32>
  %3 = "tfl.space_to_batch_nd"(%image, %pair, %pads) : (!image, tensor<2xi32>, tensor<2x2xi32>) -> tensor<2x10x5x4xf32>
  %4 = "tfl.strided_slice"(%x, %pair, %pair, %pair) <{shrink_axis_mask = 1 : i32}> : (!row, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<4xf32>
  %5 = "tfl.gather"(%x, %ids) <{axis = 1 : i32}> : (!row, tensor<1x2xi32>) -> tensor<1x1x2xf32>
  %6 = "tfl.mean"(%x, %pair) : (!row, tensor<2xi32>) -> tensor<1xf32>
  %7 = "tfl.pow"(%x, %half) : (!row, tensor<f32>) -> !row
  %8 = "tfl.gelu"(%x) : (!row) -> !row
  %9 = "tfl.batch_matmul"(%w, %w) <{adj_x = true, adj_y = true}> : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %10 = "tfl.transpose_conv"(%pair, %image, %image) <{padding = "SAME", stride_h = 3 : i32, stride_w = 3 : i32}> : (tensor<2xi32>, !image, !image) -> tensor<1x24x24x1xf32>
  %11 = "tfl.add_n"(%x, %x, %any) : (!row, !row, tensor<*xf32>) -> !row
  %12 = "tfl.softmax"(%x) <{beta = 2.0 : f32}> : (!row) -> !row
  %13 = "tfl.squeeze"(%x) : (!row) -> tensor<4xf32>
  return
}
