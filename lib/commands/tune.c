// `quantfold tune`.
#include "tune/tune.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "commands/compare_report.h"
#include "commands/quantizer.h"
#include "recipe/file.h"

enum { MAX_LISTED = 12 };

typedef struct {
  QfQuantizerOptions quantizer;
  double min_sqnr;
  const char *max_size, *save_recipe;
  bool no_int16;
} Options;

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, quantizer, qf_quantizer_options),
    QF_FLOAT_OPTION(Options, min_sqnr, "min-sqnr", NULL, "The SQNR that every output must keep", .metavar = "DB"),
    QF_STRING_OPTION(Options, max_size, "max-size", NULL,
                     "The largest file, such as 80MB; under an int4 scheme it may stand alone", .metavar = "SIZE"),
    QF_BOOL_OPTION(Options, no_int16, "no-int16", false, "Never raise layers to int16, which is slow on desktop CPUs"),
    QF_STRING_OPTION(Options, save_recipe, "save-recipe", NULL, "Write the choices, for `quantize --recipe`",
                     .metavar = "FILE", .flags = QF_WRITES_FILE),
    {0},
};

// All that a run holds.
typedef struct {
  QfCommandRun *run;
  const Options *given;
  QfQuantizer quantizer;
  QfProgram *original;
  QfOutput *recipe_file;
  QfOutput *trial;  // The model of the trial that is running.
  QfReport report;  // Of the final model.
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

static QfStatus check_flags(const Options *given, uint64_t *out_max_size) {
  const QfRecipeFlags *recipe = &given->quantizer.recipe;
  if (!given->quantizer.calibration) return qf_usage_error("tune runs the model on samples: give --calibration DATA");
  if (given->save_recipe && strcmp(given->save_recipe, "-") == 0) {
    return qf_usage_error("--save-recipe: needs a file, since the summary goes to standard output");
  }
  bool is_low_bit = recipe->scheme >= 0 && qf_is_low_bit(qf_scheme_format((QfSchemeId)recipe->scheme));
  if (isnan(given->min_sqnr) && !(given->max_size && is_low_bit)) {
    return qf_usage_error("tune needs a budget: --min-sqnr DB, or with an int4 scheme --max-size SIZE");
  }
  return given->max_size ? parse_size(given->max_size, out_max_size) : QF_OK;
}

// Of a bundle, only the model that the samples go through is written.
static QfStatus write_trial(Work *work, const QfRecipe *recipe, QfBuildKind kind, uint64_t *out_size) {
  const QfModelFile *model = &work->quantizer.model;
  QfReport report = {0};
  QfPipeline pipeline = work->quantizer.pipeline;
  pipeline.runner = NULL;
  pipeline.job.recipe = recipe;
  pipeline.job.report = &report;
  pipeline.job.console = NULL;
  QfStaticOptions relaxed = *pipeline.statics;
  relaxed.keep_slow_kernels = !qf_avoids_slow_kernels(&relaxed);
  relaxed.strict = false;
  relaxed.ports = (QfPortOptions){.states = relaxed.ports.states};
  relaxed.keep_islands = true;
  if (kind == QF_BUILD_ONE_GROUP) pipeline.statics = &relaxed;
  QfStatus status = qf_pipeline_run(&pipeline, model->bytes, work->trial, 0);
  qf_report_free(&report);
  *out_size = qf_output_size(work->trial);
  if (model->is_bundle) *out_size = qf_bundle_size_with(&model->bundle, model->bytes, *out_size);
  return status;
}

static QfStatus build(void *context, const QfRecipe *recipe, QfBuildKind kind, QfProgram **out_program,
                      uint64_t *out_size) {
  Work *work = context;
  qf_output_close(work->trial);
  work->trial = NULL;
  QfOutput *output = work->quantizer.output;
  if (kind == QF_BUILD_FINAL) {
    QF_TRY(qf_quantizer_write(&work->quantizer, recipe, &work->report, output));
    *out_size = qf_output_size(output);
  } else {
    QF_TRY(qf_output_open_memory(&work->trial));
    output = work->trial;
    QF_TRY(write_trial(work, recipe, kind, out_size));
  }
  QfModelFile written;
  QfStatus status = qf_model_file_open_descriptor(qf_output_descriptor(output), "a trial's model", &written);
  if (!status) status = qf_model_file_import(&written);
  if (!status) {
    QfProgramSource source = {.name = written.path, .module = written.module, .file = &written.file};
    status = written.is_bundle ? qf_program_create(&source, out_program)
                               : qf_program_of_file(&source, qf_output_descriptor(output), out_program);
  }
  qf_model_file_close(&written);
  return status;
}

static void add_text(const QfTuned *tuned, QfArena *arena, QfText *text) {
  qf_text_add(text, "%s: %s on %zu sample%s", tuned->is_met ? "Budget met" : "Budget not met; the best model",
              qf_decibels(arena, tuned->search_sqnr), tuned->search_samples, qf_plural((int64_t)tuned->search_samples));
  if (tuned->held_out_samples) {
    qf_text_add(text, ", %s on %zu held out", qf_decibels(arena, tuned->held_out_sqnr), tuned->held_out_samples);
  }
  qf_text_add(text, "\nRaised %zu of %zu layer%s above %s, in %zu trials\n", tuned->raised.count, tuned->group_count,
              qf_plural((int64_t)tuned->group_count), qf_scheme_names[tuned->recipe.fallback.scheme], tuned->trials);
  if (!tuned->is_met) return;
  for (size_t i = 0; i < QF_MIN(tuned->raised.count, MAX_LISTED); i++) {
    const QfRaisedGroup *raised = &tuned->raised.items[i];
    size_t others = raised->group->rules.count - 1;
    qf_text_add(text, "  %-12s  %s alone  %s", qf_scheme_names[raised->scheme], qf_decibels(arena, raised->sqnr),
                qf_printable(arena, raised->group->op));
    if (others) qf_text_add(text, " and %zu more op%s", others, qf_plural((int64_t)others));
    qf_text_add(text, " '%s'\n", qf_short_name(arena, raised->group->name));
  }
  if (tuned->raised.count > MAX_LISTED) qf_text_add(text, "  and %zu more\n", tuned->raised.count - MAX_LISTED);
}

static json_t *tuned_json(const QfTuned *tuned) {
  json_t *json = json_object(), *list = json_array();
  QF_EACH (raised, &tuned->raised) {
    json_array_append_new(
        list, json_pack("{so so sI ss so}", "name", qf_json_string(raised->group->name), "op",
                        qf_json_string(raised->group->op), "ops", (json_int_t)raised->group->rules.count, "scheme",
                        qf_scheme_names[raised->scheme], "alone_sqnr_db", qf_json_decibels(raised->sqnr)));
  }
  json_object_set_new(json, "version", json_integer(1));
  json_object_set_new(json, "met", json_boolean(tuned->is_met));
  json_object_set_new(json, "bytes", json_integer((json_int_t)tuned->size));
  json_object_set_new(json, "search_sqnr_db", qf_json_decibels(tuned->search_sqnr));
  json_object_set_new(json, "search_samples", json_integer((json_int_t)tuned->search_samples));
  json_object_set_new(json, "held_out_sqnr_db", qf_json_decibels(tuned->held_out_sqnr));
  json_object_set_new(json, "held_out_samples", json_integer((json_int_t)tuned->held_out_samples));
  json_object_set_new(json, "layers", json_integer((json_int_t)tuned->group_count));
  json_object_set_new(json, "trials", json_integer((json_int_t)tuned->trials));
  json_object_set_new(json, "raised", list);
  json_object_set_new(json, "recipe", qf_recipe_to_json(&tuned->recipe));
  return json;
}

static QfStatus missed_budget(const Work *work, const QfTuning *tuning) {
  const QfTuned *tuned = &work->tuned;
  const char *model = work->given->quantizer.model;
  if (tuning->max_size && tuned->size > tuning->max_size) {
    return qf_error("%s: --max-size %s cannot be met, so nothing is written: the smallest model has %lu bytes", model,
                    work->given->max_size, (unsigned long)tuned->size);
  }
  return qf_error("%s: --min-sqnr %g cannot be met%s, so nothing is written: the best is %.1f dB", model,
                  tuning->min_sqnr, tuning->max_size ? " within --max-size" : "",
                  fmin(tuned->search_sqnr, tuned->held_out_sqnr));
}

static QfStatus commit(Work *work) {
  QfCommandRun *run = work->run;
  if (work->recipe_file) {
    QfBytes recipe = qf_recipe_format(&run->arena, &work->tuned.recipe);
    QF_TRY(qf_output_append(work->recipe_file, recipe.data, recipe.size));
  }
  QfSampleAccount samples;
  QF_TRY(qf_quantizer_account(&work->quantizer, &samples));
  QF_TRY(qf_output_commit(work->quantizer.output));
  if (work->recipe_file) QF_TRY(qf_output_commit(work->recipe_file));
  QfSummary summary = {
      .input = work->given->quantizer.model,
      .output = work->given->quantizer.output,
      .scheme = work->tuned.raised.count ? "mixed" : qf_scheme_names[work->tuned.recipe.fallback.scheme],
      .target = work->quantizer.pipeline.job.target,
      .input_bytes = work->quantizer.model.file.bytes.size,
      .output_bytes = work->tuned.size,
      .report = &work->report,
      .samples = samples,
  };
  qf_summary_warn(&summary, run->console);
  qf_summary_add_text(&summary, &run->text);
  json_object_set_new(run->json, "summary", qf_summary_json(&summary));
  return QF_OK;
}

static QfStatus tune(Work *work) {
  const Options *given = work->given;
  QfCommandRun *run = work->run;
  QfQuantizer *quantizer = &work->quantizer;
  QfTuning tuning = {.min_sqnr = given->min_sqnr, .allows_int16 = !given->no_int16, .build = build, .context = work};
  QF_TRY(check_flags(given, &tuning.max_size));
  if (given->save_recipe) QF_TRY(qf_output_open(given->save_recipe, &work->recipe_file));
  QF_TRY(qf_quantizer_open(&given->quantizer, run->console, true, quantizer));
  QfModelFile *model = &quantizer->model;
  QF_TRY(qf_program_create(&(QfProgramSource){.name = model->path, .module = model->module, .file = &model->file},
                           &work->original));
  tuning.module = model->module;
  tuning.original = work->original;
  tuning.runner = quantizer->runner;
  tuning.recipe = &quantizer->recipe;
  tuning.allows_float = !quantizer->pipeline.statics->strict;
  QF_TRY(qf_tune(&tuning, &work->tuned));

  if (!work->tuned.held_out_samples) qf_warn(run->console, "with one sample, none is held out to check the result");
  add_text(&work->tuned, &run->arena, &run->text);
  run->json = tuned_json(&work->tuned);
  return work->tuned.is_met ? commit(work) : missed_budget(work, &tuning);
}

static QfStatus run(QfCommandRun *run) {
  Work work = {.run = run, .given = run->options};
  QfStatus status = tune(&work);
  qf_tuned_free(&work.tuned);
  qf_report_free(&work.report);
  qf_output_close(work.trial);
  qf_output_close(work.recipe_file);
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
    .run = run,
};
