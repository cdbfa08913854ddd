// The form that each op's weights get under each policy.
// DEFINE: %{prepare} = min-elements-for-weights=0
// DEFINE: %{both} =
// DEFINE: %{fold} =
// DEFINE: %{run} = %opt %s -tfl-prepare-quantize-dynamic-range="%{prepare} %{both}" \
// DEFINE:   -tfl-quantize="enable-dynamic-range-quantization %{both} %{fold}" -tfl-post-quantize="%{both}"
// RUN: %{run} | FileCheck %s --check-prefixes=CHECK,CONVERTER
// REDEFINE: %{fold} = enable-weight-only-quantization
// RUN: %{run} | FileCheck %s --check-prefix=WEIGHT-ONLY
// REDEFINE: %{fold} = ops-blocklist=tfl.conv_2d locs-blocklist=dense,other
// RUN: %{run} | FileCheck %s --check-prefix=BLOCKED
// REDEFINE: %{fold} =
// REDEFINE: %{both} = policy=runtime
// RUN: %{run} -qf-verify | FileCheck %s --check-prefixes=CHECK,RUNTIME
// REDEFINE: %{fold} = fold-weights=false
// RUN: %{run} -qf-verify | FileCheck %s --check-prefix=DEFERRED
// REDEFINE: %{fold} =
// REDEFINE: %{prepare} = min-elements-for-weights=0 enable-dynamic-range-per-channel-quantization=false
// RUN: %{run} -qf-verify | FileCheck %s --check-prefix=ONE-SCALE

!m = tensor<2x2xf32>
!f = tensor<2x1x1x2xf32>
!image = tensor<1x4x4x2xf32>

// Ties round away from zero.
// CHECK-LABEL: @fully_connected
// CHECK-NEXT:  %[[Q:.*]] = "tfl.pseudo_qconst"{{.*}}:f32:0, {1.000000e+00,2.000000e+00}>>, value = dense<{{\[}}[127, -1], [2, -127]]>
// CHECK-NEXT:  "tfl.fully_connected"(%arg0, %[[Q]]) <{asymmetric_quantize_inputs = true}>
// WEIGHT-ONLY-LABEL: @fully_connected
// WEIGHT-ONLY:       %[[D:.*]] = "tfl.dequantize"
// WEIGHT-ONLY-NEXT:  "tfl.fully_connected"(%arg0, %[[D]])
// BLOCKED-LABEL: @fully_connected
// BLOCKED:       %[[D:.*]] = "tfl.dequantize"
// BLOCKED-NEXT:  "tfl.fully_connected"(%arg0, %[[D]])
// DEFERRED-LABEL: @fully_connected
// DEFERRED-NEXT:  %[[W:.*]] = arith.constant
// DEFERRED-NEXT:  %[[Q:.*]] = "tfl.quantize"(%[[W]]) {{.*}} {qf.fold}
// DEFERRED-NEXT:  "tfl.fully_connected"(%arg0, %[[Q]])
func.func @fully_connected(%x: !m) -> !m {
  %w = arith.constant dense<[[127.0, -0.5], [3.0, -254.0]]> : !m
  %0 = "tfl.fully_connected"(%x, %w) : (!m, !m) -> !m loc("dense")
  return %0 : !m
}

// CHECK-LABEL:    @batch_matmul
// CONVERTER-NEXT: %[[W:.*]] = arith.constant
// CONVERTER-NEXT: %[[Q:.*]] = "tfl.pseudo_qconst"{{.*}}:f32, 2.000000e+00>>
// CONVERTER-NEXT: "tfl.batch_matmul"(%arg0, %[[Q]])
// CONVERTER-NEXT: "tfl.batch_matmul"(%arg0, %[[Q]])
// CONVERTER-NEXT: "tfl.batch_matmul"(%[[W]], %arg0)
// RUNTIME-DAG:    %[[COLUMNS:.*]] = "tfl.pseudo_qconst"{{.*}}:f32:1, {2.000000e+00,1.000000e+00}>>
// RUNTIME-DAG:    %[[ROWS:.*]] = "tfl.pseudo_qconst"{{.*}}:f32:0, {1.000000e+00,2.000000e+00}>>
// RUNTIME-DAG:    %[[LEFT:.*]] = "tfl.dequantize"(%[[ROWS]])
// RUNTIME:        "tfl.batch_matmul"(%arg0, %[[COLUMNS]])
// RUNTIME-NEXT:   "tfl.batch_matmul"(%arg0, %[[ROWS]])
// RUNTIME-NEXT:   "tfl.batch_matmul"(%[[LEFT]], %arg0) :
// BLOCKED-LABEL:  @batch_matmul
// BLOCKED-NOT:    tfl.dequantize
func.func @batch_matmul(%x: !m) -> (!m, !m, !m) {
  %w = arith.constant dense<[[0.0, 127.0], [254.0, 0.0]]> : !m
  %0 = "tfl.batch_matmul"(%x, %w) : (!m, !m) -> !m
  %1 = "tfl.batch_matmul"(%x, %w) {adj_y = true} : (!m, !m) -> !m
  %2 = "tfl.batch_matmul"(%w, %x) : (!m, !m) -> !m
  return %0, %1, %2 : !m, !m, !m
}

// With one scale, the hybrid kernel of a grouped convolution fails.
// CHECK-LABEL:     @grouped_conv
// CHECK-NOT:       tfl.dequantize
// BLOCKED-LABEL:   @grouped_conv
// BLOCKED:         tfl.dequantize
// ONE-SCALE-LABEL: @grouped_conv
// ONE-SCALE:       "tfl.dequantize"{{.*}}:f32, 1.000000e+00>>
func.func @grouped_conv(%x: tensor<1x4x4x4xf32>) -> !image {
  %w = arith.constant dense<127.0> : !f
  %0 = "tfl.conv_2d"(%x, %w) : (tensor<1x4x4x4xf32>, !f) -> !image
  return %0 : !image
}

// CHECK-LABEL:    @depthwise
// CHECK-NEXT:     %[[Q:.*]] = "tfl.pseudo_qconst"{{.*}}:f32:3, {1.000000e+00,1.000000e+00}>>
// CONVERTER-NEXT: "tfl.depthwise_conv_2d"(%arg0, %[[Q]])
// RUNTIME-NEXT:   %[[D:.*]] = "tfl.dequantize"(%[[Q]])
// RUNTIME-NEXT:   "tfl.depthwise_conv_2d"(%arg0, %[[D]])
func.func @depthwise(%x: !image) -> !image {
  %w = arith.constant dense<127.0> : tensor<1x1x1x2xf32>
  %0 = "tfl.depthwise_conv_2d"(%x, %w) : (!image, tensor<1x1x1x2xf32>) -> !image
  return %0 : !image
}

// WEIGHT-ONLY-LABEL: @transpose_conv
// WEIGHT-ONLY-NEXT:  %[[Q:.*]] = "tfl.pseudo_qconst"
// WEIGHT-ONLY-NEXT:  "tfl.transpose_conv"(%arg0, %[[Q]], %arg1)
func.func @transpose_conv(%shape: tensor<4xi32>, %x: !image) -> !image {
  %w = arith.constant dense<127.0> : !f
  %0 = "tfl.transpose_conv"(%shape, %w, %x) : (tensor<4xi32>, !f, !image) -> !image
  return %0 : !image
}

// A gather does not dequantize; an embedding lookup does. A row of zeros still gets a positive scale.
// CHECK-LABEL: @tables
// CONVERTER:   "tfl.gather"
// RUNTIME:     %[[Q:.*]] = "tfl.pseudo_qconst"{{.*}}:f32:0, {3.937{{[0-9]*}}E-9,2.000000e+00}>>
// RUNTIME-NEXT: %[[D:.*]] = "tfl.dequantize"(%[[Q]])
// RUNTIME-NEXT: "tfl.gather"(%[[D]], %arg0)
// RUNTIME-NEXT: "tfl.embedding_lookup"(%arg0, %[[Q]])
func.func @tables(%ids: tensor<2xi32>) -> (!m, !m) {
  %w = "stablehlo.constant"() {value = dense<[[0.0, 0.0], [254.0, 1.0]]> : !m} : () -> !m
  %0 = "tfl.gather"(%w, %ids) {axis = 0 : i32} : (!m, tensor<2xi32>) -> !m
  %1 = "tfl.embedding_lookup"(%ids, %w) : (tensor<2xi32>, !m) -> !m
  return %0, %1 : !m, !m
}

// CHECK-LABEL: @already_quantized
// CONVERTER-NOT: tfl.dequantize
// RUNTIME:     tfl.dequantize
func.func @already_quantized(%x: !m) -> !m {
  %q = "tfl.pseudo_qconst"() {value = dense<1> : tensor<2x2xi8>} : () -> tensor<2x2x!quant.uniform<i8:f32, 0.5>>
  %w = "tfl.dequantize"(%q) : (tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> !m
  %0 = "tfl.fully_connected"(%x, %w) : (!m, !m) -> !m
  return %0 : !m
}

// CHECK-LABEL:     @interface
// CONVERTER-SAME:  (%arg0: tensor<2x2x!quant.uniform<i8:f32, 5.000000e-01>>) -> tensor<2x2x!quant.uniform<i8:f32, 5.000000e-01>>
// CONVERTER-NEXT:  %[[Y:.*]] = "tfl.relu"(%arg0)
// CONVERTER-NEXT:  return %[[Y]]
// RUNTIME-SAME:    (%arg0: tensor<2x2xf32>) -> tensor<2x2xf32>
func.func @interface(%x: !m) -> !m {
  %0 = "tfl.quantize"(%x) : (!m) -> tensor<2x2x!quant.uniform<i8:f32, 0.5>>
  %1 = "tfl.relu"(%0) : (tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x2x!quant.uniform<i8:f32, 0.5>>
  %2 = "tfl.dequantize"(%1) : (tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> !m
  return %2 : !m
}
