// `quantfold compare`.
#include <math.h>
#include <string.h>

#include "commands/command.h"
#include "commands/compare_report.h"
#include "commands/model_file.h"
#include "commands/sample_summary.h"
#include "tflite/tflite.h"

typedef struct {
  const char *models[QF_SIDES], *data, *labels, *html;
  double min_sqnr;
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
    QF_FLOAT_OPTION(Options, min_sqnr, "min-sqnr", NULL, "Exit with status 1 if an output's SQNR is below this",
                    .metavar = "DB"),
    QF_INT_OPTION(Options, layer_samples, "layer-samples", -1,
                  "Look at the layers on only this many samples; 0 compares the outputs alone (default: all)"),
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
  QfStatus status = qf_compare_layers(work->runner, work->models, max_samples, &work->comparison);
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

static QfStatus write_page(QfOutput *output, const json_t *json) {
  QfText page = {0};
  qf_comparison_add_page(&page, json);
  QfStatus status = qf_output_append(output, page.data, page.size);
  qf_text_free(&page);
  return status ? status : qf_output_commit(output);
}

static QfStatus compare(QfCommandRun *run, Work *work) {
  const Options *given = run->options;
  if (given->html && strcmp(given->html, "-") == 0) {
    return qf_usage_error("--html: needs a file, since the summary goes to standard output");
  }
  QF_TRY(open_models(given, work));
  if (given->html) QF_TRY(qf_output_open(given->html, &work->page));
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
  QfLabels labels;
  if (given->labels) QF_TRY(qf_runner_read_labels(work->runner, &run->arena, given->labels, &labels));
  QF_TRY(qf_compare_outputs(work->runner, work->models, given->labels ? &labels : NULL, &work->comparison));
  QF_TRY(compare_layers(run, work));

  qf_comparison_add_text(&run->text, &work->comparison);
  run->json = qf_comparison_json(&work->comparison);
  QfSampleAccount samples;
  QF_TRY(qf_runner_account(work->runner, &samples));
  qf_text_add(&run->text, "\nData\n");
  qf_account_add_text(&samples, &run->text);
  qf_account_add_json(&samples, run->json);
  if (work->page) QF_TRY(write_page(work->page, run->json));
  const QfOutputScore *worst = work->comparison.card.worst;
  double sqnr = worst->score.sqnr;
  if (!(sqnr < given->min_sqnr)) return QF_OK;
  return qf_error("%s: the output '%s' has %.2f dB, below --min-sqnr %g", given->models[QF_QUANTIZED], worst->name,
                  sqnr, given->min_sqnr);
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
    .options = options,
    .options_size = sizeof(Options),
    .has_json = true,
    .run = run,
};
