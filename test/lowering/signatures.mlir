// Quantized arguments and results become tensors of their storage type, and the model file's attributes go.
// RUN: %opt %s -qf-lower-to-linalg | FileCheck %s --implicit-check-not=tfl. --implicit-check-not=quant. --implicit-check-not=qf.

!q = !quant.uniform<u8:f32, 0.5:100>

// CHECK: module attributes {user.note}
module attributes {tfl.schema_version = 3 : i32, qf.version = 1 : i32, user.note} {
  // CHECK: func.func private @external(tensor<4xi8>) -> tensor<4xi8>
  func.func private @external(tensor<4x!q>) -> tensor<4x!q>

  // CHECK: func.func @main(%arg0: tensor<4xi8> {user.note}) -> (tensor<4xi8>, tensor<?xi8>, tensor<2xi8>)
  // CHECK:   %[[CALLED:.*]] = call @external(%arg0) : (tensor<4xi8>) -> tensor<4xi8>
  // CHECK:   %[[CLAMPED:.*]] = linalg.generic {{.*}} ins(%[[CALLED]] : tensor<4xi8>)
  // CHECK:   %[[CONSTANT:.*]] = arith.constant dense<[1, -56]> : tensor<2xi8>
  // CHECK:   %[[DYNAMIC:.*]] = tensor.cast %[[CLAMPED]] : tensor<4xi8> to tensor<?xi8>
  // CHECK:   return %arg0, %[[DYNAMIC]], %[[CONSTANT]]
  func.func @main(%x: tensor<4x!q> {qf.tensor = {name = "x"}, user.note}) -> (tensor<4x!q>, tensor<?x!q>, tensor<2x!q>) {
    %0 = call @external(%x) : (tensor<4x!q>) -> tensor<4x!q>
    %1 = "tfl.relu"(%0) : (tensor<4x!q>) -> tensor<?x!q>
    %2 = "tfl.pseudo_qconst"() <{qtype = tensor<2x!q>, value = dense<[1, 200]> : tensor<2xui8>}> : () -> tensor<2x!q>
    return %x, %1, %2 : tensor<4x!q>, tensor<?x!q>, tensor<2x!q>
  }
}
