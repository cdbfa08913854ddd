// RUN: %opt %s -qf-fuse-activations | FileCheck %s

!t = tensor<2x4xf32>

// CHECK-LABEL: @twice
// CHECK-NEXT: %[[SUM:.*]] = "tfl.add"(%arg0, %arg0) <{fused_activation_function = "RELU6"}> {qf.tensors = [{index = 3 : i32, name = "last"}]}
// CHECK-NEXT: return %[[SUM]]
func.func @twice(%x: !t) -> !t {
  %0 = "tfl.add"(%x, %x) <{fused_activation_function = "NONE"}> {qf.tensors = [{index = 1 : i32, name = "sum"}]} : (!t, !t) -> !t
  %1 = "tfl.relu"(%0) : (!t) -> !t
  %2 = "tfl.relu6"(%1) {qf.tensors = [{index = 3 : i32, name = "last"}]} : (!t) -> !t
  return %2 : !t
}

// The sum has new values, so it gives up its name and takes the ReLU's statistics.
// CHECK-LABEL: @reshaped
// CHECK-NEXT: "RELU"}> {qf.tensors = [{measured_as = 3 : i32, name = "last/before_reshape"}]}
// CHECK-NEXT: "tfl.reshape"{{.*}} name = "last"
// CHECK-NEXT: return
func.func @reshaped(%x: !t, %shape: tensor<1xi32>) -> tensor<8xf32> {
  %0 = "tfl.add"(%x, %x) <{fused_activation_function = "NONE"}> {qf.tensors = [{index = 1 : i32, name = "sum"}]} : (!t, !t) -> !t
  %1 = "tfl.reshape"(%0, %shape) : (!t, tensor<1xi32>) -> tensor<8xf32>
  %2 = "tfl.relu"(%1) {qf.tensors = [{index = 3 : i32, name = "last"}]} : (tensor<8xf32>) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}

// A second reader, a tanh, other activations, a named result, a variable, no operand, and a rule of its own.
// CHECK-LABEL: @left_alone
// CHECK-COUNT-7: "tfl.relu"
func.func @left_alone(%x: !t) -> !t {
  %0 = "tfl.add"(%x, %x) : (!t, !t) -> !t
  %1 = "tfl.relu"(%0) : (!t) -> !t
  %2 = "tfl.add"(%x, %x) <{fused_activation_function = "TANH"}> : (!t, !t) -> !t
  %3 = "tfl.relu"(%2) : (!t) -> !t
  %4 = "tfl.add"(%x, %x) {qf.choice = {scheme = "int8"}} : (!t, !t) -> !t
  %5 = "tfl.relu"(%4) {qf.choice = {scheme = "int16x8"}} : (!t) -> !t
  %6 = "tfl.add"(%x, %x) {qf.kept} : (!t, !t) -> !t
  %7 = "tfl.relu"(%6) : (!t) -> !t
  %8 = "tfl.add"(%x, %x) : (!t, !t) -> !t
  %9 = "tfl.relu"(%8) {qf.tensors = [{alias, index = 0 : i32}]} : (!t) -> !t
  %10 = "tfl.relu"() : () -> !t
  %11 = "tfl.add"(%x, %x) : (!t, !t) -> !t
  %12 = "tfl.relu"(%11) {qf.choice = {scheme = "float16"}} : (!t) -> !t
  return %0 : !t
}
