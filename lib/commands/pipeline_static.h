// The passes that give ops integer activations, and the flags that steer them.
#ifndef QF_COMMANDS_PIPELINE_STATIC_H
#define QF_COMMANDS_PIPELINE_STATIC_H

#include "commands/pipeline_accuracy.h"
#include "passes/static/passes.h"

typedef struct {
  bool strict;
  QfIoType io_type;
  QfStrings ranges;
  QfAccuracyOptions accuracy;
  bool keep_islands;  // Not a flag: it lets `tune` measure a stretch of integer ops alone.
} QfStaticOptions;

extern const QfOption qf_static_options[];

// Finds wrong usage, so that it can be refused before any sample runs.
QfStatus qf_check_static_options(const QfStaticOptions *options);
// Takes checked options, and the ops whose scheme in the job's recipe is int8 or int16x8. Their weights stay deferred.
QfStatus qf_run_static_pipeline(const QfJob *job, MlirModule module, const QfStaticOptions *options);

#endif
