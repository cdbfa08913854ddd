// Malformed ops get a diagnostic.
// RUN: %opt %s --split-input-file -qf-bound-masks -qf-narrow-ranges -qf-choose-params -qf-fold-to-integer --verify-diagnostics

func.func @backwards(%x: tensor<2xf32>) {
  // expected-error @below {{hold a finite minimum and maximum}}
  %0 = "quantfork.stats"(%x) {layerStats = dense<[1.0, 0.0]> : tensor<2xf32>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @not_surrounded(%x: tensor<2xf32>) {
  // expected-warning @below {{no sample reached it}}
  // expected-error @below {{operand 0 does not come from a dequantize}}
  %0 = "tfl.abs"(%x) {qf.integer} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!v = tensor<2xf32>
func.func @operands(%arg0: !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %b = "tfl.pseudo_const"() {value = dense<1.0> : !v} : () -> !v
  // expected-warning @below {{no integer kernel for these operands}}
  %0 = "tfl.conv_2d"(%x) : (!v) -> !v
  // expected-warning @below {{its bias does not match its weights}}
  %1 = "tfl.fully_connected"(%x, %w, %b) : (!v, tensor<3x2xf32>, !v) -> !v
  // expected-warning @below {{no integer kernel for these operands}}
  %2 = "tfl.unidirectional_sequence_lstm"(%x) : (!v) -> !v
  // expected-warning @below {{a value that it carries}}
  %3 = "tfl.while"(%x) : (!v) -> !v
  return
}
