// Mask and padding values are raised to just below the values that they hide among.
// RUN: %opt %s -qf-bound-masks | FileCheck %s

!v = tensor<2xf32>
!s = tensor<f32>

// The scores reach from -3 to 5, and two terms at int8 need a margin of 7. So the sum's floor is -10, and the mask's -15.
// CHECK-LABEL: @added
// CHECK-NOT: 0xFF800000
// CHECK: %[[MASK:.*]] = "tfl.pseudo_const"() <{value = dense<[0.000000e+00, -1.500000e+01]>
// CHECK: "tfl.add"(%{{.*}}, %[[MASK]])
// CHECK-NEXT: layerStats = dense<[-1.000000e+01, 5.000000e+00]>
// CHECK-NOT: qf.unmasked
func.func @added(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %mask = "tfl.pseudo_const"() {value = dense<[0.0, 0xFF800000]> : !v} : () -> !v
  %0 = "tfl.add"(%x, %mask) : (!v, !v) -> !v
  %sum = "quantfork.stats"(%0) {layerStats = dense<[-3.0, 5.0]> : !v, qf.unmasked = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %1 = "tfl.softmax"(%sum) : (!v) -> !v
  return %1 : !v
}

// No sample had a masked position, and the gate still gets room for one.
// CHECK-LABEL: @gated
// CHECK: "quantfork.stats"(%arg1) {{.*}}dense<[0.000000e+00, 1.000000e+00]>
// CHECK: "tfl.pseudo_const"() <{value = dense<-1.500000e+01>
// CHECK: "tfl.mul"
// CHECK-NEXT: layerStats = dense<[-1.500000e+01, 0.000000e+00]>
func.func @gated(%arg0: !v, %arg1: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %gate = "quantfork.stats"(%arg1) {layerStats = dense<0.0> : !v} : (!v) -> !v
  %low = "tfl.pseudo_const"() {value = dense<-1.0e9> : !s} : () -> !s
  %0 = "tfl.mul"(%gate, %low) : (!v, !s) -> !v
  %mask = "quantfork.stats"(%0) {layerStats = dense<0.0> : !v} : (!v) -> !v
  %1 = "tfl.add"(%x, %mask) : (!v, !v) -> !v
  %sum = "quantfork.stats"(%1) {layerStats = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %2 = "tfl.softmax"(%sum) : (!v) -> !v
  return %2 : !v
}

// CHECK-LABEL: @padded
// CHECK: "tfl.pseudo_const"() <{value = dense<-3.000000e+00>
// CHECK: "tfl.padv2"
// CHECK-NEXT: layerStats = dense<[-3.000000e+00, 5.000000e+00]>
func.func @padded(%arg0: !v, %amounts: tensor<1x2xi32>) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %low = "tfl.pseudo_const"() {value = dense<-3.0e38> : !s} : () -> !s
  %0 = "tfl.padv2"(%x, %amounts, %low) : (!v, tensor<1x2xi32>, !s) -> !v
  %padded = "quantfork.stats"(%0) {layerStats = dense<[-3.0e38, 5.0]> : !v} : (!v) -> !v
  %1 = "tfl.max_pool_2d"(%padded) : (!v) -> !v
  return %1 : !v
}

// The masked sum is an output too, so its values must stay.
// CHECK-LABEL: @seen
// CHECK: dense<[0.000000e+00, -1.000000e+09]>
// CHECK: layerStats = dense<[-1.000000e+09, 5.000000e+00]>
func.func @seen(%arg0: !v) -> (!v, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-3.0, 5.0]> : !v} : (!v) -> !v
  %mask = "tfl.pseudo_const"() {value = dense<[0.0, -1.0e9]> : !v} : () -> !v
  %0 = "tfl.add"(%x, %mask) : (!v, !v) -> !v
  %sum = "quantfork.stats"(%0) {layerStats = dense<[-1.0e9, 5.0]> : !v} : (!v) -> !v
  %1 = "tfl.softmax"(%sum) : (!v) -> !v
  return %1, %sum : !v, !v
}
