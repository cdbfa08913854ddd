// A choice that is written on an op, so that it outlasts a rewrite of the name or the type that rules select by.
#ifndef QF_RECIPE_PIN_H
#define QF_RECIPE_PIN_H

#include "recipe/recipe.h"

// Writes on each op of the module the choice that the rules make for it, unless that is the fallback or the op has one.
// `is_flag_used` has an item for each rule, which is made true if the rule comes from a flag and picks an op.
void qf_match_recipe(const QfRecipe *recipe, MlirOperation module, bool *is_flag_used);
// Sets `qf.choice = {scheme = "dynamic-int4", block_size = 64, min_elements = 16, per_tensor}`, less the defaults.
void qf_pin_choice(MlirOperation op, QfChoice choice);
// Leaves the op float, weights and all. `reason` says of the weights why.
void qf_pin_float(MlirOperation op, const char *reason);
// What `qf_pin_float` was given, or NULL.
const char *qf_pinned_reason(MlirOperation op);
// False if the op has none, or one that names no scheme or a wrong block size.
bool qf_pinned_choice(MlirOperation op, QfChoice *out_choice);

#endif
