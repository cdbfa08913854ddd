// RUN: %opt %s -qf-shrink-constants | FileCheck %s

// Each constant spreads two stored values, so that a large one fits in a line.
!t = tensor<4096xf32>
#two = {traversal_order = array<i32: 0>, dim_metadata = [{format = 1 : i32, array_segments = {values = array<i32: 0, 2>}, array_indices = {values = array<i32: 0, 1>}}]}

// CHECK-LABEL: @tables
func.func @tables(%x: !t, %w: tensor<1x4096xf32>) -> !t {
  // CHECK: %[[POSITIONS:.*]] = "qf.derived"
  // CHECK-NEXT: "tfl.quantize"(%[[POSITIONS]]) {{.*}} {qf.fold} {{.*}}<i8<-127:127>:f32, 5.000000e-01>>
  %positions = "qf.derived"() <{sparsity = #two, stored = dense<[1.0, 63.5]> : tensor<2xf32>}> : () -> !t
  %0 = "tfl.add"(%x, %positions) : (!t, !t) -> !t
  // CHECK: %[[FACTORS:.*]] = "qf.derived"
  // CHECK-NEXT: "tfl.cast"(%[[FACTORS]]) {qf.fold} : (tensor<4096xf32>) -> tensor<4096xf16>
  %factors = "qf.derived"() <{sparsity = #two, stored = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> !t
  %1 = "tfl.mul"(%0, %factors) : (!t, !t) -> !t
  // CHECK: %[[MASK:.*]] = "qf.derived"
  // CHECK-NEXT: "tfl.add"(%{{.*}}, %[[MASK]])
  %mask = "qf.derived"() <{sparsity = #two, stored = dense<[1.0, -1.0e4]> : tensor<2xf32>}> : () -> !t
  %2 = "tfl.add"(%1, %mask) : (!t, !t) -> !t
  %3 = "tfl.fully_connected"(%2, %w) : (!t, tensor<1x4096xf32>) -> tensor<1xf32>
  // CHECK: %[[ANGLES:.*]] = "qf.derived"
  // CHECK-NEXT: "tfl.add"(%arg0, %[[ANGLES]])
  %angles = "qf.derived"() <{sparsity = #two, stored = dense<[1.0, 3.0]> : tensor<2xf32>}> : () -> !t
  %4 = "tfl.add"(%x, %angles) : (!t, !t) -> !t
  %5 = "tfl.sin"(%4) : (!t) -> !t
  return %5 : !t
}
