// The model's own inputs and outputs get their types by name, and their scales from what is fed to them.
// RUN: %opt %s -qf-choose-params="io-type=int8 input-type=image=uint8 output-type=scores=float32 state=old=new" \
// RUN:   -qf-fold-to-integer -qf-verify | FileCheck %s

!v = tensor<2xf32>

// CHECK-LABEL: @pixels(%arg0: tensor<2x!quant.uniform<u8:f32, 7.812500e-03:100>>
// CHECK-SAME: -> (tensor<2xf32>
func.func @pixels(%arg0: !v {tf_saved_model.index_path = ["image"]}) -> (!v {tf_saved_model.index_path = ["scores"]})
    attributes {qf.metadata = {inputs = [{content = "image", mean = [100.0 : f32], std = [128.0 : f32]}]}} {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-0.5, 0.5]> : !v} : (!v) -> !v
  return %x : !v
}

// One signature gives the state, and another takes it.
// CHECK-LABEL: @start
// CHECK-SAME: -> (tensor<2x[[STATE:!quant.uniform<i8:f32, 2.000000e\+00:-128>]]>
// CHECK: @step(%arg0: tensor<2x[[STATE]]>
func.func @start(%arg0: !v) -> (!v {tf_saved_model.index_path = ["new"]}) {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[-510.0, 0.0]> : !v} : (!v) -> !v
  %0 = "tfl.abs"(%x) : (!v) -> !v
  %y = "quantfork.stats"(%0) {layerStats = dense<[0.0, 510.0]> : !v} : (!v) -> !v
  return %y : !v
}

func.func @step(%arg0: !v {tf_saved_model.index_path = ["old"]}) -> !v {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[0.0, 20.0]> : !v} : (!v) -> !v
  return %x : !v
}

// CHECK-LABEL: @ids(%arg0: tensor<2x!quant.uniform<i8:f32, 1.000000e+00:-128>>
func.func @ids(%arg0: !v) -> tensor<2xi32> {
  %x = "quantfork.stats"(%arg0) {layerStats = dense<[1.0, 180.0]> : !v} : (!v) -> !v
  %0 = "tfl.cast"(%x) : (!v) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
