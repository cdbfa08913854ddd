// What all samples showed of one output, and the figures that follow from it.
#ifndef QF_SCORE_TALLY_H
#define QF_SCORE_TALLY_H

#include "score/neighbours.h"
#include "score/readings.h"

// Of one sample. `{0}` is empty; the caller releases it.
typedef struct {
  QfReadings readings;
  double *part_sums;
  float *last_rows;  // As they were read.
  size_t rows, classes;
} QfSampleTally;

void qf_sample_tally_add(QfSampleTally *tally, const QfMeaning *meaning, const QfOutputPair *pair);
void qf_sample_tally_release(QfSampleTally *tally);

typedef struct {
  uint64_t hash;
  QfReadings readings;
} QfSampleReadings;

// Of all samples. `{0}` but for the meaning is empty; the caller releases it.
typedef struct {
  const QfMeaning *meaning;
  QF_VEC(QfSampleReadings) samples;
  QfExactSums part_sums;
  QfNeighbours neighbours;
  size_t too_few_classes;
} QfTally;

void qf_tally_add(QfArena *arena, QfTally *tally, uint64_t hash, const QfSampleTally *sample);
// All but the names and places. The tally must have samples. With `loss_is_noise`, the loss follows the plain SQNR.
QfOutputScore qf_tally_score(QfArena *arena, QfTally *tally, bool loss_is_noise);
void qf_tally_release(QfTally *tally);

#endif
