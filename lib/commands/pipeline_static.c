// Runs the passes that give ops integer activations.
#include "commands/pipeline_static.h"

#include <string.h>

const QfOption qf_static_options[] = {
    QF_BOOL_OPTION(QfStaticOptions, strict, "strict", false, "Under int8 and int16x8, fail if an op would stay float"),
    QF_CHOICE_OPTION(QfStaticOptions, io_type, "io-type", "float32", qf_io_type_names,
                     "The type of inputs and outputs under int8 and int16x8"),
    QF_LIST_OPTION(QfStaticOptions, ranges, "range", "Set the range of an input, an output or an activation by hand",
                   .metavar = "NAME=MIN:MAX"),
    QF_OPTION_GROUP_OF(QfStaticOptions, accuracy, qf_accuracy_options),
    {0},
};

QfStatus qf_check_static_options(const QfStaticOptions *options) {
  QfArena arena = {0};
  QfStatus status = qf_check_accuracy_options(&options->accuracy);
  for (size_t i = 0; i < options->ranges.count && !status; i++) {
    const char *text = options->ranges.items[i];
    QfHandRange range;
    status = qf_parse_hand_range(&arena, text, &range);
    if (!status && strchr(text, '"') && strchr(text, '\''))
      status = qf_usage_error("the name in the range '%s' cannot have both kinds of quotes", text);
  }
  qf_arena_free(&arena);
  return status;
}

static QfStatus attach_stats(const QfJob *job, MlirModule module, const QfStrings *ranges) {
  QfText options = {0};
  QF_EACH (range, ranges) {
    char quote = strchr(*range, '"') ? '\'' : '"';
    qf_text_add(&options, "range=%c%s%c ", quote, *range, quote);
  }
  QfStatus status = qf_pass_run(&qf_attach_stats, job, module, "%s", qf_text_string(&options));
  qf_text_free(&options);
  return status;
}

QfStatus qf_run_static_pipeline(const QfJob *job, MlirModule module, const QfStaticOptions *options) {
  QF_TRY(attach_stats(job, module, &options->ranges));
  QF_TRY(qf_pass_run(&qf_bound_masks, job, module, "%s", ""));
  QF_TRY(qf_prepare_for_accuracy(job, module, &options->accuracy, options->strict));
  QF_TRY(qf_pass_run(&qf_narrow_ranges, job, module, "%s", ""));
  QF_TRY(qf_pass_run(&qf_choose_params, job, module, "strict=%s keep-islands=%s io-type=%s",
                     options->strict ? "true" : "false", options->keep_islands ? "true" : "false",
                     qf_io_type_names[options->io_type]));
  QF_TRY(qf_correct_for_accuracy(job, module, &options->accuracy));
  return qf_pass_run(&qf_fold_to_integer, job, module, "fold-weights=false");
}
