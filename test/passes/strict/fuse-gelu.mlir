// RUN: %opt %s -qf-fuse-gelu | FileCheck %s

!t = tensor<8xf32>
!n = tensor<f32>

// x * (1 + tanh(...)), whose factor of 1/2 has gone into the next layer.
// CHECK-LABEL: @doubled
// CHECK-NEXT: %[[GELU:.*]] = "tfl.gelu"(%arg0) <{approximate = true}>
// CHECK-NEXT: %[[TWO:.*]] = "tfl.pseudo_const"() <{value = dense<2.000000e+00>
// CHECK-NEXT: %[[RESULT:.*]] = "tfl.mul"(%[[GELU]], %[[TWO]])
// CHECK-NEXT: return %[[RESULT]]
func.func @doubled(%x: !t) -> !t {
  %a = "tfl.pseudo_const"() <{value = dense<0.0356774> : !n}> : () -> !n
  %b = "tfl.pseudo_const"() <{value = dense<0.7978846> : !n}> : () -> !n
  %0 = "tfl.square"(%x) : (!t) -> !t
  %1 = "tfl.mul"(%a, %0) : (!n, !t) -> !t
  %2 = "tfl.add"(%1, %b) : (!t, !n) -> !t
  %3 = "tfl.mul"(%2, %x) : (!t, !t) -> !t
  %4 = "tfl.tanh"(%3) : (!t) -> !t
  %5 = "tfl.mul"(%4, %x) : (!t, !t) -> !t
  %6 = "tfl.add"(%5, %x) : (!t, !t) -> !t
  return %6 : !t
}

// CHECK-LABEL: @quick_gelu_is_another_curve
// CHECK-NOT: "tfl.gelu"
func.func @quick_gelu_is_another_curve(%x: !t) -> !t {
  %a = "tfl.pseudo_const"() <{value = dense<1.702> : !n}> : () -> !n
  %0 = "tfl.mul"(%x, %a) : (!t, !n) -> !t
  %1 = "tfl.logistic"(%0) : (!t) -> !t
  %2 = "tfl.mul"(%x, %1) : (!t, !t) -> !t
  return %2 : !t
}
