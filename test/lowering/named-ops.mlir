// Ops become linalg's and tensor's named ops, so that back ends recognise them.
// RUN: %opt %s -qf-lower-to-linalg | FileCheck %s --implicit-check-not=tfl. --implicit-check-not=quant.

!a = !quant.uniform<i8:f32, 0.5:-3>
!w = !quant.uniform<i8<-127:127>:f32, 0.01>
!u = !quant.uniform<u8:f32, 0.5:100>
!s = !quant.uniform<i16:f32, 0.5>
!b = !quant.uniform<i32:f32, 0.005>

// CHECK-LABEL: func.func @convolutions
// CHECK:       tensor.pad
// CHECK:         tensor.yield %c-3_i8
// CHECK:       linalg.conv_2d_nhwc_fhwc_q
// CHECK:       linalg.depthwise_conv_2d_nhwc_hwc_q
// CHECK:       linalg.conv_2d_nhwgc_gfhwc_q
// CHECK:       linalg.conv_2d_nhwc_fhwc_q {{.*}} -> tensor<1x2x2x16xi32>
// CHECK:       linalg.transpose
// CHECK:       linalg.pooling_nhwc_max {
func.func @convolutions(%x: tensor<1x4x4x4x!a>, %full: tensor<4x3x3x4x!w>, %depthwise: tensor<1x3x3x4x!w>, %grouped: tensor<4x1x1x2x!w>, %bias: tensor<4x!b>) -> tensor<1x2x2x4x!a> {
  %0 = "tfl.conv_2d"(%x, %full, %bias) <{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}> : (tensor<1x4x4x4x!a>, tensor<4x3x3x4x!w>, tensor<4x!b>) -> tensor<1x4x4x4x!a>
  %1 = "tfl.depthwise_conv_2d"(%0, %depthwise, %bias) <{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32}> : (tensor<1x4x4x4x!a>, tensor<1x3x3x4x!w>, tensor<4x!b>) -> tensor<1x2x2x4x!a>
  %2 = "tfl.conv_2d"(%1, %grouped, %bias) <{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32}> : (tensor<1x2x2x4x!a>, tensor<4x1x1x2x!w>, tensor<4x!b>) -> tensor<1x2x2x4x!a>
  %shape = "tfl.pseudo_const"() <{value = dense<[1, 4, 4, 4]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %none = "tfl.no_value"() <{value}> : () -> none
  %3 = "tfl.transpose_conv"(%shape, %full, %2, %none) <{padding = "SAME", stride_h = 2 : i32, stride_w = 2 : i32}> : (tensor<4xi32>, tensor<4x3x3x4x!w>, tensor<1x2x2x4x!a>, none) -> tensor<1x4x4x4x!a>
  %4 = "tfl.max_pool_2d"(%3) <{filter_height = 2 : i32, filter_width = 2 : i32, stride_h = 2 : i32, stride_w = 2 : i32, padding = "VALID"}> : (tensor<1x4x4x4x!a>) -> tensor<1x2x2x4x!a>
  return %4 : tensor<1x2x2x4x!a>
}

// Named ops sign-extend, so uint8 has its top bit flipped and 128 taken off its zero point.
// CHECK-LABEL: func.func @unsigned
// CHECK:       linalg.pooling_nhwc_max_unsigned
// CHECK-COUNT-2: arith.xori %in, %c-128_i8
// CHECK:       linalg.quantized_matmul ins(%{{.*}}, %{{.*}}, %c-28_i32
// CHECK:         arith.mulf %{{.*}} : f64
func.func @unsigned(%x: tensor<1x2x2x4x!u>) -> tensor<1x2x!u> {
  %0 = "tfl.max_pool_2d"(%x) <{filter_height = 2 : i32, filter_width = 2 : i32, stride_h = 2 : i32, stride_w = 2 : i32, padding = "VALID"}> : (tensor<1x2x2x4x!u>) -> tensor<1x1x1x4x!u>
  %weights = "tfl.pseudo_qconst"() <{qtype = tensor<2x4x!u>, value = dense<200> : tensor<2x4xui8>}> : () -> tensor<2x4x!u>
  %1 = "tfl.fully_connected"(%0, %weights) : (tensor<1x1x1x4x!u>, tensor<2x4x!u>) -> tensor<1x2x!u>
  return %1 : tensor<1x2x!u>
}

// With no zero points, the plain named op serves.
// CHECK-LABEL: func.func @int16
// CHECK:       linalg.transpose
// CHECK:       linalg.batch_matmul ins({{.*}} : tensor<2x3x4xi16>, tensor<2x4x3xi16>) {{.*}} -> tensor<2x3x3xi64>
// CHECK:       tensor.concat dim(2)
// CHECK:       tensor.extract_slice %{{.*}}[0, 1, 2] [2, 2, 5] [1, 1, 1]
// CHECK:       linalg.reduce {{.*}} dimensions = [1]
func.func @int16(%x: tensor<2x3x4x!s>) -> tensor<2x5x!s> {
  %0 = "tfl.batch_matmul"(%x, %x) <{adj_x = false, adj_y = true}> : (tensor<2x3x4x!s>, tensor<2x3x4x!s>) -> tensor<2x3x3x!s>
  %1 = "tfl.concatenation"(%0, %x) <{axis = -1 : i32}> : (tensor<2x3x3x!s>, tensor<2x3x4x!s>) -> tensor<2x3x7x!s>
  %begin = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %size = arith.constant dense<-1> : tensor<3xi32>
  %2 = "tfl.slice"(%1, %begin, %size) : (tensor<2x3x7x!s>, tensor<3xi32>, tensor<3xi32>) -> tensor<2x2x5x!s>
  %axis = arith.constant dense<1> : tensor<i32>
  %3 = "tfl.mean"(%2, %axis) <{keep_dims = false}> : (tensor<2x2x5x!s>, tensor<i32>) -> tensor<2x5x!s>
  return %3 : tensor<2x5x!s>
}
