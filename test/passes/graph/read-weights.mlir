// RUN: %opt %s -qf-read-weights | FileCheck %s
// RUN: %opt %s -qf-read-weights -qf-store-constants | FileCheck %s --check-prefix=STORED

!row = tensor<4xf32>

// CHECK-LABEL: @float16
// CHECK-NEXT: %[[W:.*]] = "qf.derived"() <{stored = dense<[1.0{{.*}}]> : tensor<4xf16>}> {qf.tensors = [{index = 1 : i32, name = "w"}]} : () -> tensor<4xf32>
// CHECK-NEXT: "tfl.add"(%arg0, %[[W]])
// So few values are smaller as float32 than behind an op.
// STORED-LABEL: @float16
// STORED-NOT: tfl.dequantize
func.func @float16(%x: !row) -> !row {
  %0 = "tfl.pseudo_const"() <{value = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf16>}> {qf.tensors = [{index = 1 : i32, name = "w"}]} : () -> tensor<4xf16>
  %1 = "tfl.dequantize"(%0) : (tensor<4xf16>) -> !row
  %2 = "tfl.add"(%x, %1) : (!row, !row) -> !row
  return %2 : !row
}

// CHECK-LABEL: @sparse
// CHECK-NEXT: "qf.derived"() <{sparsity = {{.*}}, stored = dense_resource<two> : tensor<2xf32>}>
// CHECK-NEXT: tfl.add
// STORED-LABEL: @sparse
// STORED-NEXT: %[[S:.*]] = "qf.opaque"() {qf.tensors = [{data = dense_resource<two> {{.*}}sparsity =
// STORED-NEXT: %[[D:.*]] = "tfl.densify"(%[[S]])
// STORED-NEXT: "tfl.add"(%arg0, %[[D]])
func.func @sparse(%x: tensor<400xf32>) -> tensor<400xf32> {
  %0 = "qf.opaque"() {qf.tensors = [{data = dense_resource<two> : tensor<8xui8>, sparsity = {traversal_order = array<i32: 0>, dim_metadata = [{format = 1 : i32, array_segments = {values = array<i32: 0, 2>}, array_indices = {values = array<i32: 3, 399>}}]}}]} : () -> tensor<400xf32>
  %1 = "tfl.densify"(%0) : (tensor<400xf32>) -> tensor<400xf32>
  %2 = "tfl.add"(%x, %1) : (tensor<400xf32>, tensor<400xf32>) -> tensor<400xf32>
  return %2 : tensor<400xf32>
}

// An index beyond the axis, more indices than values, a skipped op, an output, and a tensor that is computed.
// CHECK-LABEL: @left_alone
// CHECK-NOT: qf.derived
// STORED-LABEL: @left_alone
func.func @left_alone(%x: tensor<4xf16>) -> !row {
  %0 = "qf.opaque"() {qf.tensors = [{data = dense_resource<two> : tensor<8xui8>, sparsity = {traversal_order = array<i32: 0>, dim_metadata = [{format = 1 : i32, array_segments = {values = array<i32: 0, 2>}, array_indices = {values = array<i32: 3, 4>}}]}}]} : () -> !row
  %1 = "tfl.densify"(%0) : (!row) -> !row
  %2 = "qf.opaque"() {qf.tensors = [{data = dense_resource<two> : tensor<8xui8>, sparsity = {traversal_order = array<i32: 0>, dim_metadata = [{dense_size = 4 : i32}]}}]} : () -> !row
  %3 = "tfl.densify"(%2) : (!row) -> !row
  %4 = "tfl.pseudo_const"() <{value = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf16>}> : () -> tensor<4xf16>
  %5 = "tfl.dequantize"(%4) {qf.choice = {scheme = "float"}} : (tensor<4xf16>) -> !row
  %6 = "tfl.dequantize"(%4) : (tensor<4xf16>) -> !row
  %7 = "tfl.dequantize"(%x) : (tensor<4xf16>) -> !row
  return %6 : !row
}

{-# dialect_resources: { builtin: { two: "0x040000000000803F00000040" } } #-}
