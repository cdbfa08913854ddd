// Sums of doubles in fixed point, which come out the same in any order and any grouping.
#include "stats/exact_sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

enum { RESTS_AT_ONCE = 256 };
static const double digit_base = 1 << QF_SUM_DIGIT_BITS;

QfExactSums qf_exact_sums(size_t count) {
  return (QfExactSums){QF_SUM_LOWEST_TOP, qf_alloc(count, QF_SUM_DIGITS * sizeof(int64_t)), count};
}

void qf_exact_sums_release(QfExactSums *sums) {
  free(sums->digits);
  *sums = (QfExactSums){0};
}

// A digit has room for 2^33 terms. Only a forged file gets further, and must not lead to undefined behaviour.
static int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

static void raise_top(QfExactSums *sums, int top) {
  if (top <= sums->top) return;
  size_t shift = QF_MIN((size_t)(top - sums->top), QF_SUM_DIGITS), place_size = sums->count * sizeof(int64_t);
  memmove(sums->digits + shift * sums->count, sums->digits, (QF_SUM_DIGITS - shift) * place_size);
  memset(sums->digits, 0, shift * place_size);
  sums->top = top;
}

void qf_exact_sums_add(QfExactSums *sums, const double *terms) {
  size_t count = sums->count;
  double limit = ldexp(1, QF_SUM_DIGIT_BITS * (sums->top + 1));
  for (size_t i = 0; i < count; i++) {
    while (fabs(terms[i]) >= limit) {
      raise_top(sums, sums->top + 1);
      limit *= digit_base;
    }
  }
  double to_top_place = digit_base / limit;
  // A place at a time, which compilers vectorize.
  for (size_t first = 0; first < count; first += RESTS_AT_ONCE) {
    double rests[RESTS_AT_ONCE];
    size_t taken = QF_MIN(count - first, RESTS_AT_ONCE);
    for (size_t i = 0; i < taken; i++) rests[i] = terms[first + i] * to_top_place;
    for (size_t d = 0; d < QF_SUM_DIGITS; d++) {
      int64_t *place = sums->digits + d * count + first;
      for (size_t i = 0; i < taken; i++) {
        int32_t digit = (int32_t)rests[i];
        place[i] = wrapping_add(place[i], digit);
        rests[i] = (rests[i] - digit) * digit_base;
      }
    }
  }
}

void qf_exact_sums_merge(QfExactSums *into, const QfExactSums *from) {
  raise_top(into, from->top);
  size_t offset = (size_t)(into->top - from->top) * into->count;
  for (size_t i = offset; i < QF_SUM_DIGITS * into->count; i++) {
    into->digits[i] = wrapping_add(into->digits[i], from->digits[i - offset]);
  }
}

double qf_exact_sum(const QfExactSums *sums, size_t index) {
  double total = 0;
  for (size_t d = QF_SUM_DIGITS; d-- > 0;) total = total / digit_base + (double)sums->digits[d * sums->count + index];
  return ldexp(total, QF_SUM_DIGIT_BITS * sums->top);
}
