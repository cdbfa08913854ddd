// `quantfold quantize`.
#include "commands/quantizer.h"

static const QfOption options[] = {
    {.name = "", .kind = QF_OPTION_GROUP, .group = qf_quantizer_options},
    QF_STRING_OPTION(QfQuantizerOptions, stats, "stats", NULL, "Statistics from `calibrate`, in place of the samples",
                     .metavar = "FILE", .flags = QF_READS_FILE),
    QF_STRING_OPTION(QfQuantizerOptions, recipe.file, "recipe", NULL,
                     "A recipe, ours or AI Edge Quantizer's, in place of --scheme", .metavar = "FILE",
                     .flags = QF_READS_FILE),
    {0},
};

static QfStatus quantize(QfCommandRun *run, QfQuantizer *quantizer, QfReport *report) {
  const QfQuantizerOptions *given = run->options;
  QF_TRY(qf_quantizer_open(given, run->console, (QfJudging){0}, quantizer));
  QF_TRY(qf_quantizer_write(quantizer, &quantizer->recipe, report, quantizer->output));
  QfSummary summary = {
      .input = given->model,
      .output = given->output,
      .scheme = given->recipe.file ? "recipe" : qf_scheme_names[quantizer->recipe.fallback.scheme],
      .target = quantizer->pipeline.job.target,
      .input_bytes = quantizer->model.file.bytes.size,
      .output_bytes = qf_output_size(quantizer->output),
      .report = report,
  };
  QF_TRY(qf_quantizer_account(quantizer, &summary.samples));
  summary.is_unmeasured = !quantizer->runner;
  if (!quantizer->runner && !given->stats && qf_recipe_has_low_bits(&quantizer->recipe) &&
      qf_report_count(report, QF_WEIGHT_QUANTIZED)) {
    qf_warn(run->console,
            "int4 without samples can lose much accuracy, and nothing here would show it; give --calibration DATA, "
            "or for a language model --self-calibrate");
  }
  qf_summary_warn(&summary, run->console);
  if (quantizer->runner) QF_TRY(qf_quantizer_check(quantizer, quantizer->output, &summary));
  QF_TRY(qf_quantizer_commit(quantizer, &summary));
  qf_summary_add_text(&summary, &run->text);
  if (run->wants_json) run->json = qf_summary_json(&summary);
  return QF_OK;
}

static QfStatus run(QfCommandRun *run) {
  QfQuantizer quantizer;
  QfReport report = {0};
  QfStatus status = quantize(run, &quantizer, &report);
  qf_quantizer_close(&quantizer);
  qf_report_free(&report);
  return status;
}

const QfCommand qf_quantize_command = {
    .name = "quantize",
    .summary = "Quantize a model",
    .description =
        "Schemes:\n"
        "- dynamic-int8: int8 weights; the kernels quantize activations as they run.\n"
        "- weight-int8, weight-int4, float16: smaller weights, which become float before use.\n"
        "- dynamic-int4: as dynamic-int8, with int4 in blocks.\n"
        "- int8, int16x8: integer activations too. They need samples.\n"
        "- int8x4: as int8, with int4 weights.\n\n"
        "With samples, the schemes with float activations round their integer weights better.",
    .options = options,
    .options_size = sizeof(QfQuantizerOptions),
    .has_json = true,
    .run = run,
};
