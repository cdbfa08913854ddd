// The table of op versions.
#include "tflite/versions.h"

#include <mlir-c/Dialect/Quant.h>
#include <string.h>
#include <xxhash.h>

#include "constants/deferred.h"

// Sets of tensor types. 0 is any.
enum {
  F32 = 1 << QF_TFLITE_FLOAT32,
  F16 = 1 << QF_TFLITE_FLOAT16,
  I2 = 1 << QF_TFLITE_INT2,
  I4 = 1 << QF_TFLITE_INT4,
  I8 = 1 << QF_TFLITE_INT8,
  U8 = 1 << QF_TFLITE_UINT8,
  I16 = 1 << QF_TFLITE_INT16,
  I32 = 1 << QF_TFLITE_INT32,
  I64 = 1 << QF_TFLITE_INT64,
  BOOL = 1 << QF_TFLITE_BOOL,
};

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
static bool has_two_operands(MlirOperation op) {
  return !qf_operand(op, 2).ptr && qf_as_int(qf_attr(op, QF_OPERAND_COUNT_ATTR), mlirOperationGetNumOperands(op)) == 2;
}
static bool has_fourth_operand(MlirOperation op) { return qf_operand(op, 3).ptr; }
static bool has_activation(MlirOperation op) {
  return strcmp(qf_as_string(qf_attr(op, "fused_activation_function"), "NONE"), "NONE") != 0;
}
static bool general_scales(MlirOperation op) { return !qf_as_bool(qf_attr(op, "qf.pot_scale_int16"), true); }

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
  QfTfliteBuiltinOperator op;
  QfOpVersion needs;
  uint32_t in[3], out;  // The types of the first operands and of the first result.
  const char *option;   // An attribute that is true, or not zero.
  bool (*test)(MlirOperation op);
} Rule;

// An op, its version, the runtime that first had it, and when it is needed.
#define RULE(op_, version, major, minor, ...) \
  {.op = QF_BUILTIN_##op_, .needs = {version, QF_RUNTIME(major, minor, 0)}, __VA_ARGS__}
#define HYBRID .in = {F32, I8}, .out = F32
#define HYBRID_LSTM .in = {F32, 0, I8}, .out = F32
#define ASYMMETRIC .option = "asymmetric_quantize_inputs"
// The usual pair: version 2 for int8, and a later one for int16, from runtime 2.MINOR.
#define INT8(op) RULE(op, 2, 1, 14, .in = {I8})
#define INT16_AND_INT8(op, version, minor) RULE(op, version, 2, minor, .in = {I16}), INT8(op)
#define RECURRENT(op) RULE(op, 3, 2, 3, HYBRID, ASYMMETRIC), RULE(op, 2, 1, 14, HYBRID)

// An op's first rule that holds gives its version; with none, it is 1. There is no rule for a version that LiteRT's
// reference resolver refuses although its kernel runs the op, as with int8 DEPTH_TO_SPACE and TILE.
static const Rule rules[] = {
    RULE(CONV_2D, 8, 2, 15, .in = {I16, I8}, .test = has_bias_type),
    RULE(CONV_2D, 6, 2, 9, .test = is_grouped),
    RULE(CONV_2D, 3, 1, 14, .in = {I8, I8}),
    RULE(CONV_2D, 7, 2, 11, .in = {I8, I4}),
    RULE(CONV_2D, 5, 2, 4, HYBRID, .test = per_channel_weights),
    RULE(CONV_2D, 2, 1, 14, HYBRID),
    RULE(DEPTHWISE_CONV_2D, 6, 2, 3, HYBRID, .test = per_channel_weights),
    RULE(DEPTHWISE_CONV_2D, 4, 2, 2, HYBRID),
    RULE(DEPTHWISE_CONV_2D, 3, 1, 14, .in = {I8, I8}),
    RULE(DEPTHWISE_CONV_2D, 2, 1, 12, .test = is_dilated),
    RULE(FULLY_CONNECTED, 14, 2, 21, .in = {0, I2}),
    RULE(FULLY_CONNECTED, 13, 2, 18, .in = {I16, I4}),
    RULE(FULLY_CONNECTED, 12, 2, 17, HYBRID, .test = per_channel_weights),
    RULE(FULLY_CONNECTED, 11, 2, 15, .in = {I16, I8}, .test = has_bias_type),
    RULE(FULLY_CONNECTED, 6, 2, 1, .test = has_two_operands),
    RULE(FULLY_CONNECTED, 5, 2, 0, .option = "keep_num_dims"),
    RULE(FULLY_CONNECTED, 4, 1, 14, .in = {I8, I8}),
    RULE(FULLY_CONNECTED, 10, 2, 11, .in = {I8, I4}),
    RULE(FULLY_CONNECTED, 9, 2, 3, HYBRID, ASYMMETRIC),
    RULE(FULLY_CONNECTED, 3, 1, 14, HYBRID),
    RULE(TRANSPOSE_CONV, 5, 2, 15, .in = {0, I8, I16}, .test = has_bias_type),
    RULE(TRANSPOSE_CONV, 4, 2, 13, .test = has_activation),
    RULE(TRANSPOSE_CONV, 3, 2, 3, .test = has_fourth_operand),
    RULE(TRANSPOSE_CONV, 2, 2, 2, .in = {0, I8}),
    RULE(BATCH_MATMUL, 3, 2, 4, .in = {I16}),
    RULE(BATCH_MATMUL, 2, 2, 3, .in = {I8}),
    RULE(BATCH_MATMUL, 4, 2, 5, HYBRID, ASYMMETRIC),
    RULE(EMBEDDING_LOOKUP, 4, 2, 18, .in = {0, I4}),
    RULE(EMBEDDING_LOOKUP, 4, 2, 18, .test = per_channel_weights),
    RULE(EMBEDDING_LOOKUP, 5, 2, 21, .in = {0, I2}),

    RULE(LSTM, 4, 2, 3, HYBRID_LSTM, ASYMMETRIC),
    RULE(LSTM, 3, 1, 14, HYBRID_LSTM),
    RULE(UNIDIRECTIONAL_SEQUENCE_LSTM, 3, 2, 3, HYBRID_LSTM, ASYMMETRIC),
    RULE(UNIDIRECTIONAL_SEQUENCE_LSTM, 2, 1, 14, HYBRID_LSTM),
    RULE(BIDIRECTIONAL_SEQUENCE_LSTM, 3, 1, 14, HYBRID_LSTM, ASYMMETRIC),
    RULE(BIDIRECTIONAL_SEQUENCE_LSTM, 2, 1, 14, HYBRID_LSTM),
    RECURRENT(RNN),
    RECURRENT(UNIDIRECTIONAL_SEQUENCE_RNN),
    RECURRENT(BIDIRECTIONAL_SEQUENCE_RNN),
    RULE(SVDF, 3, 2, 2, .in = {I8}),
    RULE(SVDF, 4, 2, 3, HYBRID, ASYMMETRIC),
    RULE(SVDF, 2, 1, 14, HYBRID),

    RULE(DEQUANTIZE, 7, 2, 21, .in = {I2}),
    RULE(DEQUANTIZE, 6, 2, 18, .in = {I4}),
    RULE(DEQUANTIZE, 3, 1, 15, .in = {I16 | F16}),
    RULE(DEQUANTIZE, 5, 2, 7, .in = {I8}, .test = per_channel_input),
    INT8(DEQUANTIZE),
    RULE(QUANTIZE, 4, 2, 21, .in = {I4}),
    RULE(QUANTIZE, 4, 2, 21, .out = I4),
    RULE(QUANTIZE, 3, 2, 7, .test = per_channel_result),
    RULE(QUANTIZE, 2, 1, 15, .out = I16),
    RULE(QUANTIZE, 1, 1, 14, .out = 0),

    RULE(ADD, 4, 2, 6, .in = {I64}),
    RULE(ADD, 3, 2, 4, .in = {I16}, .test = general_scales),
    INT8(ADD),
    RULE(SUB, 5, 2, 4, .in = {I16}, .test = general_scales),
    RULE(SUB, 4, 2, 4, .in = {I64}),
    INT8(SUB),
    RULE(MUL, 5, 2, 6, .in = {I64}),
    RULE(MUL, 4, 2, 3, .in = {I16}),
    RULE(MUL, 3, 1, 15, .test = scales_up),
    INT8(MUL),
    RULE(SQUARED_DIFFERENCE, 2, 2, 5, .in = {I8}),
    INT16_AND_INT8(MAXIMUM, 4, 3),
    INT16_AND_INT8(MINIMUM, 4, 3),
    INT16_AND_INT8(EQUAL, 5, 21),
    INT16_AND_INT8(NOT_EQUAL, 4, 21),
    INT16_AND_INT8(LESS, 3, 13),
    INT16_AND_INT8(GREATER_EQUAL, 3, 13),
    INT8(GREATER),
    INT8(LESS_EQUAL),

    INT16_AND_INT8(AVERAGE_POOL_2D, 3, 3),
    INT16_AND_INT8(MAX_POOL_2D, 3, 3),
    INT16_AND_INT8(MEAN, 3, 4),
    INT16_AND_INT8(REDUCE_MAX, 3, 5),
    INT16_AND_INT8(REDUCE_MIN, 3, 5),
    RULE(REDUCE_PROD, 2, 2, 6, .in = {I8 | I16}),
    RULE(SUM, 2, 1, 15, .in = {I8}),
    INT8(ARG_MAX),
    INT8(ARG_MIN),
    INT16_AND_INT8(TOPK_V2, 3, 13),

    INT16_AND_INT8(SOFTMAX, 3, 3),
    INT16_AND_INT8(LOGISTIC, 3, 3),
    INT16_AND_INT8(TANH, 3, 3),
    INT16_AND_INT8(RELU6, 3, 5),
    INT8(LOG_SOFTMAX),
    INT8(L2_NORMALIZATION),
    RULE(RELU, 3, 2, 5, .in = {I16}),
    RULE(RELU, 2, 2, 1, .in = {I8 | U8}),
    RULE(LEAKY_RELU, 2, 2, 3, .in = {I16}),
    RULE(GELU, 2, 2, 9, .in = {I8 | U8}),
    RULE(ABS, 3, 2, 5, .in = {I16}, .test = quantized_input),
    RULE(ABS, 2, 2, 4, .in = {I8 | U8}),
    RULE(EXP, 2, 2, 12, .in = {I8 | I16}),
    RULE(LOG, 2, 2, 15, .in = {I8 | I16}),
    RULE(SQRT, 2, 2, 21, .in = {I8 | I16}),
    RULE(RSQRT, 3, 2, 15, .in = {I16}),
    RULE(RSQRT, 2, 2, 5, .in = {I8}),

    INT16_AND_INT8(CONCATENATION, 3, 3),
    INT16_AND_INT8(PACK, 3, 3),
    INT16_AND_INT8(UNPACK, 4, 3),
    RULE(SPLIT, 4, 2, 3, .in = {0, I16}),
    RULE(SPLIT, 3, 1, 14, .in = {0, I32}),
    RULE(SPLIT, 2, 1, 14, .in = {0, I8}),
    RULE(SPLIT_V, 2, 2, 3, .in = {I8}),
    RULE(GATHER, 7, 2, 15, .in = {I4}),
    RULE(GATHER, 5, 2, 5, .option = "batch_dims"),
    RULE(GATHER, 3, 1, 15, .in = {BOOL}),
    INT16_AND_INT8(GATHER, 4, 4),
    RULE(GATHER_ND, 3, 2, 5, .in = {I16}),
    RULE(SLICE, 5, 2, 5, .test = above_rank_4),
    INT16_AND_INT8(SLICE, 4, 4),
    RULE(STRIDED_SLICE, 4, 2, 2, .test = above_rank_4),
    INT8(STRIDED_SLICE),
    RULE(TRANSPOSE, 6, 2, 12, .test = above_rank_5),
    RULE(TRANSPOSE, 5, 2, 4, .in = {I16}),
    RULE(TRANSPOSE, 4, 2, 3, .test = above_rank_4),
    INT8(TRANSPOSE),
    RULE(PAD, 4, 2, 6, .test = above_rank_4),
    INT16_AND_INT8(PAD, 3, 4),
    RULE(PADV2, 4, 2, 6, .test = above_rank_4),
    INT16_AND_INT8(PADV2, 3, 4),
    RULE(MIRROR_PAD, 3, 2, 12, .in = {I16}),
    RULE(MIRROR_PAD, 2, 2, 3, .in = {I8}),
    RULE(RESIZE_BILINEAR, 4, 2, 5, .in = {I16}),
    RULE(RESIZE_BILINEAR, 3, 2, 2, .option = "half_pixel_centers"),
    INT8(RESIZE_BILINEAR),
    RULE(RESIZE_NEAREST_NEIGHBOR, 4, 2, 4, .in = {I16}),
    RULE(RESIZE_NEAREST_NEIGHBOR, 3, 2, 3, .option = "half_pixel_centers"),
    RULE(RESIZE_NEAREST_NEIGHBOR, 3, 2, 3, .option = "align_corners"),
    INT8(RESIZE_NEAREST_NEIGHBOR),
    RULE(SPACE_TO_BATCH_ND, 4, 2, 12, .in = {I16}),
    RULE(SPACE_TO_BATCH_ND, 3, 2, 3, .test = not_rank_4),
    INT8(SPACE_TO_BATCH_ND),
    RULE(BATCH_TO_SPACE_ND, 4, 2, 12, .in = {I16}),
    RULE(BATCH_TO_SPACE_ND, 3, 2, 3, .test = not_rank_4),
    INT8(BATCH_TO_SPACE_ND),
    INT8(SPACE_TO_DEPTH),

    RULE(REVERSE_V2, 3, 2, 5, .in = {I8}),
    RULE(FILL, 3, 2, 5, .in = {0, I8 | I16}),
    RULE(DYNAMIC_UPDATE_SLICE, 4, 2, 20, .in = {I16}),
    RULE(BROADCAST_TO, 3, 2, 5, .in = {I8 | I16}),
    RULE(BROADCAST_TO, 2, 2, 5, .out = 0),  // No runtime has a version 1.
};

static bool has_type(const QfElementTypes *types, MlirValue value, uint32_t set) {
  int type = set ? qf_tflite_type_of_value(types, value) : 0;
  return !set || (type >= 0 && set >> type & 1);
}

static bool holds(const Rule *rule, const QfElementTypes *types, MlirOperation op) {
  for (intptr_t i = 0; i < (intptr_t)QF_COUNT(rule->in); i++) {
    if (rule->in[i] && !has_type(types, qf_operand(op, i), rule->in[i])) return false;
  }
  if (!has_type(types, qf_result(op, 0), rule->out)) return false;
  return (!rule->option || qf_as_int(qf_attr(op, rule->option), 0)) && (!rule->test || rule->test(op));
}

QfOpVersion qf_op_version(const QfElementTypes *types, MlirOperation op, QfTfliteBuiltinOperator builtin) {
  for (const Rule *rule = rules; rule < rules + QF_COUNT(rules); rule++) {
    if (rule->op == builtin && holds(rule, types, op)) return rule->needs;
  }
  return (QfOpVersion){.version = 1};
}

static uint64_t mix(uint64_t digest, int64_t number) { return XXH3_64bits_withSeed(&number, sizeof number, digest); }

static uint64_t mix_value(uint64_t digest, const QfElementTypes *types, MlirValue value) {
  return value.ptr ? mix(digest, qf_type_of(value).count * QF_TFLITE_COUNT + qf_tflite_type_of_value(types, value))
                   : digest;
}

int64_t qf_ops_digest(QfArena *arena, const QfElementTypes *types, const QfOps *functions) {
  QfBuiltinCache cache = {0};
  uint64_t digest = 0;
  QF_EACH (function, functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      if (qf_has_attr(op, QF_FOLD)) return QF_NO_DIGEST;  // Import makes no such op, so there is no need to go on.
      int builtin = qf_builtin_of_op(arena, &cache, op);
      if (builtin < 0) continue;  // Constants may move or merge.
      digest = mix(mix(digest, builtin), qf_op_version(types, op, (QfTfliteBuiltinOperator)builtin).version);
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
        digest = mix_value(digest, types, qf_operand(op, i));
      for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) digest = mix_value(digest, types, qf_result(op, i));
    }
  }

  return (int64_t)(digest >> 1);
}
