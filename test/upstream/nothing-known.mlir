// IR in which qf-quantize-weights knows no op comes back as it was, with a warning.
// RUN: %opt %s -qf-quantize-weights="min-elements-for-weights=1" 2>&1 | FileCheck %s

// CHECK: warning: qf-quantize-weights changed nothing: {{.*}} such as StableHLO, to linalg first
// CHECK: "stablehlo.constant"() {{.*}} -> tensor<2x2xf32>
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = "stablehlo.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %y = "stablehlo.dot"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
