// Finds the parts of an output that differ widely in size, such as boxes in pixels beside probabilities.
#ifndef QF_SCORE_PARTS_H
#define QF_SCORE_PARTS_H

#include "score/output_rows.h"
#include "stats/exact_sums.h"

// A way to put an axis's indices into bins, each of which is a stretch of them.
typedef struct {
  int axis;
  size_t size, bins;
  const uint32_t *bin_of;  // For each index.
  bool is_joined;          // The bins are the operands of a concatenation. Otherwise each index is one.
} QfDivision;

typedef QF_VEC(QfDivision) QfDivisions;

// The divisions that are worth measuring for a float model's output. They live in the arena.
QfDivisions qf_find_divisions(QfArena *arena, MlirValue output);

// How many sums the bins of all the divisions take.
size_t qf_part_sum_count(const QfDivisions *divisions);
void qf_part_sums_add(const QfDivisions *divisions, const QfOutputPair *pair, double *sums);

typedef struct {
  int axis;
  size_t first, last, count;  // Of its indices, which need not be neighbours.
  double sqnr;
} QfOutputPart;

typedef QF_VEC(QfOutputPart) QfOutputParts;

// The parts of the division that has the worst one; none if the output is of one size throughout.
QfOutputParts qf_find_parts(QfArena *arena, const QfDivisions *divisions, const QfExactSums *sums);
// +inf if there are none.
double qf_worst_part_sqnr(const QfOutputParts *parts);

#endif
