// LiteRT Micro: what its reference kernels and those of CMSIS-NN both take.
#include "constants/constant.h"
#include "targets/stored_type.h"
#include "targets/support.h"

#define NARROW (F32 | I8)
#define REAL (F32 | I8 | I16)
#define COMPARED (F32 | I8 | I32 | I64)

// The ops of MicroMutableOpResolver, with the types that each kernel's source switches on. Sorted by name.
// clang-format off
static const QfOpSupport ops[] = {
    {.name = "tf.If"},
    {"tfl.abs", .types = REAL},
    {"tfl.add", .types = REAL | I32},
    {"tfl.add_n", .types = NARROW},
    {"tfl.arg_max", .types = NARROW},
    {"tfl.arg_min", .types = NARROW},
    {.name = "tfl.assign_variable"},
    {"tfl.average_pool_2d", .types = REAL},
    {"tfl.batch_matmul", .types = REAL, .max_rank = 5},
    {"tfl.batch_to_space_nd", .types = NARROW},
    {"tfl.broadcast_args", .types = I32 | I64},
    {"tfl.broadcast_to", .max_rank = 5, .constants = QF_OPERAND(1)},
    {.name = "tfl.call_once"},
    {.name = "tfl.cast"},
    {"tfl.ceil", .types = F32},
    {"tfl.concatenation", .types = REAL | I32 | I64 | BOOL, .max_rank = 6},
    {"tfl.conv_2d", .types = REAL},
    {"tfl.cos", .types = F32},
    {"tfl.cumsum", .types = NARROW},
    {.name = "tfl.custom"},
    {"tfl.depth_to_space", .types = NARROW},
    {"tfl.depthwise_conv_2d", .types = REAL},
    {"tfl.dequantize", .types = I8 | I16 | U8},
    {"tfl.div", .types = NARROW | I32},
    {"tfl.dynamic_update_slice", .types = REAL | I32},
    {"tfl.elu", .types = NARROW},
    {"tfl.embedding_lookup", .types = NARROW, .data = 1},
    {"tfl.equal", .types = COMPARED | BOOL},
    {"tfl.exp", .types = F32},
    {"tfl.expand_dims", .types = REAL, .constants = QF_OPERAND(1)},
    {"tfl.fill", .types = NARROW | I32, .data = 1, .constants = QF_OPERAND(0)},
    {"tfl.floor", .types = F32},
    {"tfl.floor_div", .types = F32},
    {"tfl.floor_mod", .types = F32},
    {"tfl.fully_connected", .types = REAL},
    {"tfl.gather", .types = NARROW},
    {"tfl.gather_nd", .types = NARROW},
    {"tfl.greater", .types = COMPARED | I16},
    {"tfl.greater_equal", .types = COMPARED},
    {"tfl.hard_swish", .types = NARROW},
    {"tfl.l2_normalization", .types = NARROW, .max_rank = 4},
    {"tfl.l2_pool_2d", .types = F32},
    {"tfl.leaky_relu", .types = REAL},
    {"tfl.less", .types = COMPARED},
    {"tfl.less_equal", .types = COMPARED},
    {"tfl.log", .types = F32},
    {"tfl.log_softmax", .types = NARROW},
    {"tfl.logical_and", .types = BOOL},
    {"tfl.logical_not", .types = BOOL},
    {"tfl.logical_or", .types = BOOL},
    {"tfl.logistic", .types = REAL},
    {"tfl.max_pool_2d", .types = REAL},
    {"tfl.maximum", .types = REAL | I32 | I64},
    {"tfl.mean", .types = REAL},
    {"tfl.minimum", .types = REAL | I32 | I64},
    {"tfl.mirror_pad", .types = NARROW},
    {"tfl.mul", .types = REAL | I32},
    {"tfl.neg", .types = F32},
    {"tfl.not_equal", .types = COMPARED | BOOL},
    {"tfl.pack", .types = REAL | I32 | I64},
    {"tfl.pad", .types = REAL | I32, .max_rank = 5, .constants = QF_OPERAND(1)},
    {"tfl.padv2", .types = REAL | I32, .max_rank = 5, .constants = QF_OPERAND(1)},
    {"tfl.prelu", .types = REAL, .max_rank = 4},
    {"tfl.quantize", .types = REAL | I32 | U8},
    {.name = "tfl.read_variable"},
    {"tfl.reduce_all", .types = BOOL},
    {"tfl.reduce_max", .types = NARROW},
    {"tfl.reduce_min", .types = NARROW},
    {"tfl.relu", .types = REAL},
    {"tfl.relu6", .types = REAL},
    {.name = "tfl.reshape"},
    {"tfl.resize_bilinear", .types = NARROW, .constants = QF_OPERAND(1)},
    {"tfl.resize_nearest_neighbor", .types = REAL, .constants = QF_OPERAND(1)},
    {"tfl.reverse_v2", .types = REAL | I32 | I64 | U8 | BOOL, .max_rank = 6},
    {"tfl.round", .types = F32},
    {"tfl.rsqrt", .types = REAL},
    {"tfl.select_v2", .types = REAL, .data = 1},
    {.name = "tfl.shape"},
    {"tfl.sin", .types = F32},
    {"tfl.slice", .types = REAL | I32 | BOOL, .max_rank = 5},
    {"tfl.softmax", .types = REAL},
    {"tfl.space_to_batch_nd", .types = NARROW},
    {"tfl.space_to_depth", .types = NARROW},
    {"tfl.split", .types = REAL | I32, .data = 1, .constants = QF_OPERAND(0)},
    {"tfl.split_v", .types = REAL | I32, .constants = QF_OPERAND(2)},
    {"tfl.sqrt", .types = F32},
    {"tfl.square", .types = F32},
    {"tfl.squared_difference", .types = REAL | I32},
    {.name = "tfl.squeeze"},
    {"tfl.strided_slice", .types = REAL | I32 | BOOL, .max_rank = 4, .constants = QF_OPERANDS(1, 3)},
    {"tfl.sub", .types = REAL | I32},
    {"tfl.sum", .types = REAL},
    {"tfl.svdf", .types = NARROW},
    {"tfl.tanh", .types = REAL},
    {"tfl.transpose", .types = REAL, .max_rank = 5, .constants = QF_OPERAND(1)},
    {"tfl.transpose_conv", .types = REAL, .data = 2},
    {"tfl.unidirectional_sequence_lstm", .types = REAL},
    {"tfl.unpack", .types = REAL | I32},
    {.name = "tfl.var_handle"},
    {.name = "tfl.while"},
    {"tfl.zeros_like", .types = NARROW | I32 | I64},
};

static const QfKernelException exceptions[] = {
    {"tfl.*", .lacks = QF_HYBRID | QF_BLOCKS, .why = "Micro has no kernel for integer weights beside float activations"},
    {"tfl.embedding_lookup", .adds = QF_HYBRID | QF_NEVER_DEQUANTIZED, .lacks = QF_PER_CHANNEL,
     .why = "Micro's lookup reads only the first of the table's scales"},
    {"tfl.greater", .lacks = QF_INT16, .why = "Micro's int16 kernel uses parameters that are set for int8 only"},
    {"tfl.relu6", .adds = QF_SAME_SCALE, .why = "Micro does not rescale"},
    {"tfl.squared_difference", .adds = QF_INT16, .why = "Micro has this kernel, which LiteRT lacks"},
    {"tfl.tanh", .lacks = QF_INT8_ANY_RESULT, .why = "Micro always writes the scale 1/128"},
    {"tfl.unidirectional_sequence_lstm", .adds = QF_INT16, .why = "Micro has this kernel, which LiteRT lacks"},
};
// clang-format on

enum { MAX_JOINED = 10, MAX_BROADCAST_RANK = 4, MAX_CMSIS_RANK = 4 };

static bool joins_too_many(const QfKernelCall *call) { return mlirOperationGetNumOperands(call->op) > MAX_JOINED; }
static bool has_wide_result(const QfKernelCall *call) { return qf_stored_type(qf_result(call->op, 0)) == I64; }
static bool exceeds_cmsis_rank(const QfKernelCall *call) { return qf_call_rank(call) > MAX_CMSIS_RANK; }
static bool gives_odd_rank(const QfKernelCall *call) {
  return qf_type_of(qf_result(call->op, 0)).rank > MAX_CMSIS_RANK;
}

static bool broadcasts_many_axes(const QfKernelCall *call) {
  return qf_call_rank(call) > MAX_BROADCAST_RANK && qf_call_broadcasts(call);
}

static bool lacks_scale(const QfKernelCall *call) {
  return qf_stored_type(qf_result(call->op, 0)) & (I8 | I16) && !qf_type_of(qf_result(call->op, 0)).quantized;
}

static bool casts_other_types(const QfKernelCall *call) {
  QfTensorType from = qf_call_type(call, 0), to = qf_type_of(qf_result(call->op, 0));
  bool is_known = qf_stored_type(qf_operand(call->op, 0)) & (REAL | I32 | BOOL) || from.bits == 32;
  return !is_known || !(qf_stored_type(qf_result(call->op, 0)) & (REAL | I32 | BOOL) || to.bits == 32);
}

static bool converts_uint8(const QfKernelCall *call) {
  uint32_t types = qf_stored_type(qf_operand(call->op, 0)) | qf_stored_type(qf_result(call->op, 0));
  return types & U8 && types != (U8 | I8);
}

static bool has_low_bit_channels(const QfKernelCall *call) {
  return qf_call_has_low_bits(call) && qf_call_has_channel_scales(call);
}

static bool pads(const QfKernelCall *call) {
  int64_t paddings[4], total = 0;
  size_t count;
  if (!qf_constant_ints(qf_operand(call->op, 2), paddings, QF_COUNT(paddings), &count)) return true;
  for (size_t i = 0; i < count; i++) total |= paddings[i];
  return total;
}

static bool is_unknown_custom_op(const QfKernelCall *call) {
  static const char *const known[] = {"CIRCULAR_BUFFER", "Signal", "TFLM_DECODE", "TFLite_Detection_PostProcess",
                                      "ethos-u",         NULL};
  return !qf_call_custom_code_starts(call, known);
}

static bool has_rows_of(const QfKernelCall *call, int64_t length) {
  QfTensorType type = qf_call_type(call, 0);
  return type.rank > 0 && type.shape[type.rank - 1] >= length;
}

// The sum of the exponentials, each at most 1, must stay below 512.
static bool may_sum_too_much(const QfKernelCall *call) { return has_rows_of(call, 512); }
// Steps of 1/128 leave a unit vector of 200 values 30 dB.
static bool has_long_vectors(const QfKernelCall *call) { return has_rows_of(call, 200); }

#define INDICES(name) {name, 0, QF_WRONG, qf_call_has_wide_indices, "Micro reads its second operand as int32"}
#define BROADCAST(name) {name, 0, QF_WRONG, broadcasts_many_axes, "Micro broadcasts at most 4 axes" QF_UNTRIED}
#define POSITION(name) {name, 0, QF_WRONG, has_wide_result, "Micro gives positions as int32 only"}
#define NOT_IN_LITERT(name) {name, QF_INT16, QF_AVOIDED, NULL, "its int16 kernel is in Micro alone, not in LiteRT"}

// clang-format off
static const QfKernelFault faults[] = {
    {"*", QF_DEQUANTIZED, QF_WRONG, qf_call_has_low_bits, "Micro dequantizes no weights of under 8 bits"},
    {"*", QF_DEQUANTIZED, QF_WRONG, qf_call_has_channel_scales, "Micro's dequantize reads only the first of the scales"},
    {"tfl.*", 0, QF_WRONG, qf_call_reads_sparse_tensor, "Micro reads no sparse tensors" QF_UNTRIED},
    POSITION("tfl.arg_max"), POSITION("tfl.arg_min"),
    INDICES("tfl.arg_max"), INDICES("tfl.arg_min"), INDICES("tfl.gather"), INDICES("tfl.gather_nd"),
    INDICES("tfl.pad"), INDICES("tfl.padv2"),
    BROADCAST("tfl.equal"), BROADCAST("tfl.not_equal"), BROADCAST("tfl.greater*"), BROADCAST("tfl.less*"),
    BROADCAST("tfl.floor_*"), BROADCAST("tfl.logical_and"), BROADCAST("tfl.logical_or"),
    BROADCAST("tfl.squared_difference"),
    NOT_IN_LITERT("tfl.squared_difference"), NOT_IN_LITERT("tfl.unidirectional_sequence_lstm"),
    {"tfl.add", 0, QF_WRONG, lacks_scale, "Micro adds int8 and int16 only with a scale" QF_UNTRIED},
    {"tfl.batch_matmul", QF_ANY_INTEGER, QF_WRONG, exceeds_cmsis_rank, "CMSIS-NN multiplies at most 4 axes" QF_UNTRIED},
    {"tfl.cast", 0, QF_WRONG, casts_other_types, "Micro has no cast between these types"},
    {"tfl.concatenation", 0, QF_WRONG, joins_too_many, "Micro joins at most 10 inputs"},
    {"tfl.concatenation", 0, QF_WRONG, qf_call_has_activation, "Micro takes no activation on a concatenation" QF_UNTRIED},
    {"tfl.custom", 0, QF_WRONG, is_unknown_custom_op, "Micro has no such custom op, unless you register your own" QF_UNTRIED},
    {"tfl.fully_connected", QF_ANY_INTEGER, QF_WRONG, gives_odd_rank, "CMSIS-NN gives at most 4 axes" QF_UNTRIED},
    {"tfl.fully_connected", QF_INT16, QF_WRONG, qf_call_has_channel_scales,
     "beside int16 activations, CMSIS-NN takes weights with one scale only" QF_UNTRIED},
    {"tfl.fully_connected", QF_INT8, QF_WRONG, has_low_bit_channels,
     "Micro's fully connected op takes int4 weights with one scale only"},
    {"tfl.l2_normalization", QF_INT8, QF_DOUBTFUL, has_long_vectors,
     "the int8 kernel's fixed scale is too coarse for so long a unit vector"},
    {"tfl.quantize", 0, QF_WRONG, converts_uint8, "Micro converts uint8 only to and from int8"},
    {"tfl.softmax", QF_INT8, QF_DOUBTFUL, may_sum_too_much,
     "Micro's int8 kernel aborts if 512 or more of a row's values are nearly the largest"},
    {"tfl.space_to_batch_nd", 0, QF_WRONG, pads, "Micro pads with a value that it never sets"},
    {"tfl.transpose", QF_INT8, QF_WRONG, exceeds_cmsis_rank, "CMSIS-NN transposes at most 4 axes of int8" QF_UNTRIED},
    {"tfl.unidirectional_sequence_lstm", 0, QF_WRONG, qf_call_is_lstm_variant,
     "Micro's LSTM needs all four gates, and has no peepholes, projection or layer norm"},
};
// clang-format on

static const char *scheme_fault(int weight_bits, int activation_bits, bool is_hybrid) {
  if (activation_bits || (weight_bits == 8 && !is_hybrid)) return NULL;
  return is_hybrid ? "it has no kernels that quantize activations as they run; use --scheme int8, int8x4 or int16x8"
                   : "it cannot turn such weights back into floats; use --scheme int8, int8x4 or int16x8";
}

const QfTarget qf_target_micro = {
    "micro",
    .title = "LiteRT Micro",
    .base = &qf_target_litert,
    .runtime = QF_RUNTIME_MICRO,
    .scheme_fault = scheme_fault,
    QF_TARGET_LIST(ops, ops),
    QF_TARGET_LIST(exceptions, exceptions),
    QF_TARGET_LIST(faults, faults),
};
