// Under the runtime's policy, every recurrent op is quantized whole or not at all, whatever leaves a weight out.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="policy=runtime min-elements-for-weights=100" \
// RUN:   -tfl-quantize="policy=runtime enable-dynamic-range-quantization" --verify-diagnostics | FileCheck %s

!x = tensor<1x28x20xf32>
!w = tensor<20x20xf32>
!v = tensor<20xf32>
!s = tensor<1x20xf32>

// CHECK-LABEL: @not_constant
// CHECK-NOT:   quant.uniform
func.func @not_constant(%x: !x, %given: !w) -> !x {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<1.0> : !w
  %v = arith.constant dense<1.0> : !v
  %h = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %c = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  // expected-warning @below {{operand 1 is not a float32 constant}}
  %0 = "tfl.lstm"(%x, %given, %w, %w, %w, %w, %w, %w, %w, %none, %none, %none, %v, %v, %v, %v, %w, %none, %h, %c, %none, %none, %none, %none) {fused_activation_function = "TANH"}
      : (!x, !w, !w, !w, !w, !w, !w, !w, !w, none, none, none, !v, !v, !v, !v, !w, none, !s, !s, none, none, none, none)
      -> !x
  return %0 : !x
}

// CHECK-LABEL: @not_finite
// CHECK-NOT:   quant.uniform
func.func @not_finite(%x: !x) -> !x {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<1.0> : !w
  %v = arith.constant dense<1.0> : !v
  %h = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %c = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %infinite = arith.constant dense<0x7F800000> : !w
  // expected-warning @below {{operand 2 is not finite}}
  %0 = "tfl.unidirectional_sequence_rnn"(%x, %w, %infinite, %v, %h) : (!x, !w, !w, !v, !s) -> !x
  return %0 : !x
}

// The SVDF's small weight keeps it float; the constant that it shares is still quantized for the RNN.
// CHECK-LABEL: @shared_with_float_op
// CHECK:       %[[W:.*]] = arith.constant dense<1.000000e+00> : tensor<20x20xf32>
// CHECK-NEXT:  %[[Q:.*]] = "tfl.pseudo_qconst"
// CHECK:       "tfl.svdf"(%arg0, %[[W]],
// CHECK-NEXT:  "tfl.rnn"(%arg0, %[[Q]], %[[Q]], {{.*}} <{asymmetric_quantize_inputs = true}>
func.func @shared_with_float_op(%x: !x) -> (!x, !x) {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<1.0> : !w
  %v = arith.constant dense<1.0> : !v
  %h = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %c = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %small = arith.constant dense<1.0> : tensor<20x2xf32>
  // expected-warning @below {{operand 2 has 40 elements, fewer than the threshold of 100}}
  %0 = "tfl.svdf"(%x, %w, %small, %v, %h) : (!x, !w, tensor<20x2xf32>, !v, !s) -> !x
  %1 = "tfl.rnn"(%x, %w, %w, %v, %h) : (!x, !w, !w, !v, !s) -> !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: @absent_operands_do_not_block
// CHECK:       %[[NONE:.*]] = "tfl.no_value"
// CHECK:       %[[Q:.*]] = "tfl.pseudo_qconst"
// CHECK:       "tfl.unidirectional_sequence_lstm"(%arg0, %[[NONE]], %[[Q]], %[[Q]], %[[Q]], %[[Q]], %[[Q]], %[[Q]], %[[Q]], %[[NONE]],
func.func @absent_operands_do_not_block(%x: !x) -> !x {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<1.0> : !w
  %v = arith.constant dense<1.0> : !v
  %h = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %c = "tfl.pseudo_const"() {value = dense<0.0> : !s, qf.variable} : () -> !s
  %0 = "tfl.unidirectional_sequence_lstm"(%x, %none, %w, %w, %w, %w, %w, %w, %w, %none, %none, %none, %v, %v, %v, %v, %w, %none, %h, %c, %none, %none, %none, %none) {fused_activation_function = "TANH"}
      : (!x, none, !w, !w, !w, !w, !w, !w, !w, none, none, none, !v, !v, !v, !v, !w, none, !s, !s, none, none, none, none)
      -> !x
  return %0 : !x
}

// A tensor that is some op's state is never a weight, marked as a variable or not.
// CHECK-LABEL: @state_as_weight
// CHECK-NOT:   quant.uniform
// CHECK:       return
func.func @state_as_weight(%x: !x, %w: !w, %v: !v) -> (!x, !x) {
  %state = arith.constant dense<1.0> : !w
  %0 = "tfl.rnn"(%x, %w, %w, %v, %state) : (!x, !w, !w, !v, !w) -> !x
  %1 = "tfl.fully_connected"(%x, %state) : (!x, !w) -> !x
  return %0, %1 : !x, !x
}
