// Values that cross into a loop, a variable or the caller have one type on all sides.
// RUN: %opt %s -qf-choose-params -qf-fold-to-integer -qf-verify | FileCheck %s
// RUN: %opt %s -qf-choose-params="io-type=uint8" -qf-fold-to-integer -qf-verify | FileCheck %s --check-prefix=UINT8

!v = tensor<2xf32>
!r = tensor<!tf_type.resource>

// The first value passes through. The second accumulates, and so is int16.
// CHECK-LABEL: @loop
// CHECK: "tfl.while"
// CHECK-NEXT: ^bb0(%{{.*}}: tensor<2x[[X:!quant.uniform<i8:f32, 1.000000e\+00:-128>]]>, %{{.*}}: tensor<2x[[SUM:!quant.uniform<i16:f32, 2.000000e\+00>]]>):
// CHECK: }) : (tensor<2x[[X]]>, tensor<2x[[SUM]]>) -> (tensor<2x[[X]]>, tensor<2x[[SUM]]>)
// CHECK: @condition(%arg0: tensor<2x[[X]]>, %arg1: tensor<2x[[SUM]]>)
// CHECK: @body(%arg0: tensor<2x[[X]]>, %arg1: tensor<2x[[SUM]]>) -> (tensor<2x[[X]]>, tensor<2x[[SUM]]>)
// CHECK: %[[NEXT:.*]] = "tfl.add"(%{{.*}}, %arg1)
// CHECK-NEXT: return %arg0, %[[NEXT]]
// UINT8: @loop(%arg0: tensor<2x!quant.uniform<u8:f32, 1.000000e+00>>) -> tensor<2x!quant.uniform<u8:f32,
// UINT8-NOT: xf32>
// UINT8: @variable
func.func @loop(%arg0: !v) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !v} : (!v) -> !v
  %zero = "tfl.pseudo_const"() {value = dense<0.0> : !v} : () -> !v
  %0:2 = "tfl.while"(%x, %zero) ({
  ^bb0(%a: !v, %b: !v):
    %1 = func.call @condition(%a, %b) : (!v, !v) -> tensor<i1>
    "tfl.yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !v, %b: !v):
    %1:2 = func.call @body(%a, %b) : (!v, !v) -> (!v, !v)
    "tfl.yield"(%1#0, %1#1) : (!v, !v) -> ()
  }) : (!v, !v) -> (!v, !v)
  %y = "quantfork.stats"(%0#1) {layerStats = dense<[0.0, 1000.0]> : !v} : (!v) -> !v
  return %y : !v
}

func.func private @condition(%arg0: !v, %arg1: !v) -> tensor<i1> {
  %0 = "test.go_on"() : () -> tensor<i1>
  return %0 : tensor<i1>
}

func.func private @body(%arg0: !v, %arg1: !v) -> (!v, !v) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 255.0]> : !v} : (!v) -> !v
  %sum = "quantfork.stats"(%arg1) {layerStats = dense<[0.0, 60000.0]> : !v} : (!v) -> !v
  %0 = "tfl.add"(%x, %sum) : (!v, !v) -> !v
  %next = "quantfork.stats"(%0) {layerStats = dense<[0.0, 65534.0]> : !v} : (!v) -> !v
  return %x, %next : !v, !v
}

// CHECK-LABEL: @variable
// CHECK: "tfl.read_variable"{{.*}} -> tensor<2x[[STATE:!quant.uniform<i8:f32, 2.000000e\+00:-128>]]>
// CHECK: "tfl.assign_variable"{{.*}}, tensor<2x[[STATE]]>)
// CHECK: @setup
// CHECK: "tfl.assign_variable"{{.*}}, tensor<2x[[STATE]]>)
func.func @variable() -> !v {
  %handle = "tfl.var_handle"() {container = "", shared_name = "state"} : () -> !r
  %0 = "tfl.read_variable"(%handle) : (!r) -> !v
  %old = "quantfork.stats"(%0) {layerStats = dense<[0.0, 300.0]> : !v} : (!v) -> !v
  %1 = "tfl.abs"(%old) : (!v) -> !v
  %new = "quantfork.stats"(%1) {layerStats = dense<[0.0, 300.0]> : !v} : (!v) -> !v
  "tfl.assign_variable"(%handle, %new) : (!r, !v) -> ()
  return %new : !v
}

func.func private @setup() {
  %handle = "tfl.var_handle"() {container = "", shared_name = "state"} : () -> !r
  %first = "tfl.pseudo_const"() {value = dense<510.0> : !v} : () -> !v
  "tfl.assign_variable"(%handle, %first) : (!r, !v) -> ()
  return
}
