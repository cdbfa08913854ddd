// `quantfold compare`.
#include <math.h>

#include "commands/command.h"
#include "commands/compare_report.h"
#include "commands/model_file.h"
#include "commands/page.h"
#include "commands/sample_summary.h"
#include "passes/verify/verify.h"
#include "score/budget.h"
#include "targets/list.h"
#include "tflite/tflite.h"

typedef struct {
  const char *models[QF_SIDES], *data, *labels, *html;
  QfStrings uses;
  QfBudget budget;
  int target;
  int64_t layer_samples, threads;
  QfRunnerOptions runner;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, models[QF_ORIGINAL], "float", "FLOAT", "The float .tflite, or .litertlm bundle"),
    QF_MODEL_ARGUMENT(Options, models[QF_QUANTIZED], "quantized", "QUANTIZED", "Its quantized form, made by any tool"),
    QF_MODEL_ARGUMENT(Options, data, "data", "DATA", "Samples, or for a chat model text or token ids"),
    QF_STRING_OPTION(Options, labels, "labels", NULL, "Each sample's class, as a NumPy file or one to a line",
                     .metavar = "FILE", .flags = QF_READS_FILE),
    QF_STRING_OPTION(Options, html, "html", NULL, "Write a page with a chart, a table and histograms",
                     .metavar = "FILE", .flags = QF_WRITES_FILE),
    QF_TARGET_OPTION(Options, target),
    QF_OUTPUT_USE_OPTION(Options, uses),
    QF_OPTION_GROUP_OF(Options, budget, qf_budget_options),
    QF_INT_OPTION(
        Options, layer_samples, "layer-samples", -1,
        "Look at the layers on only this many samples of each signature; 0 compares the outputs alone (default: all)"),
    QF_OPTION_GROUP_OF(Options, runner, qf_runner_options),
    QF_THREADS_OPTION(Options, threads),
    {0},
};

// All that a run holds.
typedef struct {
  QfModelFile files[QF_SIDES];
  QfComparedModel models[QF_SIDES];
  QfThreads *threads;
  QfRunner *runner;
  QfOutput *page;
  QfLabels labels;
  QfBudget budget;
  QfScoring scoring;
  QfComparison comparison;
} Work;

// Both go into one context, since float ops are copied into the quantized model.
static QfStatus open_models(const Options *given, Work *work) {
  for (int side = 0; side < QF_SIDES; side++) {
    QfModelFile *file = &work->files[side];
    QF_TRY(qf_model_file_open(given->models[side], file));
    work->models[side] = (QfComparedModel){.name = file->path, .file = &file->file, .size = file->file.bytes.size};
  }
  QF_TRY(qf_model_file_import(&work->files[QF_ORIGINAL]));
  MlirModule original = work->models[QF_ORIGINAL].module = work->files[QF_ORIGINAL].module;
  QfStatus status = qf_tflite_import(mlirModuleGetContext(original), work->files[QF_QUANTIZED].bytes,
                                     &work->models[QF_QUANTIZED].module);
  return qf_status_within(status, "%s", given->models[QF_QUANTIZED]);
}

// What the outputs showed is worth having even if LiteRT refuses to show the layers.
static QfStatus compare_layers(QfCommandRun *run, Work *work) {
  const Options *given = run->options;
  size_t max_samples = given->layer_samples < 0 ? SIZE_MAX : (size_t)given->layer_samples;
  QfLayerStudy study = {.runner = work->runner, .models = work->models, .scoring = work->scoring};
  QF_TRY(qf_runner_choose(work->runner, max_samples, &study.samples));
  QfStatus status = qf_compare_layers(&study, &work->comparison);
  if (status && status->kind == QF_ERROR_INTERRUPTED) return status;
  if (status) {
    qf_warn(run->console, "the layers are not compared: %s", status->message);
    work->comparison.layers.count = work->comparison.layer_samples = 0;
  } else if (max_samples && !work->comparison.layers.count) {
    qf_warn(run->console, "the layers are not compared: no float tensor of %s has a match in %s", given->models[0],
            given->models[1]);
  }
  qf_status_free(status);
  return QF_OK;
}

static QfStatus compare_outputs(QfCommandRun *run, Work *work) {
  const Options *given = run->options;
  work->scoring = (QfScoring){.labels = given->labels ? &work->labels : NULL, .metric = run->metric};
  QfMeaningHints hints = {&given->uses, work->scoring.labels, qf_runner_sample_count(work->runner),
                          qf_budget_needs_classes(&work->budget)};
  QF_TRY(qf_meanings_read(&run->arena, work->models[QF_ORIGINAL].module, &hints, &work->scoring.meanings));
  work->comparison.data = given->data;
  QF_TRY(qf_compare_outputs(work->runner, work->models, &work->scoring, qf_chosen_target(given->target),
                            &work->comparison));
  return qf_budget_check_applies(&work->budget, &work->comparison.card);
}

static QfStatus judge(QfCommandRun *run, const Work *work) {
  const QfScorecard *card = &work->comparison.card;
  const char *model = work->models[QF_QUANTIZED].name;
  QfBreach breach = qf_budget_breach(&run->arena, &work->budget, card);
  if (breach.limit && !breach.output)
    return qf_error("%s: the metric has %s, which breaks %s", model, breach.measured, breach.limit);
  if (breach.limit) {
    return qf_error("%s: the output '%s' has %s, %s %s", model, breach.output, breach.measured,
                    breach.is_floor ? "below" : "above", breach.limit);
  }
  const char *shortfall = qf_budget_shortfall(&run->arena, &work->budget, card);
  if (shortfall) qf_warn(run->console, "%s", shortfall);
  return QF_OK;
}

// It explains what the target's runtime then shows, and stands in for that where it is not installed.
static QfStatus warn_of_breaches(QfCommandRun *run, const QfTarget *target, const QfComparedModel *model) {
  QfReport report = {0};
  QfStatus status = qf_pass_run(&qf_verify, &(QfJob){.target = target, .report = &report}, model->module, "%s", "");
  if (report.decisions.count)
    qf_warn(run->console, "%s is unfit for %s: %s%s", model->name, target->title,
            qf_decision_text(&run->arena, report.decisions.items),
            report.decisions.count > 1 ? "; `quantfold inspect --target` lists the rest" : "");
  qf_report_free(&report);
  return status;
}

static QfStatus compare(QfCommandRun *run, Work *work) {
  const Options *given = run->options;
  work->budget = given->budget;
  work->budget.limits[QF_ACCURACY_DROP] = NAN;
  work->budget.max_metric_drop = run->metric ? run->metric->max_drop : NAN;
  QF_TRY(qf_budget_check(&work->budget));
  QF_TRY(qf_page_open(given->html, &work->page));
  QF_TRY(open_models(given, work));
  if (qf_seem_swapped(work->models)) {
    qf_warn(run->console, "the models seem to be swapped: %s has narrower weights than %s; give the float model first",
            given->models[QF_ORIGINAL], given->models[QF_QUANTIZED]);
  }
  if (given->target >= 0) QF_TRY(warn_of_breaches(run, qf_chosen_target(given->target), &work->models[QF_QUANTIZED]));
  QfRunnerSetup setup = {
      .options = &given->runner,
      .data = given->data,
      .model_name = given->models[QF_ORIGINAL],
      .module = work->models[QF_ORIGINAL].module,
      .tokenizer = work->files[QF_ORIGINAL].tokenizer,
      .threads = qf_threads_count(work->threads),
      .console = run->console,
  };
  QF_TRY(qf_runner_open(&setup, &work->runner));
  if (given->labels) QF_TRY(qf_runner_read_labels(work->runner, &run->arena, given->labels, &work->labels));
  QF_TRY(compare_outputs(run, work));
  QF_TRY(compare_layers(run, work));

  qf_comparison_add_text(&run->text, &work->comparison);
  run->json = qf_comparison_json(&work->comparison);
  QfSampleAccount samples;
  QF_TRY(qf_runner_account(work->runner, &samples));
  qf_text_add(&run->text, "\nData\n");
  qf_account_add_text(&samples, &run->text);
  qf_account_add_json(&samples, run->json);
  QF_TRY(qf_page_write(work->page, run->json));
  return judge(run, work);
}

static QfStatus run(QfCommandRun *run) {
  Work work = {.threads = qf_threads_create((size_t)((const Options *)run->options)->threads)};
  QfStatus status = compare(run, &work);
  qf_runner_close(work.runner);
  qf_output_close(work.page);
  if (work.models[QF_QUANTIZED].module.ptr) mlirModuleDestroy(work.models[QF_QUANTIZED].module);
  for (int side = 0; side < QF_SIDES; side++) qf_model_file_close(&work.files[side]);
  qf_threads_destroy(work.threads);
  qf_arena_free(&work.comparison.arena);
  return status;
}

const QfCommand qf_compare_command = {
    .name = "compare",
    .summary = "Show how a quantized model differs from its original, and which layers are to blame",
    .description = "The exit status is 1 if --min-sqnr, --min-agreement or --max-kl is not met.",
    .options = options,
    .options_size = sizeof(Options),
    .has_json = true,
    .takes_metric = true,
    .run = run,
};
