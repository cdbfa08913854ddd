// The experiments of `tune`: each quantizes the model with a scheme for each group, and scores the result.
#include "tune/trials.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

// A group is screened on as many samples as this much arithmetic buys. A clock would make the result vary.
#define SCREENING_MULTIPLICATIONS 2e10
enum { MIN_SCREENING_SAMPLES = 2, MAX_SCREENING_SAMPLES = 48 };

QfStatus qf_trials_begin(QfArena *arena, const QfTuning *tuning, QfTrials *out_trials) {
  QfLayerGroups model = qf_find_layer_groups(arena, tuning->module, tuning->recipe);
  *out_trials = (QfTrials){.arena = arena, .tuning = tuning, .model = model};
  out_trials->effects = qf_arena_alloc(arena, model.groups.count, sizeof *out_trials->effects);
  double samples =
      fmin(fmax(SCREENING_MULTIPLICATIONS / model.multiplications, MIN_SCREENING_SAMPLES), MAX_SCREENING_SAMPLES);
  QfMeasures measures = isnan(tuning->min_sqnr) ? QF_MEASURE_TOKEN_DIVERGENCE : QF_MEASURE_VALUES;
  return qf_baseline_create(tuning->runner, tuning->original, (size_t)samples, measures, &out_trials->baseline);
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

QfSchemeId *qf_mix_schemes(QfTrials *trials, const QfMix *mix) {
  return qf_arena_copy(trials->arena, mix->schemes, trials->model.groups.count * sizeof *mix->schemes);
}

QfSchemeId qf_group_scheme(const QfLayerGroup *group, QfSchemeId scheme) {
  return group->weight_elements || qf_schemes[scheme].activation_bits ? scheme : QF_SCHEME_FLOAT;
}

QfMix *qf_uniform_mix(QfTrials *trials, QfSchemeId scheme) {
  QfSchemeId *schemes = QF_NEW(trials->arena, QfSchemeId, trials->model.groups.count);
  for (size_t i = 0; i < trials->model.groups.count; i++)
    schemes[i] = qf_group_scheme(&trials->model.groups.items[i], scheme);
  return qf_mix_of(trials, schemes);
}

static QfStatus add_group_rules(const QfTrials *trials, size_t group, QfSchemeId scheme, QfRecipe *recipe) {
  QfChoice choice = trials->tuning->recipe->fallback;
  if (qf_schemes[choice.scheme].activation_bits && !qf_schemes[scheme].activation_bits) choice.min_elements = 0;
  choice.scheme = scheme;
  QF_EACH (picker, &trials->model.groups.items[group].rules) {
    QfRule rule = *picker;
    rule.choice = choice;
    QF_TRY(qf_recipe_add(recipe, rule));
  }
  return QF_OK;
}

QfStatus qf_mix_recipe(const QfTrials *trials, const QfMix *mix, QfRecipe *out_recipe) {
  const QfRecipe *base = trials->tuning->recipe;
  out_recipe->fallback = base->fallback;
  for (size_t i = 0; i < trials->model.groups.count; i++) {
    if (mix->schemes[i] != base->fallback.scheme) QF_TRY(add_group_rules(trials, i, mix->schemes[i], out_recipe));
  }
  QF_EACH (rule, &base->rules) QF_TRY(qf_recipe_add(out_recipe, *rule));
  return QF_OK;
}

static QfStatus run_trial(QfTrials *trials, const QfRecipe *recipe, QfBuildKind kind, QfSampleSet set,
                          QfScore *out_score, uint64_t *out_size) {
  const QfTuning *tuning = trials->tuning;
  const char *label =
      qf_arena_format(trials->arena, "Trial %zu (%zu layers)", ++trials->count, trials->model.groups.count);
  QfProgram *program;
  QF_TRY(tuning->build(tuning->context, recipe, kind, &program, out_size));
  QfStatus status = qf_baseline_score(trials->baseline, program, set, label, out_score);
  qf_program_destroy(program);
  return status;
}

QfStatus qf_mix_score(QfTrials *trials, QfMix *mix, QfSampleSet set) {
  if (mix->is_scored[set]) return QF_OK;
  QfRecipe recipe = {0};
  QfStatus status = qf_mix_recipe(trials, mix, &recipe);
  if (!status) status = run_trial(trials, &recipe, QF_BUILD_DRAFT, set, &mix->scores[set], &mix->size);
  qf_recipe_free(&recipe);
  mix->is_scored[set] = !status;
  return status;
}

QfStatus qf_score_final(QfTrials *trials, const QfRecipe *recipe, QfSampleSet set, QfScore *out_score,
                        uint64_t *out_size) {
  return run_trial(trials, recipe, QF_BUILD_FINAL, set, out_score, out_size);
}

QfStatus qf_measure_effect(QfTrials *trials, size_t group, QfSchemeId scheme) {
  QfEffect *effect = &trials->effects[group][scheme];
  if (effect->is_measured) return QF_OK;
  QfRecipe recipe = {.fallback = qf_default_choice(QF_SCHEME_FLOAT)};
  QfScore score = {0};
  uint64_t size = 0;
  QfStatus status = add_group_rules(trials, group, scheme, &recipe);
  if (!status) status = run_trial(trials, &recipe, QF_BUILD_ONE_GROUP, QF_SCREENING_SAMPLES, &score, &size);
  qf_recipe_free(&recipe);
  *effect = (QfEffect){.is_measured = !status, .loss = score.loss, .sqnr = score.sqnr, .size = (double)size};
  return status;
}
