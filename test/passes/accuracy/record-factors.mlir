// RUN: %opt %s -qf-record-factors | FileCheck %s

// Subgraph 0, tensor 3, two factors: 1 and 2. A tensor whose factors do not fit its channels is left out.
// CHECK: tfl.metadata = {other = "kept", quantfold_factors = "\00\00\00\00\03\00\00\00\02\00\00\00\00\00\80?\00\00\00@"}
module attributes {tfl.metadata = {other = "kept"}} {
  func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
    %0 = "tfl.abs"(%x) {qf.tensors = [{name = "a/scaled", index = 3 : i32, factors = array<f32: 1.0, 2.0>}]} : (tensor<1x2xf32>) -> tensor<1x2xf32>
    %1 = "tfl.abs"(%0) {qf.tensors = [{name = "b/scaled", index = 4 : i32, factors = array<f32: 1.0>}]} : (tensor<1x2xf32>) -> tensor<1x2xf32>
    return %1 : tensor<1x2xf32>
  }
}
