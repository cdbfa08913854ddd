// The lowerings, by the file that holds them, and the table that finds an op's.
#ifndef QF_LOWERING_FAMILIES_H
#define QF_LOWERING_FAMILIES_H

#include "lowering/lowering.h"

// Sets `l->result`, or gives the reason that it cannot.
typedef QfStatus QfLower(QfLowering *l);

// activations.c
QfLower qf_lower_relu, qf_lower_relu6, qf_lower_relu_n1_to_1, qf_lower_relu_0_to_1, qf_lower_leaky_relu;
QfLower qf_lower_logistic, qf_lower_tanh;
// binary.c
QfLower qf_lower_add, qf_lower_sub, qf_lower_mul;
// constant.c
QfLower qf_lower_constant;
// convolution.c
QfLower qf_lower_conv, qf_lower_depthwise_conv, qf_lower_transpose_conv;
// join.c
QfLower qf_lower_concatenation, qf_lower_pack, qf_lower_pad;
// matmul.c
QfLower qf_lower_fully_connected, qf_lower_batch_matmul;
// mean.c
QfLower qf_lower_mean;
// pool.c
QfLower qf_lower_average_pool, qf_lower_max_pool;
// quantize.c
QfLower qf_lower_quantize, qf_lower_dequantize;
// reshape.c
QfLower qf_lower_reshape, qf_lower_squeeze, qf_lower_expand_dims, qf_lower_transpose, qf_lower_shape;
// slice.c
QfLower qf_lower_slice, qf_lower_strided_slice;
// softmax.c
QfLower qf_lower_softmax;

typedef struct {
  const char *name;
  QfLower *lower;
  int max_operands;
} QfLoweringRow;

// NULL if the op has no lowering.
const QfLoweringRow *qf_find_lowering(MlirOperation op);

#endif
