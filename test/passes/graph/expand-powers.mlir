// RUN: %opt %s -qf-expand-powers | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: @cube
// CHECK-NEXT: %[[X:.*]] = "quantfork.stats"
// CHECK-NEXT: %[[SQUARE:.*]] = "tfl.mul"(%[[X]], %[[X]]) {{.*}}name = "cube/power_2"
// CHECK-NEXT: %[[MEASURED:.*]] = "quantfork.stats"(%[[SQUARE]]) <{layerStats = dense<[0.000000e+00, 9.000000e+00]>
// CHECK-NEXT: "tfl.mul"(%[[MEASURED]], %[[X]]) {{.*}}name = "cube"
func.func @cube(%x: !t) -> !t {
  %0 = "quantfork.stats"(%x) <{layerStats = dense<[-3.0, 2.0]> : tensor<2xf32>}> : (!t) -> !t
  %three = "tfl.pseudo_const"() <{value = dense<3.0> : tensor<f32>}> : () -> tensor<f32>
  %1 = "tfl.pow"(%0, %three) {qf.tensors = [{name = "cube"}]} : (!t, tensor<f32>) -> !t
  return %1 : !t
}

// Several exponents, a broadcast, and a skipped op.
// CHECK-LABEL: @left_alone
// CHECK-NOT: tfl.mul
func.func @left_alone(%x: !t) {
  %mixed = "tfl.pseudo_const"() <{value = dense<[2.0, 2.0, 2.0, 3.0]> : !t}> : () -> !t
  %0 = "tfl.pow"(%x, %mixed) : (!t, !t) -> !t
  %twos = "tfl.pseudo_const"() <{value = dense<2.0> : tensor<2x4xf32>}> : () -> tensor<2x4xf32>
  %1 = "tfl.pow"(%x, %twos) : (!t, tensor<2x4xf32>) -> tensor<2x4xf32>
  %two = "tfl.pseudo_const"() <{value = dense<2.0> : !t}> : () -> !t
  %2 = "tfl.pow"(%x, %two) {qf.choice = {scheme = "float"}} : (!t, !t) -> !t
  return
}
