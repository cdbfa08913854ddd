// qf-quantize-model: the passes that every program runs, and the options that steer them.
#ifndef QF_PASSES_PIPELINE_H
#define QF_PASSES_PIPELINE_H

#include "passes/accuracy/passes.h"
#include "passes/static/passes.h"
#include "recipe/flags.h"

typedef struct {
  bool strict;
  QfPortOptions ports;
  QfStrings ranges, output_uses;
  QfRangeMethod range_method;
  QfStrings without;
} QfStaticOptions;

// False under --strict, or with integers at both ends: such a model is for a board, where float is what is slow.
bool qf_avoids_slow_kernels(const QfStaticOptions *options);

extern const QfOption qf_static_options[];

typedef struct {
  // For a job that has no recipe. One that has, brings its statistics and target too, and has checked the options.
  QfRecipeFlags recipe;
  const char *stats;
  int target;
  QfStaticOptions statics;
  bool *is_flag_used;    // Not a flag. If set, it is filled as by `qf_match_recipe`, and the caller does the warning.
  bool only_checks_ops;  // Nor is this. With no statistics, it goes only as far as to name the ops that the target
                         // lacks.
  bool notes_unfit_targets;  // Nor this.
} QfPipelineOptions;

// Weights stay deferred.
extern const QfPass qf_quantize_model;

// Finds wrong usage, so that it can be refused before any sample runs.
QfStatus qf_check_static_options(const QfStaticOptions *options, const QfRecipe *recipe);
// Why the target cannot run the scheme, or NULL.
const char *qf_scheme_fault(const struct QfTarget *target, QfSchemeId id);
// Refuses a recipe that has such a scheme.
QfStatus qf_check_schemes(const struct QfTarget *target, const QfRecipe *recipe);
// Refuses statistics of no samples, and warns of those of only some shards.
QfStatus qf_check_coverage(const struct QfStats *stats, const char *path, const QfConsole *console);

#endif
