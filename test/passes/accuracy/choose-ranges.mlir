// DEFINE: %{stats} = stats=%S/Inputs/stats.json
// DEFINE: %{attach} = %opt %s -qf-attach-stats="%{stats} range=by_hand=1:64"
// RUN: %{attach} -qf-choose-ranges="%{stats}" | FileCheck %s -DCUT='[1.000000e+00, 1.'
// RUN: %{attach} -qf-choose-ranges="%{stats} method=percentile percentile=99" | FileCheck %s -DCUT='[1.000312'
// RUN: %{attach} -qf-choose-ranges="%{stats} method=min-max" | FileCheck %s -DCUT='[1.000000e+00, 6.400000e+01]'
// RUN: not %{attach} -qf-choose-ranges="%{stats} percentile=101" 2>&1 | FileCheck %s --check-prefix=ERROR
// ERROR: the percentile must be above 50 and at most 100

// Tensor 4 has a hundred million values from 1 to 1.03125, and one of 64.
!t = tensor<1x2xf32>
func.func @main(%x: !t {qf.tensor = {index = 4 : i32}}) -> (!t, !t) {
  // CHECK: "quantfork.stats"(%arg0){{.*}}[1.000000e+00, 6.400000e+01]
  // CHECK: name = "inner"
  // CHECK-NEXT: [[CUT]]
  %0 = "tfl.abs"(%x) {qf.tensors = [{index = 4 : i32, name = "inner"}]} : (!t) -> !t
  // CHECK: name = "by_hand"
  // CHECK-NEXT: [1.000000e+00, 6.400000e+01]
  %1 = "tfl.abs"(%0) {qf.tensors = [{index = 4 : i32, name = "by_hand"}]} : (!t) -> !t
  // CHECK: name = "among_floats"
  // CHECK-NEXT: [1.000000e+00, 6.400000e+01]
  %2 = "tfl.abs"(%1) {qf.choice = {scheme = "float"}, qf.tensors = [{index = 4 : i32, name = "among_floats"}]} : (!t) -> !t
  %3 = "tfl.abs"(%2) {qf.choice = {scheme = "float"}} : (!t) -> !t
  // CHECK: name = "logits"
  // CHECK-NEXT: [1.000000e+00, 6.400000e+01]
  %4 = "tfl.abs"(%3) {qf.tensors = [{index = 4 : i32, name = "logits"}]} : (!t) -> !t
  %5 = "tfl.squeeze"(%4) : (!t) -> !t
  %6 = "tfl.softmax"(%5) : (!t) -> !t
  // CHECK: name = "output"
  // CHECK-NEXT: [1.000000e+00, 6.400000e+01]
  %7 = "tfl.abs"(%0) {qf.tensors = [{index = 4 : i32, name = "output"}]} : (!t) -> !t
  return %6, %7 : !t, !t
}
