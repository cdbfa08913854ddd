// What is counted of one output, and the figures that follow from it. A new measure is added here.
#ifndef QF_SCORE_TALLY_H
#define QF_SCORE_TALLY_H

#include "score/scorer.h"

// Sums over an output's rows. The first of a pair is the float model's.
enum {
  QF_SUM_ROWS,
  QF_SUM_AGREED,
  QF_SUM_ANSWERED,
  QF_SUM_CORRECT,
  QF_SUM_BEYOND_CLASSES = QF_SUM_CORRECT + QF_SIDES,  // Answers.
  QF_SUM_SOFTMAXES,
  QF_SUM_FAILED_SOFTMAXES,
  QF_SUM_CROSS_ENTROPY,
  QF_SUM_KL = QF_SUM_CROSS_ENTROPY + QF_SIDES,
  QF_SUM_NEGATIVE_RUNS,    // With a value below 0, so the rows are logits and not probabilities.
  QF_SUM_UNANSWERED_RUNS,  // Of a model that is fed its own inputs, with neither labels nor tokens.
  QF_ROW_SUMS
};

// Of one sample. `{0}` is empty.
typedef struct {
  QfDifference difference;
  double sums[QF_ROW_SUMS];
  size_t too_few_classes;  // How many the output has, if an answer lies beyond them; else 0.
} QfSampleTally;

void qf_sample_tally_add(QfSampleTally *tally, const QfScorerSetup *setup, const QfOutputPair *pair);

typedef struct {
  uint64_t hash;
  QfDifference difference;
} QfSampleDifference;

// Of all samples. `{0}` is empty; the caller releases it.
typedef struct {
  QF_VEC(QfSampleDifference) samples;
  QfExactSums sums;
  size_t too_few_classes;
} QfTally;

void qf_tally_add(QfArena *arena, QfTally *tally, uint64_t hash, const QfSampleTally *sample);
// All but the names. The tally must have samples.
QfOutputScore qf_tally_score(QfTally *tally);
void qf_tally_release(QfTally *tally);

#endif
