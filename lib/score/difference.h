// How far computed values lie from the expected ones.
#ifndef QF_SCORE_DIFFERENCE_H
#define QF_SCORE_DIFFERENCE_H

#include <stdbool.h>

#include "stats/exact_sums.h"

// Sums over the elements whose expected value is finite. `{0}` is empty.
typedef struct {
  double signal, noise, product;  // Of expected², (expected - actual)² and expected * actual.
  double count;
  double lost;  // How many stopped being finite; the other fields leave them out.
  double largest_error;
} QfDifference;

void qf_difference_add(QfDifference *difference, const float *expected, const float *actual, size_t count);
void qf_difference_merge(QfDifference *into, const QfDifference *from);

// In dB. +inf if all are equal, -inf if one was lost, NaN if there were none.
double qf_difference_sqnr(const QfDifference *difference);
double qf_difference_cosine(const QfDifference *difference);

// The sum of many differences, which is the same in any order. `{0}` is empty; the caller releases it.
typedef struct {
  QfExactSums sums;
  double count, lost, largest_error;
} QfDifferenceSum;

void qf_difference_sum_add(QfDifferenceSum *sum, const QfDifference *difference);
QfDifference qf_difference_sum_total(const QfDifferenceSum *sum);
void qf_difference_sum_release(QfDifferenceSum *sum);

#endif
