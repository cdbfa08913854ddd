// The experiments of `tune`: each quantizes the model with a scheme for each group, and scores the result.
#include "tune/trials.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// For each signature. A share needs more samples than a mean does.
enum { MAX_SAMPLES = 512, MAX_COUNTED_SAMPLES = 4096 };
// A trial looks at its figures after each stage. Every stage loads the model again, so there are only a few.
enum { MIN_STAGE = 4, STAGE_GROWTH = 3, MAX_STAGES = 4 };

QfStatus qf_trials_begin(QfArena *arena, const QfTuning *tuning, QfTrials *out_trials) {
  QfLayerGroups model = qf_find_layer_groups(arena, tuning->module, tuning->recipe);
  *out_trials = (QfTrials){.arena = arena, .tuning = tuning, .model = model};
  // One miss in a quarter of the samples would outweigh the budget, so a count is guarded by its margin alone.
  bool counts = qf_budget_counts(&tuning->budget);
  QfBaselineSetup setup = {.runner = tuning->runner,
                           .original = tuning->original.program,
                           .scoring = tuning->scoring,
                           .max_samples = counts ? MAX_COUNTED_SAMPLES : MAX_SAMPLES,
                           .holds_out = !counts};
  return qf_baseline_create(&setup, &out_trials->baseline);
}

QfMix *qf_mix_of(QfTrials *trials, const QfSchemeId *schemes) {
  size_t size = trials->model.groups.count * sizeof *schemes;
  uint64_t key = XXH3_64bits(schemes, size);
  QfMix *mix = qf_map_get(&trials->mixes, key);
  if (mix) return mix;
  mix = QF_NEW(trials->arena, QfMix, 1);
  mix->schemes = qf_arena_copy(trials->arena, schemes, size);
  qf_map_put(trials->arena, &trials->mixes, key, mix);
  return mix;
}

QfMix *qf_final_mix(QfTrials *trials, const QfMix *mix) {
  return qf_arena_copy(trials->arena, &(QfMix){.schemes = mix->schemes, .is_final = true}, sizeof *mix);
}

QfSchemeId *qf_mix_schemes(QfTrials *trials, const QfMix *mix) {
  return qf_arena_copy(trials->arena, mix->schemes, trials->model.groups.count * sizeof *mix->schemes);
}

QfSchemeId qf_group_scheme(const QfTrials *trials, size_t group, QfSchemeId scheme) {
  QfSchemeId lowest = trials->tuning->recipe->fallback.scheme;
  int bits = qf_schemes[scheme].activation_bits;
  if (trials->model.groups.items[group].weight_elements) return scheme;
  return !bits ? QF_SCHEME_FLOAT : bits == qf_schemes[lowest].activation_bits ? lowest : scheme;
}

QfMix *qf_uniform_mix(QfTrials *trials, QfSchemeId scheme) {
  QfSchemeId *schemes = QF_NEW(trials->arena, QfSchemeId, trials->model.groups.count);
  for (size_t i = 0; i < trials->model.groups.count; i++) schemes[i] = qf_group_scheme(trials, i, scheme);
  return qf_mix_of(trials, schemes);
}

// A name outlasts retraining, so the user's recipe has that where it can. But every pattern is tried on every op, which
// a trial of a large model cannot afford.
static QfStatus add_group_rules(const QfTrials *trials, const QfMix *mix, size_t group, QfRecipe *recipe) {
  QfChoice choice = trials->tuning->recipe->fallback;
  QfSchemeId scheme = mix->schemes[group];
  if (qf_schemes[choice.scheme].activation_bits && !qf_schemes[scheme].activation_bits) choice.min_elements = 0;
  choice.scheme = scheme;
  QF_EACH (op, &trials->model.groups.items[group].ops) {
    QfRule by_name = {.pattern = op->pattern, .choice = choice};
    QfRule by_index = {.by_index = true, .subgraph = op->subgraph, .tensor = op->index, .choice = choice};
    QF_TRY(qf_recipe_add(recipe, mix->is_final && op->pattern ? by_name : by_index));
  }
  return QF_OK;
}

QfStatus qf_mix_recipe(const QfTrials *trials, const QfMix *mix, QfRecipe *out_recipe) {
  const QfRecipe *base = trials->tuning->recipe;
  out_recipe->fallback = base->fallback;
  for (size_t i = 0; i < trials->model.groups.count; i++) {
    if (mix->schemes[i] != base->fallback.scheme) QF_TRY(add_group_rules(trials, mix, i, out_recipe));
  }
  QF_EACH (rule, &base->rules) QF_TRY(qf_recipe_add(out_recipe, *rule));
  return QF_OK;
}

static QfOutcome *outcome_of_built(QfTrials *trials, const QfMix *mix) {
  uint64_t key = XXH3_64bits_withSeed(trials->built.bytes.data, trials->built.bytes.size, trials->built.runs_elsewhere);
  qf_mapped_file_release(trials->built.file, trials->built.bytes.data, trials->built.bytes.size);
  QfOutcome *outcome = qf_map_get(&trials->outcomes_by_bytes, key);
  if (!outcome) {
    outcome = QF_NEW(trials->arena, QfOutcome, 1);
    qf_map_put(trials->arena, &trials->outcomes_by_bytes, key, outcome);
    QF_PUSH(trials->arena, &trials->outcomes, outcome);
    outcome->number = trials->outcomes.count;
  }
  outcome->size = trials->built.size;
  outcome->raised = 0;
  for (size_t i = 0; i < trials->model.groups.count; i++)
    outcome->raised += mix->schemes[i] != trials->tuning->recipe->fallback.scheme;
  return outcome;
}

QfStatus qf_mix_build(QfTrials *trials, QfMix *mix) {
  if (trials->built_mix == mix) return QF_OK;
  const QfTuning *tuning = trials->tuning;
  QfRecipe recipe = {0};
  trials->built_mix = NULL;
  QfStatus status = qf_mix_recipe(trials, mix, &recipe);
  if (!status) status = tuning->build(tuning->context, &recipe, mix->is_final, &trials->built);
  qf_recipe_free(&recipe);
  QF_TRY(status);
  trials->built_mix = mix;
  if (!mix->outcome) mix->outcome = outcome_of_built(trials, mix);
  return QF_OK;
}

QfStatus qf_mix_score(QfTrials *trials, QfMix *mix, QfSampleSet set, size_t ranks) {
  ranks = QF_MIN(ranks, qf_baseline_ranks(trials->baseline, set));
  if (mix->outcome && mix->outcome->sheets[set].ranks >= ranks) return QF_OK;
  QF_TRY(qf_mix_build(trials, mix));
  const char *label =
      qf_arena_format(trials->arena, "Trial %zu (%zu layers)", mix->outcome->number, trials->model.groups.count);
  return qf_baseline_score(trials->baseline, trials->built.program, set, ranks, label, &mix->outcome->sheets[set]);
}

static QfStatus run_stages(QfTrials *trials, QfMix *mix, QfSampleSet set, QfDoubt doubt, bool may_pass_early,
                           bool *out_holds) {
  const QfBudget *budget = &trials->tuning->budget;
  size_t total = qf_baseline_ranks(trials->baseline, set), ranks = total;
  for (int stage = 1; stage < MAX_STAGES; stage++) ranks /= STAGE_GROWTH;
  for (ranks = QF_MAX(ranks, MIN_STAGE);; ranks *= STAGE_GROWTH) {
    QF_TRY(qf_mix_score(trials, mix, set, 2 * ranks > total ? total : ranks));
    const QfScorecard *card = qf_mix_card(mix, set);
    bool is_whole = mix->outcome->sheets[set].ranks == total;
    *out_holds = qf_budget_holds(budget, card, is_whole ? doubt : QF_AT_BEST);
    if (is_whole || !*out_holds || (may_pass_early && qf_budget_holds(budget, card, QF_AT_WORST))) return QF_OK;
  }
}

QfStatus qf_mix_test(QfTrials *trials, QfMix *mix, QfSampleSet set, QfDoubt doubt, bool *out_holds) {
  return run_stages(trials, mix, set, doubt, false, out_holds);
}

QfStatus qf_mix_screen(QfTrials *trials, QfMix *mix, bool *out_holds) {
  return run_stages(trials, mix, QF_SEARCH_SAMPLES, QF_WITH_MARGIN, true, out_holds);
}
