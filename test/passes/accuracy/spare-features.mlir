// RUN: %opt %s -qf-spare-features | FileCheck %s

// The second feature is in the thousands, so its column is tiny. Beside means of one size, it is only unimportant.
// CHECK: "tfl.fully_connected"{{.*}}reason = "uneven, {{.*}}scheme = "float"
// CHECK-NOT: scheme = "float"
!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
#rounded = {scheme = "weight-int8", min_elements = 0}
func.func @features(%x: !row) -> (!row, !row) {
  %w = "tfl.pseudo_const"() <{value = dense<[[1.0, 0.001], [-1.0, 0.002]]> : !matrix}> : () -> !matrix
  %uneven = "tfl.pseudo_const"() <{value = dense<[0.5, 1000.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %even = "tfl.pseudo_const"() <{value = dense<[0.5, 0.7]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = "tfl.sub"(%x, %uneven) : (!row, tensor<2xf32>) -> !row
  %1 = "tfl.fully_connected"(%0, %w) {qf.choice = #rounded} : (!row, !matrix) -> !row
  %2 = "tfl.sub"(%x, %even) : (!row, tensor<2xf32>) -> !row
  %3 = "tfl.fully_connected"(%2, %w) {qf.choice = #rounded} : (!row, !matrix) -> !row
  return %1, %3 : !row, !row
}
