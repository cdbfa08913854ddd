// An LSTM is quantized whole or not at all.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=19" | FileCheck %s --check-prefix=WHOLE
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=20 policy=runtime" \
// RUN:   | FileCheck %s --check-prefix=RUNTIME
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=21" --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=FLOAT --implicit-check-not=tfl.quantize

!x = tensor<1x28x20xf32>
!w = tensor<20x20xf32>
!v = tensor<20xf32>
!s = tensor<1x20xf32>

func.func @lstm(%x: !x) -> !x {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<1.0> : !w
  %v = arith.constant dense<1.0> : !v
  %h = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %c = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  // expected-warning @below {{cannot mix float and quantized weights: operand 9 has 20 elements, fewer than the threshold of 21}}
  %0 = "tfl.unidirectional_sequence_lstm"(%x, %w, %w, %w, %w, %w, %w, %w, %w, %v, %v, %v, %v, %v, %v, %v, %w, %none, %h, %c, %none, %none, %none, %none) {fused_activation_function = "TANH"}
      : (!x, !w, !w, !w, !w, !w, !w, !w, !w, !v, !v, !v, !v, !v, !v, !v, !w, none, !s, !s, none, none, none, none)
      -> !x
  return %0 : !x
}

// The two shared constants are quantized once each. The biases, which share the peepholes' constant, stay float, and
// the two variables stay apart.
// WHOLE:      %[[NONE:.*]] = "tfl.no_value"
// WHOLE-NEXT: %[[W:.*]] = arith.constant dense<1.000000e+00> : tensor<20x20xf32>
// WHOLE-NEXT: %[[V:.*]] = arith.constant dense<1.000000e+00> : tensor<20xf32>
// WHOLE-NEXT: %[[H:.*]] = "tfl.pseudo_const"
// WHOLE-NEXT: %[[C:.*]] = "tfl.pseudo_const"
// WHOLE-NEXT: %[[QW:.*]] = "tfl.quantize"(%[[W]]) <{qtype = tensor<20x20x!quant.uniform<i8<-127:127>:f32, 0.0078740157480314959>>}>
// WHOLE-NEXT: %[[DW:.*]] = "tfl.dequantize"(%[[QW]])
// WHOLE-NEXT: %[[QV:.*]] = "tfl.quantize"(%[[V]]) <{qtype = tensor<20x!quant.uniform<i8<-127:127>:f32, 0.0078740157480314959>>}>
// WHOLE-NEXT: %[[DV:.*]] = "tfl.dequantize"(%[[QV]])
// WHOLE-NEXT: "tfl.unidirectional_sequence_lstm"(%arg0, %[[DW]], %[[DW]], %[[DW]], %[[DW]], %[[DW]], %[[DW]], %[[DW]], %[[DW]],
// WHOLE-SAME:   %[[DV]], %[[DV]], %[[DV]], %[[V]], %[[V]], %[[V]], %[[V]], %[[DW]], %[[NONE]], %[[H]], %[[C]], %[[NONE]],
// WHOLE-SAME:   asymmetric_quantize_inputs = true

// The kernel reads one scale for each weight, so that is what the runtime's policy gives too.
// RUNTIME: "tfl.quantize"{{.*}} -> tensor<20x20x!quant.uniform<i8<-127:127>:f32, 0.00787401571869{{[0-9]*}}>>
// RUNTIME: "tfl.quantize"{{.*}} -> tensor<20x!quant.uniform<i8<-127:127>:f32, 0.00787401571869{{[0-9]*}}>>

// FLOAT:    "tfl.unidirectional_sequence_lstm"
// FLOAT-NOT: asymmetric_quantize_inputs
