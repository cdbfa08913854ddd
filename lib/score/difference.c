// How far computed values lie from the expected ones.
#include "score/difference.h"

#include <math.h>

enum { SIGNAL, NOISE, CROSS_PRODUCT, SUM_COUNT };

void qf_difference_add(QfDifference *difference, const float *expected, const float *actual, size_t count) {
  QfDifference sum = *difference;
  for (size_t i = 0; i < count; i++) {
    if (!isfinite(expected[i])) continue;
    if (!isfinite(actual[i])) {
      sum.lost++;
      continue;
    }
    double want = expected[i], error = fabs(want - actual[i]);
    sum.signal += want * want;
    sum.noise += error * error;
    sum.product += want * actual[i];
    sum.count++;
    if (error > sum.largest_error) sum.largest_error = error;
  }
  *difference = sum;
}

void qf_difference_merge(QfDifference *into, const QfDifference *from) {
  into->signal += from->signal;
  into->noise += from->noise;
  into->product += from->product;
  into->count += from->count;
  into->lost += from->lost;
  into->largest_error = fmax(into->largest_error, from->largest_error);
}

double qf_difference_sqnr(const QfDifference *difference) {
  if (difference->lost) return -INFINITY;
  if (!difference->count) return NAN;
  return difference->noise ? 10 * log10(difference->signal / difference->noise) : INFINITY;
}

double qf_difference_cosine(const QfDifference *difference) {
  if (difference->lost || !difference->count) return NAN;
  if (!difference->noise) return 1;
  double actual_power = difference->noise + 2 * difference->product - difference->signal;
  double lengths = sqrt(difference->signal) * sqrt(fmax(actual_power, 0));
  return lengths ? fmax(-1, fmin(1, difference->product / lengths)) : 0;
}

void qf_difference_sum_add(QfDifferenceSum *sum, const QfDifference *difference) {
  if (!sum->sums.count) sum->sums = qf_exact_sums(SUM_COUNT);
  qf_exact_sums_add(&sum->sums, (double[SUM_COUNT]){difference->signal, difference->noise, difference->product});
  sum->count += difference->count;
  sum->lost += difference->lost;
  sum->largest_error = fmax(sum->largest_error, difference->largest_error);
}

QfDifference qf_difference_sum_total(const QfDifferenceSum *sum) {
  if (!sum->sums.count) return (QfDifference){0};
  return (QfDifference){
      .signal = qf_exact_sum(&sum->sums, SIGNAL),
      .noise = qf_exact_sum(&sum->sums, NOISE),
      .product = qf_exact_sum(&sum->sums, CROSS_PRODUCT),
      .count = sum->count,
      .lost = sum->lost,
      .largest_error = sum->largest_error,
  };
}

void qf_difference_sum_release(QfDifferenceSum *sum) {
  if (sum->sums.count) qf_exact_sums_release(&sum->sums);
  *sum = (QfDifferenceSum){0};
}
