// An average pool extends its integers by their storage type, sums in i32, divides, clamps and truncates.
// RUN: %opt %s -qf-lower-to-linalg | FileCheck %s --implicit-check-not=tfl. --implicit-check-not=quant.

!u8 = !quant.uniform<u8:f32, 0.5:128>
!i8 = !quant.uniform<i8:f32, 0.5:-3>
!i16 = !quant.uniform<i16:f32, 0.5>

// CHECK-LABEL: func.func @unsigned(%arg0: tensor<1x4x4x3xi8>) -> tensor<1x2x2x3xi8>
// CHECK:       %[[WIDE:.*]] = linalg.generic {{.*}} ins(%arg0 : tensor<1x4x4x3xi8>)
// CHECK-NEXT:  ^bb0(%[[ELEMENT:[^:]*]]: i8, %{{.*}}: i32):
// CHECK-NEXT:    %[[EXTENDED:.*]] = arith.extui %[[ELEMENT]] : i8 to i32
// CHECK-NEXT:    linalg.yield %[[EXTENDED]] : i32
// CHECK:       %[[SUMS:.*]] = linalg.pooling_nhwc_sum {{.*}}strides = dense<2>{{.*}} ins(%[[WIDE]], %{{.*}} : tensor<1x4x4x3xi32>, tensor<2x2xi32>) {{.*}} -> tensor<1x2x2x3xi32>
// CHECK:       %[[RESULT:.*]] = linalg.generic {{.*}} ins(%[[SUMS]] : tensor<1x2x2x3xi32>)
// CHECK-NEXT:  ^bb0(%[[SUM:[^:]*]]: i32, %{{.*}}: i8):
// CHECK:         %[[HALF:.*]] = arith.shrui %[[COUNT:.*]], %c1_i32
// CHECK-NEXT:    %[[BIASED:.*]] = arith.addi %[[SUM]], %[[HALF]] : i32
// CHECK-NEXT:    %[[MEAN:.*]] = arith.divsi %[[BIASED]], %[[COUNT]] : i32
// CHECK:         %[[ABOVE:.*]] = arith.maxsi %[[MEAN]], %c0_i32
// CHECK:         %[[CLAMPED:.*]] = arith.minsi %[[ABOVE]], %c255_i32
// CHECK-NEXT:    %[[STORED:.*]] = arith.trunci %[[CLAMPED]] : i32 to i8
// CHECK-NEXT:    linalg.yield %[[STORED]] : i8
// CHECK:       return %[[RESULT]]
func.func @unsigned(%x: tensor<1x4x4x3x!u8>) -> tensor<1x2x2x3x!u8> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 2 : i32, filter_width = 2 : i32, stride_h = 2 : i32, stride_w = 2 : i32, padding = "VALID", fused_activation_function = "NONE"}> : (tensor<1x4x4x3x!u8>) -> tensor<1x2x2x3x!u8>
  return %0 : tensor<1x2x2x3x!u8>
}

// Padding adds nothing to the sum or the count. RELU6 leaves -3 to -3 + 6 / 0.5.
// CHECK-LABEL: func.func @signed_padded_dynamic(%arg0: tensor<?x4x4x3xi8>) -> tensor<?x4x4x3xi8>
// CHECK:       tensor.pad %{{.*}} low[0, 1, 1, 0] high[0, 1, 1, 0]
// CHECK:         tensor.yield %c0_i8
// CHECK:         arith.extsi %{{.*}} : i8 to i32
// CHECK:       linalg.pooling_nhwc_sum {{.*}} -> tensor<?x4x4x3xi32>
// CHECK:         linalg.index 1
// CHECK:         linalg.index 2
// CHECK:         arith.select
// CHECK-NEXT:    arith.divsi
// CHECK:         arith.maxsi %{{.*}}, %c-3_i32
// CHECK:         arith.minsi %{{.*}}, %c9_i32
// CHECK-NEXT:    arith.trunci %{{.*}} : i32 to i8
func.func @signed_padded_dynamic(%x: tensor<?x4x4x3x!i8>) -> tensor<?x4x4x3x!i8> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 3 : i32, filter_width = 3 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "SAME", fused_activation_function = "RELU6"}> : (tensor<?x4x4x3x!i8>) -> tensor<?x4x4x3x!i8>
  return %0 : tensor<?x4x4x3x!i8>
}

// CHECK-LABEL: func.func @int16_that_fits
// CHECK:         arith.extsi %{{.*}} : i16 to i32
// CHECK:       linalg.pooling_nhwc_sum {{.*}} -> tensor<1x1x1x1xi32>
// CHECK:         arith.trunci %{{.*}} : i32 to i16
func.func @int16_that_fits(%x: tensor<1x255x256x1x!i16>) -> tensor<1x1x1x1x!i16> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 255 : i32, filter_width = 256 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "VALID", fused_activation_function = "NONE"}> : (tensor<1x255x256x1x!i16>) -> tensor<1x1x1x1x!i16>
  return %0 : tensor<1x1x1x1x!i16>
}

// CHECK-LABEL: func.func @int16_that_could_overflow
// CHECK:         arith.extsi %{{.*}} : i16 to i64
// CHECK:       linalg.pooling_nhwc_sum {{.*}} -> tensor<1x1x1x1xi64>
// CHECK:         arith.trunci %{{.*}} : i64 to i16
func.func @int16_that_could_overflow(%x: tensor<1x256x256x1x!i16>) -> tensor<1x1x1x1x!i16> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 256 : i32, filter_width = 256 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "VALID", fused_activation_function = "NONE"}> : (tensor<1x256x256x1x!i16>) -> tensor<1x1x1x1x!i16>
  return %0 : tensor<1x1x1x1x!i16>
}

// A window costs no more than the cells that can lie inside the image.
// CHECK-LABEL: func.func @huge_window
// CHECK:       linalg.pooling_nhwc_sum {{.*}} tensor<1x10x10x3xi32>, tensor<7x7xi32>)
func.func @huge_window(%x: tensor<1x4x4x3x!i8>) -> tensor<1x4x4x3x!i8> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 100000 : i32, filter_width = 100000 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "SAME", fused_activation_function = "NONE"}> : (tensor<1x4x4x3x!i8>) -> tensor<1x4x4x3x!i8>
  return %0 : tensor<1x4x4x3x!i8>
}
