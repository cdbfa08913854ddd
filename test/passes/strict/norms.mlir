// DEFINE: %{stats} = stats=%S/Inputs/no-tensors.json
// RUN: %opt %s -split-input-file -verify-diagnostics -qf-integer-norms="%{stats} scheme=int16x8" | FileCheck %s

!rows = tensor<?x16xf32>
!column = tensor<?x1xf32>

// The variances span 0.04 to 16, so one round with a floor of 36/128 comes before the norm itself. Epsilon follows it.
// CHECK-LABEL: @one_round
// CHECK: %[[X:.*]] = "quantfork.stats"(%arg0)
// CHECK: dense<2.812500e-01>
// CHECK: "tfl.mul"(%[[X]], %[[X]])
// CHECK-NEXT: dense<[0.000000e+00, 1.440000e+02]>{{.*}}qf.by_hand
// CHECK: "tfl.rsqrt"
// CHECK-NEXT: %[[FACTOR:.*]] = "quantfork.stats"
// CHECK-NEXT: "tfl.mul"(%[[X]], %[[FACTOR]])
// CHECK-NEXT: %[[EVEN:.*]] = "quantfork.stats"
// CHECK: "tfl.mul"({{.*}}, %[[FACTOR]])
// CHECK-NEXT: %[[EPSILON:.*]] = "quantfork.stats"
// CHECK-NEXT: "tfl.mul"(%[[EVEN]], %[[EVEN]])
// CHECK: "tfl.add"({{.*}}, %[[EPSILON]])
// CHECK: "tfl.rsqrt"
// CHECK: "tfl.mul"(%[[EVEN]], {{.*}}name = "norm"
// CHECK-NOT: "tfl.
func.func @one_round(%arg0: !rows) -> !rows {
  %axis = "tfl.pseudo_const"() <{value = dense<-1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %epsilon = "tfl.pseudo_const"() <{value = dense<1.0e-3> : tensor<f32>}> : () -> tensor<f32>
  %x = "quantfork.stats"(%arg0) <{layerStats = dense<[-8.0, 8.0]> : tensor<2xf32>}> : (!rows) -> !rows
  %0 = "tfl.square"(%x) : (!rows) -> !rows
  %1 = "tfl.mean"(%0, %axis) <{keep_dims = true}> : (!rows, tensor<1xi32>) -> !column
  %2 = "tfl.add"(%1, %epsilon) : (!column, tensor<f32>) -> !column
  %3 = "tfl.sqrt"(%2) : (!column) -> !column
  %4 = "quantfork.stats"(%3) <{layerStats = dense<[0.2, 4.0]> : tensor<2xf32>}> : (!column) -> !column
  %5 = "tfl.div"(%x, %4) {qf.tensors = [{name = "norm"}]} : (!rows, !column) -> !rows
  %6 = "quantfork.stats"(%5) <{layerStats = dense<[-3.0, 3.0]> : tensor<2xf32>}> : (!rows) -> !rows
  return %6 : !rows
}

// -----

!rows = tensor<4x16xf32>
!column = tensor<4x1xf32>

// CHECK-LABEL: @centred_rows_not_measured
// CHECK: "tfl.squared_difference"
// expected-warning@+1 {{the statistics lack the values inside norms, which their integer form needs: 1 left as in the model}}
module {
  func.func @centred_rows_not_measured(%x: !rows) -> !rows {
    %axis = "tfl.pseudo_const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %0 = "tfl.mean"(%x, %axis) <{keep_dims = true}> : (!rows, tensor<1xi32>) -> !column
    %1 = "tfl.squared_difference"(%x, %0) : (!rows, !column) -> !rows
    %2 = "tfl.mean"(%1, %axis) <{keep_dims = true}> : (!rows, tensor<1xi32>) -> !column
    %3 = "tfl.rsqrt"(%2) : (!column) -> !column
    %4 = "quantfork.stats"(%3) <{layerStats = dense<[0.5, 4.0]> : tensor<2xf32>}> : (!column) -> !column
    %5 = "tfl.sub"(%x, %0) : (!rows, !column) -> !rows
    %6 = "tfl.mul"(%5, %4) : (!rows, !column) -> !rows
    return %6 : !rows
  }
}
