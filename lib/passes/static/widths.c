// Settles the width of ops and ports that gain nothing from their own, so that few conversions are needed.
#include "passes/static/scale_plan.h"

// What lies before or after a tensor: a width, or one of these.
enum { EITHER = 0, FLOAT = 1 };

const char qf_among_floats[] = "the ops around it are float";

static unsigned join(unsigned a, unsigned b) { return a == FLOAT || b == FLOAT ? FLOAT : QF_MAX(a, b); }
static unsigned side_of(unsigned bits) { return bits ? bits : FLOAT; }

static bool only_moves(const QfScalePlan *plan, const QfNode *node) {
  return qf_node_plan(plan, node)->bits && node->kernel.traits & QF_SAME_SCALE && !(node->row->traits & QF_DISCRETE) &&
         !qf_table_of(node);
}

static unsigned port_bits(QfGroup *group) {
  group = qf_group_root(group);
  return group->must_be_float ? 0 : group->bits;
}

// The width in which a dequantize that the model came with has its integers, or 0.
static unsigned dequantized_bits(const QfNode *node) {
  MlirValue from = qf_operand(node->op, 0);
  QfTensorType type = qf_type_of(from);
  double scale;
  int64_t zero_point;
  bool usable = qf_scale_of(from, &scale, &zero_point) && type.kind == QF_ELEMENT_INT &&
                (type.bits == 8 || (type.bits == 16 && !zero_point));
  return usable ? (unsigned)type.bits : 0;
}

static unsigned produced_bits(const QfScalePlan *plan, const QfTensor *tensor) {
  const QfTensorPlan *planned = qf_tensor_plan(plan, tensor);
  if (planned->is_port) return port_bits(planned->group);
  if (!tensor->producer) return planned->bits;
  if (tensor->producer->row->link == QF_LINK_DEQUANTIZE) return dequantized_bits(tensor->producer);
  return qf_node_plan(plan, tensor->producer)->bits;
}

static unsigned taken_bits(const QfScalePlan *plan, const QfNode *node, size_t at) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  if (!node->row->link) return planned->bits;
  return planned->uses[at].group ? port_bits(planned->uses[at].group) : planned->uses[at].bits;
}

static void set_width(QfScalePlan *plan, const QfNode *node, unsigned bits) {
  if (qf_takes_width(plan, node, bits)) qf_node_plan(plan, node)->bits = bits;
}

// For each op, what comes before it, looking through ops that only move values.
static unsigned *find_sources(QfScalePlan *plan) {
  unsigned *sources = QF_NEW(plan->arena, unsigned, plan->graph.nodes.count);
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    QF_EACH_OPERAND (operand, node) {
      unsigned bits = produced_bits(plan, operand);
      bool has_side = operand->producer || qf_tensor_plan(plan, operand)->is_port;
      unsigned side = has_side ? side_of(bits) : bits;
      if (operand->producer && only_moves(plan, operand->producer)) side = sources[operand->producer->id];
      sources[node->id] = join(sources[node->id], side);
    }
    if (!(node->row->traits & QF_DISCRETE) || !qf_node_plan(plan, node)->bits) continue;
    if (sources[node->id] > FLOAT)
      set_width(plan, node, sources[node->id]);
    else if (!plan->strict)
      qf_keep_float(plan, node, "its operands are float, and rounding them could only change its result");
  }
  return sources;
}

static void follow_neighbours(QfScalePlan *plan) {
  const unsigned *sources = find_sources(plan);
  unsigned *sinks = QF_NEW(plan->arena, unsigned, plan->graph.tensors.count);
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool moves = only_moves(plan, node);
    unsigned source = sources[i], sink = EITHER;
    QF_EACH_RESULT (result, node) sink = join(sink, sinks[result->id]);
    if (moves && (source > FLOAT || sink > FLOAT))
      set_width(plan, node, source > FLOAT && sink > FLOAT ? QF_MIN(source, sink) : QF_MAX(source, sink));
    else if (moves && (source == FLOAT || sink == FLOAT) && !plan->keeps_islands)
      qf_keep_float(plan, node, qf_among_floats);
    QF_EACH_OPERAND (operand, node) {
      unsigned bits = taken_bits(plan, node, operand_at);
      unsigned side = qf_node_plan(plan, node)->leaves_model ? bits : side_of(bits);
      sinks[operand->id] = join(sinks[operand->id], moves && bits && sink == EITHER ? EITHER : side);
    }
  }
}

// A lookup in computed values has no weights.
static bool is_anchor(const QfNode *node) {
  return node->row->link || qf_table_of(node) || (node->row->weights && !(node->row->traits & QF_LOOKS_UP));
}

// Integer ops without weights that have only float ops before and after them would cost accuracy and save nothing.
static void drop_islands(QfScalePlan *plan) {
  bool *fed = QF_NEW(plan->arena, bool, plan->graph.nodes.count);
  bool *needed = QF_NEW(plan->arena, bool, plan->graph.tensors.count);
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    fed[node->id] = is_anchor(node);
    QF_EACH_OPERAND (operand, node) {
      fed[node->id] |= produced_bits(plan, operand) && (!operand->producer || fed[operand->producer->id]);
    }
  }
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool feeds = is_anchor(node);
    QF_EACH_RESULT (result, node) feeds |= needed[result->id];
    if (!feeds && !fed[i]) qf_keep_float(plan, node, qf_among_floats);
    QF_EACH_OPERAND (operand, node) {
      needed[operand->id] |= feeds && (taken_bits(plan, node, operand_at) || qf_node_plan(plan, node)->leaves_model);
    }
  }
}

// A port stays float unless integers are written to it or read from it.
static void drop_idle_ports(QfScalePlan *plan) {
  QfMap busy = {0};
  QF_EACH (item, &plan->graph.nodes)
    QF_EACH_OPERAND (operand, *item) {
      const QfNode *node = *item;
      QfGroup *port = qf_node_plan(plan, node)->uses[operand_at].group;
      QfGroup *from = qf_group_of(plan, operand), *to = port ? qf_group_root(port) : NULL;
      if (from == to) continue;
      if (to && produced_bits(plan, operand)) qf_map_add(plan->arena, &busy, (uintptr_t)to);
      if (taken_bits(plan, node, operand_at)) qf_map_add(plan->arena, &busy, (uintptr_t)from);
    }
  QF_EACH (tensor, &plan->graph.tensors) {
    QfGroup *group = qf_group_of(plan, *tensor);
    if (group->is_port && !qf_map_get(&busy, (uintptr_t)group)) group->bits = 0;
  }
}

static void settle_link(QfScalePlan *plan, const QfNode *node) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  bool is_blocked = false;
  QF_EACH_OPERAND (operand, node) {
    QfUsePlan *use = &planned->uses[operand_at];
    use->bits = taken_bits(plan, node, operand_at);
    is_blocked |= use->group && qf_group_root(use->group)->must_be_float;
  }
  QF_EACH_RESULT (result, node) is_blocked |= qf_group_of(plan, result)->must_be_float;
  if (is_blocked && qf_wanted_bits(node) && node->row->link != QF_LINK_RETURN)
    planned->reason = "a value that it carries has no range that integers can serve";
}

void qf_plan_widths(QfScalePlan *plan) {
  follow_neighbours(plan);
  if (!plan->keeps_islands) {
    drop_islands(plan);
    drop_idle_ports(plan);
  }
  QF_EACH (tensor, &plan->graph.tensors) qf_tensor_plan(plan, *tensor)->bits = produced_bits(plan, *tensor);
  QF_EACH (node, &plan->graph.nodes) {
    if ((*node)->row->link) settle_link(plan, *node);
  }
}
