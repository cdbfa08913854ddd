// Keeps ops away from integer kernels that exist, but do not suit the measured values, or are slow.
#include "passes/static/scale_plan.h"

static QfInterval compared_range(const QfNode *node) {
  QfInterval range = {0, 0};
  QF_EACH_OPERAND (operand, node) range = qf_interval_hull(range, qf_tensor_range(operand));
  return range;
}

double qf_compared_step(const QfNode *node, unsigned bits) {
  return node->kernel.traits & QF_COARSE ? qf_affine_step(compared_range(node), bits) : 0;
}

double qf_max_compared_step(const QfScalePlan *plan, const QfNode *node, unsigned bits) {
  if (!(node->kernel.traits & QF_COARSE)) return INFINITY;
  return qf_scale_limits(node->kernel.target)->max_compared / QF_LIMIT_MARGIN / (bits > 8 ? plan->headroom : 1);
}

// Comparisons resolve 1/256 of a unit, which is too little for a tensor that is much smaller than one. They go wrong
// for one that is much larger, too.
static void avoid_coarse_kernels(QfScalePlan *plan) {
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    unsigned bits = qf_node_plan(plan, node)->bits;
    if (!(node->kernel.traits & QF_COARSE) || !bits) continue;
    QfInterval range = compared_range(node);
    if (range.max > range.min && range.max - range.min < 0.25) {
      qf_keep_float(plan, node, "its integer kernel cannot tell such small values apart");
    } else if (qf_compared_step(node, bits) > qf_max_compared_step(plan, node, bits)) {
      if (plan->strict && qf_takes_width(plan, node, 16))
        qf_node_plan(plan, node)->bits = 16;
      else
        qf_keep_float(plan, node, "its integer kernel compares such wide values wrongly");
    }
  }
}

// A log softmax ends at -16 in int8, however far its logits lie apart.
static void avoid_clipped_results(QfScalePlan *plan) {
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    const QfTensor *result = qf_first_result(node);
    double lowest = node->kernel.fixed.min;
    if (lowest >= 0 || !result || !qf_node_plan(plan, node)->bits || result->measured.range.min >= 2 * lowest) continue;
    if (plan->strict)
      qf_pass_decide(plan->run, node->op, result->value,
                     (QfDecision){.kind = QF_NOTE,
                                  .reason = "an integer kernel clips its results",
                                  .detail = qf_arena_format(plan->arena, "at %g; the samples reach %.0f", lowest,
                                                            result->measured.range.min)});
    else
      qf_keep_float(plan, node, "its integer kernel would clip its results");
  }
}

void qf_avoid_unfit_kernels(QfScalePlan *plan) {
  avoid_coarse_kernels(plan);
  avoid_clipped_results(plan);
}

void qf_avoid_slow_kernels(QfScalePlan *plan) {
  QF_EACH (node, &plan->graph.nodes) {
    unsigned bits = qf_node_plan(plan, *node)->bits;
    const char *fault = bits ? qf_integer_fault(*node, bits, QF_SLOW) : NULL;
    if (fault) qf_keep_float(plan, *node, fault);
  }
}
