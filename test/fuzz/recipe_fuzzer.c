// Fuzzes the recipe reader, and checks that what we write of a recipe reads back the same.
#include <stdlib.h>

#include "recipe/file.h"

static void check_round_trip(const QfRecipe *recipe) {
  json_t *written = qf_recipe_to_json(recipe);
  QfRecipe copy = {0};
  if (qf_recipe_from_json(written, &copy)) abort();
  json_t *rewritten = qf_recipe_to_json(&copy);
  if (!json_equal(written, rewritten)) abort();
  json_decref(written);
  json_decref(rewritten);
  qf_recipe_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  json_t *json = NULL;
  QfRecipe recipe = {0};
  QfStatus status = qf_json_parse((QfBytes){data, size}, "recipe", &json);
  if (!status) status = qf_recipe_from_json(json, &recipe);
  if (!status) check_round_trip(&recipe);
  qf_status_free(status);
  json_decref(json);
  qf_recipe_free(&recipe);
  return 0;
}
