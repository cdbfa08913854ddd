// Matching rules against ops.
#include "recipe/recipe.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "constants/constant.h"
#include "ir/tensors.h"
#include "ops/views.h"
#include "recipe/pin.h"
#include "support/text.h"

// Bounds the backtracking of one match; a pattern that needs more does not match.
#define MATCH_LIMIT "(*LIMIT_MATCH=100000)"

QfChoice qf_default_choice(QfSchemeId scheme) {
  return (QfChoice){.scheme = scheme, .block_size = QF_DEFAULT_BLOCK_SIZE, .min_elements = QF_DEFAULT_MIN_ELEMENTS};
}

bool qf_is_block_size(int64_t size) { return !size || (size >= 32 && size <= 256 && !(size & (size - 1))); }

static QfStatus compile(QfArena *arena, QfRule *rule) {
  int code = 0;
  PCRE2_SIZE offset = 0;
  const char *limited = qf_arena_format(arena, MATCH_LIMIT "%s", rule->pattern);
  rule->compiled =
      (struct QfPattern *)pcre2_compile((PCRE2_SPTR)limited, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
  if (rule->compiled) return QF_OK;
  PCRE2_UCHAR cause[160];
  pcre2_get_error_message(code, cause, sizeof cause);
  return qf_usage_error("'%s' is not a regular expression: %s", rule->pattern, (const char *)cause);
}

static uint64_t index_key(int32_t subgraph, int32_t tensor) {
  return (uint64_t)(uint32_t)subgraph << 32 | (uint32_t)tensor;
}

QfStatus qf_recipe_add(QfRecipe *recipe, QfRule rule) {
  QfArena *arena = &recipe->arena;
  rule.compiled = NULL;
  if (rule.flag) rule.flag = qf_arena_copy(arena, rule.flag, strlen(rule.flag));
  if (rule.op) rule.op = qf_arena_copy(arena, rule.op, strlen(rule.op));
  if (rule.pattern) rule.pattern = qf_arena_copy(arena, rule.pattern, strlen(rule.pattern));
  if (rule.pattern) QF_TRY(compile(arena, &rule));
  size_t position = recipe->rules.count;
  if (rule.by_index && !rule.op && !rule.pattern)
    qf_map_put(arena, &recipe->by_index, index_key(rule.subgraph, rule.tensor),
               qf_arena_copy(arena, &position, sizeof position));
  else
    QF_PUSH(arena, &recipe->general, position);
  QF_PUSH(arena, &recipe->rules, rule);
  return QF_OK;
}

void qf_recipe_free(QfRecipe *recipe) {
  QF_EACH (rule, &recipe->rules) pcre2_code_free((pcre2_code *)rule->compiled);
  qf_arena_free(&recipe->arena);
  *recipe = (QfRecipe){0};
}

const char *qf_pattern_of_names(QfArena *arena, const char *const *names, size_t count) {
  QfText pattern = {0};
  qf_text_add(&pattern, "^%s", count > 1 ? "(" : "");
  for (size_t i = 0; i < count; i++) {
    if (i) qf_text_add(&pattern, "|");
    for (const unsigned char *c = (const unsigned char *)names[i]; *c; c++) {
      if (*c < ' ' || *c > '~')
        qf_text_add(&pattern, "\\x%02x", *c);
      else
        qf_text_add(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *c) ? "\\" : "", *c);
    }
  }
  qf_text_add(&pattern, "%s$", count > 1 ? ")" : "");
  return qf_text_move_to(&pattern, arena);
}

static bool is_op(const char *wanted, MlirOperation op) {
  const char *name = qf_op_name(op), *dot = strchr(name, '.');
  if (!strcasecmp(wanted, name) || (dot && !strcasecmp(wanted, dot + 1))) return true;
  return !strcmp(wanted, qf_as_string(qf_attr(op, "custom_code"), "")) && *wanted;
}

static bool matches(const QfRule *rule, const char *name) {
  pcre2_match_data *match = pcre2_match_data_create(1, NULL);
  const pcre2_code *code = (const pcre2_code *)rule->compiled;
  bool found = match && pcre2_match(code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL) >= 0;
  pcre2_match_data_free(match);
  return found;
}

static bool joined_names_match(const QfRule *rule, MlirOperation op) {
  QfText names = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    qf_text_add(&names, "%s;", qf_tensor_name(qf_result(op, i)));
  bool found = matches(rule, qf_text_string(&names));
  qf_text_free(&names);
  return found;
}

// A weight goes by each name that it has on the way to its op.
static bool weight_names_match(const QfRule *rule, MlirValue value) {
  const unsigned unpacking = QF_VIEW_CONVERSION | QF_VIEW_CAST | QF_VIEW_DENSIFY;
  MlirOperation source = qf_producer(qf_look_through(value, unpacking));
  if (!qf_is_constant_op(source) && !qf_is_opaque(source)) return false;
  for (; value.ptr; value = qf_viewed(value, unpacking))
    if (matches(rule, qf_tensor_name(value))) return true;
  return false;
}

static bool names_match(const QfRule *rule, MlirOperation op) {
  if (rule->pattern_joined) return joined_names_match(rule, op);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (matches(rule, qf_tensor_name(qf_result(op, i)))) return true;
  for (intptr_t i = 0; rule->pattern_weights && i < mlirOperationGetNumOperands(op); i++)
    if (weight_names_match(rule, qf_operand(op, i))) return true;
  return false;
}

bool qf_rule_picks(const QfRule *rule, MlirOperation op, int32_t subgraph) {
  if (rule->by_index && (rule->subgraph != subgraph || rule->tensor != qf_tensor_index(qf_result(op, 0)))) return false;
  return (!rule->op || is_op(rule->op, op)) && (!rule->pattern || names_match(rule, op));
}

QfChoice qf_recipe_choose(const QfRecipe *recipe, MlirOperation op, int32_t subgraph) {
  QfChoice pinned;
  if (qf_pinned_choice(op, &pinned)) return pinned;
  const size_t *exact = NULL;
  if (recipe->by_index.count)
    exact = qf_map_get(&recipe->by_index, index_key(subgraph, qf_tensor_index(qf_result(op, 0))));
  for (size_t i = recipe->general.count; i-- > 0;) {
    if (exact && recipe->general.items[i] < *exact) break;
    const QfRule *rule = &recipe->rules.items[recipe->general.items[i]];
    if (qf_rule_picks(rule, op, subgraph)) return rule->choice;
  }
  return exact ? recipe->rules.items[*exact].choice : recipe->fallback;
}

// Whether the scheme of the fallback or of any rule passes the test.
static bool any_scheme(const QfRecipe *recipe, bool (*test)(QfSchemeId scheme)) {
  QF_EACH (rule, &recipe->rules) {
    if (test(rule->choice.scheme)) return true;
  }
  return test(recipe->fallback.scheme);
}

static bool is_static(QfSchemeId scheme) { return qf_schemes[scheme].activation_bits; }
static bool is_low_bit(QfSchemeId scheme) { return qf_is_low_bit(qf_scheme_format(scheme)); }

bool qf_recipe_needs_stats(const QfRecipe *recipe) { return any_scheme(recipe, is_static); }

bool qf_recipe_has_low_bits(const QfRecipe *recipe) { return any_scheme(recipe, is_low_bit); }
