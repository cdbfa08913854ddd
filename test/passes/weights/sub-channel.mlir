// RUN: %opt %s -qf-convert-to-sub-channel --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @stored
// CHECK: "tfl.pseudo_qconst"() <{qtype = tensor<2x4x!quant.uniform<i4:f32:{0:1, 1:2}, {{[{][{]}}5.000000e-01, 2.500000e-01}, {1.000000e+00, 2.000000e+00}}>>
// CHECK-NOT: qf.block
// CHECK: "tfl.fully_connected"{{.*}}!quant.uniform<i4:f32:{0:1, 1:2}
func.func @stored(%x: tensor<1x4xf32>) -> tensor<1x2xf32> {
  %w = "tfl.pseudo_qconst"() <{qtype = tensor<2x4x!quant.uniform<i4:f32, 1.0>>, value = dense<[[1, 2, 3, 4], [-8, 7, 0, 1]]> : tensor<2x4xi4>}>
      {qf.block_size = 2 : i32, qf.block_scales = dense<[[0.5, 0.25], [1.0, 2.0]]> : tensor<2x2xf16>} : () -> tensor<2x4x!quant.uniform<i4:f32, 1.0>>
  %y = "tfl.fully_connected"(%x, %w) : (tensor<1x4xf32>, tensor<2x4x!quant.uniform<i4:f32, 1.0>>) -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// -----

// The levels are 1, -8 (clipped), 2 and 7, packed from the low bits.
// CHECK-LABEL: @deferred
// CHECK-NOT: "tfl.quantize"
// CHECK: "tfl.pseudo_qconst"() <{qtype = tensor<1x4x!quant.uniform<i4:f32:{0:1, 1:2}
// CHECK: "0x{{........}}8172"
func.func @deferred(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %f = "tfl.pseudo_const"() <{value = dense<[[0.6, -9.0, 4.1, 14.0]]> : tensor<1x4xf32>}> : () -> tensor<1x4xf32>
  %w = "tfl.quantize"(%f) <{qtype = tensor<1x4x!quant.uniform<i4:f32, 1.0>>}>
      {qf.fold, qf.block_size = 2 : i32, qf.block_scales = dense<[[0.5, 2.0]]> : tensor<1x2xf16>} : (tensor<1x4xf32>) -> tensor<1x4x!quant.uniform<i4:f32, 1.0>>
  %y = "tfl.fully_connected"(%x, %w) : (tensor<1x4xf32>, tensor<1x4x!quant.uniform<i4:f32, 1.0>>) -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// -----

func.func @too_few_scales() {
  // expected-error @+1 {{qf.block_scales must hold 2 float16 scales}}
  %w = "tfl.pseudo_qconst"() <{value = dense<1> : tensor<1x4xi4>}> {qf.block_size = 2 : i32, qf.block_scales = dense<1.0> : tensor<1x1xf16>} : () -> tensor<1x4x!quant.uniform<i4:f32, 1.0>>
  return
}

// -----

func.func @zero_scale() {
  // expected-error @+1 {{block 1 has the scale 0}}
  %w = "tfl.pseudo_qconst"() <{value = dense<1> : tensor<1x4xi4>}> {qf.block_size = 2 : i32, qf.block_scales = dense<[[1.0, 0.0]]> : tensor<1x2xf16>} : () -> tensor<1x4x!quant.uniform<i4:f32, 1.0>>
  return
}

// -----

func.func @uneven_blocks() {
  // expected-error @+1 {{qf.block_size does not divide the last axis, of size 4}}
  %w = "tfl.pseudo_qconst"() <{value = dense<1> : tensor<1x4xi4>}> {qf.block_size = 3 : i32} : () -> tensor<1x4x!quant.uniform<i4:f32, 1.0>>
  return
}
