// A choice that is written on an op, so that it outlasts a rewrite of the name or the type that rules select by.
#ifndef QF_RECIPE_PIN_H
#define QF_RECIPE_PIN_H

#include "recipe/recipe.h"

// Sets `qf.choice = {scheme = "int8", per_tensor}`. The sizes, which only weight schemes read, are not kept.
void qf_pin_choice(MlirOperation op, QfChoice choice);
// False if the op has none, or one that names no scheme.
bool qf_pinned_choice(MlirOperation op, QfChoice *out_choice);

#endif
