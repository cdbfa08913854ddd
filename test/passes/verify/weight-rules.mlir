// qf-verify's rules for the weights of ops with float activations.
// RUN: %opt %s -qf-verify --verify-diagnostics

!m = tensor<2x2xf32>
!one = tensor<2x2x!quant.uniform<i8:f32, 1.0>>
!rows = tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
!columns = tensor<2x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
!offset = tensor<2x2x!quant.uniform<i8:f32, 1.0:3>>
!odd = tensor<2x3x!quant.uniform<i4:f32, 1.0>>
!filter = tensor<1x1x1x2x!quant.uniform<i8:f32, 1.0>>
!blocks = tensor<2x32x!quant.uniform<i4:f32, 1.0>>

func.func @right(%x: !m, %one: !one, %rows: !rows, %columns: !columns) {
  %0 = "tfl.fully_connected"(%x, %one) : (!m, !one) -> !m
  %1 = "tfl.fully_connected"(%x, %rows) : (!m, !rows) -> !m
  %2 = "tfl.batch_matmul"(%x, %columns) : (!m, !columns) -> !m
  %3 = "tfl.rnn"(%x, %one, %one) : (!m, !one, !one) -> !m
  return
}

func.func @wrong(%x: !m, %ids: tensor<2xi32>, %one: !one, %rows: !rows, %columns: !columns, %offset: !offset,
                 %odd: !odd, %filter: !filter, %half: tensor<2x2xf16>) {
  // expected-error @below {{along another axis: operand 1}}
  %0 = "tfl.fully_connected"(%x, %columns) : (!m, !columns) -> !m
  // expected-error @below {{ignores the weight's zero point}}
  %1 = "tfl.fully_connected"(%x, %offset) : (!m, !offset) -> !m
  // expected-error @below {{reads only the first of the weight's scales: operand 2}}
  %2 = "tfl.rnn"(%x, %one, %rows) : (!m, !one, !rows) -> !m
  // expected-error @below {{cannot mix float and quantized weights: operand 2}}
  %3 = "tfl.svdf"(%x, %one, %x) : (!m, !one, !m) -> !m
  // expected-error @below {{reads a scale for each channel, and the weight has one}}
  %4 = "tfl.depthwise_conv_2d"(%x, %filter) : (!m, !filter) -> !m
  // expected-error @below {{cannot read this weight without a dequantize: operand 0}}
  %5 = "tfl.gather"(%one, %ids) : (!one, tensor<2xi32>) -> !m
  // expected-error @below {{cannot read this weight without a dequantize: operand 1}}
  %6 = "tfl.conv_2d"(%x, %half) : (!m, tensor<2x2xf16>) -> !m
  // expected-error @below {{rows that end in the middle of a byte}}
  %7 = "tfl.embedding_lookup"(%ids, %odd) : (tensor<2xi32>, !odd) -> !m
  // expected-error @below {{takes no weights of under 8 bits}}
  %8 = "tfl.batch_matmul"(%x, %odd) : (!m, !odd) -> !m
  return
}

func.func @blocks() {
  // expected-error @below {{a scale is not positive}}
  %w = "tfl.pseudo_qconst"() {value = dense<1> : tensor<2x32xi4>, qf.block_size = 32 : i32,
                              qf.block_scales = dense<[[1.0], [0.0]]> : tensor<2x1xf16>} : () -> !blocks
  // expected-error @below {{misreads weights in blocks}}
  %0 = "tfl.dequantize"(%w) : (!blocks) -> tensor<2x32xf32>
  return
}
