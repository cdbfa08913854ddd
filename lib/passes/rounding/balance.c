// qf-balance: decides from the graph which errors of each deferred weight should cancel.
#include <stdlib.h>
#include <string.h>

#include "constants/balanced.h"
#include "numerics/scale_search.h"
#include "passes/rounding/passes.h"
#include "passes/rounding/scales.h"

// The most ops that are looked at for one input.
enum { MOST_VISITS = 32 };

static bool is_rectified(MlirValue value, int *visits);

// Swish is x times a gate of x.
static bool is_gate_of(MlirValue gate, MlirValue value) {
  MlirOperation op = qf_producer(qf_look_through(gate, QF_VIEW_CONVERSION));
  const QfOpRow *row = qf_op_row(op);
  return row && row->traits & QF_GATES &&
         qf_look_through(qf_operand(op, 0), QF_VIEW_CONVERSION).ptr == qf_look_through(value, QF_VIEW_CONVERSION).ptr;
}

static bool has_rectified_operands(MlirOperation op, int *visits) {
  size_t found = 0;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    QfLayerOperand operand = qf_layer_operand(op, i);
    if (!(qf_is_f32(operand.read) || qf_type_of(operand.read).quantized) || qf_is_from_constant(operand)) continue;
    if (!is_rectified(operand.read, visits)) return false;
    found++;
  }
  return found;
}

// Whether the values are mostly positive, because they come from a ReLU or the like.
static bool is_rectified(MlirValue value, int *visits) {
  MlirOperation op = qf_producer(qf_look_through(value, QF_VIEW_CONVERSION));
  const QfOpRow *row = qf_op_row(op);
  if (!row || ++*visits > MOST_VISITS) return false;
  const char *fused = qf_as_string(qf_attr(op, "fused_activation_function"), "");
  if (row->traits & QF_GATES || !strcmp(fused, "RELU") || !strcmp(fused, "RELU6")) return true;
  MlirValue first = qf_operand(op, 0), second = qf_operand(op, 1);
  if (row->arithmetic == QF_TIMES && (is_gate_of(first, second) || is_gate_of(second, first))) return true;
  bool keeps_signs =
      row->traits & (QF_COPIES | QF_CHANNELWISE) || row->arithmetic == QF_AVERAGE || row->arithmetic == QF_TOTAL;
  return keeps_signs && has_rectified_operands(op, visits);
}

// The errors of a row are summed with equal signs only if its inputs share a mean. The channels of a feature map
// usually do. Those of a transformer do not, and there balancing would only trade one error for another.
static bool shares_a_mean(const QfWeightReader *reader) {
  if (!reader->patches.is_matrix) return true;
  int visits = 0;
  return !qf_reads_sequence(reader) && is_rectified(reader->input, &visits);
}

static QfBalanceKind kind_for(const QfRoundedWeight *weight, const QfWeightReader *reader) {
  const QfWeightMatrix *matrix = &weight->matrix;
  size_t taps = matrix->columns / matrix->width;
  // The taps of a transposed convolution with a stride go to different results.
  const QfSlide *slides = reader->patches.slides;
  bool has_kernels = taps > 1 && taps <= QF_MOST_BALANCED_TAPS &&
                     !(slides[0].is_transposed && slides[0].stride * slides[1].stride > 1);
  // Integer activations come with statistics, from which qf-correct-bias takes out a row's mean error exactly. What
  // balancing could add to that is lost in their noise, unless the weights have fewer bits.
  bool is_corrected = reader->is_integer && !qf_is_low_bit(weight->scales.format);
  bool has_rows = !matrix->is_column_major && matrix->width > 1 && !is_corrected && shares_a_mean(reader);
  return has_kernels && has_rows ? QF_BALANCE_CHANNELS
         : has_kernels           ? QF_BALANCE_KERNELS
         : has_rows              ? QF_BALANCE_ROWS
                                 : QF_BALANCE_NONE;
}

// Tied ops agree, so that the file holds the weight once.
static QfBalanceKind choose_kind(const QfRoundedWeight *weight) {
  QF_EACH (op, &weight->ops) {
    if (qf_balance_kind(*op)) return qf_balance_kind(*op);
  }
  if (weight->has_other_use || !weight->readers.count) return QF_BALANCE_NONE;
  QfBalanceKind kind = kind_for(weight, weight->readers.items);
  QF_EACH (reader, &weight->readers) {
    if (kind_for(weight, reader) != kind) return QF_BALANCE_NONE;
  }
  return kind;
}

static bool can_balance(QfArena *arena, const QfRoundedWeight *weight, QfBalanceKind kind) {
  QfWeight evaluated;
  QfStatus status = qf_weight_of(arena, qf_result(weight->ops.items[0], 0), &evaluated);
  qf_status_free(status);  // Export reports it.
  return !status && qf_weight_balance(&evaluated, kind);
}

static bool searches_scales(const QfRoundedWeight *weight) {
  return !weight->scales.in_blocks && weight->scales.count == weight->matrix.outputs &&
         weight->matrix.columns <= QF_SHORT_CHANNEL && !qf_has_integer_reader(weight) &&
         !qf_balance_kind(weight->ops.items[0]);
}

static QfStatus take_found_scales(const QfRoundedWeight *weight, const float *found) {
  float *scales = qf_read_channel_scales(weight);
  for (size_t i = 0; i < weight->scales.count; i++) scales[i] = found[i] > 0 ? found[i] : scales[i];
  QfStatus status = qf_set_scales(weight, scales);
  free(scales);
  return status;
}

static QfStatus run(QfPassRun *run) {
  QfRoundedWeights weights = qf_find_rounded_weights(&run->arena, run->root);
  QfScaleSearch *searches = QF_NEW(&run->arena, QfScaleSearch, weights.count);
  QF_EACH (weight, &weights) {
    QfBalanceKind kind = choose_kind(weight);
    if (!kind || !can_balance(&run->arena, weight, kind)) continue;
    QfScaleSearch *search = &searches[weight - weights.items];
    if (searches_scales(weight)) *search = qf_scale_search_of(weight);
    search->balances = true;
    QF_EACH (op, &weight->ops) qf_set_attr(*op, QF_BALANCE, qf_string_attr(run->context, qf_balance_names[kind]));
  }
  QfStatus status = qf_search_scales(run->job, searches, weights.count, NULL);
  for (size_t i = 0; i < weights.count; i++) {
    if (!status && searches[i].source) status = take_found_scales(&weights.items[i], searches[i].out_scales);
    free(searches[i].out_scales);
  }
  return status;
}

const QfPass qf_balance = {
    .name = "qf-balance",
    .summary = "Round weights so that their errors cancel",
    .description =
        "Gives `qf.balance` to the int8 and int4 weights marked `qf.fold`. Export then picks, of each weight's two "
        "nearest integers, those whose errors sum to at most half a step: over each kernel of a convolution, and over "
        "each output channel. A fully connected op is balanced only after a ReLU or the like. With int8 weights and "
        "integer activations, only kernels are. Where activations are "
        "float, a channel of up to 32 weights also gets the scale that suits this best. It needs no samples.",
    .run = run,
};
