// qf-quantize-model: the one list of steps, which the commands, the driver and the plugin all run.
#include "passes/pipeline.h"

#include <mlir-c/Dialect/Arith.h>
#include <string.h>

#include "ops/output_use.h"
#include "passes/graph/passes.h"
#include "passes/legalize/passes.h"
#include "passes/pipeline_ends.h"
#include "passes/rounding/passes.h"
#include "passes/strict/passes.h"
#include "passes/verify/verify.h"
#include "passes/weights/passes.h"
#include "stats/file.h"
#include "targets/list.h"

static bool has_integer_port(const QfPortRules *rules, QfPortSide side) {
  QfIoType unnamed = QF_IO_FLOAT32;
  QF_EACH (rule, &rules->types[side]) {
    if (rule->name && rule->type != QF_IO_FLOAT32) return true;
    if (!rule->name) unnamed = rule->type;
  }
  return unnamed != QF_IO_FLOAT32;
}

bool qf_avoids_slow_kernels(const QfStaticOptions *options) {
  QfArena arena = {0};
  QfPortRules rules;
  QfStatus status = qf_port_rules_parse(&arena, &options->ports, &rules);
  bool has_integer_ends = !status && has_integer_port(&rules, QF_INPUTS) && has_integer_port(&rules, QF_OUTPUTS);
  qf_status_free(status);  // `qf_check_static_options` reports it.
  qf_arena_free(&arena);
  return !options->strict && !has_integer_ends;
}

static void range_options(QfText *text, const QfStaticOptions *given) {
  qf_option_add_list(text, "range", &given->ranges);
}

static void use_options(QfText *text, const QfStaticOptions *given) {
  qf_option_add_list(text, "output-use", &given->output_uses);
}

static void smooth_options(QfText *text, const QfStaticOptions *given) {
  qf_text_add(text, "strict=%d for-speed=%d", given->strict, qf_avoids_slow_kernels(given));
}

static void method_options(QfText *text, const QfStaticOptions *given) {
  qf_text_add(text, "method=%s", qf_range_method_names[given->range_method]);
}

static void params_options(QfText *text, const QfStaticOptions *given) {
  qf_text_add(text, "strict=%d for-speed=%d ", given->strict, qf_avoids_slow_kernels(given));
  qf_port_options_add(text, &given->ports);
}

static void strict_option(QfText *text, const QfStaticOptions *given) { qf_text_add(text, "strict=%d", given->strict); }

typedef struct {
  const QfPass *pass;
  bool (*when)(const QfRecipe *recipe);  // NULL for always.
  const char *method;                    // The name by which `without` leaves it out; NULL if it cannot.
  const char *options;                   // Those that are fixed.
  void (*add_options)(QfText *text, const QfStaticOptions *given);
  bool only_strict;
} Row;

static const char clean_up[] = "clean-up";
#define CLEAN_UP .method = clean_up
#define STRICT .when = qf_recipe_needs_stats, .only_strict = true

static const Row rows[] = {
    {.pass = &qf_check_input},
    {.pass = &qf_tie_constants},
    {.pass = &qf_match_rules},
    {&qf_read_weights, CLEAN_UP},
    {&qf_fold_constants, CLEAN_UP},
    {&qf_fold_dilations, CLEAN_UP},
    {&qf_fuse_pads, CLEAN_UP},
    {&qf_fuse_activations, CLEAN_UP},
    {&qf_fold_scales, CLEAN_UP},
    {&qf_attach_stats, qf_recipe_needs_stats, .add_options = range_options},
    {&qf_expand_powers, CLEAN_UP},
    {&qf_take_fake_quant, qf_recipe_needs_stats, CLEAN_UP},
    // Integer activations.
    {&qf_cut_logits, qf_recipe_needs_stats, .add_options = use_options},
    {&qf_fuse_gelu, STRICT},
    {&qf_bound_masks, .when = qf_recipe_needs_stats},
    {&qf_choose_int16, STRICT, .method = "int16"},
    {&qf_integer_norms, STRICT},
    {&qf_integer_casts, STRICT},
    {&qf_long_attention, STRICT},
    {&qf_even_table_rows, STRICT},
    // Smoothing comes first, since it keeps the outliers that a choice of range would cut off.
    {&qf_smooth, qf_recipe_needs_stats, .method = "smooth", .add_options = smooth_options},
    {&qf_choose_ranges, qf_recipe_needs_stats, .add_options = method_options},
    {&qf_equalize, qf_recipe_needs_stats, .method = "equalize"},
    {.pass = &qf_record_factors},
    {&qf_pool_to_mean, qf_recipe_needs_stats, .method = "pool-to-mean"},
    // The ranges are final, so those of new tensors can follow from them.
    {&qf_legalize_ops, .add_options = strict_option},
    {.pass = &qf_check_ops},
    {&qf_narrow_ranges, .when = qf_recipe_needs_stats},
    {&qf_mark_fragile, .when = qf_recipe_needs_stats},
    // The weights set the noise of an int16 model, so a bit for values beyond the samples' costs nothing.
    {&qf_choose_params, qf_recipe_needs_stats, .options = "headroom=2", .add_options = params_options},
    {&qf_balance, qf_recipe_needs_stats, .method = "balance"},
    {&qf_correct_bias, qf_recipe_needs_stats, .method = "correct-bias"},
    {&qf_fold_to_integer, qf_recipe_needs_stats, .options = "fold-weights=false"},
    // The weights of the ops that are still float.
    {.pass = &qf_spare_logarithms},
    {&qf_spare_float16, CLEAN_UP},
    {.pass = &qf_spare_features},
    {&qf_shrink_constants, CLEAN_UP},
    {&qf_prepare_dynamic_range, .options = "policy=runtime"},
    {&qf_quantize, .options = "policy=runtime enable-dynamic-range-quantization fold-weights=false"},
    {&qf_post_quantize, .options = "policy=runtime"},
    {&qf_balance, .method = "balance"},
    {&qf_compensate, .method = "compensate"},
    {&qf_correct_bias, qf_recipe_needs_stats, .method = "correct-bias", .options = "float-layers"},
    {&qf_store_constants, CLEAN_UP},
    {.pass = &qf_legalize_scales},
    {.pass = &qf_check_result},
};

#define METHODS "clean-up, smooth, equalize, pool-to-mean, correct-bias, int16, balance, compensate, or all"

const QfOption qf_static_options[] = {
    QF_BOOL_OPTION(QfStaticOptions, strict, "strict", false, "Under int8 and int16x8, fail if an op would stay float"),
    QF_OPTION_GROUP_OF(QfStaticOptions, ports, qf_port_options),
    QF_LIST_OPTION(QfStaticOptions, ranges, "range", "Set the range of an input, an output or an activation by hand",
                   .metavar = "NAME=MIN:MAX"),
    QF_OUTPUT_USE_OPTION(QfStaticOptions, output_uses),
    QF_CHOICE_OPTION(QfStaticOptions, range_method, "range-method", "least-squares", qf_range_method_names,
                     "How the ranges of integer activations are chosen"),
    QF_LIST_OPTION(QfStaticOptions, without, "without", "Leave out a method: " METHODS, .metavar = "METHOD"),
    {0},
};

static bool names(const char *name, const char *method) {
  return method && (!strcmp(name, "all") || !strcmp(name, method));
}

static bool leaves_out(const QfStaticOptions *given, const char *method) {
  QF_EACH (name, &given->without) {
    if (names(*name, method)) return true;
  }
  return false;
}

// Of the flags that only integer activations follow.
static QfStatus check_static_flags(QfArena *arena, const QfStaticOptions *options, const QfRecipe *recipe) {
  QfPortRules ports;
  QF_TRY(qf_port_rules_parse(arena, &options->ports, &ports));
  if ((options->strict || ports.has_integers || ports.states.count || options->ranges.count) &&
      !qf_recipe_needs_stats(recipe))
    return qf_usage_error(
        "--strict, --range, --state and integer inputs and outputs (--io-type) are for the schemes int8 and int16x8");
  QfGivenUses uses;
  QF_TRY(qf_parse_output_uses(arena, &options->output_uses, &uses));
  QF_EACH (text, &options->output_uses) QF_TRY(qf_option_check_quotes(*text));
  QF_EACH (text, &options->ranges) {
    QfHandRange range;
    QF_TRY(qf_parse_hand_range(arena, *text, &range));
    QF_TRY(qf_option_check_quotes(*text));
  }
  return QF_OK;
}

QfStatus qf_check_static_options(const QfStaticOptions *options, const QfRecipe *recipe) {
  QF_EACH (name, &options->without) {
    bool is_known = false;
    for (size_t i = 0; i < QF_COUNT(rows); i++) is_known |= names(*name, rows[i].method);
    if (!is_known) return qf_usage_error("--without: '%s' is not a method; give " METHODS, *name);
  }
  QfArena arena = {0};
  QfStatus status = check_static_flags(&arena, options, recipe);
  qf_arena_free(&arena);
  return status;
}

static bool is_wanted(const Row *row, const QfStaticOptions *given, const QfRecipe *recipe) {
  if (row->only_strict && !given->strict) return false;
  return !leaves_out(given, row->method) && (!row->when || row->when(recipe));
}

// A clean-up does its work with or without them.
static bool reads_ranges(const Row *row) { return row->when == qf_recipe_needs_stats && !names(clean_up, row->method); }

const char *qf_scheme_fault(const QfTarget *target, QfSchemeId id) {
  const QfScheme *scheme = &qf_schemes[id];
  if (!target->scheme_fault || id == QF_SCHEME_FLOAT) return NULL;
  return target->scheme_fault(scheme->weight_bits, scheme->activation_bits, scheme->hybrid);
}

static QfStatus check_scheme(const QfTarget *target, QfSchemeId scheme) {
  const char *fault = qf_scheme_fault(target, scheme);
  return fault ? qf_error("%s cannot run the scheme %s: %s", target->title, qf_scheme_names[scheme], fault) : QF_OK;
}

QfStatus qf_check_schemes(const QfTarget *target, const QfRecipe *recipe) {
  QF_EACH (rule, &recipe->rules) QF_TRY(check_scheme(target, rule->choice.scheme));
  return check_scheme(target, recipe->fallback.scheme);
}

// Does what a command has done before it calls the pipeline.
static QfStatus open_files(QfPipelineState *state) {
  const QfPipelineOptions *given = state->options;
  const QfRecipe *recipe = state->recipe = &state->own_recipe;
  QF_TRY(qf_recipe_from_flags(&given->recipe, &state->own_recipe));
  QF_TRY(qf_check_schemes(qf_chosen_target(given->target), recipe));
  if (qf_recipe_needs_stats(recipe) && !given->stats)
    return qf_usage_error("integer activations need statistics: give stats=FILE, from `quantfold calibrate`");
  QF_TRY(qf_check_static_options(&given->statics, recipe));
  bool reads_stats = given->stats && (qf_recipe_needs_stats(recipe) || qf_recipe_has_low_bits(recipe));
  return reads_stats ? qf_stats_load(given->stats, &state->own_stats) : QF_OK;
}

static void release(void *shared) {
  QfPipelineState *state = shared;
  qf_recipe_free(&state->own_recipe);
  qf_stats_destroy(state->own_stats);
}

static QfStatus expand(const void *options, QfSequence *sequence) {
  QfPipelineState *state = QF_NEW(&sequence->arena, QfPipelineState, 1);
  *state = (QfPipelineState){.options = options, .recipe = sequence->job.recipe};
  sequence->shared = state;
  sequence->release = release;
  if (!state->recipe) {
    QF_TRY(open_files(state));
    sequence->job.stats = state->own_stats;
    sequence->job.target = qf_chosen_target(state->options->target);
  }
  state->fallback.fallback = state->recipe->fallback;
  sequence->job.recipe = &state->fallback;

  const QfStaticOptions *given = &state->options->statics;
  if (leaves_out(given, "compensate")) sequence->job.sampler = NULL;
  bool only_checks = state->options->only_checks_ops;
  for (const Row *row = rows; row < rows + QF_COUNT(rows); row++) {
    if (!is_wanted(row, given, state->recipe) || (only_checks && reads_ranges(row))) continue;
    if (only_checks && row->pass == &qf_check_ops) {
      QF_PUSH(&sequence->arena, &sequence->steps, (QfStep){row->pass, "early"});
      break;
    }
    QfText text = {0};
    qf_text_add(&text, "%s ", row->options ? row->options : "");
    if (row->add_options) row->add_options(&text, given);
    QF_PUSH(&sequence->arena, &sequence->steps, (QfStep){row->pass, qf_text_move_to(&text, &sequence->arena)});
  }
  return QF_OK;
}

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(QfPipelineOptions, recipe, qf_recipe_options),
    QF_STRING_OPTION(QfPipelineOptions, recipe.file, "recipe", NULL,
                     "A recipe, ours or AI Edge Quantizer's, in place of the scheme", .metavar = "FILE"),
    QF_STRING_OPTION(QfPipelineOptions, stats, "stats", NULL, "Statistics from `quantfold calibrate`",
                     .metavar = "FILE"),
    QF_TARGET_OPTION(QfPipelineOptions, target),
    QF_OPTION_GROUP_OF(QfPipelineOptions, statics, qf_static_options),
    {0},
};

const QfPass qf_quantize_model = {
    .name = "qf-quantize-model",
    .summary = "Run every pass of `quantfold quantize`",
    .description =
        "Between `quantfold import` and `quantfold export`, it gives the bytes that `quantfold quantize` gives with "
        "the same options. `--mlir-print-ir-after-all` shows each step. Weights stay as `tfl.quantize` ops marked "
        "`qf.fold`, which export computes.\n\n"
        "It has no samples, so it does not compensate rounding errors. It has no file either. So a model with nothing "
        "to quantize is exported anew, where the command copies it. And it cannot check the statistics' fingerprint: "
        "it warns only if they do not fit the tensors' types.",
    .options = options,
    .options_size = sizeof(QfPipelineOptions),
    .dialects = {mlirGetDialectHandle__arith__},
    .expand = expand,
};
