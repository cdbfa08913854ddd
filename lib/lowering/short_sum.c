// Tries the factors nearest to the true ones against all 65,536 pairs.
#include "lowering/short_sum.h"

#include <math.h>
#include <stdlib.h>

// Sets the offset to one that puts every pair within its result's step, if there is one.
static bool find_offset(const int16_t *results, int64_t least, QfBounds bounds, QfShortSum *sum) {
  int64_t low = INT32_MIN, high = INT32_MAX, step = INT64_C(1) << sum->shift, reach = 0;
  for (int i = 0; i < 256 * 256 && low <= high; i++) {
    int64_t products = (least + i / 256) * sum->factors[0] + (least + i % 256) * sum->factors[1];
    if (results[i] > bounds.min) low = QF_MAX(low, results[i] * step - products);
    if (results[i] < bounds.max) high = QF_MIN(high, (results[i] + 1) * step - 1 - products);
    reach = QF_MAX(reach, llabs(products));
  }
  sum->offset = low + (high - low) / 2;
  return low <= high && reach + llabs(sum->offset) <= INT32_MAX;
}

static bool search(const QfLongSum *exact, const int16_t *results, int64_t least, QfBounds bounds, QfShortSum *sum) {
  static const int misses[] = {0, 1, -1, 2, -2};
  for (size_t i = 0; i < QF_COUNT(misses) * QF_COUNT(misses); i++) {
    sum->factors[0] = llround(ldexp(exact->slopes[0], sum->shift)) + misses[i / QF_COUNT(misses)];
    sum->factors[1] = llround(ldexp(exact->slopes[1], sum->shift)) + misses[i % QF_COUNT(misses)];
    if (find_offset(results, least, bounds, sum)) return true;
  }
  return false;
}

bool qf_find_short_sum(const QfLongSum *sum, const QfFormat *result, QfBounds bounds, QfShortSum *out_sum) {
  double span = 128 * (fabs(sum->slopes[0]) + fabs(sum->slopes[1]));
  if (span > 0x1p15) return false;
  int16_t *results = qf_alloc(256, 256 * sizeof *results);
  for (int i = 0; i < 256 * 256; i++) {
    int64_t stored =
        qf_multiplier_apply(sum->to_result, sum->terms[0][i / 256] + sum->terms[1][i % 256]) + result->zero_point;
    results[i] = (int16_t)QF_MIN(QF_MAX(stored, (int64_t)bounds.min), (int64_t)bounds.max);
  }
  // The offset takes up to two more bits, by how far the zero points lie from 0.
  int most = 30 - ilogb(fmax(span, 64));
  bool is_found = false;
  for (int shift = most; shift >= most - 2 && !is_found; shift--) {
    out_sum->shift = shift;
    is_found = search(sum, results, result->min, bounds, out_sum);
  }
  free(results);
  return is_found;
}
