// RUN: %opt %s -qf-cut-logits="output-use=scores=sigmoid" | FileCheck %s
// RUN: %opt %s -qf-cut-logits="output-use=scores=sigmoid scheme=int16x8" | FileCheck %s --check-prefix=WHOLE
// RUN: %opt %s -qf-cut-logits="output-use=softmax" | FileCheck %s --check-prefix=WHOLE
// RUN: not %opt %s -qf-cut-logits="output-use=boxes=sigmoid" 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// WHOLE-NOT: qf.by_hand
// UNKNOWN: the model has no output 'boxes'
func.func @main(%x: tensor<1x4xf32>) -> (tensor<1x12xf32> {tf_saved_model.index_path = ["scores"]}, tensor<1x4xf32>) {
  // CHECK: dense<[-8.000000e+00, 4.000000e+00]>{{.*}}qf.by_hand
  %0 = "tfl.neg"(%x) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %1 = "quantfork.stats"(%0) <{layerStats = dense<[-100.0, 1.0]> : tensor<2xf32>}> : (tensor<1x4xf32>) -> tensor<1x4xf32>
  // The kernel must still saturate.
  // CHECK: dense<[-2.000000e+01, 8.000000e+00]>{{.*}}qf.by_hand
  %2 = "tfl.abs"(%x) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %3 = "quantfork.stats"(%2) <{layerStats = dense<[-640.0, 30.0]> : tensor<2xf32>}> : (tensor<1x4xf32>) -> tensor<1x4xf32>
  // Another output needs all of this one.
  // CHECK: dense<[-5.000000e+01, 5.000000e+01]>
  // CHECK-NOT: qf.by_hand
  // CHECK: tfl.concatenation
  %4 = "tfl.exp"(%x) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %5 = "quantfork.stats"(%4) <{layerStats = dense<[-50.0, 50.0]> : tensor<2xf32>}> : (tensor<1x4xf32>) -> tensor<1x4xf32>
  // CHECK: dense<[-2.000000e+01, 8.000000e+00]>{{.*}}qf.by_hand
  %6 = "tfl.concatenation"(%1, %3, %5) <{axis = 1 : i32}> : (tensor<1x4xf32>, tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<1x12xf32>
  %7 = "quantfork.stats"(%6) <{layerStats = dense<[-640.0, 50.0]> : tensor<2xf32>}> : (tensor<1x12xf32>) -> tensor<1x12xf32>
  return %7, %5 : tensor<1x12xf32>, tensor<1x4xf32>
}
