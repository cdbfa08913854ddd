// LiteRT ignores a pool's change of scale or zero point. Here that is an error, unless rescale=true asks to convert.
// RUN: %opt %s -qf-lower-to-linalg -verify-diagnostics
// RUN: %opt %s -qf-lower-to-linalg="rescale=true" | FileCheck %s
// RUN: not %opt %s -qf-lower-to-linalg="rescale=true rounding=pytorch" 2>&1 | FileCheck %s --check-prefix=PYTORCH

// CHECK-LABEL: func.func @zero_point
// CHECK:         arith.extsi %in : i8 to i32
// CHECK:         arith.divf %{{.*}} : f64
// CHECK:         arith.addi %{{.*}}, %c9_i32
func.func @zero_point(%x: tensor<1x2x2x1x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5:9>> {
  // expected-error @below {{differ in scale or zero point, which LiteRT ignores; pass rescale=true}}
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 2 : i32, filter_width = 2 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "VALID"}> : (tensor<1x2x2x1x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5:9>>
  return %0 : tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5:9>>
}

// CHECK-LABEL: func.func @scale
// CHECK:         arith.divf %{{.*}} : f64
// PYTORCH: rounding=pytorch is for 8-bit types only
func.func @scale(%x: tensor<1x2x2x1x!quant.uniform<i16:f32, 0.5>>) -> tensor<1x1x1x1x!quant.uniform<i16:f32, 0.3>> {
  // expected-error @below {{differ in scale or zero point}}
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 2 : i32, filter_width = 2 : i32, stride_h = 1 : i32, stride_w = 1 : i32, padding = "VALID"}> : (tensor<1x2x2x1x!quant.uniform<i16:f32, 0.5>>) -> tensor<1x1x1x1x!quant.uniform<i16:f32, 0.3>>
  return %0 : tensor<1x1x1x1x!quant.uniform<i16:f32, 0.3>>
}
