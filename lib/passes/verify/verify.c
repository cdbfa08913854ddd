// qf-verify: finds what the runtime would refuse or, worse, get wrong without a word.
#include "passes/verify/verify.h"

void qf_breach(QfPassRun *run, MlirOperation op, MlirValue value, const char *rule, const char *detail) {
  if (!run->job->report) {
    qf_pass_fail(run, op, "breaks a rule of the runtime: %s%s%s", rule, detail ? ": " : "", detail ? detail : "");
    return;
  }
  QfDecision breach = {.kind = QF_BREACH, .reason = rule, .detail = detail};
  qf_pass_decide(run, op, value.ptr ? value : qf_result(op, 0), breach);
}

static QfStatus run(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    qf_verify_weights_op(run, *op);
    qf_verify_static_op(run, *op);
  }
  return QF_OK;
}

const QfPass qf_verify = {
    .name = "qf-verify",
    .summary = "Check a quantized model against the rules of LiteRT's kernels",
    .description =
        "Each breach is an error at its op. Most of these mistakes give wrong numbers and no error in the runtime. "
        "`quantfold quantize` runs this pass before it writes, and `quantfold inspect` shows what it finds.",
    .nests = true,
    .run = run,
};
