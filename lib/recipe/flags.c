// From flags to a recipe.
#include "recipe/flags.h"

#include "recipe/file.h"

const QfOption qf_recipe_options[] = {
    QF_CHOICE_OPTION(QfRecipeFlags, scheme, "scheme", NULL, qf_quantizing_scheme_names,
                     "How to quantize (default dynamic-int8)", .metavar = "S"),
    QF_INT_OPTION(QfRecipeFlags, min_elements, "min-elements", -1,
                  "The smallest weight to quantize, where activations stay float (default 1024)"),
    QF_BOOL_OPTION(QfRecipeFlags, per_tensor, "per-tensor", false, "One scale for each weight, not for each channel"),
    QF_INT_OPTION(QfRecipeFlags, block_size, "block-size", -1,
                  "Weights to a scale in dynamic-int4: 32 (the default), 64, 128, 256, or 0 for a whole channel"),
    QF_LIST_OPTION(QfRecipeFlags, skip, "skip", "Leave float each op that has a result or weight whose name matches",
                   .metavar = "REGEX"),
    QF_LIST_OPTION(QfRecipeFlags, skip_ops, "skip-op", "Leave float each op of this type, such as CONV_2D",
                   .metavar = "TYPE"),
    {0},
};

static QfStatus choose_fallback(const QfRecipeFlags *flags, QfChoice *out_choice) {
  QfChoice choice = qf_default_choice(flags->scheme < 0 ? QF_SCHEME_DYNAMIC_INT8 : (QfSchemeId)flags->scheme);
  choice.per_tensor = flags->per_tensor;
  if (flags->min_elements >= 0) choice.min_elements = flags->min_elements;
  if (flags->block_size >= 0) choice.block_size = flags->block_size;
  *out_choice = choice;
  if (!qf_is_block_size(choice.block_size))
    return qf_usage_error("--block-size: takes 32, 64, 128, 256, or 0 for one scale per channel");
  if (flags->file && (flags->scheme >= 0 || flags->min_elements >= 0 || flags->block_size >= 0 || flags->per_tensor))
    return qf_usage_error("a recipe takes the place of --scheme, --min-elements, --block-size and --per-tensor");
  if (flags->block_size > 0 && !(qf_schemes[choice.scheme].hybrid && qf_scheme_format(choice.scheme)->block_size))
    return qf_usage_error("--block-size is for --scheme dynamic-int4");
  return QF_OK;
}

static QfStatus add_skip(QfRecipe *recipe, const char *flag, const char *value, QfRule rule) {
  rule.choice = qf_default_choice(QF_SCHEME_FLOAT);
  rule.flag = qf_arena_format(&recipe->arena, "%s '%s'", flag, value);
  return qf_status_within(qf_recipe_add(recipe, rule), "%s", flag);
}

QfStatus qf_recipe_from_flags(const QfRecipeFlags *flags, QfRecipe *out_recipe) {
  *out_recipe = (QfRecipe){0};
  QF_TRY(choose_fallback(flags, &out_recipe->fallback));
  if (flags->file) QF_TRY(qf_recipe_read(flags->file, out_recipe));
  QF_EACH (pattern, &flags->skip)
    QF_TRY(add_skip(out_recipe, "--skip", *pattern, (QfRule){.pattern = *pattern, .pattern_weights = true}));
  QF_EACH (type, &flags->skip_ops) QF_TRY(add_skip(out_recipe, "--skip-op", *type, (QfRule){.op = *type}));
  return QF_OK;
}
