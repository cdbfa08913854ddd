// The pipeline's own steps, before and after the passes that change the model.
#ifndef QF_PASSES_PIPELINE_ENDS_H
#define QF_PASSES_PIPELINE_ENDS_H

#include "passes/pipeline.h"

// The `shared` of these steps' runs.
typedef struct {
  const QfPipelineOptions *options;
  const QfRecipe *recipe;  // With its rules. The job's has only the fallback.
  QfRecipe fallback, own_recipe;
  struct QfStats *own_stats;  // From `options->stats`.
} QfPipelineState;

// They have no meaning alone, so the registry does not list them.
extern const QfPass qf_check_input, qf_tie_constants, qf_match_rules, qf_check_result;

#endif
