// The sum of two bytes at different scales as one 32-bit formula, where that gives the kernel's result for every pair.
#ifndef QF_LOWERING_SHORT_SUM_H
#define QF_LOWERING_SHORT_SUM_H

#include "lowering/lowering.h"
#include "lowering/multiplier.h"

// The kernel's: clamp(to_result(terms[0][a] + terms[1][b]) + zero point), for stored integers counted from the least.
typedef struct {
  int64_t terms[2][256];
  QfMultiplier to_result;
  double slopes[2];  // The result's steps for one of each operand's.
} QfLongSum;

// clamp((a * factors[0] + b * factors[1] + offset) >> shift), for stored integers as they are.
typedef struct {
  int64_t factors[2], offset;
  int shift;
} QfShortSum;

// False if none is found, as where results lie exactly on ties.
bool qf_find_short_sum(const QfLongSum *sum, const QfFormat *result, QfBounds bounds, QfShortSum *out_sum);

#endif
