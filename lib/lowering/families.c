// The table of lowerings: one row for each op.
#include "lowering/families.h"

#include <limits.h>

static const QfLoweringRow rows[] = {
    {"stablehlo.constant", qf_lower_constant, 0},
    {"tfl.add", qf_lower_add, 2},
    {"tfl.average_pool_2d", qf_lower_average_pool, 1},
    {"tfl.batch_matmul", qf_lower_batch_matmul, 2},
    {"tfl.concatenation", qf_lower_concatenation, INT_MAX},
    {"tfl.conv_2d", qf_lower_conv, 3},
    {"tfl.depthwise_conv_2d", qf_lower_depthwise_conv, 3},
    {"tfl.dequantize", qf_lower_dequantize, 1},
    {"tfl.expand_dims", qf_lower_expand_dims, 2},
    {"tfl.fully_connected", qf_lower_fully_connected, 3},
    {"tfl.leaky_relu", qf_lower_leaky_relu, 1},
    {"tfl.logistic", qf_lower_logistic, 1},
    {"tfl.max_pool_2d", qf_lower_max_pool, 1},
    {"tfl.mean", qf_lower_mean, 2},
    {"tfl.mul", qf_lower_mul, 2},
    {"tfl.pack", qf_lower_pack, INT_MAX},
    {"tfl.pad", qf_lower_pad, 2},
    {"tfl.padv2", qf_lower_pad, 3},
    {"tfl.pseudo_const", qf_lower_constant, 0},
    {"tfl.pseudo_qconst", qf_lower_constant, 0},
    {"tfl.quantize", qf_lower_quantize, 1},
    {"tfl.relu", qf_lower_relu, 1},
    {"tfl.relu6", qf_lower_relu6, 1},
    {"tfl.relu_0_to_1", qf_lower_relu_0_to_1, 1},
    {"tfl.relu_n1_to_1", qf_lower_relu_n1_to_1, 1},
    {"tfl.reshape", qf_lower_reshape, 2},
    {"tfl.shape", qf_lower_shape, 1},
    {"tfl.slice", qf_lower_slice, 3},
    {"tfl.softmax", qf_lower_softmax, 1},
    {"tfl.squeeze", qf_lower_squeeze, 1},
    {"tfl.strided_slice", qf_lower_strided_slice, 4},
    {"tfl.sub", qf_lower_sub, 2},
    {"tfl.tanh", qf_lower_tanh, 1},
    {"tfl.transpose", qf_lower_transpose, 2},
    {"tfl.transpose_conv", qf_lower_transpose_conv, 4},
};

const QfLoweringRow *qf_find_lowering(MlirOperation op) {
  for (size_t i = 0; i < QF_COUNT(rows); i++)
    if (qf_op_is(op, rows[i].name)) return &rows[i];
  return NULL;
}
