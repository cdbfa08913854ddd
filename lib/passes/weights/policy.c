// The policies, and the recipe that a pass works from.
#include "passes/weights/policy.h"

#include "recipe/file.h"

const QfPolicy qf_policies[] = {
    [QF_POLICY_CONVERTER] = {&qf_target_converter, .float16_everywhere = true, .tidies_constants = true},
    [QF_POLICY_RUNTIME] = {.follows_runtime = true},
};
const QfPolicy qf_upstream_policy = {&qf_target_upstream, .follows_runtime = true, .follows_views = true};

const char *const qf_policy_names[] = {[QF_POLICY_CONVERTER] = "converter", [QF_POLICY_RUNTIME] = "runtime", NULL};

QfStatus qf_pass_recipe(const QfPassRun *run, QfChoice fallback, const char *path, QfPassRecipe *out_recipe) {
  *out_recipe = (QfPassRecipe){.recipe = run->job->recipe, .own.fallback = fallback};
  if (out_recipe->recipe) return QF_OK;
  out_recipe->recipe = &out_recipe->own;
  return path ? qf_recipe_read(path, &out_recipe->own) : QF_OK;
}
