// Keeps the float model's outputs on sets of samples, so that many quantized forms can be scored against them.
#ifndef QF_SCORE_BASELINE_H
#define QF_SCORE_BASELINE_H

#include "score/scorer.h"

// The samples are divided and ranked by their hashes, so their order does not matter. Each signature has its own ranks.
typedef enum { QF_SEARCH_SAMPLES, QF_HELD_OUT_SAMPLES, QF_SAMPLE_SETS } QfSampleSet;

// All that it points to must outlive the baseline.
typedef struct {
  QfRunner *runner;
  const QfProgram *original;
  QfScoring scoring;   // With a metric, every sample is taken, and none is held out.
  size_t max_samples;  // For each signature.
  bool holds_out;      // One sample in four.
} QfBaselineSetup;

typedef struct QfBaseline QfBaseline;

// Runs the float program. The caller destroys the baseline, after an error too.
QfStatus qf_baseline_create(const QfBaselineSetup *setup, QfBaseline **out_baseline);
// Takes NULL.
void qf_baseline_destroy(QfBaseline *baseline);

// 0 if the set is empty.
size_t qf_baseline_ranks(const QfBaseline *baseline, QfSampleSet set);
// The positions of the set's samples of the first so many ranks, ascending, in the arena.
QfPositions qf_baseline_positions(QfArena *arena, const QfBaseline *baseline, QfSampleSet set, size_t ranks);

// What one model has shown on one set so far. `{0}` is empty; the baseline owns what it holds.
typedef struct {
  size_t ranks;
  QfScorecard card;
  QfScorer *scorer;
} QfScoreSheet;

// Runs the samples that the sheet lacks of the first so many ranks; with a metric, of all. The program has the float
// one's outputs, in their order. `label` is the progress bar's.
QfStatus qf_baseline_score(QfBaseline *baseline, const QfProgram *program, QfSampleSet set, size_t ranks,
                           const char *label, QfScoreSheet *sheet);

#endif
