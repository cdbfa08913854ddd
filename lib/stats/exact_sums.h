// Sums of doubles in fixed point, which come out the same in any order and any grouping.
#ifndef QF_STATS_EXACT_SUMS_H
#define QF_STATS_EXACT_SUMS_H

#include <stddef.h>
#include <stdint.h>

enum { QF_SUM_DIGITS = 3, QF_SUM_DIGIT_BITS = 30, QF_SUM_LOWEST_TOP = -12, QF_SUM_HIGHEST_TOP = 12 };

// Every term is cut into digits at fixed multiples of 30 bits, and each place is summed by itself, without carries.
// Only the three places from the largest term's highest downwards are kept. A place that falls out of that window is
// thus lost whole, whenever it happens, and what remains is exact to 2^-60 of the largest term.
typedef struct {
  int top;          // Digit d of a sum has the weight 2^(30 * (top - d)).
  int64_t *digits;  // Digit d of sum i is digits[d * count + i]. Owned.
  size_t count;
} QfExactSums;

// `count` zeros. The caller releases them.
QfExactSums qf_exact_sums(size_t count);
void qf_exact_sums_release(QfExactSums *sums);

// Adds one finite term to each sum.
void qf_exact_sums_add(QfExactSums *sums, const double *terms);
void qf_exact_sums_merge(QfExactSums *into, const QfExactSums *from);
double qf_exact_sum(const QfExactSums *sums, size_t index);

#endif
