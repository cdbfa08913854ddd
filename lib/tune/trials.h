// The experiments of `tune`: each quantizes the model with a scheme for each group, and scores the result.
#ifndef QF_TUNE_TRIALS_H
#define QF_TUNE_TRIALS_H

#include "tune/tune.h"

// What is known of one file. Mixes that give the same bytes share it, and a trial that was stopped goes on from it.
typedef struct {
  uint64_t size;
  size_t raised, number;
  QfScoreSheet sheets[QF_SAMPLE_SETS];
} QfOutcome;

// A scheme for each group.
typedef struct {
  QfSchemeId *schemes;
  bool is_final;       // It is built as the user gets it.
  QfOutcome *outcome;  // NULL until it has been built.
} QfMix;

typedef struct {
  QfArena *arena;
  const QfTuning *tuning;
  QfLayerGroups model;
  QfBaseline *baseline;
  QfMap mixes, outcomes_by_bytes;
  QF_VEC(QfOutcome *) outcomes;
  const QfMix *built_mix;  // The last one.
  QfRunnableModel built;
} QfTrials;

// The caller destroys `baseline`, after an error too.
QfStatus qf_trials_begin(QfArena *arena, const QfTuning *tuning, QfTrials *out_trials);

// Equal schemes give the same mix, so that no trial is made twice. It lives in the arena.
QfMix *qf_mix_of(QfTrials *trials, const QfSchemeId *schemes);
// A new mix with the same schemes, which is built as the user gets it.
QfMix *qf_final_mix(QfTrials *trials, const QfMix *mix);
// A copy of the mix's schemes, in the arena.
QfSchemeId *qf_mix_schemes(QfTrials *trials, const QfMix *mix);
// Every group in one scheme.
QfMix *qf_uniform_mix(QfTrials *trials, QfSchemeId scheme);
// What the group becomes when it is raised to `scheme`. Without weights, only the width of its activations matters.
QfSchemeId qf_group_scheme(const QfTrials *trials, size_t group, QfSchemeId scheme);
// Fills a `{0}` recipe, which the caller frees.
QfStatus qf_mix_recipe(const QfTrials *trials, const QfMix *mix, QfRecipe *out_recipe);

// Makes it the one in `built`, and sets its outcome.
QfStatus qf_mix_build(QfTrials *trials, QfMix *mix);
// Scores it on at least the first so many ranks of the set.
QfStatus qf_mix_score(QfTrials *trials, QfMix *mix, QfSampleSet set, size_t ranks);
static inline const QfScorecard *qf_mix_card(const QfMix *mix, QfSampleSet set) {
  return &mix->outcome->sheets[set].card;
}
// Whether the budget holds on the set. Stops as soon as it clearly does not.
QfStatus qf_mix_test(QfTrials *trials, QfMix *mix, QfSampleSet set, QfDoubt doubt, bool *out_holds);
// Whether it holds on the search samples with a margin. Stops as soon as either answer is clear.
QfStatus qf_mix_screen(QfTrials *trials, QfMix *mix, bool *out_holds);

#endif
