// The table of op versions.
#include "targets/versions.h"

#include <mlir-c/Dialect/Quant.h>
#include <string.h>

#include "constants/deferred.h"
#include "constants/sparse.h"
#include "ir/tensors.h"
#include "ops/table.h"
#include "support/named_rows.h"
#include "targets/stored_type.h"

enum { SPARSE_FULLY_CONNECTED = 8 };

static bool is_per_channel(MlirValue value) {
  MlirType element = qf_type_of(value).element;
  return element.ptr && mlirTypeIsAUniformQuantizedPerAxisType(element) &&
         mlirUniformQuantizedPerAxisTypeGetNumDims(element) > 1;
}

static bool per_channel_input(MlirOperation op) { return is_per_channel(qf_operand(op, 0)); }
static bool per_channel_weights(MlirOperation op) { return is_per_channel(qf_operand(op, 1)); }
static bool per_channel_result(MlirOperation op) { return is_per_channel(qf_result(op, 0)); }
static bool quantized_input(MlirOperation op) { return qf_type_of(qf_operand(op, 0)).quantized; }
static bool above_rank_4(MlirOperation op) { return qf_type_of(qf_operand(op, 0)).rank > 4; }
static bool above_rank_5(MlirOperation op) { return qf_type_of(qf_operand(op, 0)).rank > 5; }
static bool not_rank_4(MlirOperation op) { return qf_type_of(qf_operand(op, 0)).rank != 4; }
static bool sparse_weights(MlirOperation op) { return qf_entry(qf_tensor_info(qf_operand(op, 1)), QF_SPARSITY).ptr; }
static bool has_two_operands(MlirOperation op) {
  return !qf_operand(op, 2).ptr && qf_as_int(qf_attr(op, QF_OPERAND_COUNT_ATTR), mlirOperationGetNumOperands(op)) == 2;
}
static bool has_fourth_operand(MlirOperation op) { return qf_operand(op, 3).ptr; }
static bool has_activation(MlirOperation op) {
  return strcmp(qf_as_string(qf_attr(op, "fused_activation_function"), "NONE"), "NONE") != 0;
}
static bool general_scales(MlirOperation op) { return !qf_as_bool(qf_attr(op, "qf.pot_scale_int16"), true); }

bool qf_has_narrow_bias(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  MlirValue bias = row && row->bias ? qf_operand(op, row->bias) : (MlirValue){0};
  QfTensorType type = qf_type_of(bias), result = qf_type_of(qf_result(op, 0));
  return result.kind == QF_ELEMENT_INT && result.bits == 16 && type.kind == QF_ELEMENT_INT && type.bits == 32 &&
         !qf_is_wide_bias(bias);
}

// Export sets the type by itself for an int32 bias.
static bool has_bias_type(MlirOperation op) {
  const char *given = qf_as_string(qf_attr(op, "qf.quantized_bias_type"), NULL);
  return given ? strcmp(given, "FLOAT32") != 0 : qf_has_narrow_bias(op);
}

static bool is_grouped(MlirOperation op) {
  QfTensorType input = qf_type_of(qf_operand(op, 0)), filter = qf_type_of(qf_operand(op, 1));
  return input.rank == 4 && filter.rank == 4 && input.shape[3] > 0 && input.shape[3] != filter.shape[3];
}

static bool is_dilated(MlirOperation op) {
  return qf_as_int(qf_attr(op, "dilation_w_factor"), 1) != 1 || qf_as_int(qf_attr(op, "dilation_h_factor"), 1) != 1;
}

static bool scales_up(MlirOperation op) {
  double left, right, result;
  int64_t zero_point;
  return qf_scale_of(qf_operand(op, 0), &left, &zero_point) && qf_scale_of(qf_operand(op, 1), &right, &zero_point) &&
         qf_scale_of(qf_result(op, 0), &result, &zero_point) && (float)left * (float)right / (float)result >= 1;
}

typedef struct {
  QfOpVersion needs;
  uint32_t in[3], out;  // The types of the first operands and of the first result; 0 is any.
  const char *option;   // An attribute that is true, or not zero.
  bool (*test)(MlirOperation op);
} Rule;

typedef struct {
  const char *name;
  const Rule *rules;  // Ends with a version of 0.
} OpRules;

#define OP(name, ...)                                \
  {                                                  \
    name, (const Rule[]) { __VA_ARGS__, {.out = 0} } \
  }
// A version, the runtime that first had it, and when it is needed.
#define RULE(version, major, minor, ...) {.needs = {version, QF_RUNTIME(major, minor, 0)}, __VA_ARGS__}
#define HYBRID .in = {F32, I8}, .out = F32
#define HYBRID_LSTM .in = {F32, 0, I8}, .out = F32
#define ASYMMETRIC .option = "asymmetric_quantize_inputs"
// The usual pair: version 2 for int8, and a later one for int16, from runtime 2.MINOR.
#define INT8 RULE(2, 1, 14, .in = {I8})
#define INT16_AND_INT8(version, minor) RULE(version, 2, minor, .in = {I16}), INT8
#define RNN_RULES RULE(3, 2, 3, HYBRID, ASYMMETRIC), RULE(2, 1, 14, HYBRID)

// An op's first rule that holds gives its version; with none, it is 1. There is no rule for a version that LiteRT's
// reference resolver refuses although its kernel runs the op, as with int8 DEPTH_TO_SPACE and TILE.
// Sorted by name.
// clang-format off
static const OpRules ops[] = {
    OP("tfl.abs", RULE(3, 2, 5, .in = {I16}, .test = quantized_input), RULE(2, 2, 4, .in = {I8 | U8})),
    OP("tfl.add", RULE(4, 2, 6, .in = {I64}), RULE(3, 2, 4, .in = {I16}, .test = general_scales), INT8),
    OP("tfl.arg_max", INT8),
    OP("tfl.arg_min", INT8),
    OP("tfl.average_pool_2d", INT16_AND_INT8(3, 3)),
    OP("tfl.batch_matmul", RULE(3, 2, 4, .in = {I16}), RULE(2, 2, 3, .in = {I8}), RULE(4, 2, 5, HYBRID, ASYMMETRIC)),
    OP("tfl.batch_to_space_nd", RULE(4, 2, 12, .in = {I16}), RULE(3, 2, 3, .test = not_rank_4), INT8),
    OP("tfl.bidirectional_sequence_lstm", RULE(3, 1, 14, HYBRID_LSTM, ASYMMETRIC), RULE(2, 1, 14, HYBRID_LSTM)),
    OP("tfl.bidirectional_sequence_rnn", RNN_RULES),
    OP("tfl.broadcast_to", RULE(3, 2, 5, .in = {I8 | I16}), RULE(2, 2, 5, .out = 0)),  // No runtime has a version 1.
    OP("tfl.concatenation", INT16_AND_INT8(3, 3)),
    OP("tfl.conv_2d",
       RULE(8, 2, 15, .in = {I16, I8}, .test = has_bias_type),
       RULE(6, 2, 9, .test = is_grouped),
       RULE(3, 1, 14, .in = {I8, I8}),
       RULE(7, 2, 11, .in = {I8, I4}),
       RULE(5, 2, 4, HYBRID, .test = per_channel_weights),
       RULE(2, 1, 14, HYBRID)),
    OP("tfl.depthwise_conv_2d",
       RULE(6, 2, 3, HYBRID, .test = per_channel_weights),
       RULE(4, 2, 2, HYBRID),
       RULE(3, 1, 14, .in = {I8, I8}),
       RULE(2, 1, 12, .test = is_dilated)),
    OP("tfl.dequantize",
       RULE(7, 2, 21, .in = {I2}),
       RULE(6, 2, 18, .in = {I4}),
       RULE(3, 1, 15, .in = {I16 | F16}),
       RULE(5, 2, 7, .in = {I8}, .test = per_channel_input),
       INT8),
    OP("tfl.dynamic_update_slice", RULE(4, 2, 20, .in = {I16})),
    OP("tfl.embedding_lookup",
       RULE(4, 2, 18, .in = {0, I4}),
       RULE(4, 2, 18, .test = per_channel_weights),
       RULE(5, 2, 21, .in = {0, I2})),
    OP("tfl.equal", INT16_AND_INT8(5, 21)),
    OP("tfl.exp", RULE(2, 2, 12, .in = {I8 | I16})),
    OP("tfl.fill", RULE(3, 2, 5, .in = {0, I8 | I16})),
    OP("tfl.fully_connected",
       RULE(SPARSE_FULLY_CONNECTED, 2, 3, .test = sparse_weights),
       RULE(14, 2, 21, .in = {0, I2}),
       RULE(13, 2, 18, .in = {I16, I4}),
       RULE(12, 2, 17, HYBRID, .test = per_channel_weights),
       RULE(11, 2, 15, .in = {I16, I8}, .test = has_bias_type),
       RULE(6, 2, 1, .test = has_two_operands),
       RULE(5, 2, 0, .option = "keep_num_dims"),
       RULE(4, 1, 14, .in = {I8, I8}),
       RULE(10, 2, 11, .in = {I8, I4}),
       RULE(9, 2, 3, HYBRID, ASYMMETRIC),
       RULE(3, 1, 14, HYBRID)),
    OP("tfl.gather",
       RULE(7, 2, 15, .in = {I4}),
       RULE(5, 2, 5, .option = "batch_dims"),
       RULE(3, 1, 15, .in = {BOOL}),
       INT16_AND_INT8(4, 4)),
    OP("tfl.gather_nd", RULE(3, 2, 5, .in = {I16})),
    OP("tfl.gelu", RULE(2, 2, 9, .in = {I8 | U8})),
    OP("tfl.greater", INT8),
    OP("tfl.greater_equal", INT16_AND_INT8(3, 13)),
    OP("tfl.l2_normalization", INT8),
    OP("tfl.leaky_relu", RULE(2, 2, 3, .in = {I16})),
    OP("tfl.less", INT16_AND_INT8(3, 13)),
    OP("tfl.less_equal", INT8),
    OP("tfl.log", RULE(2, 2, 15, .in = {I8 | I16})),
    OP("tfl.log_softmax", INT8),
    OP("tfl.logistic", INT16_AND_INT8(3, 3)),
    OP("tfl.lstm", RULE(4, 2, 3, HYBRID_LSTM, ASYMMETRIC), RULE(3, 1, 14, HYBRID_LSTM)),
    OP("tfl.max_pool_2d", INT16_AND_INT8(3, 3)),
    OP("tfl.maximum", INT16_AND_INT8(4, 3)),
    OP("tfl.mean", INT16_AND_INT8(3, 4)),
    OP("tfl.minimum", INT16_AND_INT8(4, 3)),
    OP("tfl.mirror_pad", RULE(3, 2, 12, .in = {I16}), RULE(2, 2, 3, .in = {I8})),
    OP("tfl.mul", RULE(5, 2, 6, .in = {I64}), RULE(4, 2, 3, .in = {I16}), RULE(3, 1, 15, .test = scales_up), INT8),
    OP("tfl.not_equal", INT16_AND_INT8(4, 21)),
    OP("tfl.pack", INT16_AND_INT8(3, 3)),
    OP("tfl.pad", RULE(4, 2, 6, .test = above_rank_4), INT16_AND_INT8(3, 4)),
    OP("tfl.padv2", RULE(4, 2, 6, .test = above_rank_4), INT16_AND_INT8(3, 4)),
    OP("tfl.quantize",
       RULE(4, 2, 21, .in = {I4}),
       RULE(4, 2, 21, .out = I4),
       RULE(3, 2, 7, .test = per_channel_result),
       RULE(2, 1, 15, .out = I16),
       RULE(1, 1, 14, .out = 0)),
    OP("tfl.reduce_max", INT16_AND_INT8(3, 5)),
    OP("tfl.reduce_min", INT16_AND_INT8(3, 5)),
    OP("tfl.reduce_prod", RULE(2, 2, 6, .in = {I8 | I16})),
    OP("tfl.relu", RULE(3, 2, 5, .in = {I16}), RULE(2, 2, 1, .in = {I8 | U8})),
    OP("tfl.relu6", INT16_AND_INT8(3, 5)),
    OP("tfl.resize_bilinear", RULE(4, 2, 5, .in = {I16}), RULE(3, 2, 2, .option = "half_pixel_centers"), INT8),
    OP("tfl.resize_nearest_neighbor",
       RULE(4, 2, 4, .in = {I16}),
       RULE(3, 2, 3, .option = "half_pixel_centers"),
       RULE(3, 2, 3, .option = "align_corners"),
       INT8),
    OP("tfl.reverse_v2", RULE(3, 2, 5, .in = {I8})),
    OP("tfl.rnn", RNN_RULES),
    OP("tfl.rsqrt", RULE(3, 2, 15, .in = {I16}), RULE(2, 2, 5, .in = {I8})),
    OP("tfl.slice", RULE(5, 2, 5, .test = above_rank_4), INT16_AND_INT8(4, 4)),
    OP("tfl.softmax", INT16_AND_INT8(3, 3)),
    OP("tfl.space_to_batch_nd", RULE(4, 2, 12, .in = {I16}), RULE(3, 2, 3, .test = not_rank_4), INT8),
    OP("tfl.space_to_depth", INT8),
    OP("tfl.split", RULE(4, 2, 3, .in = {0, I16}), RULE(3, 1, 14, .in = {0, I32}), RULE(2, 1, 14, .in = {0, I8})),
    OP("tfl.split_v", RULE(2, 2, 3, .in = {I8})),
    OP("tfl.sqrt", RULE(2, 2, 21, .in = {I8 | I16})),
    OP("tfl.squared_difference", RULE(2, 2, 5, .in = {I8})),
    OP("tfl.strided_slice", RULE(4, 2, 2, .test = above_rank_4), INT8),
    OP("tfl.sub", RULE(5, 2, 4, .in = {I16}, .test = general_scales), RULE(4, 2, 4, .in = {I64}), INT8),
    OP("tfl.sum", RULE(2, 1, 15, .in = {I8})),
    OP("tfl.svdf", RULE(3, 2, 2, .in = {I8}), RULE(4, 2, 3, HYBRID, ASYMMETRIC), RULE(2, 1, 14, HYBRID)),
    OP("tfl.tanh", INT16_AND_INT8(3, 3)),
    OP("tfl.topk_v2", INT16_AND_INT8(3, 13)),
    OP("tfl.transpose",
       RULE(6, 2, 12, .test = above_rank_5),
       RULE(5, 2, 4, .in = {I16}),
       RULE(4, 2, 3, .test = above_rank_4),
       INT8),
    OP("tfl.transpose_conv",
       RULE(5, 2, 15, .in = {0, I8, I16}, .test = has_bias_type),
       RULE(4, 2, 13, .test = has_activation),
       RULE(3, 2, 3, .test = has_fourth_operand),
       RULE(2, 2, 2, .in = {0, I8})),
    OP("tfl.unidirectional_sequence_lstm", RULE(3, 2, 3, HYBRID_LSTM, ASYMMETRIC), RULE(2, 1, 14, HYBRID_LSTM)),
    OP("tfl.unidirectional_sequence_rnn", RNN_RULES),
    OP("tfl.unpack", INT16_AND_INT8(4, 3)),
};
// clang-format on

// The types of an op's first operands and of its first result, each read when a rule first asks.
typedef struct {
  uint32_t items[4];
  bool known[4];
} Types;

static bool has_type(Types *types, MlirOperation op, size_t slot, uint32_t set) {
  if (!set) return true;
  if (!types->known[slot])
    types->items[slot] = qf_stored_type(slot < 3 ? qf_operand(op, (intptr_t)slot) : qf_result(op, 0));
  types->known[slot] = true;
  return types->items[slot] & set;
}

static bool holds(const Rule *rule, Types *types, MlirOperation op) {
  for (size_t i = 0; i < QF_COUNT(rule->in); i++) {
    if (!has_type(types, op, i, rule->in[i])) return false;
  }
  if (!has_type(types, op, QF_COUNT(rule->in), rule->out)) return false;
  return (!rule->option || qf_as_int(qf_attr(op, rule->option), 0)) && (!rule->test || rule->test(op));
}

bool qf_is_exclusive_version(const char *name, int64_t version) {
  return version == SPARSE_FULLY_CONNECTED && !strcmp(name, "tfl.fully_connected");
}

QfOpVersion qf_op_version(const char *name, MlirOperation op) {
  const OpRules *row = QF_FIND_NAMED_ROW(name, ops, QF_COUNT(ops));
  Types types = {0};
  for (const Rule *rule = row ? row->rules : NULL; rule && rule->needs.version; rule++) {
    if (holds(rule, &types, op)) return rule->needs;
  }
  return (QfOpVersion){.version = 1};
}
