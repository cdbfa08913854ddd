// quantfold-opt has the flags of mlir-opt.
// REQUIRES: driver
// RUN: quantfold-opt --help | FileCheck %s --check-prefix=HELP
// HELP:      --tfl-prepare-quantize-dynamic-range {{.*}} Mark the weights to quantize
// HELP-NEXT:   --min-elements-for-weights=N - The smallest weight to quantize (default 1024)

// RUN: quantfold-opt --split-input-file -tfl-prepare-quantize-dynamic-range -o %t.mlir < %s
// RUN: FileCheck %s < %t.mlir
// RUN: quantfold-opt %s --tfl-prepare-quantize-dynamic-range --emit-bytecode -o %t.mlirbc
// RUN: quantfold-opt %t.mlirbc | FileCheck %s
// CHECK: "tfl.quantize"{{.*}} <{qtype =
// CHECK: @second

// RUN: quantfold-opt %s -tfl-prepare-quantize-dynamic-range -tfl-quantize --mlir-print-ir-after-all -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DUMP
// DUMP: IR Dump After tfl-prepare-quantize-dynamic-range
// DUMP: "tfl.quantize"
// DUMP: IR Dump After tfl-quantize
// DUMP: "tfl.pseudo_qconst"

// RUN: not quantfold-opt %s --tfl-quantize="speed=11" 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: tfl-quantize: no such option 'speed'
// RUN: not quantfold-opt %s --tfl-quantize="policy=mine" 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: option 'policy': takes converter or runtime, not 'mine'

// Unlike mlir-opt, it keeps its input and an earlier output whole.
// RUN: cp %s %t.kept
// RUN: not quantfold-opt %t.kept -o %t.kept 2>&1 | FileCheck %s --check-prefix=SAME
// SAME: is also the input
// RUN: echo "not MLIR" | not quantfold-opt -o %t.kept
// RUN: diff %s %t.kept

func.func @first(%x: tensor<1x32xf32>) -> tensor<1x32xf32> {
  %w = arith.constant dense<1.0> : tensor<32x32xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x32xf32>, tensor<32x32xf32>) -> tensor<1x32xf32>
  return %0 : tensor<1x32xf32>
}

// -----

func.func @second() {
  return
}
