// Ops that take one scale for all their values, and when a requantize is worth it.
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer -qf-verify | FileCheck %s

!v = tensor<2xf32>
!w = tensor<4xf32>

// A producer that only the concatenation reads takes its scale, however narrow it is.
// CHECK-LABEL: @adopts
// CHECK: %[[A:.*]] = "tfl.abs"{{.*}} -> tensor<2x!quant.uniform<i8:f32, 1.000000e+00:-128>>
// CHECK-NOT: "tfl.quantize"(%[[A]])
// CHECK: "tfl.concatenation"(%[[A]],
func.func @adopts(%arg0: !v, %arg1: !v) -> !w {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  %wide = "quantfork.stats"(%arg1) {layerStats = dense<[0.0, 255.0]> : !v} : (!v) -> !v
  %0 = "tfl.abs"(%x) : (!v) -> !v
  %narrow = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  %1 = "tfl.concatenation"(%narrow, %wide) : (!v, !v) -> !w
  %y = "quantfork.stats"(%1) {layerStats = dense<[0.0, 255.0]> : !v} : (!w) -> !w
  return %y : !w
}

// One that has another reader keeps its own, and a copy is requantized.
// CHECK-LABEL: @keeps
// CHECK: %[[A:.*]] = "tfl.abs"{{.*}} -> tensor<2x!quant.uniform<i8:f32, 0.00392{{[0-9]*}}:-128>>
// CHECK: %[[COPY:.*]] = "tfl.quantize"(%[[A]]) {{.*}}1.000000e+00:-128
// CHECK: "tfl.concatenation"(%[[COPY]],
func.func @keeps(%arg0: !v, %arg1: !v) -> (!w, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  %wide = "quantfork.stats"(%arg1) {layerStats = dense<[0.0, 255.0]> : !v} : (!v) -> !v
  %0 = "tfl.abs"(%x) : (!v) -> !v
  %narrow = "quantfork.stats"(%0) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  %1 = "tfl.concatenation"(%narrow, %wide) : (!v, !v) -> !w
  %y = "quantfork.stats"(%1) {layerStats = dense<[0.0, 255.0]> : !v} : (!w) -> !w
  return %y, %narrow : !w, !v
}

// Unless that costs it less than a bit.
// CHECK-LABEL: @yields
// CHECK: %[[A:.*]] = "tfl.abs"{{.*}} -> tensor<2x!quant.uniform<i8:f32, 1.000000e+00:-128>>
// CHECK: "tfl.concatenation"(%[[A]],
func.func @yields(%arg0: !v, %arg1: !v) -> (!w, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-200.0, 200.0]> : !v} : (!v) -> !v
  %wide = "quantfork.stats"(%arg1) {layerStats = dense<[0.0, 255.0]> : !v} : (!v) -> !v
  %0 = "tfl.abs"(%x) : (!v) -> !v
  %near = "quantfork.stats"(%0) {layerStats = dense<[0.0, 200.0]> : !v} : (!v) -> !v
  %1 = "tfl.concatenation"(%near, %wide) : (!v, !v) -> !w
  %y = "quantfork.stats"(%1) {layerStats = dense<[0.0, 255.0]> : !v} : (!w) -> !w
  return %y, %near : !w, !v
}

// A pool has its input's scale, whatever was measured after it; and passes a fixed one on.
// CHECK-LABEL: @follows
// CHECK: %[[P:.*]] = "tfl.logistic"
// CHECK-NEXT: "tfl.average_pool_2d"(%[[P]]) {{.*}} -> tensor<2x!quant.uniform<i8:f32, 3.906250e-03:-128>>
func.func @follows(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-1.0, 1.0]> : !v} : (!v) -> !v
  %0 = "tfl.logistic"(%x) : (!v) -> !v
  %p = "quantfork.stats"(%0) {layerStats = dense<[0.2, 0.8]> : !v} : (!v) -> !v
  %1 = "tfl.average_pool_2d"(%p) : (!v) -> !v
  %y = "quantfork.stats"(%1) {layerStats = dense<[0.49, 0.51]> : !v} : (!v) -> !v
  return %y : !v
}
