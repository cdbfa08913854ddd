// Writes and reads `qf.choice`.
#include "recipe/pin.h"

#include <string.h>

#include "constants/constant.h"
#include "ir/attributes.h"

#define CHOICE "qf.choice"

void qf_pin_choice(MlirOperation op, QfChoice choice) {
  MlirContext context = mlirOperationGetContext(op);
  MlirNamedAttribute entries[4] = {qf_named("scheme", qf_string_attr(context, qf_scheme_names[choice.scheme]))};
  intptr_t count = 1;
  if (choice.per_tensor) entries[count++] = qf_named("per_tensor", mlirUnitAttrGet(context));
  if (choice.block_size != QF_DEFAULT_BLOCK_SIZE)
    entries[count++] = qf_named("block_size", qf_int_attr(context, 64, choice.block_size));
  if (choice.min_elements != QF_DEFAULT_MIN_ELEMENTS)
    entries[count++] = qf_named("min_elements", qf_int_attr(context, 64, choice.min_elements));
  qf_set_attr(op, CHOICE, mlirDictionaryAttrGet(context, count, entries));
}

void qf_pin_float(MlirOperation op, const char *reason) {
  MlirContext context = mlirOperationGetContext(op);
  qf_pin_choice(op, qf_default_choice(QF_SCHEME_FLOAT));
  qf_set_attr(op, CHOICE, qf_with_entry(context, qf_attr(op, CHOICE), "reason", qf_string_attr(context, reason)));
}

const char *qf_pinned_reason(MlirOperation op) { return qf_as_string(qf_entry(qf_attr(op, CHOICE), "reason"), NULL); }

bool qf_pinned_choice(MlirOperation op, QfChoice *out_choice) {
  MlirAttribute pinned = qf_attr(op, CHOICE);
  const char *name = qf_as_string(qf_entry(pinned, "scheme"), NULL);
  for (int i = 0; name && qf_scheme_names[i]; i++) {
    if (strcmp(name, qf_scheme_names[i]) != 0) continue;
    *out_choice = qf_default_choice((QfSchemeId)i);
    out_choice->per_tensor = qf_entry(pinned, "per_tensor").ptr;
    out_choice->min_elements = qf_as_int(qf_entry(pinned, "min_elements"), QF_DEFAULT_MIN_ELEMENTS);
    out_choice->block_size = qf_as_int(qf_entry(pinned, "block_size"), QF_DEFAULT_BLOCK_SIZE);
    return qf_is_block_size(out_choice->block_size);
  }
  return false;
}

static bool are_equal(QfChoice a, QfChoice b) {
  return a.scheme == b.scheme && a.per_tensor == b.per_tensor && a.block_size == b.block_size &&
         a.min_elements == b.min_elements;
}

static void match_op(const QfRecipe *recipe, MlirOperation op, int32_t subgraph, bool *is_flag_used) {
  QF_EACH (position, &recipe->general) {
    const QfRule *rule = &recipe->rules.items[*position];
    if (rule->flag && !is_flag_used[*position]) is_flag_used[*position] = qf_rule_picks(rule, op, subgraph);
  }
  if (qf_is_constant_op(op)) return;
  QfChoice choice = qf_recipe_choose(recipe, op, subgraph);
  if (!are_equal(choice, recipe->fallback)) qf_pin_choice(op, choice);
}

void qf_match_recipe(const QfRecipe *recipe, MlirOperation module, bool *is_flag_used) {
  if (!recipe->rules.count) return;
  QfArena arena = {0};
  QfOps functions = qf_functions(&arena, module);
  for (size_t i = 0; i < functions.count; i++) {
    QfOps ops = qf_ops_within(&arena, functions.items[i]);
    QF_EACH (op, &ops) match_op(recipe, *op, (int32_t)i, is_flag_used);
  }
  qf_arena_free(&arena);
}
