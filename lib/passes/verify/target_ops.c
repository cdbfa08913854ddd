// What a target cannot run, or runs on its CPU: found before the work, and told after it.
#include "ir/tensors.h"
#include "ops/table.h"
#include "ops/views.h"
#include "passes/legalize/passes.h"
#include "passes/verify/verify.h"
#include "targets/list.h"
#include "targets/support.h"

enum { MAX_NAMED = 8 };

static const char *kind_of(MlirOperation op) {
  return qf_is_custom(op) ? qf_as_string(qf_attr(op, "custom_code"), qf_op_name(op)) : qf_op_name(op);
}

// The first op of each kind and reason.
typedef struct {
  QfMap seen;
  QfText text;
  size_t count;
} Findings;

static void add_finding(QfArena *arena, Findings *findings, MlirOperation op, const char *why) {
  if (!qf_map_add(arena, &findings->seen, (uintptr_t)kind_of(op) * 31 + (uintptr_t)why)) return;
  if (findings->count++ == MAX_NAMED)
    qf_text_add(&findings->text, "; and more, which `quantfold inspect --target` lists");
  if (findings->count > MAX_NAMED) return;
  qf_text_add(&findings->text, "%s%s '%s' (%s)", findings->count > 1 ? "; " : "", kind_of(op),
              qf_tensor_name(qf_result(op, 0)), why);
}

// A custom op may be one that the user registers. Later passes may take in a dequantize of integers, or mend it.
static bool is_fatal(MlirOperation op) {
  return !qf_is_custom(op) && !qf_type_of(qf_viewed(qf_result(op, 0), QF_VIEW_DEQUANTIZE)).quantized;
}

// If it stays after all, the check after calibration finds it.
static bool goes_once_measured(QfPassRun *run, MlirOperation op) {
  return qf_row_or_empty(op)->idiom == QF_FAKES_QUANTIZATION && qf_planned_bits(run, run->job->recipe, op);
}

static QfStatus check_ops(QfPassRun *run) {
  const QfTarget *target = qf_job_target(run->job);
  if (!qf_is_restricted(target)) return QF_OK;
  Findings lacking = {0}, on_cpu = {0};
  QfOps ops = qf_ops_within(&run->arena, run->root);
  bool is_early = ((const QfCheckOpsOptions *)run->options)->is_early;
  QF_EACH (op, &ops) {
    if (is_early && goes_once_measured(run, *op)) continue;
    const char *why = is_fatal(*op) ? qf_op_fault(target, *op) : NULL;
    if (why) add_finding(&run->arena, &lacking, *op, why);
    why = qf_why_on_cpu(target, *op, qf_planned_bits(run, run->job->recipe, *op));
    if (why && qf_why_on_cpu(target, *op, 0)) add_finding(&run->arena, &on_cpu, *op, why);
  }
  const char *lacked = qf_text_move_to(&lacking.text, &run->arena), *left = qf_text_move_to(&on_cpu.text, &run->arena);
  if (lacking.count) return qf_error("%s cannot run this model, even in float: %s", target->title, lacked);
  if (on_cpu.count && run->job->console && is_early)
    qf_warn(run->job->console, "these ops will run on the CPU, not on %s: %s", target->accelerator->title, left);
  return QF_OK;
}

void qf_report_ops_on_cpu(QfPassRun *run) {
  const QfTarget *target = qf_job_target(run->job);
  if (!target->accelerator) return;
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    const char *why = qf_why_on_cpu(target, *op, 0);
    if (!why) continue;
    QfDecision decision = {.kind = QF_OP_ON_CPU, .reason = why, .warns = !run->job->report};
    decision.detail = decision.warns ? "it will run on the CPU" : qf_is_custom(*op) ? kind_of(*op) : NULL;
    qf_pass_decide(run, *op, qf_result(*op, 0), decision);
  }
}

// The first op that the target would refuse, get wrong or leave to the CPU; or null.
static MlirOperation first_misfit(QfPassRun *run, const QfOps *ops, const QfTarget *target) {
  QfReport breaches = {0};
  const QfJob job = {.target = target, .report = &breaches};
  QfPassRun trial = {.context = run->context, .root = run->root, .job = &job};
  MlirOperation found = {0};
  for (size_t i = 0; i < ops->count && !found.ptr; i++) {
    qf_verify_weights_op(&trial, ops->items[i]);
    qf_verify_static_op(&trial, ops->items[i]);
    if (breaches.decisions.count || qf_why_on_cpu(target, ops->items[i], 0)) found = ops->items[i];
  }
  qf_arena_free(&trial.arena);
  qf_report_free(&breaches);
  return found;
}

void qf_note_unfit_targets(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QfText text = {0};
  for (const QfTarget *const *target = qf_targets; *target; target++) {
    if ((*target)->base != qf_job_target(run->job)) continue;
    MlirOperation op = first_misfit(run, &ops, *target);
    if (op.ptr)
      qf_text_add(&text, "%s%s (%s)", text.size ? " and " : "the result is unfit for ", (*target)->title, kind_of(op));
  }
  if (text.size) {
    qf_text_add(&text, "; see --target");
    qf_pass_note(run, false, qf_text_string(&text), NULL);
  }
  qf_text_free(&text);
}

static const QfOption options[] = {
    QF_BOOL_OPTION(
        QfCheckOpsOptions, is_early, "early", false,
        "Before calibration: pass over the ops that it removes, and name those that are sure to run on the CPU"),
    {0},
};

// A step of the pipeline, which is not registered.
QfPass const qf_check_ops = {.name = "qf-check-ops",
                             .summary = "Refuse ops that the target lacks",
                             .options = options,
                             .options_size = sizeof(QfCheckOpsOptions),
                             .run = check_ops};
