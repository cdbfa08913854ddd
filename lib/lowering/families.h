// The lowerings, by the file that holds them, and the table that finds an op's.
#ifndef QF_LOWERING_FAMILIES_H
#define QF_LOWERING_FAMILIES_H

#include "lowering/float_math.h"
#include "lowering/lowering.h"

// Sets `l->result`, or gives the reason that it cannot.
typedef QfStatus QfLower(QfLowering *l);

// activations.c
QfLower qf_lower_relu, qf_lower_relu6, qf_lower_relu_n1_to_1, qf_lower_relu_0_to_1;
QfLower qf_lower_leaky_relu, qf_lower_prelu, qf_lower_hard_swish;
// binary.c
QfLower qf_lower_add, qf_lower_sub, qf_lower_mul, qf_lower_div;
QfLower qf_lower_pow, qf_lower_maximum, qf_lower_minimum, qf_lower_squared_difference;
// constant.c
QfLower qf_lower_constant;
// convolution.c
QfLower qf_lower_conv, qf_lower_depthwise_conv, qf_lower_transpose_conv, qf_lower_custom;
// functions.c
QfLower qf_lower_logistic, qf_lower_tanh, qf_lower_exp, qf_lower_log;
QfLower qf_lower_elu, qf_lower_gelu, qf_lower_rsqrt, qf_lower_sqrt;
QfLower qf_lower_abs, qf_lower_neg, qf_lower_square, qf_lower_sin;
QfLower qf_lower_cos, qf_lower_floor, qf_lower_ceil;
QfStatus qf_lower_float_function(QfLowering *l, QfFloatFunction *function);
// gather.c
QfLower qf_lower_gather, qf_lower_gather_nd, qf_lower_embedding_lookup;
// join.c
QfLower qf_lower_concatenation, qf_lower_pack, qf_lower_pad;
// logic.c
QfLower qf_lower_equal, qf_lower_not_equal, qf_lower_less, qf_lower_less_equal;
QfLower qf_lower_greater, qf_lower_greater_equal, qf_lower_logical_and, qf_lower_logical_or;
QfLower qf_lower_logical_not, qf_lower_select, qf_lower_select_v2, qf_lower_cast;
// matmul.c
QfLower qf_lower_fully_connected, qf_lower_batch_matmul;
// pool.c
QfLower qf_lower_average_pool, qf_lower_max_pool;
// quantize.c
QfLower qf_lower_quantize, qf_lower_dequantize;
// rearrange.c
QfLower qf_lower_depth_to_space, qf_lower_space_to_depth, qf_lower_space_to_batch, qf_lower_batch_to_space;
QfLower qf_lower_broadcast_to, qf_lower_tile, qf_lower_reverse, qf_lower_mirror_pad;
// reduce.c
QfLower qf_lower_mean, qf_lower_sum, qf_lower_reduce_max, qf_lower_reduce_min;
QfLower qf_lower_arg_max, qf_lower_arg_min;
// reshape.c
QfLower qf_lower_reshape, qf_lower_squeeze, qf_lower_expand_dims, qf_lower_transpose, qf_lower_shape;
// resize.c
QfLower qf_lower_resize_nearest, qf_lower_resize_bilinear;
// rows.c
QfLower qf_lower_log_softmax, qf_lower_l2_normalization;
QfStatus qf_lower_float_softmax(QfLowering *l, float beta);
QfStatus qf_lower_int16_softmax(QfLowering *l, float beta);
// slice.c
QfLower qf_lower_slice, qf_lower_strided_slice;
// softmax.c
QfLower qf_lower_softmax;
// split.c
QfLower qf_lower_split, qf_lower_split_v, qf_lower_unpack;

typedef struct {
  const char *name;
  QfLower *lower;
  int max_operands;
  bool has_several_results;
} QfLoweringRow;

// NULL if the op has no lowering.
const QfLoweringRow *qf_find_lowering(MlirOperation op);

#endif
