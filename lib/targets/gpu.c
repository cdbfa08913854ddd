// LiteRT's GPU accelerator. It computes in float, whatever the file's types, and leaves what it lacks to the CPU.
#include "ir/attributes.h"
#include "ops/views.h"
#include "targets/stored_type.h"
#include "targets/support.h"

#define REAL (F32 | F16 | I8 | U8)
#define ANY (REAL | I32 | BOOL)
#define OP(name, ...) {name, .max_rank = 4, __VA_ARGS__}

// The ops that ML Drift has parsers for, less those that the wheel's build refuses. Sorted by name.
// clang-format off
static const QfOpSupport ops[] = {
    {.name = "stablehlo.broadcast_in_dim"},
    {.name = "stablehlo.cbrt"},
    {.name = "stablehlo.clamp"},
    {.name = "stablehlo.composite"},
    {.name = "stablehlo.remainder"},
    {.name = "stablehlo.shift_left"},
    OP("tfl.abs", .types = ANY),
    OP("tfl.add", .types = ANY),
    OP("tfl.add_n", .types = F32 | F16),
    OP("tfl.arg_max", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.atan2", .types = F32 | F16),
    OP("tfl.average_pool_2d", .types = REAL),
    OP("tfl.batch_matmul", .types = REAL),
    OP("tfl.bitcast", .types = 0),
    OP("tfl.cast", .types = 0),
    OP("tfl.ceil", .types = F32 | F16),
    OP("tfl.concatenation", .types = ANY),
    OP("tfl.conv_2d", .types = REAL),
    OP("tfl.cos", .types = F32 | F16),
    OP("tfl.cumsum", .types = F32 | F16, .constants = QF_OPERAND(1)),
    {.name = "tfl.custom"},
    OP("tfl.depth_to_space", .types = REAL),
    OP("tfl.depthwise_conv_2d", .types = REAL),
    OP("tfl.dequantize", .types = F16 | I8 | U8),
    OP("tfl.div", .types = ANY),
    OP("tfl.dynamic_update_slice", .types = ANY),
    OP("tfl.elu", .types = REAL),
    OP("tfl.embedding_lookup", .types = F32 | I8 | I4 | I2, .data = 1),
    OP("tfl.equal", .types = ANY),
    OP("tfl.exp", .types = REAL),
    OP("tfl.floor", .types = F32 | F16),
    OP("tfl.floor_div", .types = F32 | F16 | I32),
    OP("tfl.floor_mod", .types = F32 | F16 | I32),
    OP("tfl.fully_connected", .types = REAL),
    OP("tfl.gather", .types = ANY),
    OP("tfl.gelu", .types = REAL),
    OP("tfl.greater", .types = ANY),
    OP("tfl.greater_equal", .types = ANY),
    OP("tfl.hard_swish", .types = REAL),
    OP("tfl.leaky_relu", .types = REAL),
    OP("tfl.less", .types = ANY),
    OP("tfl.less_equal", .types = ANY),
    OP("tfl.log", .types = REAL),
    OP("tfl.logical_and", .types = BOOL),
    OP("tfl.logical_not", .types = BOOL),
    OP("tfl.logical_or", .types = BOOL),
    OP("tfl.logistic", .types = REAL),
    OP("tfl.max_pool_2d", .types = REAL),
    OP("tfl.maximum", .types = ANY),
    OP("tfl.mean", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.minimum", .types = ANY),
    OP("tfl.mirror_pad", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.mul", .types = ANY),
    OP("tfl.neg", .types = F32 | F16 | I32),
    OP("tfl.not_equal", .types = ANY),
    OP("tfl.one_hot", .types = REAL, .data = 2, .constants = QF_OPERANDS(1, 3)),
    OP("tfl.pack", .types = ANY),
    OP("tfl.pad", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.padv2", .types = ANY, .constants = QF_OPERANDS(1, 2)),
    OP("tfl.pow", .types = F32 | F16),
    OP("tfl.prelu", .types = REAL),
    OP("tfl.quantize", .types = REAL),
    OP("tfl.reduce_all", .types = BOOL, .constants = QF_OPERAND(1)),
    OP("tfl.reduce_any", .types = BOOL, .constants = QF_OPERAND(1)),
    OP("tfl.reduce_max", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.reduce_min", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.reduce_prod", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.relu", .types = REAL),
    OP("tfl.relu6", .types = REAL),
    OP("tfl.relu_n1_to_1", .types = REAL),
    OP("tfl.reshape", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.resize_bilinear", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.resize_nearest_neighbor", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.reverse_v2", .types = REAL, .constants = QF_OPERAND(1)),
    OP("tfl.right_shift", .types = I32),
    OP("tfl.round", .types = F32 | F16),
    OP("tfl.rsqrt", .types = REAL),
    OP("tfl.select", .types = ANY, .data = 1),
    OP("tfl.select_v2", .types = ANY, .data = 1),
    OP("tfl.sign", .types = F32 | F16 | I32),
    OP("tfl.sin", .types = F32 | F16),
    OP("tfl.slice", .types = ANY, .constants = QF_OPERANDS(1, 2)),
    OP("tfl.softmax", .types = REAL),
    OP("tfl.space_to_depth", .types = REAL),
    OP("tfl.split", .types = ANY, .data = 1, .constants = QF_OPERAND(0)),
    OP("tfl.split_v", .types = ANY, .constants = QF_OPERANDS(1, 2)),
    OP("tfl.sqrt", .types = REAL),
    OP("tfl.square", .types = F32 | F16),
    OP("tfl.squared_difference", .types = REAL),
    OP("tfl.strided_slice", .types = ANY, .constants = QF_OPERANDS(1, 3)),
    OP("tfl.sub", .types = ANY),
    OP("tfl.sum", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.tanh", .types = REAL),
    OP("tfl.tile", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.topk_v2", .types = F32 | F16, .constants = QF_OPERAND(1)),
    OP("tfl.transpose", .types = ANY, .constants = QF_OPERAND(1)),
    OP("tfl.transpose_conv", .types = REAL, .data = 2),
    OP("tfl.unpack", .types = ANY),
};
// clang-format on

static int64_t option(const QfKernelCall *call, const char *name) { return qf_as_int(qf_attr(call->op, name), 0); }
static bool is_constant(const QfKernelCall *call, intptr_t operand) {
  return !qf_is_computed(qf_look_through(qf_operand(call->op, operand), QF_VIEW_DEQUANTIZE));
}

static bool has_over_two_operands(const QfKernelCall *call) { return mlirOperationGetNumOperands(call->op) > 2; }
static bool has_constant_input(const QfKernelCall *call) { return is_constant(call, 0); }
static bool has_constant_start(const QfKernelCall *call) { return is_constant(call, 2); }
static bool has_no_index_vector(const QfKernelCall *call) { return qf_call_type(call, 1).rank != 1; }
static bool has_few_axes(const QfKernelCall *call) { return qf_call_type(call, 0).rank < 3; }
static bool has_beta(const QfKernelCall *call) { return qf_as_float(qf_attr(call->op, "beta"), 1) != 1; }
static bool repeats_edge(const QfKernelCall *call) { return qf_call_option_is(call, "mode", "SYMMETRIC"); }

static bool changes_axes(const QfKernelCall *call) {
  return option(call, "shrink_axis_mask") || option(call, "new_axis_mask") || option(call, "ellipsis_mask");
}

static bool has_int64(const QfKernelCall *call) {
  return qf_stored_type(qf_operand(call->op, 0)) == I64 || qf_stored_type(qf_result(call->op, 0)) == I64;
}

static bool is_unknown_custom_op(const QfKernelCall *call) {
  static const char *const known[] = {
      "Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D", "Resampler", "custom_call.", NULL};
  return !qf_call_custom_code_starts(call, known);
}

// clang-format off
static const QfKernelFault refusals[] = {
    {"tfl.*", 0, QF_WRONG, has_int64, "the GPU has no int64"},
    {"tfl.add_n", 0, QF_WRONG, has_over_two_operands, "the GPU adds only two inputs"},
    {"tfl.batch_matmul", 0, QF_WRONG, has_constant_input, "the GPU takes no constant on the left"},
    {"tfl.custom", 0, QF_WRONG, is_unknown_custom_op, "the GPU has no such custom op" QF_UNTRIED},
    {"tfl.dynamic_update_slice", 0, QF_WRONG, has_constant_start, "the GPU takes no constant start"},
    {"tfl.gather", 0, QF_WRONG, has_no_index_vector, "the GPU takes indices only as a vector"},
    {"tfl.gather", 0, QF_WRONG, qf_call_has_wide_indices, "the GPU reads its second operand as int32"},
    {"tfl.mirror_pad", 0, QF_WRONG, repeats_edge, "the GPU has no symmetric padding"},
    {"tfl.pad*", 0, QF_WRONG, qf_call_has_wide_indices, "the GPU reads its second operand as int32"},
    {"tfl.pad*", 0, QF_WRONG, has_few_axes, "the GPU pads only tensors of 3 or 4 axes"},
    {"tfl.quantize", 0, QF_WRONG, has_constant_input, "the GPU quantizes no constant" QF_UNTRIED},
    {"tfl.softmax", 0, QF_WRONG, has_beta, "the GPU needs a beta of 1"},
    {"tfl.strided_slice", 0, QF_WRONG, changes_axes, "the GPU's slice neither adds nor drops axes"},
    {"tfl.strided_slice", 0, QF_WRONG, qf_call_steps_back, "the GPU's slice does not step backwards"},
};
// clang-format on

static const QfTarget accelerator = {"gpu-accelerator", .title = "the GPU", QF_TARGET_LIST(ops, ops),
                                     QF_TARGET_LIST(faults, refusals)};

static bool is_integer_weight(const QfKernelCall *call) { return call->form.bits <= 8; }
static bool has_no_weights(const QfKernelCall *call) { return !is_constant(call, 0) && !is_constant(call, 1); }
static bool keeps_state(const QfKernelCall *call) { return call->row && call->row->state; }
static bool has_blocks(const QfKernelCall *call) { return call->form.block_size; }
static bool has_one_scale(const QfKernelCall *call) { return call->form.axis < 0 && !call->form.block_size; }

static bool transposes_beside_matrix(const QfKernelCall *call) {
  return is_constant(call, 1) && qf_call_type(call, 1).rank == 2 && (option(call, "adj_x") || option(call, "adj_y"));
}

// The GPU pads a transposed convolution as it would a plain one on the input, where LiteRT goes by the result's size.
static bool pads_otherwise(const QfKernelCall *call) {
  if (!qf_call_option_is(call, "padding", "SAME")) return false;
  if (qf_call_stride(call) > 2) return true;
  QfTensorType filter = qf_call_type(call, 1), input = qf_call_type(call, 2),
               result = qf_type_of(qf_result(call->op, 0));
  if (filter.rank != 4 || input.rank != 4 || result.rank != 4) return false;
  for (int axis = 1; axis <= 2; axis++) {
    int64_t stride = option(call, axis == 1 ? "stride_h" : "stride_w"), last = input.shape[axis] - 1;
    if (stride < 1 || last < 0 || last > INT32_MAX || filter.shape[axis] > INT32_MAX || result.shape[axis] < 0)
      continue;
    int64_t right = last * stride + filter.shape[axis] - result.shape[axis];
    if (QF_MAX(right, 0) / 2 != QF_MAX(filter.shape[axis] - 1 - last % stride, 0) / 2) return true;
  }
  return false;
}

static const char computes_in_float[] = "the GPU computes attention in float anyway, so int8 would only add error";
static const char directly[] = "the GPU turns integer weights into floats itself";

// clang-format off
static const QfKernelException exceptions[] = {
    {"tfl.*", .lacks = QF_INT16, .why = "the GPU has no int16"},
    {"tfl.*", .adds = QF_NEVER_DEQUANTIZED, .why = directly},
    {"tfl.embedding_lookup", .lacks = QF_INT8, .why = "the GPU's lookup gives wrong numbers unless it gives floats"},
    {"tfl.one_hot", .lacks = QF_INT8, .why = "the GPU ignores the scale of its two values"},
    {"tfl.topk_v2", .lacks = QF_INT8, .why = "the GPU refuses the version that int8 needs"},
};

static const QfKernelFault faults[] = {
    {"tfl.*", QF_DEQUANTIZED, QF_WRONG, is_integer_weight, "the GPU refuses or misreads integer weights behind a dequantize"},
    {"tfl.*", 0, QF_WRONG, keeps_state, "the accelerator loads no model with a fused LSTM, RNN or SVDF, not even in part"},
    {"tfl.*", QF_HYBRID, QF_WRONG, has_blocks, "the GPU crashes on weights in blocks; --block-size 0 gives int4 without"},
    {"tfl.fully_connected", 0, QF_WRONG, qf_call_reads_sparse_tensor, "the GPU reads sparse weights as dense" QF_UNTRIED},
    {"tfl.batch_matmul", 0, QF_WRONG, transposes_beside_matrix, "beside a constant matrix, the GPU ignores adj_x and adj_y"},
    {"tfl.conv_2d", QF_INT8, QF_WRONG, qf_call_has_low_bits, "the GPU refuses the version that int4 beside int8 needs"},
    {"tfl.embedding_lookup", QF_HYBRID, QF_WRONG, has_one_scale, "the GPU reads a scale for each row"},
    {"tfl.embedding_lookup", QF_DEQUANTIZED, QF_WRONG, NULL, "the GPU looks nothing up in a dequantized table"},
    {"tfl.gather", QF_DEQUANTIZED, QF_WRONG, NULL, "the GPU looks nothing up in a dequantized table"},
    {"tfl.batch_matmul", QF_INT8, QF_SLOW, has_no_weights, computes_in_float},
    {"tfl.softmax", QF_INT8, QF_SLOW, NULL, computes_in_float},
    {"tfl.transpose_conv", 0, QF_WRONG, pads_otherwise, "with SAME padding, and an odd size or a stride above 2, the GPU shifts the image"},
};
// clang-format on

static const char *scheme_fault(int weight_bits, int activation_bits, bool is_hybrid) {
  (void)weight_bits, (void)is_hybrid;
  return activation_bits > 8 ? "it has no int16; use --scheme dynamic-int8, float16 or int8" : NULL;
}

const QfTarget qf_target_gpu = {
    "gpu",
    .title = "LiteRT's GPU accelerator",
    .base = &qf_target_litert,
    .accelerator = &accelerator,
    .runtime = QF_RUNTIME_GPU,
    .scheme_fault = scheme_fault,
    QF_TARGET_LIST(exceptions, exceptions),
    QF_TARGET_LIST(faults, faults),
};
