// The stock mlir-opt loads the plugin, and runs its passes with options, beside its own.
// REQUIRES: plugin
// RUN: mlir-opt %s --allow-unregistered-dialect --load-pass-plugin=%plugin --pass-pipeline="builtin.module( \
// RUN:   func.func(tfl-prepare-quantize-dynamic-range{min-elements-for-weights=4}, \
// RUN:             tfl-quantize{enable-dynamic-range-quantization=true}, tfl-post-quantize), cse)" | FileCheck %s
// RUN: not mlir-opt %s --allow-unregistered-dialect --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline="builtin.module(tfl-quantize{speed=11})" 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: tfl-quantize: no such option 'speed'

// CHECK:      %[[Q:.*]] = "tfl.pseudo_qconst"{{.*}} value = dense<127> : tensor<2x2xi8>
// CHECK-NEXT: "tfl.fully_connected"(%arg0, %[[Q]])
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<1.0> : tensor<2x2xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
