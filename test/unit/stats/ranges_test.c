// Ranges chosen from a histogram are close to those that the values themselves give.
#include "stats/ranges.h"

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "numerics/random.h"
#include "support/memory.h"

enum { COUNT = 20000 };

static QfAccumulator *accumulate(const float *values, size_t count) {
  QfAccumulator *accumulator = qf_accumulator_create();
  qf_accumulator_add(accumulator, values, count, 0);
  return accumulator;
}

static void masks_are_told_from_outliers(void **state) {
  (void)state;
  static const struct {
    float values[4];
    bool masked;
    QfRange rest;
  } cases[] = {
      {{-3, 5, -1e9f, -1e9f}, true, {-3, 5}},       {{-3, 5, -10000, -FLT_MAX}, true, {-3, 5}},
      {{-3, 5, -INFINITY, 0}, true, {-3, 5}},       {{0, 0, -1e9f, 0}, true, {0, 0}},
      {{-1e9f, -1e9f, -2e9f, -1e9f}, true, {0, 0}}, {{-3, 5, -400, 0}, false, {-400, 5}},
      {{-3, 900, -2000, 0}, false, {-2000, 900}},   {{-600, -700, -800, -900}, false, {-900, -600}},
  };
  for (size_t i = 0; i < QF_COUNT(cases); i++) {
    QfAccumulator *accumulator = accumulate(cases[i].values, QF_COUNT(cases[i].values));
    QfRange rest;
    assert_int_equal(qf_range_without_mask(accumulator, &rest), cases[i].masked);
    assert_true(rest.min <= cases[i].rest.min && rest.min >= cases[i].rest.min * 1.04f &&
                rest.max == cases[i].rest.max);
    qf_accumulator_destroy(accumulator);
  }
}

static void percentiles_cut_their_share(void **state) {
  (void)state;
  static float values[COUNT];
  Random random = {1};
  for (size_t i = 0; i < COUNT; i++) values[i] = (float)(random_bell(&random) + 0.5);
  QfAccumulator *accumulator = accumulate(values, COUNT);
  QfRange whole = qf_accumulator_range(accumulator), range = qf_range_percentile(accumulator, whole, 99);
  size_t below = 0, above = 0;
  for (size_t i = 0; i < COUNT; i++) below += values[i]<range.min, above += values[i]> range.max;
  assert_in_range(below, 190, 210);
  assert_in_range(above, 190, 210);
  range = qf_range_percentile(accumulator, whole, 100);
  assert_true(range.min == whole.min && range.max == whole.max);
  qf_accumulator_destroy(accumulator);
}

static double true_error(const float *values, QfRange range, int bits, bool symmetric) {
  double reach = fmaxf(-range.min, range.max), error = 0;
  double low = symmetric ? -reach : fmin(range.min, 0), high = symmetric ? reach : fmax(range.max, 0);
  double step = (high - low) / (ldexp(1, bits) - 1);
  for (size_t i = 0; i < COUNT; i++) error += pow(values[i] - rint(fmin(fmax(values[i], low), high) / step) * step, 2);
  return error;
}

static void least_squares_is_near_the_best_of_a_full_search(void **state) {
  (void)state;
  static float values[COUNT];
  Random random = {2};
  for (int trial = 0; trial < 8; trial++) {
    bool rectified = trial & 1, symmetric = trial & 2;
    int bits = trial & 4 ? 8 : 5;
    for (size_t i = 0; i < COUNT; i++) {
      double value = random_bell(&random) * fabs(random_bell(&random));
      values[i] = (float)(rectified ? fmax(value, 0) : value);
    }
    QfAccumulator *accumulator = accumulate(values, COUNT);
    QfRange whole = qf_accumulator_range(accumulator);
    double best = INFINITY;
    for (int low = 3; low <= 10; low++) {
      for (int high = 3; high <= 10; high++) {
        best = fmin(best, true_error(values, (QfRange){whole.min * (float)low / 10, whole.max * (float)high / 10}, bits,
                                     symmetric));
      }
    }
    double chosen = true_error(values, qf_range_least_squares(accumulator, whole, bits, symmetric, 1), bits, symmetric);
    assert_true(chosen <= 1.08 * best);
    QfRange plain = qf_range_least_squares(accumulator, whole, bits, symmetric, 1);
    QfRange wary = qf_range_least_squares(accumulator, whole, bits, symmetric, 4);
    if (bits == 5) assert_true(wary.max - wary.min > plain.max - plain.min);
    if (bits == 5) assert_true(chosen < 0.9 * true_error(values, whole, bits, symmetric));
    qf_accumulator_destroy(accumulator);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(masks_are_told_from_outliers),
      cmocka_unit_test(percentiles_cut_their_share),
      cmocka_unit_test(least_squares_is_near_the_best_of_a_full_search),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
