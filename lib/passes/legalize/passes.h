// The passes that rewrite what a target lacks, or runs badly, as ops that it has.
#ifndef QF_PASSES_LEGALIZE_PASSES_H
#define QF_PASSES_LEGALIZE_PASSES_H

#include "constants/deferred.h"
#include "recipe/recipe.h"

extern const QfPass qf_legalize_ops, qf_legalize_scales;

// The width that the recipe asks of the op's activations; 0 if they are to stay float, or are not float.
unsigned qf_planned_bits(QfPassRun *run, const QfRecipe *recipe, MlirOperation op);

// For the planners, where a kernel takes one scale for all channels of a weight. One scale is cheaper than what
// qf-legalize-scales makes of several, so they choose it if it loses little.
bool qf_one_scale_will_do(const QfRangeScan *scan);
// Whether qf-legalize-scales can let this integer op have a scale for each channel.
bool qf_can_become_convolution(MlirOperation op);

#endif
