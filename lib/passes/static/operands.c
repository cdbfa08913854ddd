// The scales of weights, biases and an LSTM's intermediates, which follow from those of the activations.
#include "passes/static/scale_plan.h"

// Half of an int32 accumulator; the other half is for the products.
#define MAX_BIAS_STEPS 0x1p30

double qf_use_scale(const QfUsePlan *use) {
  if (!use->scales) return qf_group_affine(use->group, use->bits).scale;
  double largest = 0;
  for (size_t i = 0; i < use->scale_count; i++) largest = fmax(largest, use->scales[i]);
  return largest;
}

static bool is_present(const QfNode *node, int operand) { return qf_operand(node->op, operand).ptr; }

// The rule of the bias that belongs to a gate, or with QF_HIDDEN_INTERMEDIATE to the projection.
static QfOperandRule lstm_bias_rule(const QfOpRow *row, int intermediate) {
  for (int i = 0; i < row->operand_count; i++)
    if (row->operands[i].role == QF_ROLE_BIAS && intermediate-- == 0) return row->operands[i];
  return (QfOperandRule){0};
}

QfAffine qf_intermediate_affine(const QfScalePlan *plan, const QfNode *node, int intermediate) {
  const QfTensor *result = qf_first_result(node);
  QfInterval ranges[QF_INTERMEDIATE_COUNT];
  qf_stats_op_read_intermediates(result->stats, ranges);
  if (intermediate != QF_HIDDEN_INTERMEDIATE) {
    // With a layer norm the kernel reads all four, that of a coupled input gate too.
    bool has_norm = is_present(node, lstm_bias_rule(node->row, 1).norm);
    return has_norm ? qf_affine_symmetric(ranges[intermediate], 16, 0) : (QfAffine){0};
  }
  if (is_present(node, lstm_bias_rule(node->row, intermediate).weights))
    return qf_affine_covering(ranges[intermediate], 8, 0);
  return qf_group_affine(qf_group_of(plan, result), 8);
}

static void plan_weights(QfScalePlan *plan, QfUsePlan *use) {
  if (!use->searched) use->scale_count = use->scan->channels;
  if (!use->scales) use->scales = QF_NEW(plan->arena, double, use->scale_count);
  for (size_t i = 0; i < use->scale_count; i++)
    use->scales[i] = use->searched ? fmaxf(use->searched[i], (float)qf_symmetric_scale(0, 127))
                                   : (float)qf_symmetric_scale(use->scan->magnitudes[i], use->bits == 8 ? 127 : 32767);
}

// Kernels never rescale a bias, so a channel whose weights are near zero gets a coarser scale until its bias fits.
static void make_room_for_bias(QfUsePlan *weights, const QfConstant *bias, double factor) {
  for (int64_t i = 0; i < bias->type.count; i++) {
    double *scale = &weights->scales[weights->axis < 0 ? 0 : i];
    *scale = fmax(*scale, (float)(fabs(qf_constant_float(bias, i)) / (MAX_BIAS_STEPS * factor)));
  }
}

static void plan_bias(QfScalePlan *plan, const QfNode *node, size_t at, QfOperandRule rule) {
  QfUsePlan *uses = qf_node_plan(plan, node)->uses, *bias = &uses[at];
  bool has_norm = rule.norm && is_present(node, rule.norm);
  QfUsePlan *weights = &uses[has_norm ? rule.norm : rule.weights];
  double factor = has_norm                  ? QF_NORM_BIAS_FACTOR
                  : rule.input == QF_HIDDEN ? qf_intermediate_affine(plan, node, QF_HIDDEN_INTERMEDIATE).scale
                                            : qf_use_scale(&uses[rule.input]);
  if (weights->scan) make_room_for_bias(weights, &node->operands[at]->constant, factor);
  bias->bits = qf_node_plan(plan, node)->bits == 16 ? 64 : 32;
  bias->axis = weights->scales && weights->axis >= 0 ? 0 : -1;
  bias->scale_count = bias->axis < 0 ? 1 : weights->scale_count;
  if (!bias->scales) bias->scales = QF_NEW(plan->arena, double, bias->scale_count);
  for (size_t i = 0; i < bias->scale_count; i++)
    bias->scales[i] = (float)(factor * (weights->scales ? weights->scales[i] : qf_use_scale(weights)));
}

void qf_plan_operand_scales(QfScalePlan *plan, const QfNode *node) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  if (!planned->bits && !planned->hybrid) return;
  QF_EACH_OPERAND (operand, node) {
    if (planned->uses[operand_at].scan) plan_weights(plan, &planned->uses[operand_at]);
  }
  QF_EACH_OPERAND (operand, node) {
    QfOperandRule rule = qf_operand_rule(node->row, (intptr_t)operand_at);
    if (rule.role == QF_ROLE_BIAS) plan_bias(plan, node, operand_at, rule);
  }
}
