// Puts the planner's verdicts into words.
#include <inttypes.h>

#include "constants/derived.h"
#include "ir/tensors.h"
#include "ops/layer.h"
#include "passes/weights/plan.h"
#include "recipe/pin.h"

// The most ops that are followed from a weight operand back to the stored tensor.
enum { MAX_STEPS = 4 };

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
  if (use->verdict == QF_USE_SKIPPED && qf_pinned_reason(use->op)) return qf_pinned_reason(use->op);
  if (use->verdict == QF_USE_UNFIT) return qf_arena_format(arena, "unfit for the target, since %s", use->fallback);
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
  QfConstant constant;
  if (!decision.format && qf_constant_of(use->value, &constant) && qf_is_float16_as_stored(&constant))
    decision.format = qf_weight_format(16)->name;
  if (use->verdict == QF_USE_ALREADY_QUANTIZED) decision.kind = QF_WEIGHT_KEPT;
  decision.warns = use->verdict == QF_USE_NOT_FINITE && !(use->kernel.traits & QF_WHOLE);
  if (decision.warns) decision.detail = "it holds NaN or infinity, so it stays float";
  qf_pass_decide(run, use->op, use->value, decision);
}

static bool has_only_constant_parameters(MlirOperation op) {
  for (intptr_t i = 1; i < mlirOperationGetNumOperands(op); i++)
    if (!qf_is_constant_op(qf_producer(qf_operand(op, i)))) return false;
  return true;
}

// Why a tensor that the model stores is out of the planner's reach, or NULL if the value is no such tensor.
static const char *reason_out_of_reach(MlirValue value, bool is_operand) {
  MlirAttribute info = qf_tensor_info(value);
  QfConstant constant;
  if (qf_entry(info, "sparsity").ptr) return "sparse";
  if (qf_entry(info, "external_buffer").ptr) return "stored in another file";
  return !is_operand && qf_is_f32(value) && qf_constant_of(value, &constant)
             ? "transposed or otherwise changed on the way to its op"
             : NULL;
}

// An operand that is not a plain constant may still be a weight to the model's author.
static void report_indirect_use(QfPassRun *run, const QfWeightUse *use, QfMap *reported) {
  MlirValue value = use->value;
  for (int step = 0; step <= MAX_STEPS && value.ptr && !qf_is_deferred(value); step++) {
    const char *reason = reason_out_of_reach(value, step == 0);
    if (reason) {
      QfDecision decision = {.kind = QF_WEIGHT_FLOAT, .reason = reason};
      if (!qf_is_f32(value)) decision = (QfDecision){.kind = QF_WEIGHT_KEPT, .reason = "quantized already"};
      if (qf_map_add(&run->arena, reported, QF_KEY(value))) qf_pass_decide(run, use->op, value, decision);
      return;
    }
    MlirOperation producer = qf_producer(value);
    if (!producer.ptr || !has_only_constant_parameters(producer)) return;
    value = qf_operand(producer, 0);
  }
}

static const char *reason_for_other(MlirOperation reader) {
  const QfOpRow *row = qf_op_row(reader);
  if (row && (row->link == QF_LINK_LOOP || row->link == QF_LINK_BRANCH || row->link == QF_LINK_CALL))
    return "passed to a loop, branch or composite";
  return "not a weight, but a bias, mask or other constant";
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
    if (qf_is_view(reader, QF_VIEW_NARROWING)) continue;
    qf_pass_decide(run, reader, value, (QfDecision){.kind = QF_WEIGHT_FLOAT, .reason = reason_for_other(reader)});
  }
}

// Says once what a form behind a dequantize costs in speed.
static void report_slow_forms(QfPassRun *run, const QfWeightPlan *plan) {
  QF_EACH (use, &plan->uses) {
    if (use->verdict != QF_USE_QUANTIZED || !use->kernel.target || qf_schemes[use->choice.scheme].hybrid) continue;
    const QfKernelCall call = {use->row, use->op, 0, use->operand, use->form};
    const char *fault = qf_kernel_fault(use->kernel.target, &call, QF_SLOW);
    if (!fault || qf_kernel_fault(use->kernel.target, &call, QF_AVOIDED)) continue;
    qf_pass_note(run, false, fault, NULL);
    return;
  }
}

void qf_report_weight_plan(QfPassRun *run, const QfWeightPlan *plan) {
  QfMap values = {0}, outcomes = {0};
  QF_EACH (use, &plan->uses) {
    // What the static passes deferred, they have reported.
    MlirValue stored = qf_layer_operand(use->op, use->operand).stored;
    if (use->verdict == QF_USE_NOT_CONSTANT || (stored.ptr && qf_is_deferred(stored))) continue;
    qf_map_add(&run->arena, &values, QF_KEY(use->value));
    // One decision for each tensor and outcome, however many ops share it. A value's address is a multiple of 8.
    if (qf_map_add(&run->arena, &outcomes, QF_KEY(use->value) + (use->verdict == QF_USE_QUANTIZED)))
      report_use(run, use);
  }
  if (!run->job->report) return;
  report_slow_forms(run, plan);
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_NOT_CONSTANT && qf_is_f32(use->value)) report_indirect_use(run, use, &values);
  }
  report_other_constants(run, &values);
}
