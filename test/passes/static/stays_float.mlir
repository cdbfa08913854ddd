// Ops that stay float, each with its reason; and the same under strict.
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer --verify-diagnostics | FileCheck %s
// RUN: not %opt %s -qf-choose-params="strict" 2>&1 | FileCheck %s --check-prefix=STRICT

!v = tensor<2xf32>

// CHECK-LABEL: @no_kernel
// CHECK: %[[T:.*]] = "tfl.dequantize"
// CHECK-NEXT: %[[S:.*]] = "tfl.sin"(%[[T]]) {{.*}} -> tensor<2xf32>
// CHECK-NEXT: "tfl.quantize"(%[[S]])
// STRICT: error: 'tfl.sin' op would stay float, which --strict forbids: it has no integer kernel
func.func @no_kernel(%arg0: tensor<1x2xf32>) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x2xf32>, tensor<2x2xf32>) -> !v
  %h = "quantfork.stats"(%0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  // expected-warning @below {{it has no integer kernel}}
  %1 = "tfl.sin"(%h) : (!v) -> !v
  %s = "quantfork.stats"(%1) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  %2 = "tfl.abs"(%s) : (!v) -> !v
  %y = "quantfork.stats"(%2) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  return %y : !v
}

// CHECK-LABEL: @island
// CHECK-NOT: quantize
// CHECK: return
func.func @island(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  // expected-warning @below {{the ops around it are float}}
  %0 = "tfl.mul"(%x, %x) : (!v, !v) -> !v
  %h = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  // expected-warning @below {{it has no integer kernel}}
  %1 = "tfl.neg"(%h) : (!v) -> !v
  return %1 : !v
}

// The stretch from the squares to the product with the reciprocal stays float.
// CHECK-LABEL: @quiet_rows
// CHECK-NOT: quantize
// CHECK: return
// STRICT: error: 'tfl.rsqrt' op would stay float, which --strict forbids: a variance or divisor would round to zero
func.func @quiet_rows(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3.0, 3.0]> : !v} : (!v) -> !v
  // expected-warning @below {{would round to zero}}
  %0 = "tfl.mul"(%x, %x) : (!v, !v) -> !v
  %squares = "quantfork.stats"(%0) {layerStats = dense<[0.0, 9.0]> : !v} : (!v) -> !v
  // expected-warning @below {{would round to zero}}
  %1 = "tfl.mean"(%squares) : (!v) -> !v
  %variance = "quantfork.stats"(%1) {layerStats = dense<[1.0e-4, 1.0]> : !v} : (!v) -> !v
  // expected-warning @below {{would round to zero}}
  %2 = "tfl.rsqrt"(%variance) : (!v) -> !v
  %r = "quantfork.stats"(%2) {layerStats = dense<[1.0, 100.0]> : !v} : (!v) -> !v
  // expected-warning @below {{would round to zero}}
  %3 = "tfl.mul"(%x, %r) : (!v, !v) -> !v
  %y = "quantfork.stats"(%3) {layerStats = dense<[-3.0, 3.0]> : !v} : (!v) -> !v
  return %y : !v
}

// CHECK-LABEL: @even_rows
// CHECK: "tfl.rsqrt"{{.*}} -> tensor<2x!quant.uniform<i8
func.func @even_rows(%arg0: !v) -> !v {
  %variance = "quantfork.stats"(%arg0) {layerStats = dense<[0.25, 1.0]> : !v} : (!v) -> !v
  %0 = "tfl.rsqrt"(%variance) : (!v) -> !v
  %y = "quantfork.stats"(%0) {layerStats = dense<[1.0, 2.0]> : !v} : (!v) -> !v
  return %y : !v
}

func.func @other_reasons(%arg0: !v, %arg1: !v) -> (!v, !v, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  %mask = "tfl.pseudo_const"() {value = dense<[0.0, -1.0e9]> : !v} : () -> !v
  // expected-warning @below {{mask or padding values would swallow its range}}
  %0 = "tfl.add"(%x, %mask) : (!v, !v) -> !v
  %masked = "quantfork.stats"(%0) {layerStats = dense<[-1.0e9, 1.0]> : !v} : (!v) -> !v
  // expected-warning @below {{no sample reached it}}
  %1 = "tfl.abs"(%arg1) : (!v) -> !v
  %nan = "tfl.pseudo_const"() {value = dense<0x7FC00000> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  // expected-warning @below {{its weights are not finite}}
  %2 = "tfl.fully_connected"(%x, %nan) : (!v, tensor<2x2xf32>) -> !v
  %y = "quantfork.stats"(%2) {layerStats = dense<0.0> : !v} : (!v) -> !v
  return %masked, %1, %y : !v, !v, !v
}
