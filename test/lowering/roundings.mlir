// The three conventions on a chain of quantize, pool and dequantize. All of them sum in i32.
// RUN: %opt %s -qf-lower-to-linalg | FileCheck %s --check-prefixes=CHECK,DIVIDES,LITERT
// RUN: %opt %s -qf-lower-to-linalg="rounding=truncate" | FileCheck %s --check-prefixes=CHECK,DIVIDES,TRUNCATE
// RUN: %opt %s -qf-lower-to-linalg="rounding=pytorch" | FileCheck %s --check-prefixes=CHECK,PYTORCH,INSIDE
// RUN: %opt %s -qf-lower-to-linalg="rounding=pytorch count-include-pad=true" | FileCheck %s --check-prefixes=CHECK,PYTORCH,WHOLE
// RUN: not %opt %s -qf-lower-to-linalg="count-include-pad=true" 2>&1 | FileCheck %s --check-prefix=MISUSE

// MISUSE: count-include-pad needs rounding=pytorch

!q = !quant.uniform<u8:f32, 0.25:7>

// CHECK-LABEL: func.func @chain(%arg0: tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
// DIVIDES:       %[[SCALE:.*]] = arith.constant 2.500000e-01 : f32
// DIVIDES-NEXT:  arith.divf %in, %[[SCALE]]
// PYTORCH:       %[[INVERSE:.*]] = arith.constant 4.000000e+00 : f32
// PYTORCH-NEXT:  arith.mulf %in, %[[INVERSE]]
// CHECK:         arith.fptosi %{{.*}} : f32 to i32
// CHECK:         arith.trunci %{{.*}} : i32 to i8

// CHECK:         arith.extui %in : i8 to i32
// CHECK:       linalg.pooling_nhwc_sum {{.*}} -> tensor<1x4x4x3xi32>
// LITERT:        %[[BIASED:.*]] = arith.addi %in,
// LITERT-NEXT:   arith.divsi %[[BIASED]],
// TRUNCATE:      arith.divsi %in,
// PYTORCH:       %[[ONE:.*]] = arith.constant 1.000000e+00 : f32
// INSIDE-NEXT:   %[[DIVISOR:.*]] = arith.sitofp
// WHOLE-NEXT:    %[[DIVISOR:.*]] = arith.constant 9.000000e+00 : f32
// PYTORCH-NEXT:  arith.divf %[[ONE]], %[[DIVISOR]]
// CHECK:         arith.trunci %{{.*}} : i32 to i8

// CHECK:         %[[WIDE:.*]] = arith.extui %in : i8 to i32
// CHECK:         %[[STEPS:.*]] = arith.subi %[[WIDE]], %c7_i32
// CHECK-NEXT:    arith.sitofp %[[STEPS]] : i32 to f32
// CHECK:         arith.mulf
func.func @chain(%x: tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32> {
  %0 = "tfl.quantize"(%x) <{qtype = tensor<1x4x4x3x!q>}> : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3x!q>
  %1 = "tfl.average_pool_2d"(%0) <{filter_height = 3 : i32, filter_width = 3 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "SAME", fused_activation_function = "NONE"}> : (tensor<1x4x4x3x!q>) -> tensor<1x4x4x3x!q>
  %2 = "tfl.dequantize"(%1) : (tensor<1x4x4x3x!q>) -> tensor<1x4x4x3xf32>
  return %2 : tensor<1x4x4x3xf32>
}
