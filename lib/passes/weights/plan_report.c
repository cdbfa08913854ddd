// Puts the planner's verdicts into words.
#include <inttypes.h>

#include "passes/weights/plan.h"

static const char *reason_for(QfArena *arena, const QfWeightUse *use) {
  static const char *const reasons[] = {
      [QF_USE_ALREADY_QUANTIZED] = "quantized already",
      [QF_USE_NOT_CONSTANT] = "not a float32 constant",
      [QF_USE_SKIPPED] = "skipped by a flag or the recipe",
      [QF_USE_NOT_FINITE] = "not finite",
      [QF_USE_OVERFLOWS] = "too large for float16",
      [QF_USE_FLUSHES] = "too small for float16, which would flush it to zero",
      [QF_USE_IN_FLOAT_GROUP] = "part of an op that cannot mix float and quantized weights",
  };
  if (use->verdict == QF_USE_QUANTIZED) return use->fallback;
  if (use->verdict != QF_USE_TOO_SMALL) return reasons[use->verdict];
  return qf_arena_format(arena, "under the threshold of %" PRId64 " elements", QF_MAX(use->choice.min_elements, 1));
}

void qf_warn_float_group(QfPassRun *run, const QfWeightUse *culprit) {
  const char *cause = qf_arena_format(&run->arena, "is %s", reason_for(&run->arena, culprit));
  if (culprit->verdict == QF_USE_TOO_SMALL)
    cause = qf_arena_format(&run->arena, "has %" PRId64 " elements, fewer than the threshold of %" PRId64,
                            qf_type_of(culprit->value).count, QF_MAX(culprit->choice.min_elements, 1));
  QfDecision decision = {
      .kind = QF_NOTE,
      .reason = "stays float, since its kernel cannot mix float and quantized weights",
      .detail = qf_arena_format(&run->arena, "operand %" PRIdPTR " %s", culprit->operand, cause),
      .warns = true,
  };
  qf_pass_decide(run, culprit->op, qf_result(culprit->op, 0), decision);
}

static void report_use(QfPassRun *run, const QfWeightUse *use) {
  QfDecision decision = {.kind = QF_WEIGHT_FLOAT, .reason = reason_for(&run->arena, use)};
  if (use->verdict == QF_USE_QUANTIZED) {
    decision.kind = QF_WEIGHT_QUANTIZED;
    decision.format = qf_form_name(&run->arena, use->form);
  }
  if (use->verdict == QF_USE_ALREADY_QUANTIZED) decision.kind = QF_WEIGHT_KEPT;
  decision.warns = use->verdict == QF_USE_NOT_FINITE && !(use->traits & QF_WHOLE);
  qf_pass_decide(run, use->op, use->value, decision);
}

// Large constants that no op reads as weights would otherwise leave the file's size unexplained.
static void report_other_constants(QfPassRun *run, const QfMap *reported) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    QfConstant constant;
    MlirValue value = qf_result(*op, 0);
    if (!qf_is_f32(value) || !qf_is_used(value) || qf_map_get(reported, QF_KEY(value))) continue;
    if (!qf_constant_of(value, &constant) || constant.type.count < QF_DEFAULT_MIN_ELEMENTS) continue;
    MlirOperation reader = mlirOpOperandGetOwner(mlirValueGetFirstUse(value));
    if (qf_op_is(reader, "tfl.quantize") || qf_op_is(reader, "tfl.cast")) continue;
    qf_pass_decide(run, reader, value,
                   (QfDecision){.kind = QF_WEIGHT_FLOAT, .reason = "not a weight, but a bias, mask or other constant"});
  }
}

void qf_report_weight_plan(QfPassRun *run, const QfWeightPlan *plan) {
  QfMap values = {0}, outcomes = {0};
  QF_EACH (use, &plan->uses) {
    // What the static passes deferred, they have reported.
    MlirValue stored = qf_is_f32(use->value) ? qf_operand(qf_producer(use->value), 0) : use->value;
    if (use->verdict == QF_USE_NOT_CONSTANT || (stored.ptr && qf_is_deferred(stored))) continue;
    qf_map_add(&run->arena, &values, QF_KEY(use->value));
    // One decision for each tensor and outcome, however many ops share it. A value's address is a multiple of 8.
    if (qf_map_add(&run->arena, &outcomes, QF_KEY(use->value) + (use->verdict == QF_USE_QUANTIZED)))
      report_use(run, use);
  }
  if (run->job->report) report_other_constants(run, &values);
}
