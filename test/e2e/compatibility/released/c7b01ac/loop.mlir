module attributes {qf.buffers = array<i32: 0, 0, 0>, qf.digest = 6873517092428735127 : i64, qf.model = {operator_codes = [{builtin_code = "LESS", deprecated_builtin_code = 58 : i32}, {}, {builtin_code = "WHILE", deprecated_builtin_code = 119 : i32}]}, qf.version = 1 : i32, tfl.schema_version = 3 : i32} {
  func.func @main(%arg0: tensor<f32> {qf.tensor = {index = 0 : i32, name = "main/t0"}}) -> tensor<f32> attributes {qf.subgraph = {name = "main"}, tf.entry_function = {inputs = "main/t0", outputs = "main/t1"}} {
    %0 = "tfl.while"(%arg0) ({
    ^bb0(%arg1: tensor<f32>):
      %1 = func.call @condition(%arg1) : (tensor<f32>) -> tensor<i1>
      "tfl.yield"(%1) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg1: tensor<f32>):
      %1 = func.call @body(%arg1) : (tensor<f32>) -> tensor<f32>
      "tfl.yield"(%1) : (tensor<f32>) -> ()
    }) {qf.tensors = [{index = 1 : i32, name = "main/t1"}]} : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @condition(%arg0: tensor<f32> {qf.tensor = {index = 0 : i32, name = "condition/t0"}}) -> tensor<i1> attributes {qf.subgraph = {name = "condition"}, tf.entry_function = {inputs = "condition/t0", outputs = "condition/t2"}} {
    %0 = "tfl.pseudo_const"() <{value = dense<9.000000e+00> : tensor<f32>}> {qf.tensors = [{buffer = 1 : i32, index = 1 : i32, name = "condition/t1"}]} : () -> tensor<f32>
    %1 = "tfl.less"(%arg0, %0) {qf.tensors = [{index = 2 : i32, name = "condition/t2"}]} : (tensor<f32>, tensor<f32>) -> tensor<i1>
    return %1 : tensor<i1>
  }
  func.func private @body(%arg0: tensor<f32> {qf.tensor = {index = 0 : i32, name = "body/t0"}}) -> tensor<f32> attributes {qf.subgraph = {name = "body"}, tf.entry_function = {inputs = "body/t0", outputs = "body/t2"}} {
    %0 = "tfl.pseudo_const"() <{value = dense<2.000000e+00> : tensor<f32>}> {qf.tensors = [{buffer = 2 : i32, index = 1 : i32, name = "body/t1"}]} : () -> tensor<f32>
    %1 = "tfl.add"(%arg0, %0) <{fused_activation_function = "NONE"}> {qf.tensors = [{index = 2 : i32, name = "body/t2"}]} : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %1 : tensor<f32>
  }
}
