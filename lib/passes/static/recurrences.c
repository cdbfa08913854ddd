// Gives 16 bits to the state that an int8 loop accumulates, as the fused LSTM does to its gates and its cell.
// Such a value is rounded again at every step, and no weights damp the errors.
#include "passes/static/scale_plan.h"

// The position of the first op of the function that `end` returns from.
static size_t first_of_function(const QfScalePlan *plan, const QfNode *end) {
  size_t first = end->id;
  while (first > 0 && plan->graph.nodes.items[first - 1]->row->link != QF_LINK_RETURN) first--;
  return first;
}

// Marks with `stamp` what the returned value is computed from without weights. Says whether it is computed from itself.
static bool trace_back(const QfScalePlan *plan, const QfNode *end, size_t at, size_t *stamps, size_t stamp) {
  const QfGroup *port = qf_group_root(qf_node_plan(plan, end)->uses[at].group);
  bool accumulates = false;
  stamps[end->operands[at]->id] = stamp;
  for (size_t i = end->id, first = first_of_function(plan, end); i-- > first;) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool leads_there = false;
    QF_EACH_RESULT (result, node) leads_there |= stamps[result->id] == stamp;
    if (!leads_there || !qf_is_weightless_integer(plan, node)) continue;
    QF_EACH_OPERAND (operand, node) {
      if (operand->origin == QF_CONSTANT) continue;
      stamps[operand->id] = stamp;
      accumulates |= qf_group_of(plan, operand) == port && !(node->kernel.traits & QF_SAME_SCALE);
    }
  }
  return accumulates;
}

// Widens the ops that make the marked tensors, and the activations that squash them: those need the fine steps.
static void widen(QfScalePlan *plan, const QfNode *end, const size_t *stamps, size_t stamp) {
  for (size_t i = first_of_function(plan, end); i < end->id; i++) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool is_part = false;
    QF_EACH_RESULT (result, node) is_part |= stamps[result->id] == stamp;
    QF_EACH_OPERAND (operand, node) is_part |= stamps[operand->id] == stamp && node->row->flat_beyond > 0;
    if (is_part && qf_is_weightless_integer(plan, node) && qf_takes_width(plan, node, 16))
      qf_node_plan(plan, node)->bits = 16;
  }
}

void qf_plan_recurrences(QfScalePlan *plan) {
  size_t *stamps = QF_NEW(plan->arena, size_t, plan->graph.tensors.count), stamp = 0;
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *end = *item;
    if (!qf_node_plan(plan, end)->ends_loop_body) continue;
    QF_EACH_OPERAND (carried, end) {
      QfGroup *port = qf_node_plan(plan, end)->uses[carried_at].group;
      if (!port || qf_group_root(port)->bits != 8 || !trace_back(plan, end, carried_at, stamps, ++stamp)) continue;
      widen(plan, end, stamps, stamp);
      qf_group_root(port)->bits = 16;
    }
  }
}
