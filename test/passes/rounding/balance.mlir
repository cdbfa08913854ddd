// RUN: quantfold-opt %s -tfl-prepare-quantize-dynamic-range='policy=runtime min-elements-for-weights=0' -qf-balance | FileCheck %s
// RUN: quantfold-opt %s -tfl-prepare-quantize-dynamic-range='min-elements-for-weights=0' -qf-balance | FileCheck %s --check-prefix=CONVERTER

// CONVERTER-NOT: qf.balance

// CHECK-LABEL: func.func @convolutions
// CHECK: qf.balance = "channels"{{.*}}(tensor<2x3x3x4xf32>)
// CHECK: qf.balance = "kernels"{{.*}}(tensor<1x3x3x2xf32>)
// CHECK: qf.balance = "rows"{{.*}}(tensor<5x1x1x2xf32>)
// CHECK: qf.balance = "rows"{{.*}}(tensor<3x2x2x5xf32>)
func.func @convolutions(%x: tensor<1x8x8x4xf32>, %size: tensor<4xi32>) -> tensor<1x16x16x3xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %full = arith.constant dense<0.1> : tensor<2x3x3x4xf32>
  %depthwise = arith.constant dense<0.2> : tensor<1x3x3x2xf32>
  %pointwise = arith.constant dense<0.3> : tensor<5x1x1x2xf32>
  %spread = arith.constant dense<0.4> : tensor<3x2x2x5xf32>
  %0 = "tfl.conv_2d"(%x, %full, %none) {padding = "SAME"} : (tensor<1x8x8x4xf32>, tensor<2x3x3x4xf32>, none) -> tensor<1x8x8x2xf32>
  %1 = "tfl.depthwise_conv_2d"(%0, %depthwise, %none) {padding = "SAME"} : (tensor<1x8x8x2xf32>, tensor<1x3x3x2xf32>, none) -> tensor<1x8x8x2xf32>
  %2 = "tfl.conv_2d"(%1, %pointwise, %none) {padding = "SAME"} : (tensor<1x8x8x2xf32>, tensor<5x1x1x2xf32>, none) -> tensor<1x8x8x5xf32>
  %3 = "tfl.transpose_conv"(%size, %spread, %2, %none) {padding = "SAME", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<4xi32>, tensor<3x2x2x5xf32>, tensor<1x8x8x5xf32>, none) -> tensor<1x16x16x3xf32>
  return %3 : tensor<1x16x16x3xf32>
}

// CHECK-LABEL: func.func @after_a_relu
// CHECK: qf.balance = "rows"{{.*}}(tensor<3x40xf32>)
func.func @after_a_relu(%x: tensor<1x5x8xf32>, %shape: tensor<2xi32>) -> tensor<1x3xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<0.5> : tensor<3x40xf32>
  %0 = "tfl.relu"(%x) : (tensor<1x5x8xf32>) -> tensor<1x5x8xf32>
  %1 = "tfl.reshape"(%0, %shape) : (tensor<1x5x8xf32>, tensor<2xi32>) -> tensor<1x40xf32>
  %2 = "tfl.fully_connected"(%1, %w, %none) : (tensor<1x40xf32>, tensor<3x40xf32>, none) -> tensor<1x3xf32>
  return %2 : tensor<1x3xf32>
}

// Neither an input of both signs, nor a sequence of tokens.
// CHECK-LABEL: func.func @transformer
// CHECK-NOT: qf.balance
func.func @transformer(%x: tensor<1x40xf32>, %tokens: tensor<1x7x40xf32>) -> (tensor<1x4xf32>, tensor<1x7x5xf32>) {
  %none = "tfl.no_value"() {value} : () -> none
  %v = arith.constant dense<0.6> : tensor<4x40xf32>
  %w = arith.constant dense<0.7> : tensor<5x40xf32>
  %0 = "tfl.fully_connected"(%x, %v, %none) : (tensor<1x40xf32>, tensor<4x40xf32>, none) -> tensor<1x4xf32>
  %1 = "tfl.gelu"(%tokens) : (tensor<1x7x40xf32>) -> tensor<1x7x40xf32>
  %2 = "tfl.fully_connected"(%1, %w, %none) : (tensor<1x7x40xf32>, tensor<5x40xf32>, none) -> tensor<1x7x5xf32>
  return %0, %2 : tensor<1x4xf32>, tensor<1x7x5xf32>
}
