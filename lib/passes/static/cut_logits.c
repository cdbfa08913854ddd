// qf-cut-logits: cuts the ranges of logits that the application passes through a sigmoid, where that is flat.
#include "ir/ports.h"
#include "ops/output_use.h"
#include "passes/static/graph.h"
#include "passes/static/passes.h"

typedef struct {
  QfGraphOptions graph;
  QfStrings uses;
} Options;

typedef struct {
  QfGraph graph;
  QfGivenUses uses;
  size_t *flat_uses;  // By tensor: how many of its uses end in a sigmoid.
  double max_overshoot;
} Cutting;

static bool is_entry(QfPassRun *run, MlirOperation function) {
  return qf_has_attr(function, "tf_saved_model.exported_names") || qf_pass_subgraph(run, function) == 0;
}

static void mark_outputs(Cutting *cutting, const QfNode *end) {
  MlirOperation function = qf_function_of(end->op);
  for (size_t i = 0; i < end->operand_count; i++) {
    MlirValue value = qf_operand(end->op, (intptr_t)i);
    QfOutputUse use;
    if (!value.ptr) continue;
    const char *port = qf_port_name(function, QF_OUTPUTS, (intptr_t)i);
    if (qf_given_output_use(&cutting->uses, port, qf_through_stats(value), &use) && use == QF_USE_SIGMOID &&
        end->operands[i])
      cutting->flat_uses[end->operands[i]->id]++;
  }
}

// The cut range counts as set by hand, so that no later pass takes the far logits for a mask or for outliers.
static void cut(const Cutting *cutting, QfTensor *tensor) {
  QfInterval range = tensor->measured.range, flat = {-QF_SIGMOID_FLAT, QF_SIGMOID_FLAT};
  if (!tensor->stats.ptr || tensor->measured.by_hand) return;
  QfInterval kept = qf_interval_hull(flat, qf_interval_times(range, 1 / cutting->max_overshoot));
  if (range.min >= kept.min && range.max <= kept.max) return;
  // Samples in which nothing is found must not keep a score from rising over the threshold.
  range.max = fmax(range.max, QF_SIGMOID_FLAT / 2);
  qf_tensor_remeasure(tensor, (QfMeasured){.range = qf_interval_clamp(range, kept), .by_hand = true});
}

static void cut_results(Cutting *cutting, const QfNode *node) {
  bool is_flat = qf_first_result(node) && !node->row->state && !node->row->link;
  QF_EACH_RESULT (result, node) is_flat &= result->use_count && cutting->flat_uses[result->id] == result->use_count;
  if (!is_flat) return;
  if (qf_wanted_bits(node) == 8) {
    QF_EACH_RESULT (result, node) cut(cutting, result);
  }
  if (!(node->row->traits & QF_COPIES)) return;
  QF_EACH_OPERAND (operand, node) cutting->flat_uses[operand->id]++;
}

static QfStatus run(QfPassRun *run) {
  const Options *options = run->options;
  Cutting cutting = {.max_overshoot = qf_scale_limits(qf_job_target(run->job))->max_overshoot};
  QF_TRY(qf_parse_output_uses(&run->arena, &options->uses, &cutting.uses));
  if (!cutting.uses.count) return QF_OK;
  QF_TRY(qf_graph_read(run, &options->graph, &cutting.graph));
  cutting.flat_uses = QF_NEW(&run->arena, size_t, cutting.graph.tensors.count);
  for (size_t i = cutting.graph.nodes.count; i-- > 0;) {
    const QfNode *node = cutting.graph.nodes.items[i];
    if (node->row->link != QF_LINK_RETURN) {
      cut_results(&cutting, node);
    } else if (is_entry(run, qf_function_of(node->op))) {
      mark_outputs(&cutting, node);
    }
  }
  return qf_check_uses_matched(&cutting.uses);
}

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, graph, qf_graph_options),
    QF_OUTPUT_USE_OPTION(Options, uses),
    {0},
};

const QfPass qf_cut_logits = {
    .name = "qf-cut-logits",
    .summary = "Cut the int8 ranges of logits that the application passes through a sigmoid",
    .description =
        "An output whose use is `sigmoid` needs only the range from -8 to 8, and so do the tensors that are merely "
        "reshaped or concatenated into it. A range stays as wide as the target's kernels need to saturate.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
