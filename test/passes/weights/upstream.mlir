// qf-quantize-weights on linalg and TOSA. The stock mlir-opt reads the result with no unregistered dialect.
// RUN: %opt %s -qf-quantize-weights="min-elements-for-weights=4" | mlir-opt | FileCheck %s
// RUN: %opt %s -qf-quantize-weights="min-elements-for-weights=4 per-channel=false" | FileCheck %s --check-prefix=ONE
// RUN: %opt %s -qf-quantize-weights | FileCheck %s --check-prefix=SMALL
// RUN: %if plugin %{ mlir-opt --load-pass-plugin=%plugin %s \
// RUN:   --pass-pipeline="builtin.module(qf-quantize-weights{min-elements-for-weights=4})" | FileCheck %s %}
// SMALL-NOT: xi8>

!m = tensor<2x2xf32>

// CHECK-DAG:   #[[ALL:.*]] = affine_map<(d0, d1) -> (d0, d1)>
// CHECK-DAG:   #[[COLUMN:.*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-DAG:   #[[ROW:.*]] = affine_map<(d0, d1) -> (d0)>
// CHECK-LABEL: @matmul
// CHECK-NEXT:  %[[Q:.*]] = arith.constant dense<{{\[}}[1, 127], [-127, 3]]> : tensor<2x2xi8>
// CHECK-NEXT:  %[[S:.*]] = arith.constant dense<[2.000000e+00, 1.000000e+00]> : tensor<2xf32>
// CHECK:       %[[W:.*]] = linalg.generic {indexing_maps = [#[[ALL]], #[[COLUMN]], #[[ALL]]]{{.*}} ins(%[[Q]], %[[S]] :
// CHECK:         arith.sitofp
// CHECK-NEXT:    arith.mulf
// CHECK:       linalg.matmul ins(%arg0, %[[W]] :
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
// CHECK:       arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
// CHECK:       %[[W:.*]] = linalg.generic {indexing_maps = [#[[ALL]], #[[ROW]], #[[ALL]]]
// CHECK:       %[[KEPT:.*]] = linalg.transpose ins(%[[FLOAT]] :
// CHECK:       %[[T:.*]] = linalg.transpose ins(%[[W]] :
// CHECK:       %[[Y:.*]] = linalg.matmul ins(%arg0, %[[T]] :
// CHECK:       return %[[Y]], %[[KEPT]]
func.func @transposed_resource(%x: !m, %init: !m) -> (!m, !m) {
  %w = arith.constant dense_resource<weights> : !m
  %t = linalg.transpose ins(%w : !m) outs(%init : !m) permutation = [1, 0]
  %0 = linalg.matmul ins(%x, %t : !m, !m) outs(%init : !m) -> !m
  return %0, %t : !m, !m
}

// CHECK-LABEL: @transposed_by_maps
// CHECK:       linalg.generic {indexing_maps = [#[[ALL]], #[[ROW]], #[[ALL]]]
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

// 127, 1, 254, 1.
{-# dialect_resources: {builtin: {weights: "0x040000000000FE420000803F00007E430000803F"}} #-}
