// Ops beside a float stretch join it if that takes fewer conversions, and only then.
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer --verify-diagnostics | FileCheck %s

!v = tensor<1x2xf32>
!w = tensor<2x2xf32>
!range = tensor<2xf32>

// With an integer mean and subtraction there would be five conversions between the layers.
// CHECK-LABEL: @norm
// CHECK: "tfl.fully_connected"{{.*}} -> tensor<1x2x!quant.uniform<i8
// CHECK-NEXT: "tfl.dequantize"
// CHECK-NOT: quantize
// CHECK: "tfl.sub"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "tfl.quantize"
// CHECK-NOT: quantize
// CHECK: "tfl.fully_connected"{{.*}} -> tensor<1x2x!quant.uniform<i8
func.func @norm(%arg0: !v) -> !v {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : !w} : () -> !w
  %in = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  %0 = "tfl.fully_connected"(%in, %w) : (!v, !w) -> !v
  %x = "quantfork.stats"(%0) {layerStats = dense<[-2.0, 2.0]> : !range} : (!v) -> !v
  // expected-warning @below {{the ops around it are float}}
  %1 = "tfl.mean"(%x) : (!v) -> !v
  %mean = "quantfork.stats"(%1) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  // expected-warning @below {{it has no integer kernel}}
  %2 = "tfl.pow"(%x, %mean) : (!v, !v) -> !v
  %scaled = "quantfork.stats"(%2) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  // expected-warning @below {{it has no integer kernel}}
  %3 = "tfl.sin"(%mean) : (!v) -> !v
  %offset = "quantfork.stats"(%3) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  // expected-warning @below {{the ops around it are float}}
  %4 = "tfl.sub"(%scaled, %offset) : (!v, !v) -> !v
  %normal = "quantfork.stats"(%4) {layerStats = dense<[-2.0, 2.0]> : !range} : (!v) -> !v
  %5 = "tfl.fully_connected"(%normal, %w) : (!v, !w) -> !v
  %y = "quantfork.stats"(%5) {layerStats = dense<[-4.0, 4.0]> : !range} : (!v) -> !v
  return %y : !v
}

// Two conversions either way.
// CHECK-LABEL: @gate
// CHECK: "tfl.mul"{{.*}} -> tensor<1x2x!quant.uniform<i8
func.func @gate(%arg0: !v) -> !v {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : !w} : () -> !w
  %in = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  %0 = "tfl.fully_connected"(%in, %w) : (!v, !w) -> !v
  %x = "quantfork.stats"(%0) {layerStats = dense<[-2.0, 2.0]> : !range} : (!v) -> !v
  // expected-warning @below {{it has no integer kernel}}
  %1 = "tfl.sin"(%x) : (!v) -> !v
  %gate = "quantfork.stats"(%1) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  %2 = "tfl.mul"(%x, %gate) : (!v, !v) -> !v
  %gated = "quantfork.stats"(%2) {layerStats = dense<[-2.0, 2.0]> : !range} : (!v) -> !v
  %3 = "tfl.fully_connected"(%gated, %w) : (!v, !w) -> !v
  %y = "quantfork.stats"(%3) {layerStats = dense<[-4.0, 4.0]> : !range} : (!v) -> !v
  return %y : !v
}

// Ops that a rule leaves float draw no others with them.
// CHECK-LABEL: @by_choice
// CHECK: "tfl.sub"{{.*}} -> tensor<1x2x!quant.uniform<i8
func.func @by_choice(%arg0: !v) -> !v {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : !w} : () -> !w
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  %0 = "tfl.abs"(%x) {qf.choice = {scheme = "float"}} : (!v) -> !v
  %a = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1.0]> : !range} : (!v) -> !v
  %1 = "tfl.tanh"(%x) {qf.choice = {scheme = "float"}} : (!v) -> !v
  %b = "quantfork.stats"(%1) {layerStats = dense<[-1.0, 1.0]> : !range} : (!v) -> !v
  %2 = "tfl.sub"(%a, %b) : (!v, !v) -> !v
  %difference = "quantfork.stats"(%2) {layerStats = dense<[-2.0, 2.0]> : !range} : (!v) -> !v
  %3 = "tfl.fully_connected"(%difference, %w) : (!v, !w) -> !v
  %y = "quantfork.stats"(%3) {layerStats = dense<[-4.0, 4.0]> : !range} : (!v) -> !v
  return %y : !v
}
