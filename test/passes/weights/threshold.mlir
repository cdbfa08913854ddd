// A weight with at least `min-elements-for-weights` elements is quantized.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range | FileCheck %s --check-prefixes=CHECK,AT,NOT-BELOW
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=1023" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AT,BELOW
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=1025" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NOT-AT,NOT-BELOW
// RUN: %opt %s --pass-pipeline="builtin.module(func.func(tfl-prepare-quantize-dynamic-range{min-elements-for-weights=1023}))" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AT,BELOW

// CHECK-LABEL: @has_1024
// CHECK-NEXT:  %[[W:.*]] = arith.constant
// AT-NEXT:     %[[Q:.*]] = "tfl.quantize"(%[[W]]) <{qtype = tensor<2x512x!quant.uniform<i8<-127:127>:f32:0, {2.000000e+00,2.000000e+00}>>}>
// AT-NEXT:     %[[D:.*]] = "tfl.dequantize"(%[[Q]])
// AT-NEXT:     "tfl.fully_connected"(%arg0, %[[D]]) <{asymmetric_quantize_inputs = true, keep_num_dims = false}>
// NOT-AT-NEXT: "tfl.fully_connected"(%arg0, %[[W]]) <{keep_num_dims = false}>
func.func @has_1024(%x: tensor<1x512xf32>) -> tensor<1x2xf32> {
  %0 = "quantfork.stats"(%x) {layerStats = dense<[0.0, 1.0]> : tensor<2xf32>} : (tensor<1x512xf32>) -> tensor<1x512xf32>
  %w = arith.constant dense<-254.0> : tensor<2x512xf32>
  %1 = "tfl.fully_connected"(%0, %w) {keep_num_dims = false} : (tensor<1x512xf32>, tensor<2x512xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL:    @has_1023
// CHECK-NEXT:     %[[W:.*]] = arith.constant
// BELOW-NEXT:     "tfl.quantize"(%[[W]])
// NOT-BELOW-NEXT: "tfl.fully_connected"(%arg0, %[[W]])
func.func @has_1023(%x: tensor<1x341xf32>) -> tensor<1x3xf32> {
  %w = arith.constant dense<1.0> : tensor<3x341xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x341xf32>, tensor<3x341xf32>) -> tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}
