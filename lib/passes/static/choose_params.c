// qf-choose-params: turns measured ranges into the scales of integer ops.
#include "passes/static/scale_plan.h"
#include "passes/verify/strict_failure.h"

typedef struct {
  QfGraphOptions graph;
  bool per_tensor, strict, keep_islands, for_speed;
  double headroom;
  QfPortOptions ports;
} Options;

static QfStatus start_plan(QfPassRun *run, QfScalePlan *plan) {
  const Options *options = run->options;
  *plan = (QfScalePlan){.run = run,
                        .arena = &run->arena,
                        .strict = options->strict,
                        .keeps_islands = options->strict || options->keep_islands,
                        .for_speed = options->for_speed && !options->strict,
                        .headroom = options->headroom};
  if (!(plan->headroom >= 1 && plan->headroom <= 256)) return qf_usage_error("the headroom must be from 1 to 256");
  QF_TRY(qf_port_rules_parse(&run->arena, &options->ports, &plan->port_rules));
  QF_TRY(qf_graph_read(run, &options->graph, &plan->graph));
  QF_EACH (node, &plan->graph.nodes) (*node)->choice.per_tensor |= options->per_tensor;
  return QF_OK;
}

static void report_node(const QfScalePlan *plan, const QfNode *node, QfRefusedOps *refused) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  MlirValue result = qf_result(node->op, 0);
  if (planned->bits) {
    QfDecision decision = {.kind = QF_OP_INTEGER, .format = planned->bits == 8 ? "int8" : "int16x8"};
    qf_pass_decide(plan->run, node->op, result, decision);
  } else if (planned->reason && plan->strict) {
    QF_PUSH(plan->arena, refused, (QfRefusedOp){node->op, planned->reason});
  } else if (planned->reason) {
    QfDecision decision = {.kind = QF_OP_FLOAT, .reason = planned->reason, .warns = !plan->run->job->report};
    qf_pass_decide(plan->run, node->op, result, decision);
  }
}

static QfStatus run(QfPassRun *run) {
  QfScalePlan plan;
  QF_TRY(start_plan(run, &plan));
  QF_TRY(qf_plan_kernels(&plan));
  qf_plan_hazards(&plan);
  qf_plan_indices(&plan);
  QF_TRY(qf_plan_ports(&plan));
  qf_plan_fragile(&plan);
  qf_plan_borders(&plan);
  qf_plan_recurrences(&plan);
  qf_plan_widths(&plan);
  QfRefusedOps refused = {0};
  QF_EACH (node, &plan.graph.nodes) report_node(&plan, *node, &refused);
  qf_fail_strictly(run, &refused);
  if (run->failed) return QF_OK;
  QF_TRY(qf_plan_low_bits(&plan));
  qf_warn_fragile(&plan);
  QF_TRY(qf_plan_scales(&plan));
  return qf_apply_scale_plan(&plan);
}

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, graph, qf_graph_options),
    QF_BOOL_OPTION(Options, per_tensor, "per-tensor", false, "One scale for each weight"),
    QF_BOOL_OPTION(Options, strict, "strict", false, "Fail if an op would stay float"),
    QF_BOOL_OPTION(Options, keep_islands, "keep-islands", false, "Make ops integer even between float ones"),
    QF_BOOL_OPTION(Options, for_speed, "for-speed", false, "Leave an op float if the target's int8 kernel is slower"),
    QF_FLOAT_OPTION(Options, headroom, "headroom", "1", "How many times its measured range an int16 activation covers"),
    QF_OPTION_GROUP_OF(Options, ports, qf_port_options),
    {0},
};

const QfPass qf_choose_params = {
    .name = "qf-choose-params",
    .summary = "Turn measured ranges into the scales of integer ops",
    .description =
        "Replaces the `quantfork.stats` ops with quantize and dequantize ops around each op that can run in integers, "
        "and marks that op `qf.integer`. Loops, branches, composites and variables get their integer types here.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
