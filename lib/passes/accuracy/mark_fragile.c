// qf-mark-fragile: marks the tensors that one scale cannot hold.
#include <stdlib.h>

#include "passes/accuracy/fragile.h"
#include "passes/accuracy/passes.h"

// The share of a softmax's sum that rounding may move. A sure classifier of 1,000 classes stays below it.
#define MAX_MOVED_SHARE 0.25

static const unsigned widths[] = {16, 8};

static QfFragile judge_parts(const QfTensor *tensor, const QfFineness *fineness) {
  for (size_t i = 0; i < QF_COUNT(widths) && qf_tensor_width(tensor) > 0; i++)
    if (qf_affine_step(tensor->measured.range, widths[i]) > fineness->needed_step)
      return (QfFragile){widths[i], fineness->is_unscaled ? QF_UNSCALED : QF_UNEVEN};
  return (QfFragile){0};
}

// Rounding moves a value by a quarter of a step on average, and a smaller one by its own size.
static double moved_share(const QfAccumulator *values, double step) {
  size_t count;
  double moved = 0, total = 0;
  QfBin *bins = qf_accumulator_bins(values, &count);
  for (size_t i = 0; i < count; i++) {
    double size = bins[i].range.max;
    moved += (double)bins[i].count * (size < step / 2 ? size : step / 4);
    total += (double)bins[i].count * size;
  }
  free(bins);
  return total > 0 ? moved / total : 0;
}

static QfFragile judge_probabilities(const QfNetwork *network, const QfTensor *tensor) {
  const QfNode *node = tensor->producer;
  if (!node || qf_tensor_width(tensor) == 0) return (QfFragile){0};
  if (node->row->traits & QF_COPIES)
    QF_EACH_OPERAND (operand, node) {
      if (operand->measured.fragile.cause == QF_FAINT) return operand->measured.fragile;
    }
  bool is_softmax = node->row->arithmetic == QF_EXPONENTIALS && node->row->traits & QF_EXPONENT;
  const QfAccumulator *values = is_softmax ? qf_histogram_of(network, tensor->value) : NULL;
  for (size_t i = 0; values && i < QF_COUNT(widths); i++)
    if (moved_share(values, qf_fixed_result(&node->kernel, widths[i]).scale) > MAX_MOVED_SHARE)
      return (QfFragile){widths[i], QF_FAINT};
  return (QfFragile){0};
}

static QfStatus mark_fragile(QfNetwork *network) {
  QfFineness *tensors = QF_NEW(network->arena, QfFineness, network->graph.tensors.count);
  for (size_t i = 0; i < network->graph.tensors.count; i++) tensors[i] = (QfFineness){INFINITY, INFINITY, false};
  qf_find_uneven_parts(network, tensors);
  QF_TRY(qf_find_raw_features(network, tensors));
  QF_EACH (tensor, &network->graph.tensors) {
    QfMeasured measured = (*tensor)->measured;
    measured.fragile = judge_probabilities(network, *tensor);
    if (!measured.fragile.bits) measured.fragile = judge_parts(*tensor, &tensors[(*tensor)->id]);
    if (measured.fragile.bits) qf_tensor_remeasure(*tensor, measured);
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) { return qf_with_network(run, run->options, mark_fragile); }

const QfPass qf_mark_fragile = {
    .name = "qf-mark-fragile",
    .summary = "Mark the tensors that one scale cannot hold",
    .description =
        "Sets `qf.fragile` on a `quantfork.stats` op, with the widest integers that are too coarse and the cause. "
        "`uneven`: small parts are joined with large ones, split from them, or raised to their size by a constant. "
        "`unscaled`: a layer's weights raise them. `faint`: a softmax has most of its sum in values below a step. "
        "`qf-choose-params` keeps the ops around such a tensor float.",
    .options = qf_network_options,
    .options_size = sizeof(QfNetworkOptions),
    .run = run,
};
