module attributes {qf.buffers = array<i32: 0, 0, 0, 2, 12, 0, 0, 0, 0, 0>, qf.digest = 5309713042953581117 : i64, qf.model = {metadata = [{buffer = 5 : i64, name = "z"}, {buffer = 6 : i64, name = "a"}, {buffer = 7 : i64, name = "z"}, {buffer = 8 : i64, name = ""}, {buffer = 9 : i64}], metadata_buffer = array<i32: 1>, operator_codes = [{}, {builtin_code = "RELU", deprecated_builtin_code = 19 : i32}, {builtin_code = "RELU", deprecated_builtin_code = 19 : i32, version = 3 : i32}, {builtin_code = "FULLY_CONNECTED", deprecated_builtin_code = 9 : i32}, {builtin_code = "RESHAPE", deprecated_builtin_code = 22 : i32}, {builtin_code = "CONV_2D", deprecated_builtin_code = 3 : i32}, {builtin_code = "CUSTOM", custom_code = "Mine", deprecated_builtin_code = 32 : i32}, {builtin_code = "GELU", deprecated_builtin_code = 127 : i32}]}, qf.signatures = [{function = @main, inputs = [{name = "p", position = 0 : i32}], outputs = [{name = "q", position = 2 : i32}, {name = "inner", tensor_index = 2 : i32}], signature_key = "b"}, {function = @main, inputs = [{name = "x", position = 0 : i32}, {name = "main/t3", position = 2 : i32}], outputs = [{name = "main/t1", position = 0 : i32}, {name = "x", position = 2 : i32}], signature_key = "a"}], qf.unused_buffers = [{buffer = 0 : i32, data = dense_resource<buffer_1> : tensor<1xui8>}, {buffer = 2 : i32, data = dense_resource<buffer_2> : tensor<6xui8>}, {buffer = 7 : i32, data = dense_resource<buffer_3> : tensor<9xui8>}, {buffer = 8 : i32, data = dense_resource<buffer_4> : tensor<9xui8>}, {buffer = 9 : i32, data = dense_resource<buffer_5> : tensor<9xui8>}], qf.version = 1 : i32, tf_saved_model.semantics, tfl.description = "odd", tfl.metadata = {a = "content 6", z = "content 5"}, tfl.schema_version = 3 : i32} {
  func.func @main(%arg0: tensor<2xf32> {qf.tensor = {index = 0 : i32, name = "x"}, tf_saved_model.index_path = ["p"]}, %arg1: tensor<2xf32> {qf.tensor = {alias, index = 0 : i32, name = "x"}}, %arg2: tensor<2xf32> {qf.tensor = {buffer = 1 : i32, data = dense_resource<buffer_0> : tensor<8xui8>, index = 3 : i32, name = "main/t3"}}) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32> {tf_saved_model.index_path = ["q"]}) attributes {qf.subgraph = {name = "main"}, tf.entry_function = {inputs = "x,x,main/t3", outputs = "main/t1,main/t1,x"}, tf_saved_model.exported_names = ["b", "a"]} {
    %0 = "qf.opaque"() {qf.tensors = [{index = 1 : i32, name = "main/t1"}]} : () -> tensor<2xf32>
    %1 = "tfl.add"(%arg1, %0) <{fused_activation_function = "NONE"}> {qf.tensors = [{index = 2 : i32, is_variable = true, name = "main/t2"}]} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %2 = "tfl.relu"(%1) {qf.tensors = [{alias, index = 1 : i32, name = "main/t1"}]} : (tensor<2xf32>) -> tensor<2xf32>
    %3:2 = "tfl.relu"(%2) {qf.operator = {opcode_index = 2 : i32}, qf.tensors = [{alias, index = 1 : i32, name = "main/t1"}, {}]} : (tensor<2xf32>) -> (tensor<2xf32>, none)
    %4 = "tfl.no_value"() <{value}> : () -> none
    %5 = "tfl.fully_connected"(%arg1, %arg1, %4) <{asymmetric_quantize_inputs = false, fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"}> {qf.intermediates = [{index = 5 : i32, name = "main/t5", type = tensor<0xf32>}, {alias, index = 1 : i32, name = "main/t1", type = tensor<2xf32>}], qf.operand_count = 2 : i32, qf.tensors = [{index = 4 : i32, name = "main/t4"}]} : (tensor<2xf32>, tensor<2xf32>, none) -> tensor<2xf32>
    %6 = "tfl.pseudo_const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
    %7 = "tfl.reshape"(%arg1, %6) {qf.new_shape = array<i32: 2>, qf.operand_count = 1 : i32, qf.tensors = [{index = 6 : i32, name = "main/t6"}]} : (tensor<2xf32>, tensor<1xi32>) -> tensor<2xf32>
    "tfl.add"() <{fused_activation_function = "NONE"}> {qf.operand_count = 0 : i32, qf.operator = {debug_metadata_index = 4 : i32, intermediates = array<i32>, only_options_type, outputs = array<i32>}} : () -> ()
    %8 = "tfl.conv_2d"(%arg1, %4, %4) <{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 0 : i32, stride_w = 0 : i32}> {qf.operand_count = 1 : i32, qf.operator = {custom_options = "\01"}, qf.options = "NONE", qf.tensors = [{index = 7 : i32, name = "main/t7"}]} : (tensor<2xf32>, none, none) -> tensor<2xf32>
    %9 = "tfl.custom"(%arg1) <{custom_code = "Mine", custom_option = #tfl<const_bytes : "0x00FF">}> {qf.operator = {mutating_variable_inputs = array<i64: 1>}, qf.tensors = [{index = 8 : i32, name = "main/t8"}]} : (tensor<2xf32>) -> tensor<2xf32>
    return %3#0, %3#0, %arg1 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
  }
  func.func private @main_1() attributes {qf.subgraph = {debug_metadata_index = 3 : i32, inputs = array<i32>, name = "main", operators = [], outputs = array<i32>, tensors = []}, tf.entry_function = {}} {
    return
  }
  func.func private @subgraph() attributes {qf.subgraph = {inputs = array<i32>, operators = [], outputs = array<i32>, tensors = []}, tf.entry_function = {}} {
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      buffer_1: "0x1000000009",
      buffer_2: "0x10000000756E75736564",
      buffer_3: "0x10000000636F6E74656E742037",
      buffer_4: "0x10000000636F6E74656E742038",
      buffer_5: "0x10000000636F6E74656E742039",
      buffer_0: "0x100000000000803F0000803F"
    }
  }
#-}
