// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-smooth="%{stats}" | FileCheck %s

// The channels of tensor 3 reach 256 and 1. A norm's gain and offset take the factors, and no op is added.
// CHECK-LABEL: @into_constants
// CHECK: dense<[2.000000e+00, 1.920000e+02]>
// CHECK-NEXT: "tfl.mul"{{.*}}factors = array<f32: 1.000000e+00, 6.400000e+01>, index = 3 : i32, name = "gain/scaled"
// CHECK: dense<[5.000000e+00, 6.400000e+01]>
// CHECK-NEXT: "tfl.add"{{.*}}name = "norm/scaled"
// CHECK-NOT: "tfl.mul"
// CHECK: dense<{{\[+}}6.250000e-02, 1.562500e-02], [3.125000e-02, -1.562500e-02]]>
// CHECK-NEXT: "tfl.fully_connected"
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @into_constants(%x: !row) -> !row {
  %none = "tfl.no_value"() <{value}> : () -> none
  %gamma = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %beta = "tfl.pseudo_const"() <{value = dense<[5.0, 1.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %w = "tfl.pseudo_const"() <{value = dense<[[0.0625, 1.0], [0.03125, -1.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.mul"(%x, %gamma) {qf.tensors = [{index = 3 : i32, name = "gain"}]} : (!row, tensor<2xf32>) -> !row
  %1 = "tfl.add"(%0, %beta) {qf.tensors = [{index = 3 : i32, name = "norm"}]} : (!row, tensor<2xf32>) -> !row
  %2 = "tfl.fully_connected"(%1, %w, %none) : (!row, !matrix, none) -> !row
  return %2 : !row
}

// -----

// After a float op the factors get a float multiplication, and other readers keep the old values.
// CHECK-LABEL: @own_op
// CHECK: "tfl.gelu"{{.*}}name = "h"
// CHECK-NEXT: %[[H:.*]] = "quantfork.stats"
// CHECK-NEXT: %[[FACTORS:.*]] = "tfl.pseudo_const"() <{value = dense<[1.000000e+00, 6.400000e+01]>
// CHECK-NEXT: "tfl.mul"(%[[H]], %[[FACTORS]]){{.*}}qf.choice = {scheme = "float"}{{.*}}measured_as = 3 : i32, name = "h/scaled"
// CHECK-NEXT: %[[SCALED:.*]] = "quantfork.stats"
// CHECK: "tfl.fully_connected"(%[[SCALED]],
// CHECK: return %[[H]],
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @own_op(%x: !row) -> (!row, !row) {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_const"() <{value = dense<[[0.0625, 1.0], [0.03125, -1.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.gelu"(%x) {qf.choice = {scheme = "float"}, qf.tensors = [{index = 3 : i32, name = "h"}]} : (!row) -> !row
  %1 = "tfl.fully_connected"(%0, %w, %none) : (!row, !matrix, none) -> !row
  return %0, %1 : !row, !row
}

// -----

// An input, a tensor that is int8 already, one with even channels, and a reader with float activations.
// CHECK-LABEL: @left_alone
// CHECK-NOT: scaled
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
func.func @left_alone(%x: !row {qf.tensor = {index = 3 : i32}}) -> !row {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w0 = "tfl.pseudo_const"() <{value = dense<[[0.0625, 1.0], [0.0, 0.1]]> : !matrix}> : () -> !matrix
  %w1 = "tfl.pseudo_const"() <{value = dense<[[0.0625, 1.0], [0.0, 0.2]]> : !matrix}> : () -> !matrix
  %w2 = "tfl.pseudo_const"() <{value = dense<[[1.0, 1.0], [0.0, 0.3]]> : !matrix}> : () -> !matrix
  %w3 = "tfl.pseudo_const"() <{value = dense<[[0.0625, 1.0], [0.0, 0.4]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w0, %none) {qf.tensors = [{index = 0 : i32}]} : (!row, !matrix, none) -> !row
  %1 = "tfl.gelu"(%0) {qf.tensors = [{index = 3 : i32}]} : (!row) -> !row
  %2 = "tfl.fully_connected"(%1, %w1, %none) : (!row, !matrix, none) -> !row
  %3 = "tfl.gelu"(%2) {qf.choice = {scheme = "float"}, qf.tensors = [{index = 0 : i32}]} : (!row) -> !row
  %4 = "tfl.fully_connected"(%3, %w2, %none) : (!row, !matrix, none) -> !row
  %5 = "tfl.gelu"(%4) {qf.choice = {scheme = "float"}, qf.tensors = [{index = 3 : i32}]} : (!row) -> !row
  %6 = "tfl.fully_connected"(%5, %w3, %none) {qf.choice = {scheme = "dynamic-int8"}} : (!row, !matrix, none) -> !row
  return %6 : !row
}
