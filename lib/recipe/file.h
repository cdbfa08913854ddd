// Recipes as JSON files, which docs/formats.md describes.
#ifndef QF_RECIPE_FILE_H
#define QF_RECIPE_FILE_H

#include "recipe/recipe.h"
#include "support/json.h"

// Sets the fallback and appends the rules, from our format or AI Edge Quantizer's. Errors name the file.
QfStatus qf_recipe_read(const char *path, QfRecipe *recipe);
QfStatus qf_recipe_from_json(json_t *json, QfRecipe *recipe);

// The caller releases the value.
json_t *qf_recipe_to_json(const QfRecipe *recipe);
// The text of the file, in the arena.
QfBytes qf_recipe_format(QfArena *arena, const QfRecipe *recipe);

#endif
