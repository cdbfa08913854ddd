// Options say which operands of custom ops are weights, whether the op reads them directly, and whether it is pure.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="enable-custom-op-quantization=Mix=1-3,MixMore=2" \
// RUN:   -tfl-quantize="enable-dynamic-range-quantization enable-custom-op-weight-only=Mix=false" \
// RUN:   -tfl-post-quantize="enable-no-side-effect=Pure=true" | FileCheck %s
// RUN: not %opt %s -tfl-prepare-quantize-dynamic-range="enable-custom-op-quantization=Mix=one" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG
// WRONG: 'Mix=one' is not a custom op's code with operand indices

!t = tensor<1024xf32>

// Equal constants are merged first.
// CHECK:      %[[W:.*]] = arith.constant
// CHECK-NEXT: %[[Q:.*]] = "tfl.pseudo_qconst"
// CHECK-NEXT: %[[D:.*]] = "tfl.dequantize"(%[[Q]])
// CHECK-NEXT: "tfl.custom"(%arg0, %[[Q]], %[[W]], %[[Q]]) <{custom_code = "Mix"}>
// CHECK-NEXT: "tfl.custom"(%arg0, %[[W]], %[[D]]) <{custom_code = "MixMore"}>
// CHECK-NEXT: return
func.func @main(%x: !t) -> !t {
  %w = arith.constant dense<1.0> : !t
  %0 = "tfl.custom"(%x, %w, %w, %w) {custom_code = "Mix"} : (!t, !t, !t, !t) -> !t
  %same = arith.constant dense<1.0> : !t
  %1 = "tfl.custom"(%x, %same, %same) {custom_code = "MixMore"} : (!t, !t, !t) -> !t
  %2 = "tfl.custom"(%x) {custom_code = "Pure"} : (!t) -> !t
  %3 = "tfl.abs"(%x) : (!t) -> !t
  return %0 : !t
}
