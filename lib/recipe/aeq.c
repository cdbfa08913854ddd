// Translates AI Edge Quantizer's recipes into our rules.
#include "recipe/aeq.h"

#include <string.h>

#include "recipe/fields.h"

enum { NO_QUANTIZE, MIN_MAX, FLOAT_CASTING };
static const char *const algorithms[] = {"no_quantize", "min_max_uniform_quantize", "float_casting", NULL};
enum { TENSORWISE, CHANNELWISE, FIRST_BLOCKWISE };
static const char *const granularities[] = {
    "TENSORWISE", "CHANNELWISE", "BLOCKWISE_32", "BLOCKWISE_64", "BLOCKWISE_128", "BLOCKWISE_256", NULL};
enum { AEQ_FLOAT, INTEGER };
static const char *const dtypes[] = {"FLOAT", "INT", NULL};
static const char *const precisions[] = {"FLOAT", "INTEGER", NULL};

// The ops that have another name here.
static const char *const op_names[][2] = {
    {"*", NULL},
    {"CONV_2D_TRANSPOSE", "TRANSPOSE_CONV"},
    {"CUSTOM_OP", "tfl.custom"},
    {"STABLEHLO_COMPOSITE", "stablehlo.composite"},
};

typedef struct {
  const char *regex, *operation;
  int algorithm;
  json_t *config;
} AeqEntry;

static const QfField entry_fields[] = {
    QF_FIELD(STRING, AeqEntry, regex, "regex", .required = true),
    QF_FIELD(STRING, AeqEntry, operation, "operation", .required = true),
    QF_FIELD(CHOICE, AeqEntry, algorithm, "algorithm_key", .required = true, .choices = algorithms),
    QF_FIELD(OBJECT, AeqEntry, config, "op_config"),
    {0},
};

typedef struct {
  json_t *activations, *weights;
  int precision;
  bool explicit_dequantize, skip_checks;
  int64_t min_elements;
} OpConfig;

static const QfField op_fields[] = {
    QF_FIELD(OBJECT, OpConfig, activations, "activation_tensor_config"),
    QF_FIELD(OBJECT, OpConfig, weights, "weight_tensor_config", .required = true),
    QF_FIELD(CHOICE, OpConfig, precision, "compute_precision", .choices = precisions),
    QF_FIELD(BOOL, OpConfig, explicit_dequantize, "explicit_dequantize"),
    QF_FIELD(BOOL, OpConfig, skip_checks, "skip_checks"),
    QF_FIELD(COUNT, OpConfig, min_elements, "min_weight_elements"),
    {0},
};

typedef struct {
  int64_t bits, block_size;
  bool symmetric;
  int granularity, dtype;
  json_t *parameters;
} TensorConfig;

static const QfField tensor_fields[] = {
    QF_FIELD(COUNT, TensorConfig, bits, "num_bits", .required = true),
    QF_FIELD(BOOL, TensorConfig, symmetric, "symmetric"),
    QF_FIELD(CHOICE, TensorConfig, granularity, "granularity", .choices = granularities),
    QF_FIELD(CHOICE, TensorConfig, dtype, "dtype", .choices = dtypes),
    QF_FIELD(COUNT, TensorConfig, block_size, "block_size"),
    QF_FIELD(OBJECT, TensorConfig, parameters, "algorithm_params"),
    {0},
};

static QfStatus read_tensor(json_t *json, TensorConfig *out_tensor) {
  *out_tensor = (TensorConfig){.symmetric = true, .granularity = TENSORWISE, .dtype = INTEGER};
  QF_TRY(qf_fields_read(json, tensor_fields, out_tensor));
  const char *parameter = json_object_iter_key(json_object_iter(out_tensor->parameters));
  if (parameter) return qf_error("quantfold has no setting '%s' under 'algorithm_params'", parameter);
  if (!out_tensor->block_size && out_tensor->granularity >= FIRST_BLOCKWISE) {
    out_tensor->block_size = 32 << (out_tensor->granularity - FIRST_BLOCKWISE);
  }
  return qf_check_block_size(out_tensor->block_size);
}

static QfStatus read_activations(json_t *json, int *out_bits) {
  TensorConfig tensor;
  QF_TRY(read_tensor(json, &tensor));
  *out_bits = (int)tensor.bits;
  if (tensor.dtype != INTEGER) return qf_error("'dtype' is FLOAT; leave this object out for float activations");
  if (tensor.bits != 8 && tensor.bits != 16)
    return qf_error("'num_bits' is %d, but quantfold takes 8 or 16", *out_bits);
  if (tensor.granularity != TENSORWISE || tensor.block_size) return qf_error("'granularity' must be TENSORWISE");
  if (tensor.symmetric != (tensor.bits == 16)) {
    return qf_error("'symmetric' must be false for 8-bit activations, and true for 16-bit ones");
  }
  return QF_OK;
}

static QfStatus choose_for_weights(const OpConfig *op, int algorithm, int activation_bits, QfChoice *choice) {
  TensorConfig weights;
  QF_TRY(read_tensor(op->weights, &weights));
  if (!weights.symmetric)
    return qf_error("'symmetric' is false, but quantfold's weights are always symmetric; set it to true");
  if ((weights.dtype == AEQ_FLOAT) != (algorithm == FLOAT_CASTING) ||
      (weights.dtype == AEQ_FLOAT) != (weights.bits == 16)) {
    return qf_error("'dtype' FLOAT, 'num_bits' 16 and the algorithm float_casting go together, and only together");
  }
  bool hybrid = !activation_bits && op->precision == INTEGER;
  for (choice->scheme = 0; choice->scheme < QF_SCHEME_FLOAT; choice->scheme++) {
    const QfScheme *scheme = &qf_schemes[choice->scheme];
    if (scheme->weight_bits == weights.bits && scheme->activation_bits == activation_bits && scheme->hybrid == hybrid)
      break;
  }
  if (choice->scheme == QF_SCHEME_FLOAT) {
    return qf_error("'num_bits' is %d, and quantfold has no such weights for %s", (int)weights.bits,
                    activation_bits ? "integer activations"
                    : hybrid        ? "INTEGER computation"
                                    : "FLOAT computation");
  }
  if (weights.block_size && choice->scheme != QF_SCHEME_DYNAMIC_INT4) {
    return qf_error("a blockwise 'granularity' needs 'num_bits' 4 and INTEGER computation on float activations");
  }
  choice->block_size = weights.block_size;
  choice->per_tensor = weights.granularity == TENSORWISE && !weights.block_size && weights.dtype == INTEGER;
  return QF_OK;
}

static QfStatus choose(const AeqEntry *entry, QfChoice *out_choice) {
  *out_choice = qf_default_choice(QF_SCHEME_FLOAT);
  if (entry->algorithm == NO_QUANTIZE) return QF_OK;
  if (!entry->config) return qf_error("'op_config' is missing");
  OpConfig op = {.precision = AEQ_FLOAT};
  QF_TRY(qf_status_within(qf_fields_read(entry->config, op_fields, &op), "op_config"));
  if (op.skip_checks) return qf_error("'skip_checks' is true, but quantfold writes only what LiteRT can run");
  if (op.activations && op.precision != INTEGER)
    return qf_error("'compute_precision' must be INTEGER for integer activations");
  if (entry->algorithm == MIN_MAX && op.explicit_dequantize != (op.precision == AEQ_FLOAT)) {
    return qf_error("'explicit_dequantize' must be true if 'compute_precision' is FLOAT, and false otherwise");
  }
  int activation_bits = 0;
  if (op.activations) {
    QF_TRY(qf_status_within(read_activations(op.activations, &activation_bits), "activation_tensor_config"));
  }
  out_choice->min_elements = op.min_elements;
  return qf_status_within(choose_for_weights(&op, entry->algorithm, activation_bits, out_choice),
                          "weight_tensor_config");
}

// The rules with one pattern.
typedef struct {
  const char *pattern;
  QF_VEC(QfRule) rules;
} Scope;

typedef struct {
  QfArena arena;
  QF_VEC(Scope) scopes;
  json_t *positions;  // From a pattern to its scope.
} Translation;

// There a pattern ranks by where it first appears, however late a rule with it comes.
static void add_to_scope(Translation *translation, QfRule rule) {
  if (!json_object_get(translation->positions, rule.pattern)) {
    json_object_set_new(translation->positions, rule.pattern, json_integer((json_int_t)translation->scopes.count));
    QF_PUSH(&translation->arena, &translation->scopes, (Scope){.pattern = rule.pattern});
  }
  Scope *scope = &translation->scopes.items[json_integer_value(json_object_get(translation->positions, rule.pattern))];
  if (!rule.op) scope->rules.count = 0;
  QF_PUSH(&translation->arena, &scope->rules, rule);
}

static QfStatus translate_entry(Translation *translation, json_t *json) {
  AeqEntry entry = {0};
  QF_TRY(qf_fields_read(json, entry_fields, &entry));
  if (strcmp(entry.operation, "INPUT") == 0 || strcmp(entry.operation, "OUTPUT") == 0) {
    if (entry.algorithm == NO_QUANTIZE) return QF_OK;
    return qf_error("'operation' is %s; set the type of inputs and outputs with --io-type", entry.operation);
  }
  QfRule rule = {.pattern = entry.regex, .pattern_joined = true, .op = entry.operation};
  for (size_t i = 0; i < QF_COUNT(op_names); i++) {
    if (strcmp(entry.operation, op_names[i][0]) == 0) rule.op = op_names[i][1];
  }
  QF_TRY(choose(&entry, &rule.choice));
  add_to_scope(translation, rule);
  return QF_OK;
}

static QfStatus translate(Translation *translation, json_t *entries, QfRecipe *recipe) {
  for (size_t i = 0; i < json_array_size(entries); i++) {
    QF_TRY(qf_status_within(translate_entry(translation, json_array_get(entries, i)), "rule %zu", i + 1));
  }
  recipe->fallback = qf_default_choice(QF_SCHEME_FLOAT);
  QF_EACH (scope, &translation->scopes) {
    QF_EACH (rule, &scope->rules) {
      if (strcmp(rule->pattern, ".*") == 0) *rule = (QfRule){.op = rule->op, .choice = rule->choice};
      if (rule->pattern) rule->flag = qf_arena_format(&recipe->arena, "the recipe's rule for '%s'", rule->pattern);
      if (!rule->pattern && !rule->op && !recipe->rules.count) {
        recipe->fallback = rule->choice;
      } else {
        QF_TRY(qf_recipe_add(recipe, *rule));
      }
    }
  }
  return QF_OK;
}

QfStatus qf_recipe_from_aeq(json_t *entries, QfRecipe *recipe) {
  if (!json_array_size(entries)) return qf_error("the recipe has no rules");
  Translation translation = {.positions = json_object()};
  QfStatus status = translate(&translation, entries, recipe);
  json_decref(translation.positions);
  qf_arena_free(&translation.arena);
  return status;
}
