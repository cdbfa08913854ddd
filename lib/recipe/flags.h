// The flags that say which scheme each op gets, and the recipe that they make.
#ifndef QF_RECIPE_FLAGS_H
#define QF_RECIPE_FLAGS_H

#include "recipe/recipe.h"
#include "support/options.h"

// A negative number stands for a flag that is not given.
typedef struct {
  int scheme;
  int64_t min_elements, block_size;
  bool per_tensor;
  QfStrings skip, skip_ops;
  const char *file;  // Not in the table below: `tune` takes no recipe.
} QfRecipeFlags;

extern const QfOption qf_recipe_options[];

// The caller frees the recipe, also after an error.
QfStatus qf_recipe_from_flags(const QfRecipeFlags *flags, QfRecipe *out_recipe);

#endif
