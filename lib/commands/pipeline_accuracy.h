// The passes that get more accuracy from the same statistics, and the flags that steer them.
#ifndef QF_COMMANDS_PIPELINE_ACCURACY_H
#define QF_COMMANDS_PIPELINE_ACCURACY_H

#include "passes/accuracy/passes.h"

// `{0}` is min-max ranges with all other methods.
typedef struct {
  QfRangeMethod range_method;
  QfStrings without;
} QfAccuracyOptions;

extern const QfOption qf_accuracy_options[];

// Finds wrong usage.
QfStatus qf_check_accuracy_options(const QfAccuracyOptions *options);
// Changes the float model and its ranges, before scales are chosen.
QfStatus qf_prepare_for_accuracy(const QfJob *job, MlirModule module, const QfAccuracyOptions *options, bool strict);
// After they are chosen, and before the ops are folded.
QfStatus qf_correct_for_accuracy(const QfJob *job, MlirModule module, const QfAccuracyOptions *options);

#endif
