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
// CHECK:       "tfl.cumsum"
func.func @between(%x: tensor<4x!q>) -> tensor<4x!q> {
  %0 = "tfl.relu"(%x) : (tensor<4x!q>) -> tensor<4x!q>
  %1 = "tfl.pseudo_qconst"() <{qtype = tensor<4x!q>, value = dense<1> : tensor<4xi8>}> : () -> tensor<4x!q>
  // expected-error @below {{cannot be lowered: there is no lowering for this op}}
  %2 = "tfl.custom"(%x, %0, %1) : (tensor<4x!q>, tensor<4x!q>, tensor<4x!q>) -> tensor<4x!q>
  %3 = "tfl.relu6"(%2) : (tensor<4x!q>) -> tensor<4x!q>
  // expected-error @below {{there is no lowering for this op}}
  %4 = "tfl.cumsum"(%3) : (tensor<4x!q>) -> tensor<4x!q>
  return %4 : tensor<4x!q>
}

// CHECK-LABEL: func.func @other_types
// CHECK:       "tfl.relu"
// CHECK:       "tfl.tanh"
// CHECK:       "tfl.div"
func.func @other_types(%x: tensor<4xf16>, %y: tensor<4x!s>) -> (tensor<4xf16>, tensor<4x!s>) {
  // expected-error @below {{the result holds floats that are not float32}}
  %0 = "tfl.relu"(%x) : (tensor<4xf16>) -> tensor<4xf16>
  // expected-error @below {{the result must have the scale 2^-15}}
  %1 = "tfl.tanh"(%y) : (tensor<4x!s>) -> tensor<4x!s>
  // expected-error @below {{only its float form is lowered}}
  %2 = "tfl.div"(%1, %1) : (tensor<4x!s>, tensor<4x!s>) -> tensor<4x!s>
  return %0, %2 : tensor<4xf16>, tensor<4x!s>
}

// One fill value, or one comparison of scales, cannot stand for every channel.
!c = !quant.uniform<i8:f32:1, {0.5:3, 0.25:1}>
!d = !quant.uniform<i8:f32:1, {0.5:3, 0.75:9}>
func.func @per_channel(%x: tensor<2x2x!c>, %y: tensor<2x2x!d>) -> tensor<5x2x!c> {
  // expected-error @below {{an operand or the result has a scale for each channel}}
  %0 = "tfl.concatenation"(%x, %y) <{axis = 0 : i32}> : (tensor<2x2x!c>, tensor<2x2x!d>) -> tensor<4x2x!c>
  %widths = arith.constant dense<[[1, 0], [0, 0]]> : tensor<2x2xi32>
  // expected-error @below {{the result has a scale for each channel}}
  %1 = "tfl.pad"(%0, %widths) : (tensor<4x2x!c>, tensor<2x2xi32>) -> tensor<5x2x!c>
  return %1 : tensor<5x2x!c>
}
