// Runs the passes that get more accuracy from the same statistics.
#include "commands/pipeline_accuracy.h"

#include <string.h>

#define METHODS "smooth, equalize, pool-to-mean, correct-bias, or all"

// A method is named as its pass is, without the prefix.
static const QfPass *const methods[] = {&qf_smooth, &qf_equalize, &qf_pool_to_mean, &qf_correct_bias};

const QfOption qf_accuracy_options[] = {
    QF_CHOICE_OPTION(QfAccuracyOptions, range_method, "range-method", "least-squares", qf_range_method_names,
                     "How the ranges of integer activations are chosen"),
    QF_LIST_OPTION(QfAccuracyOptions, without, "without", "Under int8 and int16x8, leave out a method: " METHODS,
                   .metavar = "METHOD"),
    {0},
};

static bool names(const char *name, const QfPass *method) {
  return !strcmp(name, "all") || !strcmp(name, method->name + strlen("qf-"));
}

QfStatus qf_check_accuracy_options(const QfAccuracyOptions *options) {
  QF_EACH (name, &options->without) {
    bool is_known = false;
    for (size_t i = 0; i < QF_COUNT(methods); i++) is_known |= names(*name, methods[i]);
    if (!is_known) return qf_usage_error("--without: '%s' is not a method; give " METHODS, *name);
  }
  return QF_OK;
}

static QfStatus run_method(const QfPass *method, const QfJob *job, MlirModule module, const QfAccuracyOptions *options,
                           const char *pass_options) {
  QF_EACH (name, &options->without) {
    if (names(*name, method)) return QF_OK;
  }
  return qf_pass_run(method, job, module, "%s", pass_options);
}

QfStatus qf_prepare_for_accuracy(const QfJob *job, MlirModule module, const QfAccuracyOptions *options, bool strict) {
  // Smoothing comes first, since it keeps the outliers that a choice of range would cut off.
  QF_TRY(run_method(&qf_smooth, job, module, options, strict ? "strict=true" : ""));
  QF_TRY(qf_pass_run(&qf_choose_ranges, job, module, "method=%s", qf_range_method_names[options->range_method]));
  QF_TRY(run_method(&qf_equalize, job, module, options, ""));
  return run_method(&qf_pool_to_mean, job, module, options, "");
}

QfStatus qf_correct_for_accuracy(const QfJob *job, MlirModule module, const QfAccuracyOptions *options) {
  return run_method(&qf_correct_bias, job, module, options, "");
}
