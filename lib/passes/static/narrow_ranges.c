// qf-narrow-ranges: cuts from each range the part that no reader of the tensor can tell apart.
#include "passes/static/demands.h"
#include "passes/static/passes.h"

static void narrow(const QfScaleLimits *limits, QfTensor *tensor, QfInterval demand) {
  QfMeasured measured = tensor->measured;
  if (!tensor->stats.ptr || measured.by_hand || measured.masked || qf_interval_is_empty(demand)) return;
  demand = qf_interval_hull(demand, qf_interval_times(measured.range, 1 / limits->max_overshoot));
  measured.range = qf_interval_clamp(measured.range, demand);
  qf_tensor_remeasure(tensor, measured);
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  const QfScaleLimits *limits = qf_scale_limits(qf_job_target(run->job));
  QfInterval *demands = qf_no_demands(&run->arena, &graph);
  for (size_t i = graph.nodes.count; i-- > 0;) {
    const QfNode *node = graph.nodes.items[i];
    // A recurrent op reads its own result at the next step.
    if (!node->row->state)
      QF_EACH_RESULT (result, node) narrow(limits, result, demands[result->id]);
    qf_add_demands(node, demands);
  }
  QF_EACH (tensor, &graph.tensors) {
    if ((*tensor)->origin == QF_ARGUMENT) narrow(limits, *tensor, demands[(*tensor)->id]);
  }
  return QF_OK;
}

const QfPass qf_narrow_ranges = {
    .name = "qf-narrow-ranges",
    .summary = "Cut from each range the part that no reader can tell apart",
    .description =
        "A tensor that only a logistic, a tanh, a ReLU, a swish, a GELU, a max pool or a slice reads spends no "
        "integers on values that those flatten or drop.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
