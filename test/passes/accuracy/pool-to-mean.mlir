// RUN: %opt %s -qf-pool-to-mean | FileCheck %s

!image = tensor<?x3x5x4xf32>
!pixel = tensor<?x1x1x4xf32>

// CHECK-LABEL: @global
// CHECK-NEXT: %[[AXES:.*]] = "tfl.pseudo_const"() <{value = dense<[1, 2]> : tensor<2xi32>}>
// CHECK-NEXT: %[[MEAN:.*]] = "tfl.mean"(%arg0, %[[AXES]]) <{keep_dims = true}> {qf.choice = {scheme = "int8"}, qf.tensors = [{index = 7 : i32, name = "pool"}]}
// CHECK-NEXT: return %[[MEAN]]
func.func @global(%x: !image) -> !pixel {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 3 : i32, filter_width = 5 : i32, fused_activation_function = "NONE"}> {qf.tensors = [{index = 7 : i32, name = "pool"}]} : (!image) -> !pixel
  return %0 : !pixel
}

// The range gets headroom, but none past what the operand holds.
// CHECK-LABEL: @headroom
// CHECK: "tfl.mean"
// CHECK-NEXT: dense<[0.000000e+00, 9.500000e+00]>
func.func @headroom(%x: !image) -> !pixel {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[0.0, 100.0]> : tensor<2xf32>}> : (!image) -> !image
  %1 = "tfl.average_pool_2d"(%0) <{filter_height = 3 : i32, filter_width = 5 : i32, fused_activation_function = "NONE"}> : (!image) -> !pixel
  %2 = "quantfork.stats"(%1) <{layerStats = dense<[0.5, 8.5]> : tensor<2xf32>}> : (!pixel) -> !pixel
  return %2 : !pixel
}

// A window that misses a column, an activation, another scheme, an image of any size, and a malformed op.
// CHECK-LABEL: @left_alone
// CHECK-NOT: tfl.mean
func.func @left_alone(%x: !image, %any: tensor<1x?x?x4xf32>) {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 3 : i32, filter_width = 4 : i32, fused_activation_function = "NONE"}> : (!image) -> !pixel
  %1 = "tfl.average_pool_2d"(%x) <{filter_height = 3 : i32, filter_width = 5 : i32, fused_activation_function = "RELU"}> : (!image) -> !pixel
  %2 = "tfl.average_pool_2d"(%x) <{filter_height = 3 : i32, filter_width = 5 : i32, fused_activation_function = "NONE"}> {qf.choice = {scheme = "float"}} : (!image) -> !pixel
  %3 = "tfl.average_pool_2d"(%any) <{filter_height = 3 : i32, filter_width = 5 : i32, fused_activation_function = "NONE"}> : (tensor<1x?x?x4xf32>) -> !pixel
  %4 = "tfl.average_pool_2d"() : () -> !pixel
  return
}
