// RUN: %opt %s -qf-spare-logarithms | FileCheck %s

// The transform and the filter bank lose their hybrid kernels; the layers before and after those keep them.
// CHECK: "tfl.fully_connected"{{.*}}scheme = "dynamic-int8"
// CHECK: "tfl.fully_connected"{{.*}}scheme = "weight-int8"
// CHECK: "tfl.fully_connected"{{.*}}scheme = "weight-int8"
// CHECK: "tfl.fully_connected"{{.*}}scheme = "dynamic-int8"
!row = tensor<1x32xf32>
!matrix = tensor<32x32xf32>
#hybrid = {scheme = "dynamic-int8"}
func.func @log_mel(%x: !row) -> !row {
  %w = "tfl.pseudo_const"() <{value = dense<0.5> : !matrix}> : () -> !matrix
  %signal = "tfl.fully_connected"(%x, %w) {qf.choice = #hybrid} : (!row, !matrix) -> !row
  %bins = "tfl.fully_connected"(%signal, %w) {qf.choice = #hybrid} : (!row, !matrix) -> !row
  %power = "tfl.square"(%bins) : (!row) -> !row
  %mel = "tfl.fully_connected"(%power, %w) {qf.choice = #hybrid} : (!row, !matrix) -> !row
  %logged = "tfl.log"(%mel) : (!row) -> !row
  %y = "tfl.fully_connected"(%logged, %w) {qf.choice = #hybrid} : (!row, !matrix) -> !row
  return %y : !row
}
