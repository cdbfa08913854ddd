// Keeps ops in float where no scale serves their values: masks that nothing bounded, operands near a pole, outliers.
#include "passes/static/mask_limits.h"
#include "passes/static/scale_plan.h"

// Beside a value this large, a tensor's ordinary values round to zero at any width.
#define EXTREME 1e8
// Past this, products of scales overflow float32.
#define UNSCALABLE 1e30

// Whether the op sets a constant among values that it would leave less than one step of int8.
static bool is_padding(const QfNode *node, QfTensor *constant) {
  double magnitude = qf_interval_magnitude(qf_tensor_range(constant)), others = 0;
  if (!(node->row->traits & QF_COPIES) || magnitude < QF_LIKELY_MASK) return false;
  QF_EACH_OPERAND (operand, node) {
    if (operand->stats.ptr && operand->origin != QF_CONSTANT)
      others = fmax(others, qf_interval_magnitude(operand->measured.range));
  }
  return others > 0 && magnitude >= 256 * others;
}

static bool is_extreme_operand(QfScalePlan *plan, const QfNode *node, size_t at) {
  QfTensor *tensor = node->operands[at];
  if (tensor->origin != QF_CONSTANT) return qf_tensor_plan(plan, tensor)->extreme;
  const QfNodePlan *planned = qf_node_plan(plan, node);
  bool is_float_weights = qf_operands_have(node->row->weights, (intptr_t)at) && !planned->bits;
  if (planned->uses[at].scan || is_float_weights || node->row->traits & QF_CLAMPS) return false;
  if (qf_operand_rule(node->row, (intptr_t)at).role != QF_ROLE_ACTIVATION) return false;
  const QfTensor *result = qf_first_result(node);
  bool is_mask = qf_interval_magnitude(qf_tensor_range(tensor)) >= QF_LIKELY_MASK && result && result->measured.masked;
  qf_tensor_plan(plan, tensor)->extreme =
      is_mask || is_padding(node, tensor) || qf_interval_magnitude(qf_tensor_range(tensor)) >= EXTREME;
  return qf_tensor_plan(plan, tensor)->extreme;
}

// A stray infinity in a sample is left out of a range. One that the model itself makes is not: it has a `cause`.
// `copied` is the magnitude of the extreme values that the tensor's producer may copy into it, or else infinite.
static bool is_extreme(const QfTensor *tensor, bool has_cause, double copied) {
  const QfMeasured *measured = &tensor->measured;
  if (!tensor->stats.ptr || measured->by_hand) return false;
  double magnitude = qf_interval_magnitude(measured->range);
  if (magnitude >= fmin(copied, has_cause ? EXTREME : UNSCALABLE)) return true;
  return measured->masked && (has_cause || measured->range.min <= -QF_SURE_MASK);
}

static void avoid_extremes(QfScalePlan *plan) {
  QF_EACH (tensor, &plan->graph.tensors) {
    if ((*tensor)->origin == QF_ARGUMENT) qf_tensor_plan(plan, *tensor)->extreme = is_extreme(*tensor, false, INFINITY);
  }
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    bool extreme = false;
    double copied = INFINITY;
    QF_EACH_OPERAND (operand, node) {
      if (!is_extreme_operand(plan, node, operand_at)) continue;
      extreme = true;
      if (node->row->traits & QF_COPIES)
        copied = fmin(copied, fmax(qf_interval_magnitude(qf_tensor_range(operand)), QF_LIKELY_MASK));
    }
    bool has_cause = extreme || node->row->poles;
    QF_EACH_RESULT (result, node)
      extreme |= qf_tensor_plan(plan, result)->extreme = is_extreme(result, has_cause, copied);
    if (extreme) qf_keep_float(plan, node, "mask or padding values would swallow its range");
  }
}

typedef struct {
  double summed_spread;  // How far the terms that were averaged into it reach above it; 0 if there were none.
  bool tiny;             // Its smallest values matter, and integers would lose them.
  bool wide;             // It is the reciprocal of such a tensor.
} Precision;

static bool is_magnitude(QfTensor *tensor) { return tensor->stats.ptr && qf_tensor_range(tensor).min >= 0; }

static double terms_summed(const QfNode *node, const QfTensor *operand, const QfTensor *result) {
  int64_t from = qf_type_of(operand->value).count, to = qf_type_of(result->value).count;
  return node->row->arithmetic == QF_TOTAL && from > 0 && to > 0 ? (double)from / (double)to : 1;
}

static void find_summed_spreads(const QfScalePlan *plan, Precision *precisions) {
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    bool sums = node->row->arithmetic == QF_AVERAGE || node->row->arithmetic == QF_TOTAL;
    if (node->row->weights) continue;
    QF_EACH_RESULT (result, node)
      QF_EACH_OPERAND (operand, node) {
        if (!is_magnitude(operand) || !is_magnitude(result)) continue;
        double spread = precisions[operand->id].summed_spread;
        if (sums)
          spread = fmax(spread,
                        operand->measured.range.max * terms_summed(node, operand, result) / result->measured.range.max);
        precisions[result->id].summed_spread = fmax(precisions[result->id].summed_spread, spread);
      }
  }
}

// The values nearest to zero should be 16 steps from it, or 4 segments of an int16 kernel's table of 512. Where float
// is no way out, one will do.
static bool resolves(const QfScalePlan *plan, QfTensor *tensor, const Precision *precision, unsigned bits) {
  QfInterval range = qf_tensor_range(tensor);
  if (range.min <= 0 && range.max >= 0) return false;
  double spread = qf_interval_magnitude(range) / fmin(fabs(range.min), fabs(range.max));
  if (plan->strict) return spread <= 255;
  return spread <= (bits == 8 ? 16 : 64) && spread * precision->summed_spread <= (bits == 8 ? 128 : 16384);
}

// A root spreads far less than the variance under it, which is rounded too.
static bool resolves_under_root(const QfScalePlan *plan, const QfTensor *tensor, const Precision *precisions,
                                unsigned bits) {
  const QfNode *root = tensor->producer;
  if (!root || root->row->arithmetic != QF_ROOT || !qf_node_plan(plan, root)->bits) return true;
  bool resolved = true;
  QF_EACH_OPERAND (operand, root) resolved &= resolves(plan, operand, &precisions[operand->id], bits);
  return resolved;
}

const char qf_near_pole[] = "a variance or divisor would round to zero";
const char qf_outliers[] = "outliers would make most of its values round to zero";
const char qf_before_logarithm[] = "a logarithm would magnify the rounding of small values";

// Goes up from each pole through the magnitudes that it is computed from.
static void keep_tiny_values(QfScalePlan *plan, Precision *precisions, bool *is_logged) {
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool makes_tiny = false;
    QF_EACH_RESULT (result, node) makes_tiny |= precisions[result->id].tiny && !node->row->weights;
    if (makes_tiny) qf_keep_float(plan, node, qf_near_pole);
    QF_EACH_OPERAND (operand, node) {
      Precision *precision = &precisions[operand->id];
      precision->tiny |= makes_tiny && is_magnitude(operand);
      if (!qf_operands_have(node->row->poles, (intptr_t)operand_at) || !qf_has_range(operand)) continue;
      const QfNode *producer = operand->producer;
      unsigned bits = qf_wanted_bits(node) || !producer ? qf_wanted_bits(node) : qf_wanted_bits(producer);
      if (!bits || (resolves(plan, operand, precision, bits) && resolves_under_root(plan, operand, precisions, bits)))
        continue;
      qf_keep_float(plan, node, node->row->traits & QF_LOGARITHM ? qf_before_logarithm : qf_near_pole);
      precision->tiny = true;
      if (node->row->traits & QF_LOGARITHM) is_logged[operand->id] = true;
      QF_EACH_RESULT (result, node) precisions[result->id].wide = node->row->traits & QF_RECIPROCAL;
    }
  }
}

// Goes down from each reciprocal to the op that multiplies it with the data.
static void keep_wide_values(QfScalePlan *plan, Precision *precisions) {
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    bool reads_wide = false, reads_other = false;
    QF_EACH_OPERAND (operand, node) {
      reads_wide |= precisions[operand->id].wide;
      reads_other |= !precisions[operand->id].wide && operand->origin != QF_CONSTANT;
    }
    if (!reads_wide || node->row->weights) continue;
    qf_keep_float(plan, node, qf_near_pole);
    QF_EACH_RESULT (result, node) precisions[result->id].wide |= !reads_other;
  }
}

// A language model's residual stream holds a few values that are thousands of times the rest.
static void avoid_outliers(QfScalePlan *plan) {
  QF_EACH (item, &plan->graph.nodes) {
    bool outliers = false;
    QF_EACH_OPERAND (operand, *item) outliers = outliers || operand->measured.outliers;
    QF_EACH_RESULT (result, *item) outliers = outliers || result->measured.outliers;
    if (outliers && !plan->strict && qf_node_plan(plan, *item)->bits == 8) qf_keep_float(plan, *item, qf_outliers);
  }
}

// Under --strict the logarithm itself has been refused.
static void keep_spectra(QfScalePlan *plan, bool *is_logged) {
  const bool *is_before = qf_nodes_before_logarithms(plan->arena, &plan->graph, is_logged);
  QF_EACH (node, &plan->graph.nodes) {
    if (is_before[(*node)->id] && !plan->strict) qf_keep_float(plan, *node, qf_before_logarithm);
  }
}

void qf_plan_hazards(QfScalePlan *plan) {
  avoid_extremes(plan);
  qf_avoid_unfit_kernels(plan);
  Precision *precisions = QF_NEW(plan->arena, Precision, plan->graph.tensors.count);
  find_summed_spreads(plan, precisions);
  bool *is_logged = QF_NEW(plan->arena, bool, plan->graph.tensors.count);
  keep_tiny_values(plan, precisions, is_logged);
  keep_wide_values(plan, precisions);
  keep_spectra(plan, is_logged);
  avoid_outliers(plan);
  // It comes last, so that an op whose values need float is reported for that.
  if (plan->for_speed) qf_avoid_slow_kernels(plan);
}
