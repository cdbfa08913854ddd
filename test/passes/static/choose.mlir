// The choice of scales for ops with weights, and the fold, each by itself.
// RUN: %opt %s -qf-choose-params | FileCheck %s --check-prefix=CHOSEN
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer | FileCheck %s --check-prefix=INT8
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer="fold-weights=false" | FileCheck %s --check-prefix=DEFERRED
// RUN: %opt %s -qf-choose-params="per-tensor" -qf-fold-to-integer | FileCheck %s --check-prefix=ONE
// RUN: %opt %s -qf-choose-params="scheme=int16x8" -qf-fold-to-integer | FileCheck %s --check-prefix=INT16
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer -qf-verify
// RUN: %opt %s -qf-choose-params="scheme=int16x8" -qf-fold-to-integer -qf-verify

!v = tensor<1x2xf32>
!m = tensor<2x2xf32>
!b = tensor<2xf32>

// CHOSEN-LABEL: @dense
// CHOSEN-NOT: quantfork.stats
// CHOSEN: "tfl.quantize"(%arg0) {{.*}}!quant.uniform<i8:f32, 1.000000e+00:-128>
// CHOSEN: "tfl.quantize"{{.*}}<i8<-127:127>:f32:0, {1.000000e+00,5.000000e-01}>{{.*}}qf.fold
// CHOSEN: "tfl.quantize"{{.*}}<i32:f32:0, {1.000000e+00,5.000000e-01}>{{.*}}qf.fold
// CHOSEN: %[[Y:.*]] = "tfl.fully_connected"{{.*}}qf.integer{{.*}} -> tensor<1x2xf32>
// CHOSEN: "tfl.quantize"(%[[Y]]) {{.*}}!quant.uniform<i8:f32, 2.000000e+00:-28>

// INT8-LABEL: @dense
// INT8-NEXT: %[[X:.*]] = "tfl.quantize"(%arg0)
// INT8-NEXT: %[[W:.*]] = "tfl.pseudo_qconst"{{.*}}dense<{{\[}}[127, -3], [2, -127]]>
// INT8-NEXT: %[[B:.*]] = "tfl.pseudo_qconst"{{.*}}dense<[3, -8]> : tensor<2xi32>
// INT8-NEXT: %[[Y:.*]] = "tfl.fully_connected"(%[[X]], %[[W]], %[[B]]) {qf.tensors = [{name = "y"}]} {{.*}}2.000000e+00:-28>>
// INT8-NEXT: "tfl.dequantize"(%[[Y]]) {qf.tensors = [{name = "y"}]}
// INT8-NEXT: return

// DEFERRED-LABEL: @dense
// DEFERRED: %[[W:.*]] = "tfl.quantize"{{.*}}i8<-127:127>{{.*}}qf.fold
// DEFERRED: "tfl.fully_connected"(%{{.*}}, %[[W]],

// ONE-LABEL: @dense
// ONE: "tfl.pseudo_qconst"{{.*}}<i8<-127:127>:f32, 1.000000e+00>{{.*}}dense<{{\[}}[127, -3], [1, -64]]>

// INT16-LABEL: @dense
// INT16: "tfl.quantize"(%arg0) {{.*}}!quant.uniform<i16:f32, 0.00778{{[0-9]*}}>
// INT16: "tfl.pseudo_qconst"{{.*}}dense<[385, -1028]> : tensor<2xi64>
func.func @dense(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !b} : (!v) -> !v
  %w = "tfl.pseudo_const"() {value = dense<[[127.0, -3.0], [1.0, -63.5]]> : !m} : () -> !m
  %b = "tfl.pseudo_const"() {value = dense<[3.0, -4.0]> : !b} : () -> !b
  %0 = "tfl.fully_connected"(%x, %w, %b) {qf.tensors = [{name = "y"}]} : (!v, !m, !b) -> !v
  %y = "quantfork.stats"(%0) {layerStats = dense<[-200.0, 310.0]> : !b} : (!v) -> !v
  return %y : !v
}

// A channel with weights near zero gets a scale at which its bias is 2^30 steps.
// INT8-LABEL: @tiny_channel
// INT8: "tfl.pseudo_qconst"{{.*}}{1.000000e+00,9.5367431640625E-7}
// INT8: "tfl.pseudo_qconst"{{.*}}dense<[0, 1073741824]>
func.func @tiny_channel(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !b} : (!v) -> !v
  %w = "tfl.pseudo_const"() {value = dense<[[127.0, 0.0], [1.0e-20, 0.0]]> : !m} : () -> !m
  %b = "tfl.pseudo_const"() {value = dense<[0.0, 1024.0]> : !b} : () -> !b
  %0 = "tfl.fully_connected"(%x, %w, %b) : (!v, !m, !b) -> !v
  %y = "quantfork.stats"(%0) {layerStats = dense<[0.0, 2000.0]> : !b} : (!v) -> !v
  return %y : !v
}

// Shared weights are quantized once, and a shared bias once for each scale.
// INT8-LABEL: @shared
// INT8: %[[W:.*]] = "tfl.pseudo_qconst"{{.*}}dense<127>
// INT8: %[[FINE:.*]] = "tfl.pseudo_qconst"{{.*}}dense<8>
// INT8: "tfl.fully_connected"(%{{.*}}, %[[W]], %[[FINE]])
// INT8-NEXT: %[[COARSE:.*]] = "tfl.pseudo_qconst"{{.*}}dense<2>
// INT8-NEXT: "tfl.fully_connected"(%{{.*}}, %[[W]], %[[COARSE]])
func.func @shared(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !b} : (!v) -> !v
  %w = "tfl.pseudo_const"() {value = dense<127.0> : !m} : () -> !m
  %b = "tfl.pseudo_const"() {value = dense<8.0> : !b} : () -> !b
  %0 = "tfl.fully_connected"(%x, %w, %b) : (!v, !m, !b) -> !v
  %h = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1020.0]> : !b} : (!v) -> !v
  %1 = "tfl.fully_connected"(%h, %w, %b) : (!v, !m, !b) -> !v
  %y = "quantfork.stats"(%1) {layerStats = dense<[0.0, 4080.0]> : !b} : (!v) -> !v
  return %y : !v
}

// The result's scale is raised to where XNNPACK accepts it. Without a bias, int16 asks for the wide accumulator.
// INT8-LABEL: @narrow_result
// INT8: "tfl.fully_connected"{{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 0.0041{{[0-9]*}}:-128>>
// INT16-LABEL: @narrow_result
// INT16: "tfl.fully_connected"{{.*}}qf.quantized_bias_type = "INT64"
func.func @narrow_result(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !b} : (!v) -> !v
  %w = "tfl.pseudo_const"() {value = dense<127.0> : !m} : () -> !m
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) : (!v, !m, none) -> !v
  %y = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1.0e-6]> : !b} : (!v) -> !v
  return %y : !v
}

// INT8-LABEL: @fixed
// INT8: "tfl.softmax"{{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 3.906250e-03:-128>>
// INT8-NEXT: "tfl.tanh"{{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 7.812500e-03>>
// INT16-LABEL: @fixed
// INT16: "tfl.softmax"{{.*}} -> tensor<1x2x!quant.uniform<i16:f32, 3.0517578125E-5>>
// INT16: "tfl.add"{{.*}}qf.pot_scale_int16 = false
func.func @fixed(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !b} : (!v) -> !v
  %0 = "tfl.softmax"(%x) : (!v) -> !v
  %p = "quantfork.stats"(%0) {layerStats = dense<[0.4, 0.6]> : !b} : (!v) -> !v
  %1 = "tfl.tanh"(%p) : (!v) -> !v
  %t = "quantfork.stats"(%1) {layerStats = dense<[0.3, 0.5]> : !b} : (!v) -> !v
  %2 = "tfl.add"(%p, %t) : (!v, !v) -> !v
  %y = "quantfork.stats"(%2) {layerStats = dense<[0.7, 1.1]> : !b} : (!v) -> !v
  return %y : !v
}
