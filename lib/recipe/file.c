// Recipes as JSON files, which docs/formats.md describes.
#include "recipe/file.h"

#include <stdlib.h>

#include "recipe/aeq.h"
#include "recipe/fields.h"
#include "support/text.h"

enum { RECIPE_VERSION = 1, MAX_RULES = 100000, ABSENT = -1 };
static const char *const formats[] = {"quantfold-recipe", NULL};

typedef struct {
  int format;
  int64_t version;
  json_t *fallback, *rules;
} File;

static const QfField file_fields[] = {
    QF_FIELD(CHOICE, File, format, "format", .required = true, .choices = formats),
    QF_FIELD(COUNT, File, version, "version", .required = true),
    QF_FIELD(OBJECT, File, fallback, "default", .required = true),
    QF_FIELD(ARRAY, File, rules, "rules"),
    {0},
};

typedef struct {
  const char *name, *op, *comment;
  bool weights;
  int64_t subgraph, tensor;
  int scheme;
  QfChoice choice;
} RuleFields;

// The conditions come first, so that the rest of the table serves for the default.
enum { CONDITION_FIELDS = 5 };
static const QfField rule_fields[] = {
    QF_FIELD(STRING, RuleFields, name, "name"),
    QF_FIELD(BOOL, RuleFields, weights, "match_weights"),
    QF_FIELD(STRING, RuleFields, op, "op"),
    QF_FIELD(COUNT, RuleFields, subgraph, "subgraph"),
    QF_FIELD(COUNT, RuleFields, tensor, "tensor"),
    QF_FIELD(CHOICE, RuleFields, scheme, "scheme", .required = true, .choices = qf_scheme_names),
    QF_FIELD(BOOL, RuleFields, choice.per_tensor, "per_tensor"),
    QF_FIELD(COUNT, RuleFields, choice.block_size, "block_size"),
    QF_FIELD(COUNT, RuleFields, choice.min_elements, "min_elements"),
    QF_FIELD(STRING, RuleFields, comment, "comment"),
    {0},
};

static QfStatus read_rule(json_t *json, const QfField *fields, QfChoice inherited, RuleFields *out_rule) {
  *out_rule = (RuleFields){.subgraph = ABSENT, .tensor = ABSENT, .choice = inherited};
  QF_TRY(qf_fields_read(json, fields, out_rule));
  out_rule->choice.scheme = (QfSchemeId)out_rule->scheme;
  if (out_rule->subgraph != ABSENT && out_rule->tensor == ABSENT) return qf_error("'subgraph' needs 'tensor'");
  return qf_check_block_size(out_rule->choice.block_size);
}

static QfStatus add_rule(json_t *json, size_t number, QfRecipe *recipe) {
  RuleFields rule;
  QF_TRY(read_rule(json, rule_fields, recipe->fallback, &rule));
  return qf_recipe_add(recipe, (QfRule){
                                   .pattern = rule.name,
                                   .pattern_weights = rule.weights,
                                   .op = rule.op,
                                   .by_index = rule.tensor != ABSENT,
                                   .subgraph = (int32_t)QF_MAX(rule.subgraph, 0),
                                   .tensor = (int32_t)rule.tensor,
                                   .choice = rule.choice,
                                   .flag = qf_arena_format(&recipe->arena, "the recipe's rule %zu", number),
                               });
}

static QfStatus read_ours(json_t *json, QfRecipe *recipe) {
  json_t *version = json_object_get(json, "version");
  if (!version && !json_object_get(json, "format")) {
    return qf_error(
        "not a recipe: neither an object with 'format' and 'version', nor AI Edge Quantizer's list of rules; if it "
        "maps a bundle's sections to recipes, give one of those");
  }
  if (json_number_value(version) > RECIPE_VERSION) {
    return qf_error("it has version %g, and this quantfold reads version %d", json_number_value(version),
                    RECIPE_VERSION);
  }
  File file = {0};
  QF_TRY(qf_fields_read(json, file_fields, &file));
  if (file.version != RECIPE_VERSION) return qf_error("'version' must be %d", RECIPE_VERSION);
  RuleFields fallback;
  QfStatus status = read_rule(file.fallback, rule_fields + CONDITION_FIELDS, qf_default_choice(0), &fallback);
  QF_TRY(qf_status_within(status, "default"));
  recipe->fallback = fallback.choice;
  for (size_t i = 0; i < json_array_size(file.rules); i++) {
    QF_TRY(qf_status_within(add_rule(json_array_get(file.rules, i), i + 1, recipe), "rule %zu", i + 1));
  }
  return QF_OK;
}

QfStatus qf_recipe_from_json(json_t *json, QfRecipe *recipe) {
  if (json_array_size(json_is_array(json) ? json : json_object_get(json, "rules")) > MAX_RULES) {
    return qf_error("it has more than the limit of %d rules", MAX_RULES);
  }
  QfStatus status = json_is_array(json) ? qf_recipe_from_aeq(json, recipe) : read_ours(json, recipe);
  if (status) status->kind = QF_ERROR_FAILED;  // A wrong pattern is bad input here, not wrong usage.
  return status;
}

QfStatus qf_recipe_read(const char *path, QfRecipe *recipe) {
  json_t *json;
  QF_TRY(qf_json_read(path, &json));
  QfStatus status = qf_recipe_from_json(json, recipe);
  json_decref(json);
  return qf_status_within(status, "%s", path);
}

// A rule leaves out what it inherits. The default spells out all, so that it outlasts a change of our defaults.
static json_t *with_choice(json_t *object, const QfChoice *choice, const QfChoice *inherited) {
  json_object_set_new(object, "scheme", json_string(qf_scheme_names[choice->scheme]));
  if (!inherited || choice->per_tensor != inherited->per_tensor) {
    json_object_set_new(object, "per_tensor", json_boolean(choice->per_tensor));
  }
  if (!inherited || choice->block_size != inherited->block_size) {
    json_object_set_new(object, "block_size", json_integer(choice->block_size));
  }
  if (!inherited || choice->min_elements != inherited->min_elements) {
    json_object_set_new(object, "min_elements", json_integer(choice->min_elements));
  }
  return object;
}

static json_t *rule_to_json(const QfRule *rule, const QfChoice *fallback) {
  json_t *object = json_object();
  if (rule->pattern) json_object_set_new(object, "name", qf_json_string(rule->pattern));
  if (rule->pattern_weights) json_object_set_new(object, "match_weights", json_true());
  if (rule->op) json_object_set_new(object, "op", qf_json_string(rule->op));
  if (rule->by_index) {
    json_object_set_new(object, "subgraph", json_integer(rule->subgraph));
    json_object_set_new(object, "tensor", json_integer(rule->tensor));
  }
  return with_choice(object, &rule->choice, fallback);
}

json_t *qf_recipe_to_json(const QfRecipe *recipe) {
  json_t *rules = json_array();
  QF_EACH (rule, &recipe->rules) json_array_append_new(rules, rule_to_json(rule, &recipe->fallback));
  return json_pack("{ss si so so}", "format", formats[0], "version", RECIPE_VERSION, "default",
                   with_choice(json_object(), &recipe->fallback, NULL), "rules", rules);
}

QfBytes qf_recipe_format(QfArena *arena, const QfRecipe *recipe) {
  json_t *json = qf_recipe_to_json(recipe);
  char *dumped = json_dumps(json, JSON_INDENT(2));
  QfText text = {0};
  qf_text_add(&text, "%s\n", dumped);
  free(dumped);
  json_decref(json);
  size_t size = text.size;
  return (QfBytes){(const uint8_t *)qf_text_move_to(&text, arena), size};
}
