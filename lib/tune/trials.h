// The experiments of `tune`: each quantizes the model with a scheme for each group, and scores the result.
#ifndef QF_TUNE_TRIALS_H
#define QF_TUNE_TRIALS_H

#include "tune/tune.h"

// A scheme for each group, and what is known of the model that it gives.
typedef struct {
  QfSchemeId *schemes;
  uint64_t size;  // 0 until it has been built.
  bool is_scored[QF_SAMPLE_SETS];
  QfScore scores[QF_SAMPLE_SETS];
} QfMix;

// What one group does to a model that is otherwise float.
typedef struct {
  bool is_measured;
  double loss, sqnr, size;
} QfEffect;

typedef struct {
  QfArena *arena;
  const QfTuning *tuning;
  QfLayerGroups model;
  QfBaseline *baseline;
  QfEffect (*effects)[QF_SCHEME_COUNT];  // For each group.
  QfMap mixes;
  size_t count;
} QfTrials;

// The caller destroys `baseline`, after an error too.
QfStatus qf_trials_begin(QfArena *arena, const QfTuning *tuning, QfTrials *out_trials);

// Equal schemes give the same mix, so that no trial is made twice. It lives in the arena.
QfMix *qf_mix_of(QfTrials *trials, const QfSchemeId *schemes);
// A copy of the mix's schemes, in the arena.
QfSchemeId *qf_mix_schemes(QfTrials *trials, const QfMix *mix);
// Every group in one scheme.
QfMix *qf_uniform_mix(QfTrials *trials, QfSchemeId scheme);
// What the group becomes when it is raised to `scheme`: without weights or integer activations, it is float.
QfSchemeId qf_group_scheme(const QfLayerGroup *group, QfSchemeId scheme);

// Fills a `{0}` recipe, which the caller frees.
QfStatus qf_mix_recipe(const QfTrials *trials, const QfMix *mix, QfRecipe *out_recipe);
// Sets the mix's size and its score on the set.
QfStatus qf_mix_score(QfTrials *trials, QfMix *mix, QfSampleSet set);
// Builds the final model from the recipe, and scores it.
QfStatus qf_score_final(QfTrials *trials, const QfRecipe *recipe, QfSampleSet set, QfScore *out_score,
                        uint64_t *out_size);
// Sets `effects[group][scheme]`.
QfStatus qf_measure_effect(QfTrials *trials, size_t group, QfSchemeId scheme);

#endif
