// RUN: %opt %s -qf-spare-float16 | FileCheck %s

// Each weight spreads four stored values, so that a large one fits in a line.
!w = tensor<1x1024xf32>
#four = {traversal_order = array<i32: 0, 1>, dim_metadata = [{dense_size = 1 : i32}, {format = 1 : i32, array_segments = {values = array<i32: 0, 4>}, array_indices = {values = array<i32: 0, 1, 2, 3>}}]}

// CHECK-LABEL: @heads
func.func @heads(%x: !w) {
  %uneven = "qf.derived"() <{sparsity = #four, stored = dense<[100.0, 1.0, -1.0, 0.5]> : tensor<4xf16>}> : () -> !w
  %even = "qf.derived"() <{sparsity = #four, stored = dense<[100.0, 9.0, -9.0, 0.5]> : tensor<4xf16>}> : () -> !w
  // CHECK: "tfl.fully_connected"{{.*}}scheme = "float"
  %0 = "tfl.fully_connected"(%x, %uneven) : (!w, !w) -> tensor<1x1xf32>
  // CHECK-NEXT: "tfl.fully_connected"(%arg0, %1) :
  %1 = "tfl.fully_connected"(%x, %even) : (!w, !w) -> tensor<1x1xf32>
  // CHECK-NEXT: "tfl.fully_connected"{{.*}}scheme = "weight-int8"
  %2 = "tfl.fully_connected"(%x, %uneven) {qf.choice = {scheme = "weight-int8"}} : (!w, !w) -> tensor<1x1xf32>
  return
}
