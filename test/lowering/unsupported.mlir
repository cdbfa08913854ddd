// Every op that cannot be lowered gets an error in the same run. keep-unsupported leaves them in place instead.
// RUN: %opt %s -qf-lower-to-linalg -verify-diagnostics
// RUN: %opt %s -qf-lower-to-linalg="keep-unsupported=true" -o %t
// RUN: FileCheck %s < %t
// RUN: %opt %t -qf-lower-to-linalg="keep-unsupported=true" | FileCheck %s

!q = !quant.uniform<i8:f32, 0.5:3>
!s = !quant.uniform<i16:f32, 0.5>

// CHECK-LABEL: func.func @between(%arg0: tensor<4xi8>) -> tensor<4xi8>
// CHECK:       %[[ARGUMENT:.*]] = quant.scast %arg0 : tensor<4xi8> to tensor<4x!quant
// CHECK:       %[[FIRST:.*]] = linalg.generic {{.*}} ins(%arg0 : tensor<4xi8>)
// CHECK:       %[[QUANTIZED:.*]] = quant.scast %[[FIRST]]
// CHECK:       %[[CONSTANT:.*]] = "tfl.pseudo_qconst"
// CHECK:       %[[KEPT:.*]] = "tfl.custom"(%[[ARGUMENT]], %[[QUANTIZED]], %[[CONSTANT]])
// CHECK:       %[[STORED:.*]] = quant.scast %[[KEPT]] {{.*}} to tensor<4xi8>
// CHECK:       linalg.generic {{.*}} ins(%[[STORED]] : tensor<4xi8>)
// CHECK:       "tfl.rsqrt"
func.func @between(%x: tensor<4x!q>) -> tensor<4x!q> {
  %0 = "tfl.relu"(%x) : (tensor<4x!q>) -> tensor<4x!q>
  %1 = "tfl.pseudo_qconst"() <{qtype = tensor<4x!q>, value = dense<1> : tensor<4xi8>}> : () -> tensor<4x!q>
  // expected-error @below {{cannot be lowered: there is no lowering for this op}}
  %2 = "tfl.custom"(%x, %0, %1) : (tensor<4x!q>, tensor<4x!q>, tensor<4x!q>) -> tensor<4x!q>
  %3 = "tfl.relu6"(%2) : (tensor<4x!q>) -> tensor<4x!q>
  // expected-error @below {{there is no lowering for this op}}
  %4 = "tfl.rsqrt"(%3) : (tensor<4x!q>) -> tensor<4x!q>
  return %4 : tensor<4x!q>
}

// CHECK-LABEL: func.func @other_types
// CHECK:       "tfl.add"
// CHECK:       "tfl.tanh"
// CHECK:       "tfl.softmax"
func.func @other_types(%x: tensor<4xf32>, %y: tensor<4x!s>) -> (tensor<4xf32>, tensor<4x!s>) {
  // expected-error @below {{the result is not quantized to int8, uint8 or int16}}
  %0 = "tfl.add"(%x, %x) <{fused_activation_function = "NONE"}> : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  // expected-error @below {{only its 8-bit form is lowered}}
  %1 = "tfl.tanh"(%y) : (tensor<4x!s>) -> tensor<4x!s>
  // expected-error @below {{only its 8-bit form is lowered}}
  %2 = "tfl.softmax"(%1) <{beta = 1.0 : f32}> : (tensor<4x!s>) -> tensor<4x!s>
  return %0, %2 : tensor<4xf32>, tensor<4x!s>
}
