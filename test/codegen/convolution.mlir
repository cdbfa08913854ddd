// A convolution, its rescaling, the sum after it and the padding of the next one are one function, in each form.
// RUN: %opt %s -qf-lower-to-linalg -o %t
// RUN: %opt %t -qf-vectorize="isa=avx512-vnni" | FileCheck %s --check-prefixes=CHECK,VNNI --implicit-check-not=linalg.
// RUN: %opt %t -qf-vectorize="isa=avx2" | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: %opt %t -qf-vectorize="isa=neon-dot" | FileCheck %s --check-prefixes=CHECK,NEON
// RUN: %opt %t -qf-vectorize="isa=scalar" | FileCheck %s --check-prefix=SCALAR --implicit-check-not=vector.

!q = !quant.uniform<i8:f32, 0.5:3>
!w = !quant.uniform<i8:f32, 0.001>
!image = tensor<1x6x6x4x!q>
!weights = tensor<4x1x3x4x!w>

// CHECK:      func.func @main(%{{.*}}: memref<144xi8> {llvm.noalias}, %{{.*}}: memref<144xi8> {llvm.noalias}) {
// The input is padded into a buffer, in the form that the dot product reads.
// VNNI-NEXT:    memref.alloc() {{.*}} memref<192xi8>
// AVX2-NEXT:    memref.alloc() {{.*}} memref<192xi16>
// NEON-NEXT:    memref.alloc() {{.*}} memref<192xi8>
// CHECK-NEXT:   call @main.step0
// The first layer writes straight into the second one's padded input, and only the border is filled.
// CHECK-NEXT:   %[[PADDED:.*]] = memref.alloc() {{.*}} memref<192x
// CHECK-NEXT:   call @main.step1({{.*}}%[[PADDED]]
// CHECK-NEXT:   call @main.step2(%[[PADDED]])
// CHECK-NEXT:   call @main.step3(%[[PADDED]]
// CHECK-NEXT:   return
// CHECK:      func.func private @main.step1
// VNNI:         call @llvm.x86.avx512.vpdpbusd.128
// AVX2:         call @llvm.x86.sse2.pmadd.wd
// NEON:         call @llvm.aarch64.neon.sdot.v4i32.v16i8
// The weights are in the order in which a tile reads them: a group of each output channel's, then the next group.
// VNNI:       memref.global "private" constant {{.*}} memref<48xi8> = dense<[10, 11, 12, 13, 30, 31, 32, 33, 50,
// AVX2:       memref.global "private" constant {{.*}} memref<48xi8> = dense<[10, 11, 30, 31, 50, 51, 70, 71, 12,

// With no vectors, nothing is padded in memory.
// SCALAR:      func.func @main
// SCALAR-NEXT:   memref.alloc() {{.*}} memref<144xi8>
// SCALAR-NEXT:   call @main.step0
// SCALAR-NEXT:   call @main.step1
// SCALAR-NEXT:   return
func.func @main(%x: !image) -> !image {
  %w = "tfl.pseudo_qconst"() <{qtype = !weights, value = dense<[
      [[[10, 11, 12, 13], [14, 15, 16, 17], [18, 19, 20, 21]]], [[[30, 31, 32, 33], [34, 35, 36, 37], [38, 39, 40, 41]]],
      [[[50, 51, 52, 53], [54, 55, 56, 57], [58, 59, 60, 61]]], [[[70, 71, 72, 73], [74, 75, 76, 77], [78, 79, 80, 81]]]]>
      : tensor<4x1x3x4xi8>}> : () -> !weights
  %0 = "tfl.conv_2d"(%x, %w) <{dilation_h_factor = 1, dilation_w_factor = 1, stride_h = 1, stride_w = 1, padding = "SAME", fused_activation_function = "RELU"}> : (!image, !weights) -> !image
  %1 = "tfl.conv_2d"(%0, %w) <{dilation_h_factor = 1, dilation_w_factor = 1, stride_h = 1, stride_w = 1, padding = "SAME"}> : (!image, !weights) -> !image
  %2 = "tfl.add"(%1, %x) : (!image, !image) -> !image
  return %2 : !image
}
