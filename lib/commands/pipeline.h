// A model's bytes through import, qf-quantize-model and export.
#ifndef QF_COMMANDS_PIPELINE_H
#define QF_COMMANDS_PIPELINE_H

#include "execute/runner.h"
#include "passes/pipeline.h"
#include "passes/rounding/sampler.h"
#include "support/output.h"

typedef struct {
  QfJob job;                       // Needs a recipe and a report, and statistics if the recipe does.
  const char *name;                // The model's, for messages.
  const QfStaticOptions *statics;  // Needed with integer activations.
  QfRunner *runner;                // If set, weights are compensated on its samples.
  QfCompensationCache *cache;      // If set, keeps those weights for later runs that have no runner.
  bool *is_flag_used;              // If set, one for each rule: made true if it comes from a flag and picks an op.
  bool only_checks_ops, notes_unfit_targets;  // See QfPipelineOptions.
} QfPipeline;

// The passes alone. Weights stay deferred.
QfStatus qf_pipeline_transform(const QfPipeline *pipeline, MlirModule module);
// Quantizes the .tflite in `model` and writes it to the output from `base` on. A model that no pass changes is copied.
// Each call has a context of its own, and leaves the statistics as they are.
QfStatus qf_pipeline_run(const QfPipeline *pipeline, QfBytes model, QfOutput *output, uint64_t base);

#endif
