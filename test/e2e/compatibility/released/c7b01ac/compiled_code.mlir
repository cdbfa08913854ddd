module attributes {qf.buffers = array<i32: 0>, qf.digest = 8654667483465491717 : i64, qf.model = {operator_codes = [{builtin_code = "CUSTOM", custom_code = "DISPATCH_OP", deprecated_builtin_code = 32 : i32}]}, qf.trailer = {data = dense_resource<buffer_0> : tensor<4xui8>, offset = 416 : i64}, qf.version = 1 : i32, tfl.schema_version = 3 : i32} {
  func.func @main(%arg0: tensor<2xf32> {qf.tensor = {index = 0 : i32, name = "main/t0"}}) -> tensor<2xf32> attributes {qf.subgraph = {name = "main"}, tf.entry_function = {inputs = "main/t0", outputs = "main/t1"}} {
    %0 = "tfl.custom"(%arg0) <{custom_code = "DISPATCH_OP", custom_option = #tfl<const_bytes : "0x62797465636F64655F6F6666736574000111000000000000070000000000000001000000000000000100000000000000A0010000000000000B092701">}> {qf.tensors = [{index = 1 : i32, name = "main/t1"}]} : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      buffer_0: "0x10000000636F6465"
    }
  }
#-}
