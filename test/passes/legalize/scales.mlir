// RUN: %opt %s -qf-legalize-scales="target=micro" -qf-verify="target=micro" | FileCheck %s
// RUN: not %opt %s -qf-verify="target=micro" 2>&1 | FileCheck %s --check-prefix=BEFORE
// RUN: %opt %s -o %t && %opt %s -qf-legalize-scales | diff - %t

!weights = tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25}>>
!input = tensor<?x3x!quant.uniform<i16:f32, 0.125>>
!output = tensor<?x2x!quant.uniform<i16:f32, 0.5>>

// BEFORE: Micro's dequantize reads only the first of the scales
// CHECK-LABEL: @dequantized
// CHECK-NEXT: %[[W:.*]] = "tfl.pseudo_qconst"{{.*}}uniform<i8:f32, 1.000000e+00>{{.*}}[1, 2, 3], [4, 5, 6]
// CHECK-NEXT: %[[SCALES:.*]] = "tfl.pseudo_const"{{.*}}[5.000000e-01], [2.500000e-01]
// CHECK-NEXT: %[[WHOLE:.*]] = "tfl.dequantize"(%[[W]])
// CHECK-NEXT: "tfl.mul"(%[[WHOLE]], %[[SCALES]])
func.func @dequantized() -> tensor<2x3xf32> {
  %w = "tfl.pseudo_qconst"() <{qtype = !weights, value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>}> : () -> !weights
  %0 = "tfl.dequantize"(%w) : (!weights) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// BEFORE: CMSIS-NN takes weights with one scale only
// CHECK-LABEL: @fully_connected
// CHECK: "tfl.pseudo_qconst"{{.*}}tensor<2x1x1x3x!quant.uniform<i8<-127:127>:f32:0, {5.000000e-01,2.500000e-01}>>
// CHECK: "tfl.quantize"{{.*}}{6.250000e-02,3.125000e-02}{{.*}}qf.int64
// CHECK: dense<[-1, 1, 1, 3]>
// CHECK: "tfl.conv_2d"{{.*}}fused_activation_function = "RELU"
// CHECK: dense<[-1, 2]>
// CHECK-NOT: "tfl.fully_connected"
func.func @fully_connected(%x: !input) -> !output {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_qconst"() <{qtype = !weights, value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>}> : () -> !weights
  %0 = "tfl.fully_connected"(%x, %w, %none) <{fused_activation_function = "RELU"}> : (!input, !weights, none) -> !output
  return %0 : !output
}
