// Reads rows of an output as its application does, and sums how the two models' readings differ.
#ifndef QF_SCORE_READINGS_H
#define QF_SCORE_READINGS_H

#include "score/difference.h"
#include "score/meanings.h"

// The first of a pair is the float model's.
typedef enum {
  QF_SUM_SIGNAL,  // Of the values as they are.
  QF_SUM_NOISE,
  QF_SUM_ROWS,
  QF_SUM_AGREED,
  QF_SUM_DECISIONS,
  QF_SUM_CHANGED,
  QF_SUM_DISTRIBUTIONS,
  QF_SUM_KL,
  QF_SUM_ANSWERED,
  QF_SUM_CORRECT,
  QF_SUM_SPOILED = QF_SUM_CORRECT + QF_SIDES,  // Right answers lost, less those gained.
  QF_SUM_BEYOND_CLASSES,                       // Answers.
  QF_SUM_UNANSWERED_RUNS,                      // Of a model that is fed its own inputs, with neither labels nor tokens.
  QF_SUM_ENTROPIES,
  QF_SUM_CROSS_ENTROPY,
  QF_SUMS = QF_SUM_CROSS_ENTROPY + QF_SIDES,
} QfSum;

// What one sample showed of one output. `{0}` is empty.
typedef struct {
  QfDifference values, read;  // As they are, and as probabilities or directions.
  double sums[QF_SUMS];
  size_t too_few_classes;  // How many the output has, if an answer lies beyond them; else 0.
  bool is_real;
} QfReadings;

// `scratch` has room for a row of each side, and is left with the last rows as they were read.
void qf_readings_add(QfReadings *readings, const QfMeaning *meaning, const QfOutputPair *pair, float *scratch);

#endif
