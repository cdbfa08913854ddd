// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// RUN: %opt %s -qf-mark-fragile="%{stats}" | FileCheck %s
// RUN: %opt %s -qf-mark-fragile="%{stats}" -qf-choose-params="keep-islands" 2>/dev/null | FileCheck %s --check-prefix=FLOAT
// RUN: %opt %s -qf-mark-fragile="%{stats}" -qf-choose-params="strict" -qf-fold-to-integer | FileCheck %s --check-prefix=STRICT

!v = tensor<2xf32>
!both = tensor<4xf32>

// A small part matters where it is returned, and not where it is summed with the large one.
// CHECK-LABEL: @joined
// CHECK: "tfl.concatenation"
// CHECK-NEXT: qf.fragile = {bits = 8 : i64, cause = "uneven"}
// CHECK-NOT: qf.fragile
// FLOAT-LABEL: @joined
// FLOAT: "tfl.concatenation"({{.*}}) : (
// FLOAT: "tfl.concatenation"({{.*}}) {qf.integer}
// STRICT-LABEL: @joined
// STRICT: "tfl.concatenation"{{.*}} -> tensor<4x!quant.uniform<i16
// STRICT: "tfl.concatenation"{{.*}} -> tensor<4x!quant.uniform<i8
func.func @joined(%arg0: !v, %arg1: !v) -> (!both, !v) {
  %boxes = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 640.0]> : !v} : (!v) -> !v
  %scores = "quantfork.stats"(%arg1) {layerStats = dense<[0.0, 1.0]> : !v} : (!v) -> !v
  %0 = "tfl.concatenation"(%boxes, %scores) : (!v, !v) -> !both
  %shown = "quantfork.stats"(%0) {layerStats = dense<[0.0, 640.0]> : !v} : (!both) -> !both
  %1 = "tfl.concatenation"(%boxes, %scores) : (!v, !v) -> !both
  %mixed = "quantfork.stats"(%1) {layerStats = dense<[0.0, 640.0]> : !v} : (!both) -> !both
  %2 = "tfl.sum"(%mixed) : (!both) -> !v
  %sum = "quantfork.stats"(%2) {layerStats = dense<[0.0, 1200.0]> : !v} : (!v) -> !v
  return %shown, %sum : !both, !v
}

// CHECK-LABEL: @offset
// CHECK-NEXT: qf.fragile = {bits = 8 : i64, cause = "uneven"}
// CHECK-NOT: qf.fragile
func.func @offset(%arg0: !v) -> !v {
  %pressure = "quantfork.stats"(%arg0) {layerStats = dense<[990.0, 1030.0]> : !v} : (!v) -> !v
  %mean = "tfl.pseudo_const"() <{value = dense<1010.0> : !v}> : () -> !v
  %0 = "tfl.sub"(%pressure, %mean) : (!v, !v) -> !v
  %centred = "quantfork.stats"(%0) {layerStats = dense<[-20.0, 20.0]> : !v} : (!v) -> !v
  return %centred : !v
}
