// Gives the layers of a scheme with low-bit weights that format, where their kernels take it, and searches the scales.
#include "ops/layer.h"
#include "passes/rounding/scales.h"
#include "passes/static/scale_plan.h"

typedef struct {
  const QfNode *node;
  size_t at;
  QfUsePlan *use;
  const QfNumberFormat *format;
} Candidate;

static const char *form_fault(const Candidate *c, int axis) {
  const QfKernelCall call = {c->node->row, c->node->op, QF_INT8, (intptr_t)c->at, {c->format->bits, axis, 0}};
  return qf_kernel_fault(c->node->kernel.target, &call, QF_AVOIDED);
}

// Why the weight cannot have the format, or NULL.
static const char *obstacle(QfArena *arena, const Candidate *c) {
  QfLayer layer;
  const char *name = c->format->name;
  if (!qf_layer_of(c->node->op, &layer))
    return qf_arena_format(arena, "only convolutions and fully connected ops take %s beside int8", name);
  if (layer.is_depthwise)
    return qf_arena_format(arena, "a depthwise convolution has too few weights to gain from %s", name);
  return form_fault(c, c->use->axis) ? form_fault(c, -1) : NULL;
}

static QfScaleSearch narrow(QfScalePlan *plan, const Candidate *c) {
  QfUsePlan *use = c->use;
  const QfConstant *source = &use->scan->constant;
  use->bits = (unsigned)c->format->bits;
  qf_spare_scales(plan, c->node, c->at);
  use->scale_count = use->axis < 0 ? 1 : use->scan->channels;
  use->searched = QF_NEW(plan->arena, float, use->scale_count);
  QfScaleLayout layout = {c->format, qf_inner_size(&source->type, use->axis), use->scale_count, false};
  return (QfScaleSearch){source, layout, .out_scales = use->searched};
}

QfStatus qf_plan_low_bits(QfScalePlan *plan) {
  QF_VEC(Candidate) candidates = {0};
  QfMap wide = {0};
  QF_EACH (node, &plan->graph.nodes) {
    QfNodePlan *planned = qf_node_plan(plan, *node);
    QF_EACH_OPERAND (operand, *node) {
      Candidate c = {*node, operand_at, &planned->uses[operand_at], qf_scheme_format((*node)->choice.scheme)};
      if (!c.use->scan || !(planned->bits || planned->hybrid)) continue;
      bool is_wanted = qf_is_low_bit(c.format) && qf_operands_have((*node)->row->weights, (intptr_t)c.at);
      if (is_wanted) c.use->fallback = obstacle(plan->arena, &c);
      if (is_wanted && !c.use->fallback)
        QF_PUSH(plan->arena, &candidates, c);
      else
        qf_map_add(plan->arena, &wide, (uintptr_t)operand->constant.data);
    }
  }
  QF_VEC(QfScaleSearch) searches = {0};
  QF_EACH (c, &candidates) {
    // A tied weight is smaller as one tensor in the wider format than as one in each.
    if (qf_map_get(&wide, (uintptr_t)c->use->scan->constant.data)) {
      c->use->fallback = "it is tied to a weight in int8";
      continue;
    }
    QF_PUSH(plan->arena, &searches, narrow(plan, c));
  }
  return qf_search_scales(plan->run->job, searches.items, searches.count, "Choosing scales");
}
