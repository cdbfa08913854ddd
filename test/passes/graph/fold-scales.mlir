// RUN: %opt %s -qf-fold-scales | FileCheck %s

!t = tensor<1x2xf32>
!v = tensor<2xf32>
!m = tensor<2x2xf32>

// CHECK-LABEL: @norm
// CHECK-DAG: %[[W:.*]] = "qf.derived"() <{factors = [{inner = 2 : i64, values = array<f32: 2.000000e+00, -8.000000e+00>}]
// CHECK-DAG: %[[B:.*]] = "tfl.pseudo_const"() <{value = dense<[4.000000e+00, 5.600000e+01]>
// CHECK: "tfl.fully_connected"(%arg0, %[[W]], %[[B]]) <{fused_activation_function = "RELU"}> {qf.tensors = [{name = "y"}]}
// CHECK-NEXT: return
func.func @norm(%x: !t) -> !t {
  %w = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 4.0]]> : !m}> : () -> !m
  %c = "tfl.pseudo_const"() <{value = dense<[2.0, -8.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() <{value}> : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) : (!t, !m, none) -> !t
  %1 = "tfl.add"(%0, %c) : (!t, !v) -> !t
  %2 = "tfl.mul"(%c, %1) : (!v, !t) -> !t
  %3 = "tfl.pseudo_const"() <{value = dense<[0.0, 8.0]> : !v}> : () -> !v
  %4 = "tfl.sub"(%2, %3) <{fused_activation_function = "RELU"}> {qf.tensors = [{name = "y"}]} : (!t, !v) -> !t
  return %4 : !t
}

// Only the sizes pass through the ReLU, and the result says by what it differs from the measured tensor.
// CHECK-LABEL: @signs
// CHECK: "tfl.fully_connected"{{.*}} [{factors = array<f32: 2.000000e+00, 8.000000e+00>, index = 1 : i32, name = "relu/scaled"}]
// CHECK-NEXT: dense<[1.000000e+00, -1.000000e+00]>
// CHECK-NEXT: "tfl.mul"
func.func @signs(%x: !t) -> !t {
  %w = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 5.0]]> : !m}> : () -> !m
  %c = "tfl.pseudo_const"() <{value = dense<[2.0, -8.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() <{value}> : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) <{fused_activation_function = "RELU"}> {qf.choice = {scheme = "int8"}, qf.tensors = [{index = 1 : i32, name = "relu"}]} : (!t, !m, none) -> !t
  %1 = "tfl.mul"(%0, %c) {qf.choice = {scheme = "int8"}} : (!t, !v) -> !t
  return %1 : !t
}

// CHECK-LABEL: @before
// CHECK-DAG: dense<[2.500000e-01, 7.500000e-01]>
// CHECK-DAG: factors = [{inner = 1 : i64, values = array<f32: 5.000000e-01, 2.500000e-01>}]
// CHECK: "tfl.fully_connected"(%arg0
func.func @before(%x: !t) -> !t {
  %w = "tfl.pseudo_const"() <{value = dense<[[1.0, -1.0], [1.0, 1.0]]> : !m}> : () -> !m
  %c = "tfl.pseudo_const"() <{value = dense<[0.5, 0.25]> : !v}> : () -> !v
  %none = "tfl.no_value"() <{value}> : () -> none
  %0 = "tfl.mul"(%x, %c) : (!t, !v) -> !t
  %1 = "tfl.add"(%0, %c) : (!t, !v) -> !t
  %2 = "tfl.fully_connected"(%1, %w, %none) : (!t, !m, none) -> !t
  return %2 : !t
}

// Shared weights, a mask, factors that even out an input, and uneven factors for weights with one scale.
// CHECK-LABEL: @left_alone
// CHECK: tfl.mul
// CHECK: tfl.add
// CHECK: tfl.mul
// CHECK: tfl.mul
func.func @left_alone(%x: !t) {
  %shared = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 6.0]]> : !m}> : () -> !m
  %w = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0], [3.0, 7.0]]> : !m}> : () -> !m
  %c = "tfl.pseudo_const"() <{value = dense<[2.0, 80.0]> : !v}> : () -> !v
  %mask = "tfl.pseudo_const"() <{value = dense<[0.0, -1.0e9]> : !v}> : () -> !v
  %none = "tfl.no_value"() <{value}> : () -> none
  %0 = "tfl.fully_connected"(%x, %shared, %none) : (!t, !m, none) -> !t
  %1 = "tfl.mul"(%0, %c) : (!t, !v) -> !t
  %2 = "tfl.fully_connected"(%x, %shared, %none) : (!t, !m, none) -> !t
  %3 = "tfl.add"(%2, %mask) : (!t, !v) -> !t
  %4 = "tfl.mul"(%x, %c) : (!t, !v) -> !t
  %5 = "tfl.fully_connected"(%4, %w, %none) {qf.choice = {per_tensor, scheme = "dynamic-int8"}} : (!t, !m, none) -> !t
  %6 = "tfl.mul"(%5, %c) : (!t, !v) -> !t
  return
}
