// Decides which tensors share a scale, and keeps each scale within the limits of the kernels.
#include "ir/tensors.h"
#include "passes/static/scale_plan.h"

// To spare a requantize, a tensor that ops compute with gives up at most one bit.
#define MAX_WIDENING 2.0
// A raised scale can raise those before it only through a shared group, so a few rounds settle all.
enum { MAX_ROUNDS = 16, COMPUTES = 2 };

static QfStatus fix_group(QfScalePlan *plan, const QfNode *node, const QfTensor *tensor, QfAffine affine) {
  QfGroup *group = qf_group_of(plan, tensor);
  if (tensor->measured.by_hand)
    return qf_pass_error(plan->run, node->op, "fixes the range of '%s', so it cannot be set by hand",
                         qf_tensor_name(tensor->value));
  group->fixed = affine;
  group->range = qf_affine_range(affine);
  group->pinned = true;
  return QF_OK;
}

// The scale that the op gives its result, whatever was measured; 0 bits if there is none.
static QfAffine imposed_affine(const QfScalePlan *plan, const QfNode *node, unsigned bits) {
  QfAffine affine = {.bits = bits};
  if (node->row->link == QF_LINK_DEQUANTIZE) {
    qf_scale_of(qf_operand(node->op, 0), &affine.scale, &affine.zero_point);
    return affine;
  }
  QF_EACH_OPERAND (operand, node) {
    const QfRangeScan *scan = qf_node_plan(plan, node)->uses[operand_at].scan;
    if (scan && operand == qf_table_of(node)) return (QfAffine){bits, (float)qf_symmetric_scale(scan->largest, 127), 0};
  }
  return qf_fixed_result(&node->kernel, bits);
}

static QfStatus start_groups(QfScalePlan *plan) {
  QF_EACH (item, &plan->graph.tensors) {
    const QfTensor *tensor = *item;
    unsigned bits = qf_tensor_plan(plan, tensor)->bits;
    qf_group_of(plan, tensor)->bits = bits;
    QfAffine imposed = bits && tensor->producer ? imposed_affine(plan, tensor->producer, bits) : (QfAffine){0};
    if (imposed.bits) QF_TRY(fix_group(plan, tensor->producer, tensor, imposed));
  }
  return QF_OK;
}

static void group_same_scale(QfScalePlan *plan, const QfNode *node) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  QfGroup *shared = qf_group_new(plan, QF_NO_INTERVAL);
  shared->bits = planned->bits;
  shared->max_step = qf_max_compared_step(plan, node, planned->bits);
  shared->symmetric = node->kernel.traits & QF_NO_ZERO_POINT;
  QF_EACH_RESULT (result, node) shared = qf_group_join(qf_group_of(plan, result), shared);
  size_t operands = 0;
  QF_EACH_OPERAND (operand, node) operands++;
  QF_EACH_OPERAND (operand, node) {
    QfUsePlan *use = &planned->uses[operand_at];
    if (use->scan) continue;
    use->bits = planned->bits;
    use->group = shared;
    bool is_limit = operand->origin == QF_CONSTANT && node->row->traits & QF_CLAMPS;
    if (!is_limit && (operand->origin == QF_CONSTANT || !qf_first_result(node)))
      qf_group_widen(shared, qf_tensor_range(operand));
    if (operand->origin == QF_CONSTANT) continue;
    QfGroup *own = qf_group_of(plan, operand);
    if (operands == 1 && !shared->pinned && qf_groups_fit(own, shared, false))
      qf_group_join(own, shared);
    else
      own->readers++;
  }
}

// A tensor's own group; or a new one, for a constant and where the op needs what that group cannot give.
static QfGroup *group_for_reading(QfScalePlan *plan, QfTensor *tensor, bool symmetric) {
  QfGroup *group = qf_group_of(plan, tensor);
  group->readers += COMPUTES;
  if (tensor->origin == QF_CONSTANT || (symmetric && group->pinned)) {
    group = qf_group_new(plan, qf_tensor_range(tensor));
    group->headroom = 1;
  }
  group->symmetric |= symmetric;
  return group;
}

static void group_operand(QfScalePlan *plan, const QfNode *node, size_t at) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  QfUsePlan *use = &planned->uses[at];
  QfTensor *tensor = node->operands[at];
  QfRole role = qf_operand_rule(node->row, (intptr_t)at).role;
  if (use->scan || use->stored.ptr || role == QF_ROLE_BIAS) return;
  if (role == QF_ROLE_OUTPUT_STATE) tensor = qf_first_result(node);
  bool is_factor = tensor->origin == QF_CONSTANT && qf_operands_have(node->row->weights, (intptr_t)at);
  use->group = group_for_reading(plan, tensor, role == QF_ROLE_WEIGHTS || is_factor);
  // A table over the whole range serves the values near a pole worst.
  if (qf_operands_have(node->row->poles, (intptr_t)at)) use->group->headroom = 1;
  use->bits = role == QF_ROLE_WEIGHTS                                    ? 8
              : role == QF_ROLE_CELL_STATE || role == QF_ROLE_WIDE_STATE ? 16
                                                                         : planned->bits;
  if (role != QF_ROLE_CELL_STATE) return;
  double scale = exp2(ceil(log2(qf_interval_magnitude(tensor->measured.range) / 32768)));
  use->group->fixed = (QfAffine){16, fmin(fmax(scale, QF_MIN_CELL_SCALE), QF_MAX_CELL_SCALE), 0};
  // tanh is flat long before that, so the cell only forgets sooner.
  if (scale > QF_MAX_CELL_SCALE)
    qf_pass_decide(plan->run, node->op, tensor->value,
                   (QfDecision){.kind = QF_NOTE,
                                .reason = "the integer LSTM clips its cell state at 64",
                                .detail = qf_arena_format(plan->arena, "the samples reach %.0f",
                                                          qf_interval_magnitude(tensor->measured.range))});
}

static void group_node(QfScalePlan *plan, const QfNode *node) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  if (planned->bits && node->kernel.traits & QF_SAME_SCALE) {
    group_same_scale(plan, node);
    return;
  }
  QF_EACH_OPERAND (operand, node) {
    QfUsePlan *use = &planned->uses[operand_at];
    if (planned->bits)
      group_operand(plan, node, operand_at);
    else if (planned->leaves_model && use->bits)
      use->group = group_for_reading(plan, operand, false);
    else if (node->row->link && use->bits)
      qf_group_of(plan, operand)->readers += qf_group_of(plan, operand) != qf_group_root(use->group);
    else
      qf_group_of(plan, operand)->readers += COMPUTES;
  }
}

// Where an op or a port needs another scale than its operand's producer would choose, they agree on one if neither
// loses much by it. Otherwise there will be a requantize.
static void spare_requantizes(QfScalePlan *plan) {
  QF_EACH (tensor, &plan->graph.tensors) {
    QfGroup *group = qf_group_of(plan, *tensor);
    double step = qf_affine_step(group->range, QF_MAX(group->bits, 8U));
    if (group->readers >= COMPUTES && step > 0) group->max_step = MAX_WIDENING * step;
  }
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    if (!node->row->link && !(qf_node_plan(plan, node)->bits && node->kernel.traits & QF_SAME_SCALE)) continue;
    QF_EACH_OPERAND (operand, node) {
      const QfUsePlan *use = &qf_node_plan(plan, node)->uses[operand_at];
      QfGroup *own = qf_group_of(plan, operand);
      if (use->bits && use->group && operand->origin != QF_CONSTANT && qf_groups_fit(own, use->group, true))
        qf_group_join(own, use->group);
    }
  }
}

// Says whether the scale changed.
static bool raise_scale(QfGroup *group, unsigned bits, double scale) {
  group = qf_group_root(group);
  if (group->pinned || qf_group_affine(group, bits).scale >= scale) return false;
  group->min_scale[bits > 8] = scale * 1.001;
  return true;
}

// Gives the op a coarser copy of its operand, and leaves the other readers theirs.
static void coarsen_use(QfScalePlan *plan, QfUsePlan *use, double scale) {
  if (qf_use_scale(use) >= scale) return;
  use->group = qf_group_new(plan, qf_group_root(use->group)->range);
  raise_scale(use->group, use->bits, scale);
}

static bool respect_limits(QfScalePlan *plan, const QfNode *node) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  const QfTensor *result = qf_first_result(node);
  if (!planned->bits || !result || !node->row->arithmetic) return false;
  QfUsePlan *uses[2] = {0};
  for (size_t i = 0, found = 0; i < node->operand_count && found < QF_COUNT(uses); i++)
    if (planned->uses[i].bits) uses[found++] = &planned->uses[i];
  if (!uses[0]) return false;
  double first = qf_use_scale(uses[0]), second = uses[1] ? qf_use_scale(uses[1]) : 0;
  const QfScaleLimits *limits = qf_scale_limits(node->kernel.target);
  if (node->row->arithmetic == QF_EXPONENTIALS)
    return raise_scale(uses[0]->group, planned->bits, limits->least_exponent);
  QfGroup *group = qf_group_of(plan, result);
  if (node->row->arithmetic == QF_OVER) {
    double least = limits->least_dividend(planned->bits, second, qf_group_affine(group, planned->bits).scale);
    coarsen_use(plan, uses[0], least * QF_LIMIT_MARGIN);
    return false;
  }
  return raise_scale(group, planned->bits,
                     limits->result(node->row->arithmetic, planned->bits, first, second).scale * QF_LIMIT_MARGIN);
}

QfStatus qf_plan_scales(QfScalePlan *plan) {
  QF_TRY(start_groups(plan));
  QF_EACH (node, &plan->graph.nodes) group_node(plan, *node);
  QF_TRY(qf_tie_states(plan));
  spare_requantizes(plan);
  bool changed = true;
  for (int round = 0; changed; round++) {
    changed = false;
    QF_EACH (node, &plan->graph.nodes) {
      qf_plan_operand_scales(plan, *node);
      if (round < MAX_ROUNDS) changed |= respect_limits(plan, *node);
    }
  }
  return QF_OK;
}
