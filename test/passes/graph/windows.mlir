// RUN: %opt %s -qf-fold-dilations | FileCheck %s --check-prefix=DILATED
// RUN: %opt %s -qf-fold-dilations -qf-fuse-pads | FileCheck %s

!image = tensor<?x8x8x1xf32>
!filter = tensor<1x3x3x1xf32>
!pairs = tensor<2x2xi32>
!any = tensor<1x?x?x1xf32>

// DILATED-LABEL: @dilated
// DILATED-NEXT: %[[PADS:.*]] = "tfl.pseudo_const"() <{value = dense<{{\[\[}}0, 0], [2, 2], [2, 2], [0, 0]]>
// DILATED-NEXT: "tfl.pad"(%arg0, %[[PADS]]) {qf.tensors = [{measured_as = 1 : i32, name = "blocks/padded"}]} {{.*}} -> tensor<?x12x12x1xf32>
// CHECK-LABEL: @dilated
// CHECK-NEXT: "tfl.conv_2d"(%arg0, %arg1) <{dilation_h_factor = 2 : i32, dilation_w_factor = 2 : i32, padding = "SAME"}> {qf.tensors = [{index = 3 : i32, name = "y"}]}
// CHECK-NEXT: return
func.func @dilated(%x: !image, %w: !filter) -> !image {
  %blocks = "tfl.pseudo_const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
  %pads = "tfl.pseudo_const"() <{value = dense<2> : !pairs}> : () -> !pairs
  %crops = "tfl.pseudo_const"() <{value = dense<0> : !pairs}> : () -> !pairs
  %0 = "tfl.space_to_batch_nd"(%x, %blocks, %pads) {qf.tensors = [{index = 1 : i32, name = "blocks"}]} : (!image, tensor<2xi32>, !pairs) -> tensor<?x6x6x1xf32>
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID"}> : (tensor<?x6x6x1xf32>, !filter) -> tensor<?x4x4x1xf32>
  %2 = "tfl.batch_to_space_nd"(%1, %blocks, %crops) {qf.tensors = [{index = 3 : i32, name = "y"}]} : (tensor<?x4x4x1xf32>, tensor<2xi32>, !pairs) -> !image
  return %2 : !image
}

// CHECK-LABEL: @strided
// CHECK: tfl.space_to_batch_nd
func.func @strided(%x: !image, %w: !filter) -> tensor<?x4x4x1xf32> {
  %blocks = "tfl.pseudo_const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
  %pads = "tfl.pseudo_const"() <{value = dense<2> : !pairs}> : () -> !pairs
  %crops = "tfl.pseudo_const"() <{value = dense<0> : !pairs}> : () -> !pairs
  %0 = "tfl.space_to_batch_nd"(%x, %blocks, %pads) : (!image, tensor<2xi32>, !pairs) -> tensor<?x6x6x1xf32>
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 2 : i32, stride_w = 2 : i32}> : (tensor<?x6x6x1xf32>, !filter) -> tensor<?x2x2x1xf32>
  %2 = "tfl.batch_to_space_nd"(%1, %blocks, %crops) : (tensor<?x2x2x1xf32>, tensor<2xi32>, !pairs) -> tensor<?x4x4x1xf32>
  return %2 : tensor<?x4x4x1xf32>
}

// With a stride of 2, what SAME pads depends on the size, so that must be known.
// CHECK-LABEL: @any_size
// CHECK: %[[PAD:.*]] = "tfl.pad"
// CHECK-NEXT: "tfl.conv_2d"(%[[PAD]], %arg1) <{padding = "VALID"
// CHECK-NEXT: "tfl.conv_2d"(%arg0, %arg1) <{padding = "SAME"}>
func.func @any_size(%x: !any, %w: !filter) {
  %pads = "tfl.pseudo_const"() <{value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>}> : () -> tensor<4x2xi32>
  %0 = "tfl.pad"(%x, %pads) : (!any, tensor<4x2xi32>) -> !any
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 2 : i32}> : (!any, !filter) -> !any
  %2 = "tfl.pad"(%x, %pads) : (!any, tensor<4x2xi32>) -> !any
  %3 = "tfl.conv_2d"(%2, %w) <{padding = "VALID"}> : (!any, !filter) -> !any
  return
}
