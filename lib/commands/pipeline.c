// The one road of every model.
#include "commands/pipeline.h"

#include "calibrate/gptq.h"
#include "commands/model_file.h"
#include "passes/verify/verify.h"
#include "passes/weights/passes.h"
#include "recipe/recipe.h"
#include "tflite/tflite.h"

enum { COPY_BYTES = 4 << 20 };

static bool picks_any(const QfRule *rule, MlirModule module) {
  QfArena arena = {0};
  QfOps functions = qf_functions(&arena, mlirModuleGetOperation(module));
  bool found = false;
  for (size_t i = 0; i < functions.count && !found; i++) {
    QfOps ops = qf_ops_within(&arena, functions.items[i]);
    QF_EACH (op, &ops) found = found || qf_rule_picks(rule, *op, (int32_t)i);
  }
  qf_arena_free(&arena);
  return found;
}

static void mark_used_flags(const QfRecipe *recipe, MlirModule module, bool *is_used) {
  for (size_t i = 0; i < recipe->rules.count; i++) {
    const QfRule *rule = &recipe->rules.items[i];
    is_used[i] = is_used[i] || (rule->flag && picks_any(rule, module));
  }
}

QfStatus qf_pipeline_transform(const QfPipeline *pipeline, MlirModule module) {
  const QfJob *job = &pipeline->job;
  if (pipeline->is_flag_used) mark_used_flags(job->recipe, module, pipeline->is_flag_used);
  if (qf_recipe_needs_stats(job->recipe)) QF_TRY(qf_run_static_pipeline(job, module, pipeline->statics));
  QF_TRY(qf_pass_run(&qf_prepare_dynamic_range, job, module, "policy=runtime"));
  QF_TRY(qf_pass_run(&qf_quantize, job, module, "policy=runtime enable-dynamic-range-quantization fold-weights=false"));
  QF_TRY(qf_pass_run(&qf_post_quantize, job, module, "policy=runtime"));
  if (!qf_recipe_has_int4(job->recipe)) return QF_OK;
  if (pipeline->runner) return qf_compensate_int4(pipeline->runner, job, module, pipeline->name);
  if (job->stats)
    qf_report_note(job->report, false, "the int4 scales are weighted by the statistics",
                   "compensating the rounding errors too needs the samples themselves, through --calibration");
  return QF_OK;
}

static QfStatus find_breaches(MlirModule module, QfReport *out_breaches) {
  QfJob job = {.report = out_breaches};
  return qf_pass_run(&qf_verify, &job, module, "%s", "");
}

static uint64_t breach_key(const QfDecision *breach) {
  uint64_t key = (uint64_t)(uint32_t)breach->subgraph << 32 | (uint32_t)breach->index;
  for (const char *at = breach->reason; *at; at++) key = key * 1099511628211U + (uint8_t)*at;
  return key;
}

// A breach that the input had already is a warning; a new one is an error.
static QfStatus judge_breaches(const QfJob *job, QfReport *breaches, QfBytes model) {
  QfReport old = {0};
  MlirModule input = {0};
  QfStatus status = qf_module_open(model, &input);
  if (!status) status = find_breaches(input, &old);
  qf_module_close(input);
  QfMap known = {0};
  QF_EACH (breach, &old.decisions) qf_map_add(&old.arena, &known, breach_key(breach));
  QF_EACH (breach, &breaches->decisions) {
    breach->warns = true;
    qf_report_add(job->report, *breach);
    if (!status && !qf_map_get(&known, breach_key(breach)))
      status = qf_error("the result would break a rule of the runtime, so nothing is written: %s",
                        qf_decision_text(&old.arena, breach));
  }
  qf_report_free(&old);
  return status;
}

static QfStatus verify(const QfJob *job, MlirModule module, QfBytes model) {
  QfReport breaches = {0};
  QfStatus status = find_breaches(module, &breaches);
  if (!status && breaches.decisions.count) status = judge_breaches(job, &breaches, model);
  qf_report_free(&breaches);
  return status;
}

static size_t count_changes(const QfReport *report) {
  return qf_report_count(report, QF_WEIGHT_QUANTIZED) + qf_report_count(report, QF_OP_INTEGER);
}

static QfStatus copy(const QfJob *job, QfBytes model, QfOutput *output, uint64_t base) {
  for (size_t done = 0; done < model.size; done += COPY_BYTES) {
    size_t size = QF_MIN(model.size - done, COPY_BYTES);
    QF_TRY(qf_output_write_at(output, base + done, model.data + done, size));
    qf_mapped_file_release(job->source, model.data + done, size);
  }
  return QF_OK;
}

QfStatus qf_pipeline_run(const QfPipeline *pipeline, QfBytes model, QfOutput *output, uint64_t base) {
  const QfJob *job = &pipeline->job;
  size_t changes = count_changes(job->report);
  MlirModule module = {0};
  QfStatus status = qf_module_open(model, &module);
  if (!status) status = qf_pipeline_transform(pipeline, module);
  if (!status) status = verify(job, module, model);
  status = qf_status_within(status, "%s", pipeline->name);
  bool is_unchanged = count_changes(job->report) == changes && !qf_recipe_needs_stats(job->recipe);
  if (!status && is_unchanged)
    status = copy(job, model, output, base);
  else if (!status)
    status = qf_tflite_export(module, output, (QfExportOptions){base, job->threads, job->source, job->console});
  qf_module_close(module);
  return status;
}
