// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-choose-params="scheme=int16x8" -qf-correct-bias="%{stats}" | FileCheck %s --check-prefixes=CHECK,INT16
// RUN: %opt %s -split-input-file -qf-attach-stats="%{stats}" -qf-choose-params -qf-correct-bias="%{stats}" | FileCheck %s --check-prefixes=CHECK,INT8

// With 16 bits, the rows of a model that takes tokens are left alone: padding is among them.
// CHECK-LABEL: @tokens
// INT16-NOT: dense<[1.025000e+01, 1.950000e+01]>
// INT8: dense<[1.025000e+01, 1.950000e+01]>
!rows = tensor<1x4x2xf32>
!matrix = tensor<2x2xf32>
func.func @tokens(%x: !rows {qf.tensor = {index = 1 : i32}}, %ids: tensor<1x4xi32>) -> !rows {
  %bias = "tfl.pseudo_const"() <{value = dense<[10.0, 20.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %w = "tfl.pseudo_const"() <{value = dense<[[127.0, 0.25], [0.75, 127.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w, %bias) <{keep_num_dims = true}> {qf.tensors = [{index = 3 : i32}]} : (!rows, !matrix, tensor<2xf32>) -> !rows
  return %0 : !rows
}

// -----

// CHECK-LABEL: @one_row
// CHECK: dense<[1.025000e+01, 1.950000e+01]>
!rows = tensor<1x1x2xf32>
!matrix = tensor<2x2xf32>
func.func @one_row(%x: !rows {qf.tensor = {index = 1 : i32}}, %ids: tensor<1x4xi32>) -> !rows {
  %bias = "tfl.pseudo_const"() <{value = dense<[10.0, 20.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %w = "tfl.pseudo_const"() <{value = dense<[[127.0, 0.25], [0.75, 127.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w, %bias) <{keep_num_dims = true}> {qf.tensors = [{index = 3 : i32}]} : (!rows, !matrix, tensor<2xf32>) -> !rows
  return %0 : !rows
}

// -----

// CHECK-LABEL: @no_tokens
// CHECK: dense<[1.025000e+01, 1.950000e+01]>
!rows = tensor<1x4x2xf32>
!matrix = tensor<2x2xf32>
func.func @no_tokens(%x: !rows {qf.tensor = {index = 1 : i32}}) -> !rows {
  %bias = "tfl.pseudo_const"() <{value = dense<[10.0, 20.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %w = "tfl.pseudo_const"() <{value = dense<[[127.0, 0.25], [0.75, 127.0]]> : !matrix}> : () -> !matrix
  %0 = "tfl.fully_connected"(%x, %w, %bias) <{keep_num_dims = true}> {qf.tensors = [{index = 3 : i32}]} : (!rows, !matrix, tensor<2xf32>) -> !rows
  return %0 : !rows
}
