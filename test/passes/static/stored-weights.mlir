// Weights that the model holds as integers keep their scales, although their dequantized values were measured.
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer | FileCheck %s

!v = tensor<1x2xf32>
!m = tensor<2x2xf32>
!q = tensor<2x2x!quant.uniform<i8<-127:127>:f32, 0.5>>

// CHECK: %[[W:.*]] = "tfl.pseudo_qconst"
// CHECK: "tfl.fully_connected"(%{{.*}}, %[[W]],
func.func @dense(%x: !v) -> !v {
  %none = "tfl.no_value"() {value} : () -> none
  %q = "tfl.pseudo_qconst"() {qtype = !q, value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : () -> !q
  %w = "tfl.dequantize"(%q) : (!q) -> !m
  %ws = "quantfork.stats"(%w) {layerStats = dense<[0.5, 2.0]> : tensor<2xf32>} : (!m) -> !m
  %xs = "quantfork.stats"(%x) {layerStats = dense<[0.0, 1.0]> : tensor<2xf32>} : (!v) -> !v
  %y = "tfl.fully_connected"(%xs, %ws, %none) : (!v, !m, none) -> !v
  %ys = "quantfork.stats"(%y) {layerStats = dense<[0.0, 4.0]> : tensor<2xf32>} : (!v) -> !v
  return %ys : !v
}
