// A model with its samples and statistics.
#include "commands/quantizer.h"

#include <string.h>

#include "calibrate/calibrate.h"
#include "commands/score_report.h"
#include "score/spot_check.h"
#include "stats/file.h"
#include "targets/list.h"
#include "targets/support.h"

// In dB. Below it, the noise is over a sixth of the signal.
static const double poor_sqnr = 15;

const QfOption qf_quantizer_options[] = {
    QF_MODEL_ARGUMENT(QfQuantizerOptions, model, "model", "MODEL", "The float .tflite, or a .litertlm bundle"),
    QF_OUTPUT_OPTION(QfQuantizerOptions, output, "OUT",
                     "Where the quantized model goes; NAME.cc gives a C array, with NAME.h"),
    QF_OPTION_GROUP_OF(QfQuantizerOptions, recipe, qf_recipe_options),
    QF_TARGET_OPTION(QfQuantizerOptions, target),
    QF_STRING_OPTION(QfQuantizerOptions, calibration, "calibration", NULL,
                     "Samples: .npz, .npy, a folder of those or of pictures, or a text for a chat model",
                     .metavar = "DATA", .flags = QF_READS_FILE),
    QF_BOOL_OPTION(QfQuantizerOptions, self_calibrate, "self-calibrate", false,
                   "Let a language model write its own samples, in place of --calibration"),
    QF_OPTION_GROUP_OF(QfQuantizerOptions, statics, qf_static_options),
    QF_OPTION_GROUP_OF(QfQuantizerOptions, runner, qf_runner_options),
    QF_THREADS_OPTION(QfQuantizerOptions, threads),
    {0},
};

static QfStatus check_flags(const QfQuantizerOptions *given, const QfRecipe *recipe) {
  if (!strcmp(given->output, "-")) return qf_usage_error("-o: needs a file, since the summary goes to standard output");
  if (given->calibration && given->stats) return qf_usage_error("give --calibration or --stats, not both");
  if (given->self_calibrate && (given->calibration || given->stats))
    return qf_usage_error("--self-calibrate takes the place of --calibration and --stats");
  QF_TRY(qf_check_schemes(qf_chosen_target(given->target), recipe));
  if (qf_recipe_needs_stats(recipe) && !qf_has_samples(given) && !given->stats)
    return qf_usage_error(
        "integer activations need samples: give --calibration DATA, or --stats FILE from `calibrate`");
  return qf_check_static_options(&given->statics, recipe);
}

// The pipeline checks this too, but only after the samples have run.
static QfStatus check_ops(const QfQuantizer *quantizer) {
  QfPipeline pipeline = quantizer->pipeline;
  if (!qf_is_restricted(pipeline.job.target)) return QF_OK;
  QfReport report = {0};
  pipeline.job.recipe = &quantizer->recipe;
  pipeline.job.report = &report;
  pipeline.only_checks_ops = true;
  MlirModule module = {0};
  QfStatus status = qf_module_open(quantizer->model.bytes, &module);
  if (!status) status = qf_pipeline_transform(&pipeline, module);
  qf_module_close(module);
  qf_report_free(&report);
  return qf_status_within(status, "%s", pipeline.name);
}

// With int8 weights the model writes much the same text, sooner and in a quarter of the memory.
static QfStatus make_author(const QfQuantizer *quantizer, QfProgram **out_program) {
  const QfModelFile *model = &quantizer->model;
  const QfRecipe recipe = {.fallback = qf_default_choice(QF_SCHEME_DYNAMIC_INT8)};
  QfReport report = {0};
  QfJob job = {
      .recipe = &recipe, .report = &report, .threads = quantizer->pipeline.job.threads, .source = &model->file};
  MlirModule module = {0};
  QfStatus status = qf_module_open(model->bytes, &module);
  if (!status) status = qf_pipeline_transform(&(QfPipeline){.job = job, .name = model->path}, module);
  status = qf_status_within(status, "%s", model->path);
  if (!status)
    status =
        qf_program_create(&(QfProgramSource){.name = model->path, .module = module, .file = &model->file}, out_program);
  qf_module_close(module);
  qf_report_free(&report);
  return status;
}

static QfStatus open_runner(QfQuantizer *quantizer) {
  const QfQuantizerOptions *given = quantizer->given;
  const QfJob *job = &quantizer->pipeline.job;
  QF_TRY(qf_model_file_import(&quantizer->model));
  QfProgram *author = NULL;
  if (given->self_calibrate) QF_TRY(make_author(quantizer, &author));
  QfRunnerSetup setup = {.options = &given->runner,
                         .data = given->calibration,
                         .model_name = given->model,
                         .module = quantizer->model.module,
                         .tokenizer = quantizer->model.tokenizer,
                         .threads = qf_threads_count(job->threads),
                         .console = job->console,
                         .author = author};
  QfStatus status = qf_runner_open(&setup, &quantizer->runner);
  qf_program_destroy(author);
  return status;
}

static QfStatus read_scoring(QfQuantizer *quantizer, QfJudging judging) {
  QfArena *arena = &quantizer->model.arena;
  if (judging.labels) QF_TRY(qf_runner_read_labels(quantizer->runner, arena, judging.labels, &quantizer->labels));
  quantizer->scoring.labels = judging.labels ? &quantizer->labels : NULL;
  QfMeaningHints hints = {&quantizer->given->statics.output_uses, quantizer->scoring.labels,
                          qf_runner_sample_count(quantizer->runner), judging.needs_classes};
  return qf_meanings_read(arena, quantizer->model.module, &hints, &quantizer->scoring.meanings);
}

static QfStatus get_stats(QfQuantizer *quantizer) {
  QfModelFile *model = &quantizer->model;
  QfJob *job = &quantizer->pipeline.job;
  const char *path = quantizer->given->stats;
  QfFingerprint fingerprint = qf_model_file_fingerprint(model);
  if (!path) {
    QfCalibration calibration = {model->path, model->module, &model->file, .fingerprint = fingerprint};
    return qf_calibrate(quantizer->runner, &calibration, &job->stats);
  }
  QF_TRY(qf_stats_load_for(path, fingerprint, &job->stats));
  return qf_check_coverage(job->stats, path, job->console);
}

QfStatus qf_quantizer_open(const QfQuantizerOptions *given, const QfConsole *console, QfJudging judging,
                           QfQuantizer *out_quantizer) {
  QfQuantizer *quantizer = out_quantizer;
  *quantizer = (QfQuantizer){.given = given, .pipeline = {.name = given->model, .statics = &given->statics}};
  quantizer->pipeline.job = (QfJob){.target = qf_chosen_target(given->target),
                                    .threads = qf_threads_create((size_t)given->threads),
                                    .source = &quantizer->model.file,
                                    .console = console};
  QF_TRY(qf_recipe_from_flags(&given->recipe, &quantizer->recipe));
  QF_TRY(check_flags(given, &quantizer->recipe));
  QF_TRY(qf_model_file_open(given->model, &quantizer->model));
  bool is_static = qf_recipe_needs_stats(&quantizer->recipe), has_low_bits = qf_recipe_has_low_bits(&quantizer->recipe);
  if (is_static && quantizer->model.is_bundle)
    return qf_error("%s: a bundle takes only the schemes with float activations, such as dynamic-int8 and dynamic-int4",
                    given->model);
  QF_TRY(qf_model_output_open(given->output, &quantizer->files));
  if (quantizer->files.source && quantizer->model.is_bundle)
    return qf_error("%s: a bundle cannot be written as a C array; give -o a .litertlm file", given->model);
  quantizer->output = quantizer->files.model;

  if (!is_static && !has_low_bits && given->stats) {
    qf_warn(console, "this scheme needs no samples, so --stats is not used");
    return QF_OK;
  }
  if (qf_has_samples(given)) {
    QF_TRY(check_ops(quantizer));
    QF_TRY(open_runner(quantizer));
    QF_TRY(read_scoring(quantizer, judging));
  }
  quantizer->pipeline.runner = quantizer->runner;
  return is_static || given->stats ? get_stats(quantizer) : QF_OK;
}

void qf_quantizer_close(QfQuantizer *quantizer) {
  qf_stats_destroy(quantizer->pipeline.job.stats);
  qf_runner_close(quantizer->runner);
  qf_model_output_close(&quantizer->files);
  qf_model_file_close(&quantizer->model);
  qf_threads_destroy(quantizer->pipeline.job.threads);
  qf_recipe_free(&quantizer->recipe);
}

QfStatus qf_quantizer_account(QfQuantizer *quantizer, QfSampleAccount *out_account) {
  if (quantizer->runner) return qf_runner_account(quantizer->runner, out_account);
  const QfStats *stats = quantizer->pipeline.job.stats;
  *out_account = (QfSampleAccount){0};
  if (!stats) return QF_OK;
  QF_TRY(qf_model_file_import(&quantizer->model));
  *out_account = qf_account_of_stats(&quantizer->model.arena, stats, quantizer->model.module);
  // `calibrate` cannot refuse this in a shard, since another may have better samples.
  QF_EACH (input, &out_account->inputs) {
    if (input->min > input->max)
      return qf_error("%s: the samples of the input '%s' were all NaN or infinite", quantizer->given->stats,
                      input->name);
  }
  return QF_OK;
}

QfStatus qf_quantizer_commit(QfQuantizer *quantizer, QfSummary *summary) {
  return qf_model_output_commit(&quantizer->files, quantizer->pipeline.job.target, &quantizer->model.arena,
                                &summary->board);
}

typedef struct {
  QfPipeline pipeline;
  const QfModelFile *model;
} Sections;

// The samples are those of the bundle's language model alone.
static QfStatus write_section(void *context, const QfSection *section, QfOutput *output, uint64_t base) {
  const Sections *sections = context;
  QfPipeline pipeline = sections->pipeline;
  if (section->bytes.data != sections->model->bytes.data) {
    pipeline.runner = NULL;
    pipeline.job.stats = NULL;
    pipeline.notes_unfit_targets = false;
  }
  return qf_pipeline_run(&pipeline, section->bytes, output, base);
}

QfStatus qf_quantizer_write(const QfQuantizer *quantizer, const QfRecipe *recipe, QfReport *report, QfOutput *output) {
  const QfModelFile *model = &quantizer->model;
  Sections sections = {quantizer->pipeline, model};
  sections.pipeline.job.recipe = recipe;
  sections.pipeline.job.report = report;
  sections.pipeline.notes_unfit_targets = quantizer->given->target < 0;
  bool *is_used = sections.pipeline.is_flag_used = QF_NEW(&report->arena, bool, recipe->rules.count);
  QF_TRY(model->is_bundle ? qf_bundle_rewrite(&model->bundle, &model->file, write_section, &sections, output)
                          : qf_pipeline_run(&sections.pipeline, model->bytes, output, 0));
  for (size_t i = 0; i < recipe->rules.count; i++) {
    const char *flag = recipe->rules.items[i].flag;
    if (flag && !is_used[i]) qf_report_note(report, true, flag, "matches nothing in the model");
  }
  return QF_OK;
}

// LiteRT gets the file itself, unless the model lies inside a bundle.
QfStatus qf_quantizer_program(const QfModelFile *model, QfProgram **out_program) {
  QfProgramSource source = {.name = model->path, .module = model->module, .file = &model->file};
  return model->is_bundle ? qf_program_create(&source, out_program)
                          : qf_program_of_file(&source, model->file.descriptor, out_program);
}

// A score a little below good is common with few bits, and the summary shows it.
static void warn_if_poor(QfQuantizer *quantizer) {
  const QfOutputScore *worst = quantizer->card.worst;
  if (!worst || worst->verdict == QF_GOOD) return;
  bool is_nearly_good = worst->score >= poor_sqnr && worst->score < QF_GOOD_SCORE && !worst->meaning->is_language_model;
  if (is_nearly_good && worst->verdict == QF_DEGRADED) return;
  QfArena *arena = &quantizer->model.arena;
  const char *basis = qf_verdict_basis(arena, worst);
  qf_warn(
      quantizer->pipeline.job.console,
      "output '%s' is %s, with %s%s%s; `quantfold compare` shows where it is lost, and `quantfold tune` wins it back",
      worst->name, qf_verdict_names[worst->verdict],
      worst->meaning->is_language_model ? ""
      : worst->score < poor_sqnr        ? "an SQNR of only "
                                        : "decisions that change at ",
      basis, worst->parts.count ? " in its worst part" : "");
}

QfStatus qf_quantizer_check(QfQuantizer *quantizer, const QfOutput *output, QfSummary *summary) {
  const QfModelFile *model = &quantizer->model;
  QfModelFile result;
  QfProgram *original = NULL, *quantized = NULL;
  QfStatus status = qf_model_file_open_descriptor(qf_output_descriptor(output), "the quantized model", &result);
  if (!status) status = qf_model_file_import(&result);
  if (!status) status = qf_quantizer_program(model, &original);
  if (!status) status = qf_quantizer_program(&result, &quantized);
  if (!status)
    status = qf_place_program(&quantizer->model.arena, quantizer->runner, quantizer->pipeline.job.target, quantized,
                              &summary->place);
  if (!status)
    status = qf_spot_check(&quantizer->model.arena, quantizer->runner, original, quantized, quantizer->scoring.meanings,
                           &quantizer->card);
  summary->card = &quantizer->card;
  if (!status) warn_if_poor(quantizer);
  qf_program_destroy(original);
  qf_program_destroy(quantized);
  qf_model_file_close(&result);
  return qf_status_within(status, "%s: nothing is written", quantizer->given->output);
}
