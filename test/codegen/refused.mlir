// What no code can be generated for is an error at its op.
// RUN: %opt %s -split-input-file -qf-fix-batch -qf-vectorize -verify-diagnostics

// expected-error @below {{with a dynamic size on axis 1}}
func.func @dynamic(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  return %x : tensor<?x?xi8>
}

// -----

func.func @not_lowered(%x: tensor<4xi8>) -> tensor<4xi8> {
  // expected-error @below {{run qf-lower-to-linalg first}}
  %0 = "tfl.relu"(%x) : (tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// -----

func.func @product(%x: tensor<4xi32>, %start: tensor<i32>) -> tensor<i32> {
  // expected-error @below {{it reduces by something other than a sum, a minimum or a maximum}}
  %0 = linalg.reduce { arith.muli } ins(%x : tensor<4xi32>) outs(%start : tensor<i32>) dimensions = [0]
  return %0 : tensor<i32>
}

// -----

func.func @outside(%x: tensor<4xi32>) -> tensor<1xi32> {
  %past = arith.constant 4 : index
  %element = tensor.extract %x[%past] : tensor<4xi32>
  // expected-error @below {{it reads outside a tensor}}
  %0 = tensor.from_elements %element : tensor<1xi32>
  return %0 : tensor<1xi32>
}

// -----

func.func @remainder(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{there is no code for 'arith.remsi'}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xi32>) {
  ^bb0(%element: i32):
    %1 = arith.remsi %element, %element : i32
    linalg.yield %1 : i32
  } -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
