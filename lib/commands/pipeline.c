// A model's bytes through import, qf-quantize-model and export.
#include "commands/pipeline.h"

#include "calibrate/input_grams.h"
#include "commands/model_file.h"
#include "targets/support.h"
#include "tflite/tflite.h"

enum { COPY_BYTES = 4 << 20 };

static QfStatus measure_grams(const void *context, MlirModule module, const QfBlas *blas, const QfGramRequest *requests,
                              size_t count) {
  const QfPipeline *pipeline = context;
  QfProgramSource model = {.name = pipeline->name, .module = module, .file = pipeline->job.source};
  return qf_measure_grams(pipeline->runner, pipeline->job.threads, blas, model, requests, count);
}

QfStatus qf_pipeline_transform(const QfPipeline *pipeline, MlirModule module) {
  const QfSampler sampler = {pipeline->runner ? measure_grams : NULL, pipeline, pipeline->cache};
  QfJob job = pipeline->job;
  job.sampler = pipeline->runner || pipeline->cache ? &sampler : NULL;
  QfPipelineOptions options = {.is_flag_used = pipeline->is_flag_used,
                               .only_checks_ops = pipeline->only_checks_ops,
                               .notes_unfit_targets = pipeline->notes_unfit_targets};
  if (pipeline->statics) options.statics = *pipeline->statics;
  return qf_pass_run_with(&qf_quantize_model, &job, module, &options);
}

static size_t count_changes(const QfReport *report) {
  return qf_report_count(report, QF_WEIGHT_QUANTIZED) + qf_report_count(report, QF_OP_INTEGER) +
         qf_report_count(report, QF_OP_REWRITTEN);
}

static QfStatus copy(const QfJob *job, QfBytes model, QfOutput *output, uint64_t base) {
  for (size_t done = 0; done < model.size; done += COPY_BYTES) {
    size_t size = QF_MIN(model.size - done, COPY_BYTES);
    QF_TRY(qf_output_write_at(output, base + done, model.data + done, size));
    qf_mapped_file_release(job->source, model.data + done, size);
  }
  return QF_OK;
}

// A copy has none of the clean-ups from `first` on.
static void forget_clean_ups(QfReport *report, size_t first) {
  size_t kept = first;
  for (size_t i = first; i < report->decisions.count; i++)
    if (report->decisions.items[i].kind != QF_CLEANED) report->decisions.items[kept++] = report->decisions.items[i];
  report->decisions.count = kept;
}

static void warn_if_larger(QfReport *report, size_t first, uint64_t before, uint64_t after) {
  bool has_expanded = false;
  for (size_t i = first; i < report->decisions.count; i++)
    has_expanded |= report->decisions.items[i].kind == QF_CLEANED && report->decisions.items[i].format;
  if (has_expanded && after > before)
    qf_report_note(report, true, "the result is larger than the input",
                   "its constants were sparse, float16 or computed from smaller ones, and are now written out; "
                   "`--without clean-up` keeps their form");
}

// A run that fails has no summary, and what was said of the model as a whole may be the cause.
static void pass_on_warnings(const QfJob *job, size_t first) {
  for (size_t i = first; i < job->report->decisions.count; i++) {
    const QfDecision *decision = &job->report->decisions.items[i];
    if (decision->warns && !decision->op) qf_warn(job->console, "%s", qf_decision_text(&job->report->arena, decision));
  }
}

static QfStatus write_model(const QfPipeline *pipeline, QfBytes model, QfOutput *output, uint64_t base,
                            bool *out_is_not_finite) {
  const QfJob *job = &pipeline->job;
  size_t changes = count_changes(job->report), first = job->report->decisions.count;
  MlirModule module = {0};
  QfStatus status = qf_module_open(model, &module);
  if (!status) status = qf_pipeline_transform(pipeline, module);
  if (status) pass_on_warnings(job, first);
  status = qf_status_within(status, "%s", pipeline->name);
  // Another target may need what the clean-ups have made of the model.
  bool needs_clean_ups = qf_is_restricted(qf_job_target(job)) && qf_report_count(job->report, QF_CLEANED);
  bool is_unchanged = count_changes(job->report) == changes && !qf_recipe_needs_stats(job->recipe) && !needs_clean_ups;
  if (!status && is_unchanged) {
    forget_clean_ups(job->report, first);
    status = copy(job, model, output, base);
  } else if (!status) {
    status = qf_tflite_export(module, output,
                              (QfExportOptions){base, job->threads, job->source, job->console, out_is_not_finite});
    if (!status) warn_if_larger(job->report, first, model.size, qf_output_size(output) - base);
  }
  qf_module_close(module);
  return status;
}

// Without samples, export finds the scales as it rounds, which reads each weight only once. If a weight then turns out
// not to be finite, it must stay float, so the work is done again with the weights read beforehand.
QfStatus qf_pipeline_run(const QfPipeline *pipeline, QfBytes model, QfOutput *output, uint64_t base) {
  QfPipeline hopeful = *pipeline;
  hopeful.job.defers_scales =
      !pipeline->runner && !pipeline->cache && !pipeline->job.stats && !qf_is_restricted(qf_job_target(&pipeline->job));
  size_t decisions = pipeline->job.report->decisions.count;
  uint64_t size = qf_output_size(output);
  bool is_not_finite = false;
  QF_TRY(write_model(&hopeful, model, output, base, &is_not_finite));
  if (!is_not_finite) return QF_OK;
  pipeline->job.report->decisions.count = decisions;
  QF_TRY(qf_output_truncate(output, size));
  return write_model(pipeline, model, output, base, NULL);
}
