// Pools, tables and sums are vector code too. A dynamic batch is 1.
// RUN: %opt %s -qf-fix-batch -qf-lower-to-linalg -qf-vectorize="isa=avx512-vbmi" | FileCheck %s

!q = !quant.uniform<i8:f32, 0.1:3>
!share = !quant.uniform<i8:f32, 0.00390625:-128>

// CHECK-LABEL: func.func @pool(%{{.*}}: memref<64xi8> {llvm.noalias}, %{{.*}}: memref<16xi8>
// CHECK-NOT:     memref.alloc
// CHECK:         arith.extsi %{{.*}} : vector<16xi8> to vector<16xi32>
// CHECK-NEXT:    arith.addi %{{.*}} : vector<16xi32>
// CHECK:         vector.store %{{.*}} : memref<16xi8>, vector<16xi8>
func.func @pool(%x: tensor<?x2x2x16x!q>) -> tensor<?x1x1x16x!q> {
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2, padding = "VALID"}> : (tensor<?x2x2x16x!q>) -> tensor<?x1x1x16x!q>
  return %0 : tensor<?x1x1x16x!q>
}

// What is left after the whole vectors is loaded and stored by itself.
// CHECK-LABEL: func.func @table
// CHECK:         scf.for
// CHECK:           vector.load %{{.*}} vector<64xi8>
// CHECK-COUNT-2:   call @llvm.x86.avx512.vpermi2var.qi.512
// CHECK:         vector.load %{{.*}} vector<5xi8>
// CHECK:         vector.store %{{.*}} vector<5xi8>
func.func @table(%x: tensor<133x!q>) -> tensor<133x!share> {
  %0 = "tfl.logistic"(%x) : (tensor<133x!q>) -> tensor<133x!share>
  return %0 : tensor<133x!share>
}

// Both halves are computed where the result has them.
// CHECK-LABEL: func.func @joined
// CHECK-NEXT:    call @joined.step0(%arg0, %arg1)
// CHECK-NEXT:    call @joined.step1(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @joined(%x: tensor<4x16x!q>) -> tensor<4x32x!q> {
  %0 = "tfl.add"(%x, %x) : (tensor<4x16x!q>, tensor<4x16x!q>) -> tensor<4x16x!q>
  %1 = "tfl.relu"(%x) : (tensor<4x16x!q>) -> tensor<4x16x!q>
  %2 = "tfl.concatenation"(%0, %1) <{axis = 1}> : (tensor<4x16x!q>, tensor<4x16x!q>) -> tensor<4x32x!q>
  return %2 : tensor<4x32x!q>
}
