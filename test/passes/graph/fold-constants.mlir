// RUN: %opt %s -qf-fold-constants | FileCheck %s

// CHECK-LABEL: @chain
// CHECK-NEXT: %[[C:.*]] = "tfl.pseudo_const"() <{value = dense<{{\[\[}}1.100000e+01, 2.400000e+01], [1.200000e+01, 2.500000e+01], [1.300000e+01, 2.600000e+01]]> : tensor<3x2xf32>}> {qf.tensors = [{name = "sum"}]}
// CHECK-NEXT: "tfl.mul"(%arg0, %[[C]])
// CHECK-NEXT: return
func.func @chain(%x: tensor<3x2xf32>) -> tensor<3x2xf32> attributes {qf.unused_tensors = [{data = "abcd", type = tensor<1xf32>}]} {
  %unused = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<3xf32>}> : () -> tensor<3xf32>
  %0 = "tfl.pseudo_const"() <{value = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  %1 = "tfl.pseudo_const"() <{value = dense<[1, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %2 = "tfl.transpose"(%0, %1) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %3 = "tfl.pseudo_const"() <{value = dense<[10.0, 20.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %4 = "tfl.add"(%2, %3) {qf.tensors = [{name = "sum"}]} : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %5 = "tfl.mul"(%x, %4) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %5 : tensor<3x2xf32>
}

// A result larger than its operands, an inexact integer, a wrong permutation, a slice past the end, and a named result.
// CHECK-LABEL: @left_alone
// CHECK: tfl.add
// CHECK: tfl.div
// CHECK: tfl.transpose
// CHECK: tfl.slice
// CHECK: tfl.neg
func.func @left_alone() {
  %column = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<64x1xf32>}> : () -> tensor<64x1xf32>
  %row = "tfl.pseudo_const"() <{value = dense<2.0> : tensor<1x64xf32>}> : () -> tensor<1x64xf32>
  %0 = "tfl.add"(%column, %row) : (tensor<64x1xf32>, tensor<1x64xf32>) -> tensor<64x64xf32>
  %ones = "tfl.pseudo_const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
  %twos = "tfl.pseudo_const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
  %1 = "tfl.div"(%ones, %twos) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %2 = "tfl.transpose"(%row, %ones) : (tensor<1x64xf32>, tensor<2xi32>) -> tensor<64x1xf32>
  %3 = "tfl.slice"(%row, %ones, %twos) : (tensor<1x64xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x2xf32>
  %4 = "tfl.neg"(%row) {qf.kept} : (tensor<1x64xf32>) -> tensor<1x64xf32>
  "tfl.custom"(%0, %1, %2, %3, %4) : (tensor<64x64xf32>, tensor<2xi32>, tensor<64x1xf32>, tensor<2x2xf32>, tensor<1x64xf32>) -> ()
  return
}
