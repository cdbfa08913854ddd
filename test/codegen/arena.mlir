// Buffers that no call needs at the same time share memory.
// RUN: %opt %s -qf-plan-arena | FileCheck %s --implicit-check-not=memref.alloc

func.func private @step(memref<100xi8>, memref<50xi32>)

// CHECK-LABEL: func.func @main(%arg0: memref<50xi32>, %arg1: memref<384xi8>)
// CHECK:         %[[FIRST:.*]] = arith.constant 256 : index
// CHECK-NEXT:    memref.view %arg1[%[[FIRST]]][] : memref<384xi8> to memref<100xi8>
// CHECK-NEXT:    %[[SECOND:.*]] = arith.constant 0 : index
// CHECK-NEXT:    memref.view %arg1[%[[SECOND]]][] : memref<384xi8> to memref<50xi32>
// CHECK-NEXT:    %[[THIRD:.*]] = arith.constant 256 : index
// CHECK-NEXT:    memref.view %arg1[%[[THIRD]]][] : memref<384xi8> to memref<100xi8>
func.func @main(%output: memref<50xi32>) {
  %first = memref.alloc() {alignment = 64} : memref<100xi8>
  %second = memref.alloc() {alignment = 64} : memref<50xi32>
  %third = memref.alloc() {alignment = 64} : memref<100xi8>
  call @step(%first, %second) : (memref<100xi8>, memref<50xi32>) -> ()
  call @step(%third, %second) : (memref<100xi8>, memref<50xi32>) -> ()
  call @step(%third, %output) : (memref<100xi8>, memref<50xi32>) -> ()
  return
}
