// LiteRT on a CPU: what its reference, optimized and XNNPACK kernels all take.
#include <string.h>

#include "constants/constant.h"
#include "ir/attributes.h"
#include "ops/layer.h"
#include "targets/hybrid.h"
#include "targets/support.h"

#define CHANNELS (QF_QUANTIZES | QF_HYBRID | QF_PER_CHANNEL)
#define RECURRENT (QF_QUANTIZES | QF_HYBRID | QF_ASYMMETRIC | QF_WHOLE)
#define PACKED (QF_WEIGHT_BITS(4) | QF_WEIGHT_BITS(2))
#define BOTH (QF_INT8 | QF_INT16)
#define COMPARES (QF_SAME_SCALE | QF_COARSE)

// Sorted by name. A row with only a name is an op whose integer kernel, if it has one, ignores scales.
// clang-format off
static const QfKernel rows[] = {
    {"tfl.abs", .traits = BOTH},
    {"tfl.add", .traits = BOTH | QF_POT_OPTION},
    {"tfl.arg_max", .traits = QF_INT8},
    {"tfl.arg_min", .traits = QF_INT8},
    {"tfl.average_pool_2d", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.batch_matmul", .traits = BOTH | CHANNELS | QF_ASYMMETRIC, .float_weights = QF_OPERAND(0)},
    {"tfl.batch_to_space_nd", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.bidirectional_sequence_lstm", .traits = RECURRENT},
    {"tfl.bidirectional_sequence_rnn", .traits = RECURRENT},
    {"tfl.broadcast_to", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.concatenation", .traits = BOTH | QF_SAME_SCALE | QF_UINT8_RESCALES},
    {"tfl.conv_2d", .traits = BOTH | CHANNELS | QF_WEIGHT_BITS(4)},
    {"tfl.conv_3d", .traits = QF_QUANTIZES},
    {"tfl.conv_3d_transpose", .traits = QF_QUANTIZES},
    {"tfl.depth_to_space", .traits = QF_INT8 | QF_SAME_SCALE},
    {"tfl.depthwise_conv_2d", .traits = BOTH | CHANNELS | QF_ALL_SCALES},
    {"tfl.div", .traits = BOTH},
    {"tfl.dynamic_update_slice", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.elu", .traits = QF_INT8},
    {"tfl.embedding_lookup", .traits = BOTH | CHANNELS | PACKED | QF_BLOCKS | QF_BYTE_ROWS | QF_SAME_SCALE},
    {"tfl.equal", .traits = BOTH | COMPARES},
    {"tfl.exp", .traits = BOTH},
    {"tfl.expand_dims", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.fill", .traits = BOTH | QF_SAME_SCALE},
    {.name = "tfl.floor_div"},
    {.name = "tfl.floor_mod"},
    {"tfl.fully_connected",
     .traits = BOTH | CHANNELS | QF_ASYMMETRIC | PACKED | QF_BLOCKS | QF_BIAS_OPTION | QF_ANY_WEIGHTS},
    {"tfl.gather", .traits = BOTH | QF_QUANTIZES | QF_SAME_SCALE},
    {"tfl.gather_nd", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.gelu", .traits = BOTH},
    {"tfl.greater", .traits = BOTH | COMPARES},
    {"tfl.greater_equal", .traits = BOTH | COMPARES},
    {"tfl.hard_swish", .traits = QF_INT8},
    {"tfl.l2_normalization", .traits = QF_INT8, .fixed = {-1, 1}},
    {"tfl.leaky_relu", .traits = BOTH},
    {"tfl.less", .traits = BOTH | COMPARES},
    {"tfl.less_equal", .traits = BOTH | COMPARES},
    {"tfl.log", .traits = BOTH},
    {"tfl.log_softmax", .traits = QF_INT8, .fixed = {-15.9375, 0.0625}},
    {"tfl.logistic", .traits = BOTH, .fixed = {0, 1}},
    {"tfl.lstm", .traits = QF_INT8 | RECURRENT},
    {"tfl.matrix_diag", .traits = BOTH | QF_SAME_SCALE | QF_NO_ZERO_POINT},
    {"tfl.matrix_set_diag", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.max_pool_2d", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.maximum", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.mean", .traits = BOTH},
    {"tfl.minimum", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.mirror_pad", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.mul", .traits = BOTH},
    {.name = "tfl.multinomial"},
    {.name = "tfl.neg"},
    {"tfl.not_equal", .traits = BOTH | COMPARES},
    {"tfl.one_hot", .traits = QF_INT8 | QF_SAME_SCALE},
    {"tfl.pack", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.pad", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.padv2", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.prelu", .traits = BOTH},
    {.name = "tfl.random_standard_normal"},
    {.name = "tfl.random_uniform"},
    {"tfl.rank", .traits = BOTH},
    {"tfl.reduce_max", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.reduce_min", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.reduce_prod", .traits = BOTH},
    {"tfl.relu", .traits = BOTH},
    {"tfl.relu6", .traits = BOTH},
    {"tfl.relu_0_to_1", .traits = QF_INT8},
    {"tfl.relu_n1_to_1", .traits = QF_INT8},
    {"tfl.reshape", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.resize_bilinear", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.resize_nearest_neighbor", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.reverse_sequence", .traits = QF_INT16 | QF_SAME_SCALE},
    {"tfl.reverse_v2", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.rnn", .traits = RECURRENT},
    {"tfl.rsqrt", .traits = BOTH},
    {"tfl.scatter_nd", .traits = QF_INT8 | QF_SAME_SCALE | QF_NO_ZERO_POINT},
    {"tfl.select", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.select_v2", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.shape", .traits = BOTH},
    {"tfl.slice", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.softmax", .traits = BOTH, .fixed = {0, 1}},
    {"tfl.space_to_batch_nd", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.space_to_depth", .traits = QF_INT8 | QF_SAME_SCALE},
    {"tfl.sparse_to_dense", .traits = QF_INT8 | QF_SAME_SCALE},
    {"tfl.split", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.split_v", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.sqrt", .traits = BOTH},
    {"tfl.squared_difference", .traits = QF_INT8},
    {"tfl.squeeze", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.strided_slice", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.sub", .traits = BOTH | QF_POT_OPTION},
    {"tfl.sum", .traits = BOTH},
    {"tfl.svdf", .traits = QF_INT8 | RECURRENT},
    {"tfl.tanh", .traits = BOTH | QF_INT8_ANY_RESULT, .fixed = {-1, 1}},
    {"tfl.tile", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.topk_v2", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.transpose", .traits = BOTH | QF_SAME_SCALE},
    {"tfl.transpose_conv", .traits = BOTH | CHANNELS | QF_BIAS_OPTION},
    {"tfl.unidirectional_sequence_lstm", .traits = QF_INT8 | RECURRENT},
    {"tfl.unidirectional_sequence_rnn", .traits = RECURRENT},
    {"tfl.unpack", .traits = BOTH | QF_SAME_SCALE},
};
// clang-format on

static QfTensorType input_of(const QfKernelCall *call) { return qf_type_of(qf_operand(call->op, call->row->input)); }
static QfTensorType weight_of(const QfKernelCall *call) { return qf_type_of(qf_operand(call->op, call->operand)); }
static int64_t depth_of(QfTensorType type) { return type.rank > 0 ? type.shape[type.rank - 1] : 1; }

static bool is_grouped_with_one_scale(const QfKernelCall *call) {
  QfTensorType weight = weight_of(call);
  return call->form.axis < 0 && weight.rank >= 2 && weight.shape[0] != 1 && depth_of(input_of(call)) > depth_of(weight);
}

static bool may_be_grouped_with_one_scale(const QfKernelCall *call) {
  QfTensorType input = input_of(call);
  return call->form.axis < 0 && (input.rank != 4 || depth_of(input) < 0);
}

static bool has_several_batch_axes(const QfKernelCall *call) {
  QfTensorType input = input_of(call);
  int count = 0;
  for (int i = 0; i < input.rank - 2; i++) count += input.shape[i] != 1;
  return count > 1;
}

// A batch of 1 can be resized.
static bool may_have_several_batch_axes(const QfKernelCall *call) {
  int rank = input_of(call).rank;
  return rank != 2 && rank != 3;
}

static bool is_diagonal_weight(const QfKernelCall *call) {
  return qf_operand_rule(call->row, call->operand).role == QF_ROLE_WEIGHTS && weight_of(call).rank == 1;
}

static bool has_float16_bias(const QfKernelCall *call) {
  QfTensorType stored = qf_type_of(qf_dequantized_from(qf_layer_operand(call->op, call->row->bias)));
  return call->row->bias && stored.kind == QF_ELEMENT_FLOAT && stored.bits == 16;
}

static bool lacks_activation(const QfKernelCall *call, const char *name) {
  return strcmp(qf_as_string(qf_attr(call->op, "fused_activation_function"), ""), name) != 0;
}
static bool has_no_tanh(const QfKernelCall *call) { return lacks_activation(call, "TANH"); }
static bool has_no_relu(const QfKernelCall *call) { return lacks_activation(call, "RELU"); }

// How many values a reduction or a pool adds up for one result. A size that is not known counts as `unknown`.
static double terms_summed(const QfKernelCall *call, double unknown) {
  QfTensorType input = input_of(call);
  if (call->row->traits & QF_AVERAGES_WINDOWS)
    return (double)qf_as_int(qf_attr(call->op, "filter_height"), 1) *
           (double)qf_as_int(qf_attr(call->op, "filter_width"), 1);
  int64_t axes[QF_MAX_TENSOR_RANK];
  size_t count;
  if (input.rank < 0 || !qf_constant_ints(qf_operand(call->op, 1), axes, QF_COUNT(axes), &count)) return unknown;
  double terms = 1;
  for (int axis = 0; axis < input.rank; axis++) {
    bool is_summed = false;
    for (size_t i = 0; i < count; i++) is_summed |= axes[i] == axis || axes[i] == axis - input.rank;
    if (is_summed) terms *= input.shape[axis] < 0 ? unknown : (double)input.shape[axis];
  }
  return terms;
}

// An int16 is at most 2^15 from its zero point, an int8 under 2^8, and the sum has 31 bits.
static double max_terms(const QfKernelCall *call) { return call->kernel == QF_INT16 ? 0x1p16 : 0x1p23; }
static bool overflows_sum(const QfKernelCall *call) { return terms_summed(call, 1) > max_terms(call); }
// An axis of unknown size is taken to be as long as the side of a large photograph.
static bool may_overflow_sum(const QfKernelCall *call) { return terms_summed(call, 2048) > max_terms(call); }

// By how many input pixels the integer resize misses the last row or column; `unknown` if the sizes do not tell.
static double resize_drift(const QfKernelCall *call, double unknown) {
  QfTensorType input = input_of(call), result = qf_type_of(qf_result(call->op, 0));
  if (input.rank != 4 || result.rank != 4) return unknown;
  double drift = 0, corner = qf_as_bool(qf_attr(call->op, "align_corners"), false);
  for (int axis = 1; axis <= 2; axis++) {
    double from = (double)input.shape[axis], to = (double)result.shape[axis];
    if (from < 0 || to < 0) return unknown;
    if (to < 2) continue;
    double ratio = (from - corner) / (to - corner);
    drift = fmax(drift, fabs(round(ratio * 1024) / 1024 - ratio) * (to - 1));
  }
  return drift;
}

// On white noise, a drift of 1/8 leaves 29 dB. That of 1/64 costs as much as rounding to int8 does.
static bool drifts_far(const QfKernelCall *call) { return resize_drift(call, 0) > 1 / 8.0; }
static bool may_drift(const QfKernelCall *call) {
  return resize_drift(call, INFINITY) > (call->kernel == QF_INT8 ? 1 / 64.0 : 1 / 256.0);
}

static bool has_no_weights(const QfKernelCall *call) {
  return !qf_is_from_constant(qf_layer_operand(call->op, 0)) && !qf_is_from_constant(qf_layer_operand(call->op, 1));
}

static bool is_layer_with_low_bits(const QfKernelCall *call) {
  return qf_call_has_low_bits(call) && call->row && call->row->traits & (QF_FILTERS | QF_MATRIX);
}

static bool is_diagonal(const QfKernelCall *call) {
  return qf_as_bool(qf_attr(call->op, "diagonal_recurrent_tensors"), false);
}

static bool is_time_major(const QfKernelCall *call) { return qf_as_bool(qf_attr(call->op, "time_major"), false); }
static bool has_no_rank(const QfKernelCall *call) { return input_of(call).rank < 1; }
static bool is_no_matrix(const QfKernelCall *call) { return weight_of(call).rank != 2; }
static bool reads_blocks(const QfKernelCall *call) { return qf_form_of(qf_operand(call->op, 0)).block_size; }

// clang-format off
#define LSTM_FAULTS(name) \
    {name, QF_HYBRID, QF_WRONG, is_diagonal_weight, "the kernel reads diagonal recurrent weights as floats"}, \
    {name, BOTH, QF_AVOIDED, has_no_tanh, "the integer kernel has no activation but tanh"}, \
    {name, BOTH, QF_AVOIDED, is_diagonal, "the integer kernel has no diagonal form"}
#define SUM_FAULTS(name) \
    {name, BOTH, QF_WRONG, overflows_sum, "the integer kernel's sum of so many values can overflow its 32 bits"}, \
    {name, BOTH, QF_DOUBTFUL, may_overflow_sum, "the integer kernel's sum can overflow if the input is large"}
// bench/kernels.py measures these at 1.5 times or more the time of the float kernel with a conversion at each end.
#define SLOW(name, when) {name, QF_INT8, QF_SLOW, when, "its int8 kernel is slower than the float one"}

static const QfKernelFault faults[] = {
    {"tfl.batch_matmul", QF_HYBRID, QF_WRONG, has_several_batch_axes,
     "without XNNPACK, the hybrid kernel mixes up the rows of an input with several batch axes"},
    {"tfl.batch_matmul", QF_HYBRID, QF_AVOIDED, may_have_several_batch_axes, "its input may get several batch axes"},
    {"tfl.batch_matmul", QF_HYBRID, QF_AVOIDED, is_no_matrix, "the hybrid kernel is for weights of rank 2"},
    {"tfl.bidirectional_sequence_rnn", QF_HYBRID, QF_WRONG, is_time_major,
     "the hybrid kernel repeats a time-major sequence without resetting its state"},
    {"tfl.conv_2d", QF_HYBRID, QF_WRONG, is_grouped_with_one_scale,
     "the kernel needs a scale for each channel of a grouped convolution"},
    {"tfl.conv_2d", QF_HYBRID, QF_AVOIDED, may_be_grouped_with_one_scale, "an input of unknown depth may be grouped"},
    {"tfl.depthwise_conv_2d", QF_HYBRID, QF_SLOW, NULL,
     "XNNPACK does not take the hybrid form, and the float form behind a dequantize is faster"},
    {"tfl.dequantize", 0, QF_WRONG, reads_blocks, "the kernel misreads weights in blocks"},
    {"tfl.fully_connected", QF_HYBRID, QF_AVOIDED, has_no_rank, "XNNPACK fails the load if the input has no rank"},
    {"tfl.fully_connected", QF_HYBRID, QF_AVOIDED, is_no_matrix, "the hybrid kernel is for weights of rank 2"},
    LSTM_FAULTS("tfl.lstm"),
    {"tfl.transpose_conv", BOTH, QF_WRONG, qf_call_has_low_bits,
     "a transposed convolution takes no weights of under 8 bits"},
    LSTM_FAULTS("tfl.unidirectional_sequence_lstm"),
    {"tfl.*", 0, QF_SLOW, is_layer_with_low_bits,
     "layers with int4 weights behind a dequantize run several times slower than float ones, since XNNPACK unpacks "
     "only int8 and float16 ahead of time; weight-int4 saves file size alone"},
    {"tfl.*", QF_HYBRID, QF_AVOIDED, has_float16_bias, "XNNPACK fails the load if a hybrid op has a float16 bias"},
    SUM_FAULTS("tfl.average_pool_2d"),
    SUM_FAULTS("tfl.mean"),
    SUM_FAULTS("tfl.sum"),
    {"tfl.resize_bilinear", BOTH, QF_WRONG, drifts_far,
     "the integer kernel holds the ratio of these sizes in 10 bits, so far rows or columns drift"},
    {"tfl.resize_bilinear", BOTH, QF_DOUBTFUL, may_drift,
     "the integer kernel holds the ratio of the sizes in 10 bits, so far rows or columns may drift a little"},
    {"tfl.svdf", BOTH, QF_WRONG, has_no_relu, "the integer kernel fails unless its activation is RELU"},
    SLOW("tfl.batch_matmul", has_no_weights),  // XNNPACK takes no zero point on the right.
    SLOW("tfl.abs", NULL), SLOW("tfl.average_pool_2d", NULL), SLOW("tfl.div", NULL), SLOW("tfl.equal", NULL),
    SLOW("tfl.exp", NULL), SLOW("tfl.gelu", NULL), SLOW("tfl.greater", NULL), SLOW("tfl.greater_equal", NULL),
    SLOW("tfl.hard_swish", NULL), SLOW("tfl.l2_normalization", NULL), SLOW("tfl.less", NULL),
    SLOW("tfl.less_equal", NULL), SLOW("tfl.log", NULL), SLOW("tfl.not_equal", NULL), SLOW("tfl.padv2", NULL),
    SLOW("tfl.prelu", NULL), SLOW("tfl.reduce_prod", NULL), SLOW("tfl.relu", NULL), SLOW("tfl.relu6", NULL),
    SLOW("tfl.relu_0_to_1", NULL), SLOW("tfl.relu_n1_to_1", NULL), SLOW("tfl.rsqrt", NULL), SLOW("tfl.select", NULL),
    SLOW("tfl.select_v2", NULL), SLOW("tfl.softmax", NULL), SLOW("tfl.sqrt", NULL),
    SLOW("tfl.squared_difference", NULL),
};
// clang-format on

static QfScaleLimit result_limit(QfArithmetic arithmetic, unsigned bits, double first, double second) {
  static const char aborts[] = "the result's scale is so small that the kernel aborts the process";
  double twice_larger = 2 * fmax(first, second);
  switch (arithmetic) {
    case QF_PLUS:
    case QF_MINUS:
      return (QfScaleLimit){twice_larger / (bits == 8 ? 0x1p20 : 0x1p15), aborts};
    case QF_SQUARED_GAP:
      return (QfScaleLimit){twice_larger * twice_larger / 0x1p14, aborts};
    case QF_DOT:
      if (bits == 8)
        return (QfScaleLimit){first * second / 256, "the result's scale is so small that XNNPACK fails the load"};
      return (QfScaleLimit){first * second / 128, "the result's scale is so small that the kernel overflows"};
    case QF_TIMES:
      return (QfScaleLimit){first * second / (bits == 8 ? 256 : 2), NULL};
    case QF_RESCALE:
    case QF_AVERAGE:
    case QF_TOTAL:
      return (QfScaleLimit){first / 128, NULL};
    default:
      return (QfScaleLimit){0};
  }
}

// Below this scale, a division shifts its quotient right by more than 31 bits, which gives garbage.
static double least_dividend(unsigned bits, double divisor, double quotient) {
  return divisor * quotient * (bits == 8 ? 0x1p6 : 0x1p13);
}

static const QfScaleLimits limits = {
    .result = result_limit,
    .least_dividend = least_dividend,
    .least_exponent = 0x1p-24,  // Below it, preparing an int8 softmax aborts the process.
    .max_compared = 1,          // From there on, the kernel shifts by a negative count.
    .max_overshoot = 32,        // Some optimized kernels wrap around once a result is over a hundred times its range.
};

const QfTarget qf_target_litert = {"litert", .title = "LiteRT", QF_TARGET_LIST(rows, rows),
                                   QF_TARGET_LIST(faults, faults), .limits = &limits};
