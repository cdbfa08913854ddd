// Nothing verifies tfl ops, so the pass does: each fault is an error at its op.
// RUN: %opt %s -qf-lower-to-linalg -verify-diagnostics

!q = !quant.uniform<i8:f32, 0.5:3>
!w = !quant.uniform<i8:f32, 0.5>
!image = tensor<1x4x4x2x!q>
!vector = tensor<4x!q>

func.func @form(%x: !vector, %scalar: f32, %unranked: tensor<*x!q>, %empty: tensor<0x!q>, %huge: tensor<4294967296x4294967296x!q>) {
  // expected-error @below {{operand 0 is missing}}
  %0 = "tfl.relu"() : () -> !vector
  // expected-error @below {{too many operands}}
  %1 = "tfl.relu"(%x, %x) : (!vector, !vector) -> !vector
  // expected-error @below {{it must have one result}}
  "tfl.relu"(%x) : (!vector) -> ()
  // expected-error @below {{operand 0: it is not a tensor}}
  %2 = "tfl.relu"(%scalar) : (f32) -> !vector
  // expected-error @below {{operand 0 has no rank}}
  %3 = "tfl.relu"(%unranked) : (tensor<*x!q>) -> !vector
  // expected-error @below {{a tensor is empty}}
  %4 = "tfl.relu"(%empty) : (tensor<0x!q>) -> !vector
  // expected-error @below {{2^31 elements or more}}
  %5 = "tfl.relu"(%huge) : (tensor<4294967296x4294967296x!q>) -> !vector
  // expected-error @below {{the result's shape is not that of tensor<4xi8>}}
  %6 = "tfl.relu"(%x) : (!vector) -> tensor<5x!q>
  // expected-error @below {{stored in different types}}
  %7 = "tfl.relu"(%x) : (!vector) -> tensor<4x!quant.uniform<u8:f32, 0.5>>
  // expected-error @below {{the zero point 300}}
  %8 = "tfl.relu"(%x) : (!vector) -> tensor<4x!quant.uniform<i8:f32, 0.5:300>>
  // expected-error @below {{its data is elided, or does not fit its type}}
  %9 = "tfl.pseudo_qconst"() <{value = dense<1> : tensor<3xi8>}> : () -> !vector
  // expected-error @below {{it is a variable}}
  %10 = "tfl.pseudo_qconst"() <{value = dense<0> : tensor<4xi8>}> {qf.variable} : () -> !vector
  return
^unreachable:
  // expected-error @below {{operand 0 comes from a later op}}
  %cycle = "tfl.reshape"(%cycle) : (!vector) -> !vector
  return
}

func.func @windows(%x: !image, %wide: tensor<1x?x4x2x!q>, %v: !vector, %w: tensor<2x1x1x3x!w>, %bias: tensor<5xi32>) {
  // expected-error @below {{'stride_h' must be a 32-bit integer of at least 1}}
  %0 = "tfl.average_pool_2d"(%x) <{filter_height = 2, filter_width = 2, stride_h = 0, stride_w = 1, padding = "SAME"}> : (!image) -> !image
  // expected-error @below {{'filter_height' must be}}
  %1 = "tfl.average_pool_2d"(%x) <{filter_height = "2"}> : (!image) -> !image
  // expected-error @below {{'padding' must be SAME or VALID}}
  %2 = "tfl.max_pool_2d"(%x) <{filter_height = 2, filter_width = 2, stride_h = 1, stride_w = 1}> : (!image) -> !image
  // expected-error @below {{the window does not fit the image}}
  %3 = "tfl.average_pool_2d"(%x) <{filter_height = 5, filter_width = 2, stride_h = 1, stride_w = 1, padding = "VALID"}> : (!image) -> !image
  // expected-error @below {{must be static}}
  %4 = "tfl.average_pool_2d"(%wide) <{filter_height = 2, filter_width = 2, stride_h = 1, stride_w = 1, padding = "SAME"}> : (tensor<1x?x4x2x!q>) -> !image
  // expected-error @below {{operand 0 has rank 1, not 4}}
  %5 = "tfl.average_pool_2d"(%v) : (!vector) -> !image
  // expected-error @below {{the fused activation must be}}
  %6 = "tfl.max_pool_2d"(%x) <{filter_height = 2, filter_width = 2, stride_h = 1, stride_w = 1, padding = "SAME", fused_activation_function = "TANH"}> : (!image) -> !image
  // expected-error @below {{the weights' channels do not fit the input's}}
  %7 = "tfl.conv_2d"(%x, %w) <{dilation_h_factor = 1, dilation_w_factor = 1, stride_h = 1, stride_w = 1, padding = "SAME"}> : (!image, tensor<2x1x1x3x!w>) -> !image
  // expected-error @below {{one element for each output channel}}
  %8 = "tfl.conv_2d"(%x, %w, %bias) : (!image, tensor<2x1x1x3x!w>, tensor<5xi32>) -> !image
  // expected-error @below {{int8 weights must have a zero point of 0}}
  %9 = "tfl.depthwise_conv_2d"(%x, %x) : (!image, !image) -> !image
  return
}

func.func @shapes(%x: !image, %v: !vector, %other: tensor<4x!w>, %computed: tensor<4xi32>, %w: tensor<2x5x!w>) {
  %zeros = arith.constant dense<0> : tensor<4xi32>
  %nines = arith.constant dense<9> : tensor<4xi32>
  // expected-error @below {{do not broadcast}}
  %0 = "tfl.add"(%x, %v) : (!image, !vector) -> !image
  // expected-error @below {{another number of elements}}
  %1 = "tfl.reshape"(%x, %nines) : (!image, tensor<4xi32>) -> !image
  // expected-error @below {{names axis 0 twice}}
  %2 = "tfl.transpose"(%x, %zeros) : (!image, tensor<4xi32>) -> !image
  // expected-error @below {{operand 1 is not a short constant list of integers}}
  %3 = "tfl.transpose"(%x, %computed) : (!image, tensor<4xi32>) -> !image
  // expected-error @below {{a tensor of rank 4 has no axis 9}}
  %4 = "tfl.mean"(%x, %nines) : (!image, tensor<4xi32>) -> !image
  // expected-error @below {{the slice lies outside the tensor}}
  %5 = "tfl.slice"(%x, %zeros, %nines) : (!image, tensor<4xi32>, tensor<4xi32>) -> !image
  // expected-error @below {{a stride is zero}}
  %6 = "tfl.strided_slice"(%x, %zeros, %nines, %zeros) : (!image, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> !image
  %back = arith.constant dense<-1> : tensor<4xi32>
  // expected-error @below {{drops axis 1, whose stride is negative}}
  %dropped = "tfl.strided_slice"(%x, %back, %zeros, %back) <{shrink_axis_mask = 2 : i32}> : (!image, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> !image
  // expected-error @below {{operand 1 has 4 elements, not 8}}
  %7 = "tfl.pad"(%x, %zeros) : (!image, tensor<4xi32>) -> !image
  // expected-error @below {{the operands differ in rank}}
  %8 = "tfl.concatenation"(%x, %v) <{axis = 0}> : (!image, !vector) -> !image
  // expected-error @below {{differ in scale or zero point}}
  %9 = "tfl.concatenation"(%v, %other) <{axis = 0}> : (!vector, tensor<4x!w>) -> tensor<8x!q>
  // expected-error @below {{the weights' width does not fit the input}}
  %10 = "tfl.fully_connected"(%x, %w) : (!image, tensor<2x5x!w>) -> !image
  // expected-error @below {{inner sizes differ}}
  %11 = "tfl.batch_matmul"(%x, %x) : (!image, !image) -> !image
  // expected-error @below {{the result must have the scale 2^-8}}
  %12 = "tfl.softmax"(%v) <{beta = 1.0 : f32}> : (!vector) -> !vector
  return
}
