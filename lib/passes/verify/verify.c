// qf-verify: finds what the runtime would refuse or, worse, get wrong without a word.
#include "passes/verify/verify.h"

#include "targets/list.h"

typedef struct {
  int target;
  bool lists_cpu_ops;
} Options;

void qf_breach(QfPassRun *run, MlirOperation op, MlirValue value, const char *rule, const char *detail) {
  if (!run->job->report) {
    qf_pass_fail(run, op, "breaks a rule of the runtime: %s%s%s", rule, detail ? ": " : "", detail ? detail : "");
    return;
  }
  QfDecision breach = {.kind = QF_BREACH, .reason = rule, .detail = detail};
  qf_pass_decide(run, op, value.ptr ? value : qf_result(op, 0), breach);
}

static QfStatus run(QfPassRun *run) {
  const QfJob *given = run->job;
  QfJob job = *given;
  job.target = qf_pass_target(run, ((const Options *)run->options)->target);
  run->job = &job;
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    qf_verify_weights_op(run, *op);
    qf_verify_static_op(run, *op);
  }
  if (((const Options *)run->options)->lists_cpu_ops) qf_report_ops_on_cpu(run);
  run->job = given;
  return QF_OK;
}

static const QfOption options[] = {
    QF_TARGET_OPTION(Options, target),
    QF_BOOL_OPTION(Options, lists_cpu_ops, "ops-on-cpu", false,
                   "Warn of each op that the target's accelerator leaves to the CPU"),
    {0},
};

const QfPass qf_verify = {
    .name = "qf-verify",
    .summary = "Check a quantized model against the rules of the target's kernels",
    .description =
        "Each breach is an error at its op. Most of these mistakes give wrong numbers and no error in the runtime. "
        "`quantfold quantize` runs this pass before it writes, and `quantfold inspect` shows what it finds.",
    .options = options,
    .options_size = sizeof(Options),
    .nests = true,
    .run = run,
};
