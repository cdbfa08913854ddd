// Translates AI Edge Quantizer's recipes into our rules.
#ifndef QF_RECIPE_AEQ_H
#define QF_RECIPE_AEQ_H

#include "recipe/recipe.h"
#include "support/json.h"

// `entries` is the recipe's list. A setting that we lack is an error that names it.
QfStatus qf_recipe_from_aeq(json_t *entries, QfRecipe *recipe);

#endif
