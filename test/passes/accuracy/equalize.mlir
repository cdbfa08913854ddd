// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-equalize="%{stats}" | FileCheck %s --check-prefixes=CHECK,CHANNEL
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-equalize="%{stats} per-tensor" | FileCheck %s --check-prefixes=CHECK,TENSOR
// RUN: not %opt %s -split-input-file -qf-equalize 2>&1 | FileCheck %s --check-prefix=ERROR
// ERROR: needs statistics: give stats=FILE

// The channels of tensor 1 reach 16 and 1, so half-way is a factor of 4. The pad hands it on; the shared bias is copied.
// CHECK-LABEL: @depthwise
// CHANNEL: %[[SHARED:.*]] = "tfl.pseudo_const"() <{value = dense<[3.000000e+00, 5.000000e+00]>
// CHANNEL: dense<{{\[+}}1.000000e+00, 2.000000e+00{{[][, ]+}}1.200000e+01, 1.600000e+01
// CHANNEL: dense<[3.000000e+00, 2.000000e+01]>
// CHANNEL: "tfl.conv_2d"{{.*}}qf.choice = {scheme = "int8"}, qf.tensors = [{factors = array<f32: 1.000000e+00, 4.000000e+00>, index = 1 : i32, name = "a/scaled"}]
// CHANNEL: "tfl.pad"{{.*}}name = "padded/scaled"
// CHANNEL: dense<{{\[+}}7.000000e+00, 2.000000e+00]
// CHANNEL: "tfl.depthwise_conv_2d"(%{{.*}}, %{{.*}}, %[[SHARED]]){{.*}}name = "b"
!image = tensor<1x2x2x2xf32>
!padded = tensor<1x4x4x2xf32>
func.func @depthwise(%x: !image) -> !padded {
  %w = "tfl.pseudo_const"() <{value = dense<[[[[1.0, 2.0]]], [[[3.0, 4.0]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %bias = "tfl.pseudo_const"() <{value = dense<[3.0, 5.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %a = "tfl.conv_2d"(%x, %w, %bias) <{fused_activation_function = "RELU"}> {qf.tensors = [{index = 1 : i32, name = "a"}]} : (!image, tensor<2x1x1x2xf32>, tensor<2xf32>) -> !image
  %sizes = "tfl.pseudo_const"() <{value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>}> : () -> tensor<4x2xi32>
  %p = "tfl.pad"(%a, %sizes) {qf.tensors = [{index = 1 : i32, name = "padded"}]} : (!image, tensor<4x2xi32>) -> !padded
  %d = "tfl.pseudo_const"() <{value = dense<[[[[7.0, 8.0]]]]> : tensor<1x1x1x2xf32>}> : () -> tensor<1x1x1x2xf32>
  %b = "tfl.depthwise_conv_2d"(%p, %d, %bias) {qf.tensors = [{index = 0 : i32, name = "b"}]} : (!padded, tensor<1x1x1x2xf32>, tensor<2xf32>) -> !padded
  return %b : !padded
}

// -----

// A channel that reaches the limit of a ReLU6 keeps its size, whatever the weights would like.
// CHECK-LABEL: @relu6
// CHANNEL-NOT: scaled
// TENSOR: factors = array<f32: 1.000000e+00, {{.*}}>, index = 2
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @relu6(%x: !row) -> !row {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_const"() <{value = dense<[[64.0, 1.0], [1.0, 0.5]]> : !matrix}> : () -> !matrix
  %a = "tfl.fully_connected"(%x, %w, %none) <{fused_activation_function = "RELU6"}> {qf.tensors = [{index = 2 : i32, name = "a"}]} : (!row, !matrix, none) -> !row
  %v = "tfl.pseudo_const"() <{value = dense<[[1.0, 64.0], [0.5, 1.0]]> : !matrix}> : () -> !matrix
  %b = "tfl.fully_connected"(%a, %v, %none) : (!row, !matrix, none) -> !row
  return %b : !row
}

// -----

// An output, shared weights, a tanh, an op of another scheme, and weights that do not fit.
// CHECK-LABEL: @left_alone
// CHECK-NOT: scaled
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @left_alone(%x: !row) -> (!row, !row) {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w0 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 10.0]]> : !matrix}> : () -> !matrix
  %w1 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 11.0]]> : !matrix}> : () -> !matrix
  %w2 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 12.0]]> : !matrix}> : () -> !matrix
  %w3 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 13.0]]> : !matrix}> : () -> !matrix
  %w4 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 14.0]]> : !matrix}> : () -> !matrix
  %w5 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 15.0]]> : !matrix}> : () -> !matrix
  %odd = "tfl.pseudo_const"() <{value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>}> : () -> tensor<3xf32>
  %output = "tfl.fully_connected"(%x, %w0, %none) {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %tanh = "tfl.fully_connected"(%output, %w1, %none) <{fused_activation_function = "TANH"}> {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %0 = "tfl.fully_connected"(%tanh, %w2, %none) {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %1 = "tfl.fully_connected"(%0, %w3, %none) {qf.choice = {scheme = "dynamic-int8"}, qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %2 = "tfl.fully_connected"(%1, %w4, %none) {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %3 = "tfl.fully_connected"(%2, %w4, %none) {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %4 = "tfl.fully_connected"(%3, %w5, %none) {qf.tensors = [{index = 1 : i32}]} : (!row, !matrix, none) -> !row
  %5 = "tfl.conv_2d"(%4, %odd) : (!row, tensor<3xf32>) -> !row
  return %output, %5 : !row, !row
}
