// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-choose-params -qf-correct-bias="%{stats}" | FileCheck %s

// The channels of tensor 1 have the means 2 and 1. With a scale of 1, the weights 0.25 and 0.75 round by -0.25 and 0.25.
// The op whose weights are exact keeps the bias that the two share.
// CHECK-LABEL: @shared_bias
// CHECK: %[[OLD:.*]] = "tfl.pseudo_const"() <{value = dense<[1.000000e+01, 2.000000e+01]>
// CHECK: "tfl.quantize"(%[[OLD]])
// CHECK: %[[NEW:.*]] = "tfl.pseudo_const"() <{value = dense<[1.025000e+01, 1.950000e+01]>
// CHECK-NEXT: %[[INTEGERS:.*]] = "tfl.quantize"(%[[NEW]]){{.*}}qf.fold
// CHECK-NEXT: %[[BIAS:.*]] = "tfl.dequantize"(%[[INTEGERS]])
// CHECK-NEXT: "tfl.fully_connected"(%{{.*}}, %{{.*}}, %[[BIAS]])
// CHECK-NOT: "tfl.pseudo_const"
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @shared_bias(%x: !row {qf.tensor = {index = 1 : i32}}) -> (!row, !row) {
  %bias = "tfl.pseudo_const"() <{value = dense<[10.0, 20.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %rounded = "tfl.pseudo_const"() <{value = dense<[[127.0, 0.25], [0.75, 127.0]]> : !matrix}> : () -> !matrix
  %exact = "tfl.pseudo_const"() <{value = dense<[[127.0, 1.0], [2.0, 127.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %rounded, %bias) {qf.tensors = [{index = 3 : i32}]} : (!row, !matrix, tensor<2xf32>) -> !row
  %1 = "tfl.fully_connected"(%x, %exact, %bias) {qf.tensors = [{index = 3 : i32}]} : (!row, !matrix, tensor<2xf32>) -> !row
  return %0, %1 : !row, !row
}

// -----

// The outer taps of a 1x3 window meet padding at one of four positions.
// CHECK-LABEL: @padding
// CHECK: dense<[3.750000e-01, -1.875000e-01]>
!image = tensor<1x1x4x2xf32>
func.func @padding(%x: !image {qf.tensor = {index = 1 : i32}}) -> !image {
  %bias = "tfl.pseudo_const"() <{value = dense<0.0> : tensor<2xf32>}> : () -> tensor<2xf32>
  %w = "tfl.pseudo_const"() <{value = dense<[[[[0.25, 0.0], [127.0, 127.0], [0.0, 0.75]]]]> : tensor<1x1x3x2xf32>}> : () -> tensor<1x1x3x2xf32>
  %0 = "tfl.depthwise_conv_2d"(%x, %w, %bias) <{padding = "SAME"}> {qf.tensors = [{index = 3 : i32}]} : (!image, tensor<1x1x3x2xf32>, tensor<2xf32>) -> !image
  return %0 : !image
}

// -----

// A bias is added where the shift shows in the result. The input's statistics follow its factors.
// CHECK-LABEL: @no_bias
// CHECK: dense<[1.000000e+00, -5.000000e-01]>
// CHECK-NEXT: name = "fine/bias"
// CHECK-NOT: coarse/bias
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @no_bias(%x: !row {qf.tensor = {factors = array<f32: 1.0, 4.0>, index = 1 : i32}}) -> (!row, !row) {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_const"() <{value = dense<[[127.0, 0.25], [0.75, 127.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w, %none) {qf.tensors = [{index = 1 : i32, name = "fine"}]} : (!row, !matrix, none) -> !row
  %1 = "tfl.fully_connected"(%x, %w, %none) {qf.tensors = [{index = 3 : i32, name = "coarse"}]} : (!row, !matrix, none) -> !row
  return %0, %1 : !row, !row
}
