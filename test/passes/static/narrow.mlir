// A range loses the part that no reader can tell apart.
// RUN: %opt %s -qf-narrow-ranges | FileCheck %s

!v = tensor<2xf32>

// CHECK-LABEL: @through_a_slice
// CHECK-COUNT-2: layerStats = dense<[-6.500000e+00, 3.000000e+00]>
func.func @through_a_slice(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-40.0, 50.0]> : !v} : (!v) -> !v
  %0 = "tfl.slice"(%x) : (!v) -> !v
  %part = "quantfork.stats"(%0) {layerStats = dense<[-40.0, 3.0]> : !v} : (!v) -> !v
  %1 = "tfl.logistic"(%part) : (!v) -> !v
  return %1 : !v
}

// CHECK-LABEL: @kept
// CHECK-COUNT-2: layerStats = dense<[-4.000000e+01, 5.000000e+01]>
func.func @kept(%arg0: !v, %arg1: !v) -> (!v, !v, !v) {
  %read_twice = "quantfork.stats"(%arg0) {layerStats = dense<[-40.0, 50.0]> : !v} : (!v) -> !v
  %by_hand = "quantfork.stats"(%arg1) {layerStats = dense<[-40.0, 50.0]> : !v, qf.by_hand} : (!v) -> !v
  %0 = "tfl.tanh"(%read_twice) : (!v) -> !v
  %1 = "tfl.tanh"(%by_hand) : (!v) -> !v
  return %0, %1, %read_twice : !v, !v, !v
}

// CHECK-LABEL: @only_so_far
// CHECK: layerStats = dense<[-1.000000e+02, 3.250000e+00]>
func.func @only_so_far(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3200.0, 50.0]> : !v} : (!v) -> !v
  %0 = "tfl.tanh"(%x) : (!v) -> !v
  return %0 : !v
}

// x * relu6(x + 3) is 0 below -3, and nothing tells the values of the sum apart there.
// CHECK-LABEL: @gated
// CHECK: layerStats = dense<[-3.000000e+00, 5.000000e+00]>
// CHECK: layerStats = dense<[-6.500000e+00, 5.000000e+00]>
// CHECK: layerStats = dense<[-4.000000e+01, 5.000000e+00]>
func.func @gated(%arg0: !v, %arg1: !v, %arg2: !v) -> (!v, !v, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-40.0, 5.0]> : !v} : (!v) -> !v
  %y = "quantfork.stats"(%arg1) {layerStats = dense<[-40.0, 5.0]> : !v} : (!v) -> !v
  %other = "quantfork.stats"(%arg2) {layerStats = dense<[-40.0, 5.0]> : !v} : (!v) -> !v
  %three = "tfl.pseudo_const"() <{value = dense<3.0> : !v}> : () -> !v
  %0 = "tfl.add"(%x, %three) <{fused_activation_function = "RELU6"}> : (!v, !v) -> !v
  %gate = "quantfork.stats"(%0) {layerStats = dense<[0.0, 6.0]> : !v} : (!v) -> !v
  %1 = "tfl.mul"(%gate, %x) : (!v, !v) -> !v
  %2 = "tfl.logistic"(%y) : (!v) -> !v
  %3 = "tfl.mul"(%y, %2) : (!v, !v) -> !v
  %4 = "tfl.mul"(%other, %2) : (!v, !v) -> !v
  return %1, %3, %4 : !v, !v, !v
}
