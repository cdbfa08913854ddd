// Leaves the ops that border on a float stretch in float too, where that takes fewer conversions.
// A layer norm's mean and offset would otherwise be rounded, each between a quantize and a dequantize.
#include "passes/static/scale_plan.h"

// Integer ops without weights that are connected by their tensors. Only the root of a tree is current.
typedef struct Border {
  struct Border *parent;
  int64_t saved;  // Conversions, if all its ops were float.
  bool at_pole;   // It borders on a variance or a divisor, which would magnify its rounding.
} Border;

// What makes and reads a tensor.
typedef struct {
  Border *border;
  bool has_float, has_integer, at_pole;  // Ops outside the border.
} Sides;

static Border *root_of(Border *border) {
  for (; border->parent; border = border->parent) {
    if (border->parent->parent) border->parent = border->parent->parent;
  }
  return border;
}

// An op that the recipe leaves float counts as an integer one, so that one op's scheme does not change another's.
static void add_side(const QfScalePlan *plan, const QfNode *node, Border *border, Sides *sides) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  if (!qf_is_weightless_integer(plan, node)) {
    *(planned->reason || planned->hybrid ? &sides->has_float : &sides->has_integer) = true;
    sides->at_pole |= planned->reason == qf_near_pole;
  } else if (!sides->border) {
    sides->border = border;
  } else if (root_of(border) != root_of(sides->border)) {
    root_of(border)->parent = root_of(sides->border);
  }
}

void qf_plan_borders(QfScalePlan *plan) {
  if (plan->strict) return;
  Border *borders = QF_NEW(plan->arena, Border, plan->graph.nodes.count);
  Sides *sides = QF_NEW(plan->arena, Sides, plan->graph.tensors.count);
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    QF_EACH_OPERAND (operand, node) {
      if (operand->origin != QF_CONSTANT) add_side(plan, node, &borders[node->id], &sides[operand->id]);
    }
    QF_EACH_RESULT (result, node) add_side(plan, node, &borders[node->id], &sides[result->id]);
  }
  QF_EACH (tensor, &plan->graph.tensors) {
    const Sides *own = &sides[(*tensor)->id];
    if (!own->border) continue;
    Border *border = root_of(own->border);
    border->saved += own->has_float - (own->has_integer || !(*tensor)->producer);
    border->at_pole |= own->at_pole;
  }
  QF_EACH (node, &plan->graph.nodes) {
    const Border *border = root_of(&borders[(*node)->id]);
    if (border->saved > 0 || (border->saved == 0 && border->at_pole)) qf_keep_float(plan, *node, qf_among_floats);
  }
}
