// RUN: %opt %s -qf-quantize-model="min-elements=0" | FileCheck %s
// RUN: %opt %s -qf-quantize-model="scheme=float16 min-elements=0 skip=second skip-op=CONV_2D target=litert" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SKIP
// RUN: %opt %s -qf-quantize-model 2>&1 | FileCheck %s --check-prefix=NOTHING

// CHECK: %[[W:.*]] = "tfl.quantize"{{.*}}qf.fold
// CHECK: "tfl.fully_connected"(%arg0, %[[W]],

// SKIP: warning: --skip-op 'CONV_2D': matches nothing in the model
// SKIP: "tfl.cast"{{.*}}xf16>
// SKIP-NOT: "tfl.cast"
// SKIP: "tfl.fully_connected"{{.*}}qf.choice = {scheme = "float"}{{.*}}"second"

// NOTHING: warning: nothing to quantize

// Each step is a pass of its own.
// RUN: %opt %s -qf-quantize-model="scheme=int8 stats=%S/accuracy/Inputs/stats.json without=equalize" \
// RUN:   --mlir-print-ir-after-all -o /dev/null 2>&1 | grep -E "IR Dump|warning: .*another model" \
// RUN:   | FileCheck %s --check-prefix=STEPS
// STEPS: statistics of another model
// STEPS-NEXT: After qf-check-input
// STEPS-NEXT: After qf-tie-constants
// STEPS-NEXT: After qf-match-rules
// STEPS-NEXT: After qf-read-weights
// STEPS-NEXT: After qf-fold-constants
// STEPS-NEXT: After qf-fold-dilations
// STEPS-NEXT: After qf-fuse-pads
// STEPS-NEXT: After qf-fuse-activations
// STEPS-NEXT: After qf-fold-scales
// STEPS-NEXT: After qf-attach-stats
// STEPS-NEXT: After qf-expand-powers
// STEPS-NEXT: After qf-take-fake-quant
// STEPS-NEXT: After qf-cut-logits
// STEPS-NEXT: After qf-bound-masks
// STEPS-NEXT: After qf-smooth
// STEPS-NEXT: After qf-choose-ranges
// STEPS-NEXT: After qf-record-factors
// STEPS-NEXT: After qf-pool-to-mean
// STEPS-NEXT: After qf-legalize-ops
// STEPS-NEXT: After qf-check-ops
// STEPS-NEXT: After qf-narrow-ranges
// STEPS-NEXT: After qf-mark-fragile
// STEPS-NEXT: After qf-choose-params
// STEPS-NEXT: After qf-balance
// STEPS-NEXT: After qf-correct-bias
// STEPS-NEXT: After qf-fold-to-integer
// STEPS-NEXT: After qf-spare-logarithms
// STEPS-NEXT: After qf-spare-float16
// STEPS-NEXT: After qf-spare-features
// STEPS-NEXT: After qf-shrink-constants
// STEPS-NEXT: After tfl-prepare-quantize-dynamic-range
// STEPS-NEXT: After tfl-quantize
// STEPS-NEXT: After tfl-post-quantize
// STEPS-NEXT: After qf-balance
// STEPS-NEXT: After qf-compensate
// STEPS-NEXT: After qf-correct-bias
// STEPS-NEXT: After qf-store-constants
// STEPS-NEXT: After qf-legalize-scales
// STEPS-NEXT: After qf-check-result

// With no samples, qf-compensate changes nothing.
// RUN: %opt %s -qf-quantize-model="scheme=weight-int4 min-elements=0" -o %t.once
// RUN: grep "quant.uniform<i4" %t.once
// RUN: %opt %t.once -qf-compensate | diff - %t.once

// RUN: not %opt %s -qf-quantize-model="scheme=int8" 2>&1 | FileCheck %s --check-prefix=STATS
// STATS: qf-quantize-model: integer activations need statistics
// RUN: not %opt %s -qf-quantize-model="without=luck" 2>&1 | FileCheck %s --check-prefix=METHOD
// METHOD: 'luck' is not a method
// RUN: not %opt %s -qf-quantize-model="target=abacus" 2>&1 | FileCheck %s --check-prefix=TARGET
// TARGET: option 'target': takes litert

!row = tensor<1x3xf32>
!matrix = tensor<3x3xf32>
func.func @main(%x: !row) -> !row {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w0 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]> : !matrix}> : () -> !matrix
  %w1 = "tfl.pseudo_const"() <{value = dense<[[9.0, 8.0, 7.0], [6.0, 5.0, 4.0], [3.0, 2.0, 1.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w0, %none) {qf.tensors = [{index = 3 : i32, name = "first"}]} : (!row, !matrix, none) -> !row
  %1 = "tfl.fully_connected"(%0, %w1, %none) {qf.tensors = [{index = 90 : i32, name = "second"}]} : (!row, !matrix, none) -> !row
  return %1 : !row
}
