// Nothing verifies unregistered ops, so the passes do.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range --split-input-file --verify-diagnostics

!m = tensor<64x64xf32>
func.func @structure(%x: !m) {
  // expected-error @below {{cannot have a region or a successor}}
  %0 = "tfl.pseudo_const"() ({}) {value = dense<1.0> : !m} : () -> !m
  // expected-error @below {{needs one operand and one result}}
  %1 = "tfl.dequantize"() : () -> !m
  // expected-error @below {{needs one operand and one result}}
  "quantfork.stats"(%x) : (!m) -> ()
  // expected-error @below {{needs no operand and one result}}
  %2 = "tfl.no_value"(%x) : (!m) -> none
  // expected-error @below {{has a tensor of more than 16 axes}}
  %3 = "tfl.relu"(%x) : (!m) -> tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x64x64xf32>
  return
}

// -----

!m = tensor<64x64xf32>
func.func @operands(%x: !m, %scalar: f32, %none: none) {
  %w = arith.constant dense<1.0> : !m
  %valueless = "tfl.pseudo_const"() : () -> !m
  %unranked = "tfl.pseudo_const"() {value = dense<1.0> : !m} : () -> tensor<*xf32>
  // expected-error @below {{has no weights}}
  %0 = "tfl.conv_2d"(%x) : (!m) -> !m
  // expected-error @below {{has no input}}
  %1 = "tfl.fully_connected"(%none, %w) : (none, !m) -> !m
  // expected-error @below {{has an operand that is not a tensor}}
  %2 = "tfl.fully_connected"(%scalar, %w) : (f32, !m) -> !m
  // expected-error @below {{has no tensor as its result}}
  "tfl.fully_connected"(%x, %w) : (!m, !m) -> ()
  // expected-error @below {{has a weight whose value is missing}}
  %3 = "tfl.fully_connected"(%x, %valueless) : (!m, !m) -> !m
  // expected-error @below {{or does not fit its type}}
  %4 = "tfl.fully_connected"(%x, %unranked) : (!m, tensor<*xf32>) -> !m
  // expected-error @below {{needs a result of its operand's type}}
  %5 = "quantfork.stats"(%x) : (!m) -> tensor<1xf32>
  return
}
