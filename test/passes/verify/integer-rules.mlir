// qf-verify's rules for ops with integer activations.
// RUN: %opt %s -qf-verify --verify-diagnostics

!f = tensor<2x2xf32>
!a = tensor<2x2x!quant.uniform<i8:f32, 1.0>>
!moved = tensor<2x2x!quant.uniform<i8:f32, 1.0:3>>
!fine = tensor<2x2x!quant.uniform<i8:f32, 1.0e-7>>
!rows = tensor<2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
!columns = tensor<2x2x!quant.uniform<i8:f32:1, {1.0, 2.0}>>
!wide = tensor<2x2x!quant.uniform<i16:f32, 1.0>>
!wide_moved = tensor<2x2x!quant.uniform<i16:f32, 3.0:1>>
!unit = tensor<2x2x!quant.uniform<i8:f32, 0.00390625:-128>>
!bias = tensor<2x!quant.uniform<i32:f32, 1.0>>
!row_bias = tensor<2x!quant.uniform<i32:f32:0, {1.0, 2.0}>>

func.func @right(%a: !a, %moved: !moved, %rows: !rows, %bias: !row_bias) {
  %0 = "tfl.fully_connected"(%moved, %rows, %bias) : (!moved, !rows, !row_bias) -> !a
  %1 = "tfl.add"(%a, %moved) : (!a, !moved) -> !a
  %2 = "tfl.softmax"(%a) : (!a) -> !unit
  %3 = "tfl.tanh"(%a) : (!a) -> !a
  return
}

func.func @scales(%a: !a, %f: !f, %moved: !moved, %rows: !rows, %wide: !wide) {
  // expected-error @below {{one scale and zero point for all its values}}
  %0 = "tfl.average_pool_2d"(%a) : (!a) -> !moved
  // expected-error @below {{fixes the scale and zero point of its result}}
  %1 = "tfl.logistic"(%a) : (!a) -> !a
  // expected-error @below {{need a zero point of 0}}
  %2 = "tfl.abs"(%wide) : (!wide) -> !wide_moved
  // expected-error @below {{no int16 kernel}}
  %3 = "tfl.hard_swish"(%wide) : (!wide) -> !wide
  // expected-error @below {{no kernel that reads scales}}
  %4 = "tfl.neg"(%a) : (!a) -> !a
  // expected-error @below {{cannot mix float and integer}}
  %5 = "tfl.mul"(%a, %f) : (!a, !f) -> !a
  // expected-error @below {{reads only the first of this operand's scales}}
  %6 = "tfl.batch_matmul"(%a, %rows) : (!a, !rows) -> !a
  // expected-error @below {{pot_scale_int16}}
  %7 = "tfl.add"(%wide, %wide) : (!wide, !wide) -> !wide
  // expected-error @below {{each needs one scale}}
  %8 = "tfl.while"(%a) : (!a) -> !moved
  return
}

func.func @weights(%a: !a, %moved: !moved, %rows: !rows, %columns: !columns, %bias: !bias, %wide: !wide) {
  // expected-error @below {{along another axis}}
  %0 = "tfl.fully_connected"(%a, %columns) : (!a, !columns) -> !a
  // expected-error @below {{weights need a zero point of 0}}
  %1 = "tfl.conv_2d"(%a, %moved) : (!a, !moved) -> !a
  // expected-error @below {{the input's times the weights': 1, for 2}}
  %2 = "tfl.fully_connected"(%a, %rows, %bias) : (!a, !rows, !bias) -> !a
  %narrow = "tfl.pseudo_qconst"() {value = dense<1> : tensor<2xi32>} : () -> !bias
  // expected-error @below {{read the bias as int64}}
  %3 = "tfl.conv_2d"(%wide, %a, %narrow) : (!wide, !a, !bias) -> !wide
  return
}

func.func @ratios(%a: !a) {
  // expected-error @below {{XNNPACK fails the load}}
  %0 = "tfl.fully_connected"(%a, %a) : (!a, !a) -> !fine
  // expected-error @below {{aborts the process}}
  %1 = "tfl.add"(%a, %a) : (!a, !a) -> !fine
  // expected-error @below {{aborts the process}}
  %2 = "tfl.squared_difference"(%a, %a) : (!a, !a) -> !fine
  // expected-error @below {{shift overflows}}
  %3 = "tfl.div"(%a, %a) : (!a, !a) -> !a
  return
}

!unit16 = !quant.uniform<i16:f32, 1.0>
!unit8 = !quant.uniform<i8:f32, 1.0>
func.func @faults(%a: !a, %fine: !fine, %long: tensor<1x65537x!unit16>, %short: tensor<2x65536x!unit16>,
                  %image: tensor<1x1x300x1x!unit8>) {
  // expected-error @below {{compares wrongly at so large a scale: 1, and must be below 1}}
  %0 = "tfl.greater"(%a, %fine) : (!a, !fine) -> tensor<2x2xi1>
  %last = "tfl.pseudo_const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  // expected-error @below {{can overflow its 32 bits}}
  %1 = "tfl.mean"(%long, %last) : (tensor<1x65537x!unit16>, tensor<i32>) -> tensor<1x!unit16>
  %2 = "tfl.mean"(%short, %last) : (tensor<2x65536x!unit16>, tensor<i32>) -> tensor<2x!unit16>
  // expected-error @below {{far rows or columns drift}}
  %3 = "tfl.resize_bilinear"(%image) : (tensor<1x1x300x1x!unit8>) -> tensor<1x1x900x1x!unit8>
  %4 = "tfl.resize_bilinear"(%image) : (tensor<1x1x300x1x!unit8>) -> tensor<1x1x1200x1x!unit8>
  // expected-error @below {{fails unless its activation is RELU}}
  %5 = "tfl.svdf"(%a) {fused_activation_function = "NONE"} : (!a) -> !a
  return
}
