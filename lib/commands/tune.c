// `quantfold tune`.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "commands/page.h"
#include "commands/quantizer.h"
#include "commands/tune_report.h"
#include "recipe/file.h"

typedef struct {
  QfQuantizerOptions quantizer;
  QfBudget budget;
  const char *labels, *max_size, *save_recipe, *html;
  bool no_int16;
} Options;

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, quantizer, qf_quantizer_options),
    QF_OPTION_GROUP_OF(Options, budget, qf_budget_options),
    QF_STRING_OPTION(Options, labels, "labels", NULL, "Each sample's class, as for `compare`", .metavar = "FILE",
                     .flags = QF_READS_FILE),
    QF_FLOAT_OPTION(Options, budget.limits[QF_ACCURACY_DROP], "max-accuracy-drop", NULL,
                    "The accuracy on the labels that may be lost, in percentage points", .metavar = "POINTS"),
    QF_STRING_OPTION(Options, max_size, "max-size", NULL,
                     "The largest file, such as 80MB; under an int4 scheme it may stand alone", .metavar = "SIZE"),
    QF_BOOL_OPTION(Options, no_int16, "no-int16", false, "Never raise layers to int16, which is slow on desktop CPUs"),
    QF_STRING_OPTION(Options, save_recipe, "save-recipe", NULL, "Write the choices, for `quantize --recipe`",
                     .metavar = "FILE", .flags = QF_WRITES_FILE),
    QF_STRING_OPTION(Options, html, "html", NULL, "Write a page with the curve of size against score",
                     .metavar = "FILE", .flags = QF_WRITES_FILE),
    {0},
};

// The model of the trial that is running.
typedef struct {
  QfOutput *draft;  // NULL for the final model.
  QfModelFile file;
  QfProgram *program;
} Trial;

// All that a run holds.
typedef struct {
  QfCommandRun *run;
  const Options *given;
  QfQuantizer quantizer;
  QfProgram *original;
  QfOutput *recipe_file, *page;
  Trial trial;
  QfCompensationCache compensated;  // For the drafts, which run no samples.
  QfReport report;                  // Of the final model,
  QfPlace place;                    // and where that ran.
  QfTuning tuning;
  QfTuned tuned;
} Work;

static QfStatus parse_size(const char *text, uint64_t *out_size) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"", 1},     {"B", 1},   {"k", 1e3},  {"kB", 1e3},     {"KiB", 0x1p10}, {"M", 1e6},
               {"MB", 1e6}, {"G", 1e9}, {"GB", 1e9}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
  char *end;
  double number = strtod(text, &end);
  for (size_t i = 0; i < QF_COUNT(units); i++) {
    double size = round(number * units[i].bytes);
    if (strcasecmp(end + strspn(end, " "), units[i].name) != 0 || !(size >= 1 && size < 0x1p60)) continue;
    *out_size = (uint64_t)size;
    return QF_OK;
  }
  return qf_usage_error("--max-size: takes bytes, or a number with kB, MB, GB, KiB, MiB or GiB, not '%s'", text);
}

static QfStatus read_budget(const Options *given, const QfMetric *metric, QfTuning *tuning) {
  const QfRecipeFlags *recipe = &given->quantizer.recipe;
  tuning->budget = given->budget;
  tuning->budget.max_metric_drop = metric ? metric->max_drop : NAN;
  QF_TRY(qf_budget_check(&tuning->budget));
  if (qf_budget_has(&tuning->budget, QF_ACCURACY_DROP) && !given->labels)
    return qf_usage_error("--max-accuracy-drop needs --labels FILE, with a class for each calibration sample");
  if (metric && isnan(metric->max_drop)) return qf_usage_error("a metric needs its budget: give max_metric_drop");
  bool is_low_bit = recipe->scheme >= 0 && qf_is_low_bit(qf_scheme_format((QfSchemeId)recipe->scheme));
  if (qf_budget_is_empty(&tuning->budget) && !(given->max_size && is_low_bit)) {
    return qf_usage_error(
        "tune needs a budget: --min-sqnr, --min-agreement, --max-kl, --labels with --max-accuracy-drop, or with an "
        "int4 scheme --max-size");
  }
  return given->max_size ? parse_size(given->max_size, &tuning->max_size) : QF_OK;
}

static QfStatus check_flags(const Options *given) {
  if (!qf_has_samples(&given->quantizer))
    return qf_usage_error("tune runs the model on samples: give --calibration DATA, or --self-calibrate");
  if (given->save_recipe && strcmp(given->save_recipe, "-") == 0)
    return qf_usage_error("--save-recipe: needs a file, since the summary goes to standard output");
  return QF_OK;
}

static void close_trial(Trial *trial) {
  qf_program_destroy(trial->program);
  qf_model_file_close(&trial->file);
  qf_output_close(trial->draft);
  *trial = (Trial){0};
}

// Of a bundle, only the model that the samples go through is written.
static QfStatus write_draft(Work *work, const QfRecipe *recipe, QfRunner *runner, uint64_t *out_size) {
  const QfModelFile *model = &work->quantizer.model;
  QF_TRY(qf_output_open_memory(&work->trial.draft));
  QfReport report = {0};
  QfPipeline pipeline = work->quantizer.pipeline;
  pipeline.runner = runner;
  pipeline.cache = runner || work->compensated.by_content.count ? &work->compensated : NULL;
  pipeline.job.recipe = recipe;
  pipeline.job.report = &report;
  pipeline.job.console = NULL;
  QfStatus status = qf_pipeline_run(&pipeline, model->bytes, work->trial.draft, 0);
  qf_report_free(&report);
  *out_size = qf_output_size(work->trial.draft);
  if (model->is_bundle) *out_size = qf_bundle_size_with(&model->bundle, model->bytes, *out_size);
  return status;
}

// It takes the place of an earlier one that missed the budget.
static QfStatus write_final(Work *work, const QfRecipe *recipe, uint64_t *out_size) {
  QfQuantizer *quantizer = &work->quantizer;
  if (qf_output_size(quantizer->output)) {
    qf_report_free(&work->report);
    qf_output_close(quantizer->output);
    quantizer->output = NULL;
    QF_TRY(qf_output_open(quantizer->given->output, &quantizer->output));
  }
  QF_TRY(qf_quantizer_write(quantizer, recipe, &work->report, quantizer->output));
  *out_size = qf_output_size(quantizer->output);
  return QF_OK;
}

static QfStatus build(void *context, const QfRecipe *recipe, bool is_final, QfRunnableModel *out_model) {
  Work *work = context;
  Trial *trial = &work->trial;
  uint64_t size;
  close_trial(trial);
  QF_TRY(is_final ? write_final(work, recipe, &size) : write_draft(work, recipe, NULL, &size));
  const QfOutput *output = is_final ? work->quantizer.output : trial->draft;
  QF_TRY(qf_model_file_open_descriptor(qf_output_descriptor(output), "a trial's model", &trial->file));
  QF_TRY(qf_model_file_import(&trial->file));
  QF_TRY(qf_quantizer_program(&trial->file, &trial->program));
  const QfQuantizer *quantizer = &work->quantizer;
  if (is_final)
    QF_TRY(qf_place_program(&work->run->arena, quantizer->runner, quantizer->pipeline.job.target, trial->program,
                            &work->place));
  bool is_elsewhere = is_final && strcmp(work->place.name, "litert") != 0;
  *out_model =
      (QfRunnableModel){trial->file.path, trial->program, trial->file.bytes, &trial->file.file, size, is_elsewhere};
  return QF_OK;
}

// Without the starting scheme's compensated weights, the drafts would be far worse than the final model.
static QfStatus compensate_once(Work *work) {
  const QfRecipe *recipe = &work->quantizer.recipe;
  if (qf_recipe_needs_stats(recipe) && !qf_recipe_has_low_bits(recipe)) return QF_OK;
  uint64_t size;
  return write_draft(work, recipe, work->quantizer.runner, &size);
}

static QfStatus missed_budget(Work *work) {
  const QfTuned *tuned = &work->tuned;
  const QfTuning *tuning = &work->tuning;
  const char *model = work->given->quantizer.model;
  if (tuning->max_size && tuned->size > tuning->max_size) {
    return qf_error("%s: --max-size %s cannot be met, so nothing is written: the smallest model has %lu bytes", model,
                    work->given->max_size, (unsigned long)tuned->size);
  }
  const QfScorecard *card = &tuned->cards[QF_SEARCH_SAMPLES], *held_out = &tuned->cards[QF_HELD_OUT_SAMPLES];
  bool is_worse = held_out->samples && !qf_budget_holds(&tuning->budget, held_out, QF_AS_MEASURED) &&
                  (held_out->loss > card->loss || qf_budget_holds(&tuning->budget, card, QF_AS_MEASURED));
  QfBreach breach = qf_budget_breach(&work->run->arena, &tuning->budget, is_worse ? held_out : card);
  return qf_error("%s: %s cannot be met%s, so nothing is written: the best is %s", model, breach.limit,
                  tuning->max_size ? " within --max-size" : "", breach.measured);
}

static QfStatus commit(Work *work) {
  QfCommandRun *run = work->run;
  if (work->recipe_file) {
    QfBytes recipe = qf_recipe_format(&run->arena, &work->tuned.recipe);
    QF_TRY(qf_output_append(work->recipe_file, recipe.data, recipe.size));
  }
  QfSummary summary = {
      .input = work->given->quantizer.model,
      .output = work->given->quantizer.output,
      .scheme = work->tuned.raised.count ? "mixed" : qf_scheme_names[work->tuned.recipe.fallback.scheme],
      .target = work->quantizer.pipeline.job.target,
      .input_bytes = work->quantizer.model.file.bytes.size,
      .output_bytes = work->tuned.size,
      .report = &work->report,
      .place = work->place,
  };
  QF_TRY(qf_quantizer_account(&work->quantizer, &summary.samples));
  QF_TRY(qf_quantizer_commit(&work->quantizer, &summary));
  if (work->recipe_file) QF_TRY(qf_output_commit(work->recipe_file));
  qf_summary_warn(&summary, run->console);
  qf_summary_add_text(&summary, &run->text);
  json_object_set_new(run->json, "summary", qf_summary_json(&summary));
  return QF_OK;
}

static void allow_schemes(Work *work) {
  const QfPipeline *pipeline = &work->quantizer.pipeline;
  for (QfSchemeId scheme = 0; scheme < QF_SCHEME_COUNT; scheme++) {
    int bits = qf_schemes[scheme].activation_bits;
    bool is_wanted = bits == 16 ? !work->given->no_int16 : bits || !pipeline->statics->strict;
    work->tuning.allows[scheme] = is_wanted && !qf_scheme_fault(pipeline->job.target, scheme);
  }
}

// Under --strict, the pipeline would give some ops int16 by itself.
static void leave_out_int16(Work *work) {
  QfArena *arena = &work->run->arena;
  const QfStaticOptions *given = work->quantizer.pipeline.statics;
  QfStaticOptions *statics = qf_arena_copy(arena, given, sizeof *given);
  statics->without = (QfStrings){0};
  QF_EACH (method, &given->without) QF_PUSH(arena, &statics->without, *method);
  QF_PUSH(arena, &statics->without, "int16");
  work->quantizer.pipeline.statics = statics;
}

static QfStatus prepare(Work *work) {
  const Options *given = work->given;
  QfQuantizer *quantizer = &work->quantizer;
  QfTuning *tuning = &work->tuning;
  *tuning = (QfTuning){.wants_curve = given->html, .build = build, .context = work};
  QF_TRY(check_flags(given));
  QF_TRY(read_budget(given, work->run->metric, tuning));
  if (given->save_recipe) QF_TRY(qf_output_open(given->save_recipe, &work->recipe_file));
  QF_TRY(qf_page_open(given->html, &work->page));
  QfJudging judging = {given->labels, qf_budget_needs_classes(&tuning->budget)};
  QF_TRY(qf_quantizer_open(&given->quantizer, work->run->console, judging, quantizer));
  QfModelFile *model = &quantizer->model;
  QF_TRY(qf_quantizer_program(model, &work->original));
  tuning->module = model->module;
  tuning->original =
      (QfRunnableModel){model->path, work->original, model->bytes, &model->file, model->file.bytes.size, false};
  tuning->runner = quantizer->runner;
  tuning->recipe = &quantizer->recipe;
  bool is_in_decibels = qf_budget_has(&tuning->budget, QF_NOISE_RATIO) && !judging.needs_classes && !work->run->metric;
  tuning->scoring =
      (QfScoring){quantizer->scoring.meanings, quantizer->scoring.labels, work->run->metric, is_in_decibels};
  allow_schemes(work);
  if (given->no_int16) leave_out_int16(work);
  return QF_OK;
}

static void warn_of_doubts(Work *work) {
  QfCommandRun *run = work->run;
  const QfBudget *budget = &work->tuning.budget;
  const QfScorecard *card = &work->tuned.cards[QF_SEARCH_SAMPLES];
  const char *shortfall = qf_budget_shortfall(&run->arena, budget, card);
  json_object_set_new(run->json, "too_few_samples", json_boolean(shortfall));
  if (shortfall) qf_warn(run->console, "%s", shortfall);
  if (!work->tuned.cards[QF_HELD_OUT_SAMPLES].samples && !qf_budget_counts(budget))
    qf_warn(run->console, "with one sample, none is held out to check the result");
  if (work->tuned.is_met && qf_verdict(card) == QF_BROKEN) {
    qf_warn(run->console, "the budget is met, but the output '%s' is broken %s", card->worst->name,
            qf_reading_text(&run->arena, card->worst));
  }
}

static QfStatus tune(Work *work) {
  QfCommandRun *run = work->run;
  QF_TRY(prepare(work));
  QF_TRY(compensate_once(work));
  QF_TRY(qf_tune(&work->tuning, &work->tuned));
  qf_tuned_add_text(&run->text, &work->tuned);
  run->json = qf_tuned_json(&work->tuning, &work->tuned);
  warn_of_doubts(work);
  QF_TRY(qf_page_write(work->page, run->json));
  return work->tuned.is_met ? commit(work) : missed_budget(work);
}

static QfStatus run(QfCommandRun *run) {
  Work work = {.run = run, .given = run->options};
  QfStatus status = tune(&work);
  qf_tuned_free(&work.tuned);
  qf_report_free(&work.report);
  close_trial(&work.trial);
  qf_arena_free(&work.compensated.arena);
  qf_output_close(work.recipe_file);
  qf_output_close(work.page);
  qf_program_destroy(work.original);
  qf_quantizer_close(&work.quantizer);
  return status;
}

const QfCommand qf_tune_command = {
    .name = "tune",
    .summary = "Quantize a model, and raise the precision of as few layers as a budget demands",
    .options = options,
    .options_size = sizeof(Options),
    .has_json = true,
    .takes_metric = true,
    .run = run,
};
