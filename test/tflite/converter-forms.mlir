// Import prints the ops whose form is not the plain one as the converter does, and export reads them.
// REQUIRES: driver
// RUN: quantfold export %s -o %t.tflite
// RUN: quantfold import %t.tflite -o - | FileCheck %s

// CHECK: module attributes {{.*}}qf.version = 1 : i32
// CHECK-LABEL: func.func @main(
// CHECK-SAME: %arg0: tensor<?x2xf32> {qf.tensor = {index = 0 : i32, name = "x"}}
func.func @main(%x: tensor<?x2xf32>, %flag: tensor<i1>) -> tensor<?x2xf32> attributes {tf.entry_function = {inputs = "x,flag"}} {
  // CHECK: "tfl.call_once"() <{session_init_function = "setup"}>
  "tfl.call_once"() <{session_init_function = "setup"}> : () -> ()

  // CHECK: %[[WEIGHTS:.*]] = "tfl.pseudo_qconst"() <{qtype = tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {5.000000e-01,2.500000e-01}>>, value = dense<{{\[\[}}1, 2], [3, 4]]> : tensor<2x2xi8>}>
  // CHECK: %[[NONE:.*]] = "tfl.no_value"() <{value}>
  // CHECK: "tfl.fully_connected"(%arg0, %[[WEIGHTS]], %[[NONE]])
  // CHECK-SAME: <{asymmetric_quantize_inputs = false, fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"}>
  // CHECK-SAME: qf.operand_count = 2 : i32
  %weights = "tfl.pseudo_qconst"() <{value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  %0 = "tfl.fully_connected"(%x, %weights) <{fused_activation_function = "RELU"}> : (tensor<?x2xf32>, tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<?x2xf32>

  // CHECK: "tfl.mirror_pad"({{.*}}) <{mode = #tfl<mirror_pad_attr SYMMETRIC>}>
  %pads = arith.constant dense<0> : tensor<2x2xi32>
  %1 = "tfl.mirror_pad"(%0, %pads) <{mode = #tfl<mirror_pad_attr SYMMETRIC>}> : (tensor<?x2xf32>, tensor<2x2xi32>) -> tensor<?x2xf32>

  // CHECK: "tfl.custom"({{.*}}) <{custom_code = "Mine", custom_option = #tfl<const_bytes : "0x00AB">}>
  %2 = "tfl.custom"(%1) <{custom_code = "Mine", custom_option = #tfl<const_bytes : "0x00ab">}> : (tensor<?x2xf32>) -> tensor<?x2xf32>

  // CHECK: "tf.If"({{.*}}) <{else_branch = @body, is_stateless = false, then_branch = @body}>
  %3 = "tf.If"(%flag, %2) <{then_branch = @body, else_branch = @body}> : (tensor<i1>, tensor<?x2xf32>) -> tensor<?x2xf32>

  // CHECK: "tfl.while"
  // CHECK: func.call @condition
  // CHECK-NEXT: "tfl.yield"
  // CHECK: func.call @body
  // CHECK-NEXT: "tfl.yield"
  %4 = "tfl.while"(%3) <{cond = @condition, body = @body}> : (tensor<?x2xf32>) -> tensor<?x2xf32>

  // CHECK: "stablehlo.composite"({{.*}}) <{decomposition = @body, name = "my.op", version = 0 : i32}>
  %5 = "stablehlo.composite"(%4) <{decomposition = @body, name = "my.op"}> : (tensor<?x2xf32>) -> tensor<?x2xf32>
  return %5 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func private @setup(
func.func private @setup() -> (tensor<2xf32>, tensor<1x4x!quant.uniform<i4:f32, 1.0>>, tensor<1x!quant.uniform<i32:f32, 0.5>>) {
  // CHECK: "tfl.pseudo_const"() <{value = dense<0.000000e+00> : tensor<2xf32>}> {{.*}}qf.variable}
  %state = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<2xf32>}> {tfl.is_variable} : () -> tensor<2xf32>

  // CHECK: "tfl.pseudo_qconst"() {{.*}} value = dense_resource<[[PACKED:.*]]> : tensor<1x4xi4>}>
  // CHECK-SAME: qf.block_scales = dense_resource<[[SCALES:[a-z_0-9]*]]> : tensor<1x2xf16>, qf.block_size = 2 : i32
  %blocks = "tfl.pseudo_qconst"() <{value = dense<[[1, -2, 3, -8]]> : tensor<1x4xi4>}> {qf.block_size = 2, qf.block_scales = dense<1.0> : tensor<1x2xf16>} : () -> tensor<1x4x!quant.uniform<i4:f32, 1.0>>

  // CHECK: "tfl.pseudo_qconst"() <{qtype = tensor<1x!quant.uniform<i32:f32, 5.000000e-01>>, value = dense<20000000000> : tensor<1xi64>}>
  %float = arith.constant dense<1.0e10> : tensor<1xf32>
  %bias = "tfl.quantize"(%float) {qf.fold, qf.int64} : (tensor<1xf32>) -> tensor<1x!quant.uniform<i32:f32, 0.5>>
  return %state, %blocks, %bias : tensor<2xf32>, tensor<1x4x!quant.uniform<i4:f32, 1.0>>, tensor<1x!quant.uniform<i32:f32, 0.5>>
}

func.func private @condition(%x: tensor<?x2xf32>) -> tensor<i1> {
  %no = arith.constant dense<false> : tensor<i1>
  return %no : tensor<i1>
}

func.func private @body(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  return %x : tensor<?x2xf32>
}

// CHECK-DAG: [[PACKED]]: "0x10000000E183"
// CHECK-DAG: [[SCALES]]: "0x10000000003C003C"
