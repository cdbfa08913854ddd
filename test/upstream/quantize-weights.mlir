// qf-quantize-weights on linalg and TOSA. The stock mlir-opt reads the result with no unregistered dialect.
// RUN: %opt %s -qf-quantize-weights="min-elements-for-weights=4" | mlir-opt | FileCheck %s
// RUN: %opt %s -qf-quantize-weights="min-elements-for-weights=4 per-channel=false" | FileCheck %s --check-prefix=ONE
// RUN: %opt %s -qf-quantize-weights 2>&1 | FileCheck %s --check-prefix=SMALL
// RUN: %if plugin %{ mlir-opt --load-pass-plugin=%plugin %s \
// RUN:   --pass-pipeline="builtin.module(qf-quantize-weights{min-elements-for-weights=4})" | FileCheck %s %}
// SMALL: warning: qf-quantize-weights changed nothing: no matmul or convolution has constant float32 weights of the least size
// SMALL-NOT: xi8>

!m = tensor<2x2xf32>

// CHECK-DAG:   #[[ALL:.*]] = affine_map<(d0, d1) -> (d0, d1)>
// CHECK-DAG:   #[[COLUMN:.*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-DAG:   #[[MK:.*]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-DAG:   #[[KN:.*]] = affine_map<(d0, d1, d2) -> (d2, d1)>
// CHECK-DAG:   #[[MN:.*]] = affine_map<(d0, d1, d2) -> (d0, d1)>
// CHECK-LABEL: @matmul
// CHECK-NEXT:  %[[Q:.*]] = arith.constant dense<{{\[}}[1, 127], [-127, 3]]> : tensor<2x2xi8>
// CHECK-NEXT:  %[[S:.*]] = arith.constant dense<[2.000000e+00, 1.000000e+00]> : tensor<2xf32>
// CHECK:       %[[SUMS:.*]] = linalg.generic {indexing_maps = [#[[MK]], #[[KN]], #[[MN]]]{{.*}} ins(%arg0, %[[Q]] :
// CHECK:         arith.sitofp
// CHECK:       linalg.generic {indexing_maps = [#[[ALL]], #[[COLUMN]], #[[ALL]], #[[ALL]]]{{.*}} ins(%[[SUMS]], %[[S]], %arg1 :
// ONE-LABEL:   @matmul
// ONE:         arith.constant dense<2.000000e+00> : tensor<f32>
func.func @matmul(%x: !m, %init: !m) -> !m {
  %w = arith.constant dense<[[2.0, 127.0], [-254.0, 3.0]]> : !m
  %0 = linalg.matmul ins(%x, %w : !m, !m) outs(%init : !m) -> !m
  return %0 : !m
}

// The result's channels are the constant's rows. The transpose's other user keeps the float weight.
// CHECK-LABEL: @transposed_resource
// CHECK:       %[[FLOAT:.*]] = arith.constant dense_resource<weights>
// CHECK-NEXT:  %[[Q:.*]] = arith.constant dense<{{\[}}[127, 127], [1, 1]]> : tensor<2x2xi8>
// CHECK-NEXT:  arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:  %[[KEPT:.*]] = linalg.transpose ins(%[[FLOAT]] :
// CHECK:       linalg.generic {indexing_maps = [#[[MK]], #[[KN]], #[[MN]]]{{.*}} ins(%arg0, %[[Q]] :
// CHECK:       return %{{.*}}, %[[KEPT]]
func.func @transposed_resource(%x: !m, %init: !m) -> (!m, !m) {
  %w = arith.constant dense_resource<weights> : !m
  %t = linalg.transpose ins(%w : !m) outs(%init : !m) permutation = [1, 0]
  %0 = linalg.matmul ins(%x, %t : !m, !m) outs(%init : !m) -> !m
  return %0, %t : !m, !m
}

// CHECK-LABEL: @transposed_by_maps
// CHECK-NEXT:  arith.constant dense<{{\[}}[2, -127], [127, 2]]> : tensor<2x2xi8>
// CHECK:       linalg.generic {indexing_maps = [#[[MK]], #[[KN]], #[[MN]]]
func.func @transposed_by_maps(%x: !m, %init: !m) -> !m {
  %w = arith.constant dense<[[2.0, 127.0], [-254.0, 3.0]]> : !m
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>] ins(%x, %w : !m, !m) outs(%init : !m) -> !m
  return %0 : !m
}

// CHECK-LABEL: @convolution
// CHECK:       arith.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00]> : tensor<3xf32>
func.func @convolution(%x: tensor<1x4x4x2xf32>, %init: tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32> {
  %w = arith.constant dense<[[[[127.0, 1.0, 1.0], [1.0, 254.0, -381.0]]]]> : tensor<1x1x2x3xf32>
  %0 = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x4x4x2xf32>, tensor<1x1x2x3xf32>)
                                outs(%init : tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  return %0 : tensor<1x4x4x3xf32>
}

// CHECK-LABEL: @tosa_matmul
// CHECK:       %[[Q:.*]] = "tosa.const"() {{.*}} -> tensor<1x2x2xi8>
// CHECK-NEXT:  %[[S:.*]] = "tosa.const"() <{values = dense<{{\[\[}}[1.000000e+00], [2.000000e+00]]]>
// CHECK:       %[[F:.*]] = tosa.cast %[[Q]]
// CHECK-NEXT:  %[[W:.*]] = tosa.mul %[[F]], %[[S]]
// CHECK-NEXT:  %[[T:.*]] = tosa.transpose %[[W]]
// CHECK-NEXT:  tosa.matmul %arg0, %[[T]]
func.func @tosa_matmul(%x: tensor<1x2x2xf32>, %zero: tensor<1xf32>) -> tensor<1x2x2xf32> {
  %w = "tosa.const"() {values = dense<[[[2.0, 127.0], [-254.0, 3.0]]]> : tensor<1x2x2xf32>} : () -> tensor<1x2x2xf32>
  %t = tosa.transpose %w {perms = array<i32: 0, 2, 1>} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %0 = tosa.matmul %x, %t, %zero, %zero
      : (tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2xf32>
  return %0 : tensor<1x2x2xf32>
}

// torch-mlir's linear layer on a batch of sequences. No float copy is left.
// CHECK-LABEL: @broadcast
// CHECK-NEXT:  %[[Q:.*]] = arith.constant {{.*}} : tensor<2x2xi8>
// CHECK-NEXT:  arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
// CHECK-NOT:   linalg.{{transpose|broadcast}}
// CHECK-COUNT-2: linalg.generic {{.*}} ins(%arg0, %[[Q]] :
!b = tensor<?x2x2xf32>
#copy = {indexing_maps = [affine_map<(b, k, n) -> (k, n)>, affine_map<(b, k, n) -> (b, k, n)>],
         iterator_types = ["parallel", "parallel", "parallel"]}
func.func @broadcast(%x: !b, %init: !m, %batch: !b) -> !b {
  %w = arith.constant dense_resource<weights> : !m
  %t = linalg.transpose ins(%w : !m) outs(%init : !m) permutation = [1, 0]
  %copied = linalg.generic #copy ins(%t : !m) outs(%batch : !b) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !b
  %named = linalg.broadcast ins(%t : !m) outs(%batch : !b) dimensions = [0]
  %0 = linalg.batch_matmul ins(%x, %copied : !b, !b) outs(%batch : !b) -> !b
  %1 = linalg.batch_matmul ins(%x, %named : !b, !b) outs(%0 : !b) -> !b
  return %1 : !b
}

// CHECK-LABEL: @computed
// CHECK-NOT:   xi8>
func.func @computed(%x: !b) -> !b {
  %w = arith.constant dense_resource<weights> : !m
  %squares = linalg.generic #copy ins(%w : !m) outs(%x : !b) {
  ^bb0(%in: f32, %out: f32):
    %square = arith.mulf %in, %in : f32
    linalg.yield %square : f32
  } -> !b
  %0 = linalg.batch_matmul ins(%x, %squares : !b, !b) outs(%x : !b) -> !b
  return %0 : !b
}

// torch-mlir's depthwise and grouped convolutions. Both get a scale for each of the four filters.
// The first gets its channels last. The second splits the axis of the scales, so its filters are dequantized.
// CHECK-LABEL: @reshaped_filters
// CHECK-NEXT:  arith.constant {{.*}} : tensor<4x1x1x2xi8>
// CHECK-NEXT:  arith.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
// CHECK:       %[[W:.*]] = linalg.generic
// CHECK:       %[[Q:.*]] = arith.constant dense<{{\[\[}}[127, 127, 0, 0], [1, 1, 127, 127]]]> : tensor<1x2x4xi8>
// CHECK:       tensor.expand_shape %[[W]]
// CHECK:       %[[X:.*]] = linalg.transpose ins(%arg0 {{.*}} permutation = [0, 2, 3, 1]
// CHECK:       %[[SUMS:.*]] = linalg.generic {{.*}} ins(%[[X]], %[[Q]] :
// CHECK:       linalg.transpose ins(%[[SUMS]] {{.*}} permutation = [0, 3, 1, 2]
// CHECK:       linalg.conv_2d_ngchw_gfchw
!image = tensor<1x4x1x2xf32>
!pixel = tensor<1x4x1x1xf32>
!images = tensor<1x2x1x1x2xf32>
!pixels = tensor<1x2x2x1x1xf32>
func.func @reshaped_filters(%x: !image, %init: !pixel, %y: !images, %inits: !pixels) -> (!pixel, !pixels) {
  %w = arith.constant dense<[[[[127.0, 1.0]]], [[[254.0, 1.0]]], [[[1.0, 381.0]]], [[[1.0, 508.0]]]]> : tensor<4x1x1x2xf32>
  %d = tensor.collapse_shape %w [[0, 1], [2], [3]] : tensor<4x1x1x2xf32> into tensor<4x1x2xf32>
  %g = tensor.expand_shape %w [[0, 1], [2], [3], [4]] output_shape [2, 2, 1, 1, 2]
      : tensor<4x1x1x2xf32> into tensor<2x2x1x1x2xf32>
  %0 = linalg.depthwise_conv_2d_nchw_chw ins(%x, %d : !image, tensor<4x1x2xf32>) outs(%init : !pixel) -> !pixel
  %1 = linalg.conv_2d_ngchw_gfchw ins(%y, %g : !images, tensor<2x2x1x1x2xf32>) outs(%inits : !pixels) -> !pixels
  return %0, %1 : !pixel, !pixels
}

// A flat constant has no axis for the channels.
// CHECK-LABEL: @flat
// CHECK-NEXT:  arith.constant {{.*}} : tensor<4xi8>
// CHECK-NEXT:  arith.constant dense<2.000000e+00> : tensor<f32>
func.func @flat(%x: !m, %init: !m) -> !m {
  %w = arith.constant dense_resource<weights> : tensor<4xf32>
  %e = tensor.expand_shape %w [[0, 1]] output_shape [2, 2] : tensor<4xf32> into !m
  %0 = linalg.matmul ins(%x, %e : !m, !m) outs(%init : !m) -> !m
  return %0 : !m
}

// CHECK-LABEL: @repeated_vector
// CHECK-NEXT:  arith.constant {{.*}} : tensor<4xi8>
// CHECK-NEXT:  arith.constant dense<2.000000e+00> : tensor<f32>
!n = tensor<4x4xf32>
func.func @repeated_vector(%x: !n) -> !n {
  %w = arith.constant dense_resource<weights> : tensor<4xf32>
  %b = linalg.broadcast ins(%w : tensor<4xf32>) outs(%x : !n) dimensions = [0]
  %0 = linalg.matmul ins(%x, %b : !n, !n) outs(%x : !n) -> !n
  return %0 : !n
}

// CHECK-LABEL: @tosa_views
// CHECK:       "tosa.const"() <{values = dense<{{\[\[}}1.000000e+00], [2.000000e+00]]> : tensor<2x1xf32>
// CHECK:       %[[W:.*]] = tosa.mul
// CHECK-NEXT:  tosa.transpose %[[W]]
!t = tensor<3x2x2xf32>
func.func @tosa_views(%x: !t, %zero: tensor<1xf32>) -> !b {
  %shape = tosa.const_shape {values = dense<[1, 2, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %times = tosa.const_shape {values = dense<[3, 1, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %w = "tosa.const"() {values = dense_resource<weights> : !m} : () -> !m
  %0 = tosa.transpose %w {perms = array<i32: 1, 0>} : (!m) -> !m
  %1 = tosa.reshape %0, %shape : (!m, !tosa.shape<3>) -> tensor<1x2x2xf32>
  %2 = tosa.tile %1, %times : (tensor<1x2x2xf32>, !tosa.shape<3>) -> !t
  %3 = tensor.cast %2 : !t to !b
  %4 = tosa.matmul %x, %3, %zero, %zero : (!t, !b, tensor<1xf32>, tensor<1xf32>) -> !b
  return %4 : !b
}

// 127, 1, 254, 1.
{-# dialect_resources: {builtin: {weights: "0x040000000000FE420000803F00007E430000803F"}} #-}
