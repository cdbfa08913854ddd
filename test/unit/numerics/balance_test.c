// What balanced rounding promises, on seeded rows of many shapes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "numerics/balance.h"
#include "random.h"

enum { MOST = 12000, TRIALS = 300 };

typedef struct {
  QfBalance balance;
  float values[MOST];
  int8_t levels[MOST];
} Row;

// The scale is a quarter, and nothing is clipped. A third of the weights lie on a level.
static void round_row(uint64_t seed, bool over_row, Row *row) {
  Random random = {seed};
  size_t taps = seed % 3 ? 1 + random_below(&random, 49) : seed % 2 ? 9 : 1;
  row->balance = (QfBalance){taps, 1 + random_below(&random, MOST / taps), over_row};
  for (size_t i = 0; i < qf_balanced_row_size(row->balance); i++) {
    double steps = random_bell(&random) * 20;
    row->values[i] = (float)((random_below(&random, 3) ? steps : round(steps / 40)) / 4);
  }
  qf_balance_row(row->balance, (QfRowLevels){&(double){0.25}, false, -127, 127}, row->values, row->levels);
}

static double miss(const Row *row, size_t at) { return row->values[at] * 4.0 - row->levels[at]; }

// In steps. Each weight's error is known to 2^-12 of one.
static double half_a_step(size_t count) { return 0.5 + 0x1p-10 * sqrt((double)count); }

static void each_kernel_sums_to_half_a_step(void **state) {
  (void)state;
  static Row row;
  for (uint64_t seed = 0; seed < TRIALS; seed++) {
    round_row(seed, false, &row);
    for (size_t column = 0; column < row.balance.width; column++) {
      double sum = 0;
      for (size_t tap = 0; tap < row.balance.taps; tap++) sum += miss(&row, tap * row.balance.width + column);
      assert_true(fabs(sum) <= half_a_step(row.balance.taps));
    }
  }
}

static void a_row_sums_to_half_a_step_and_no_weight_moves_past_a_neighbour(void **state) {
  (void)state;
  static Row row;
  for (uint64_t seed = 0; seed < TRIALS; seed++) {
    round_row(seed, true, &row);
    double sum = 0;
    for (size_t i = 0; i < qf_balanced_row_size(row.balance); i++) {
      assert_true(fabs(miss(&row, i)) < 1);
      sum += miss(&row, i);
    }
    assert_true(fabs(sum) <= half_a_step(qf_balanced_row_size(row.balance)));
  }
}

static void neighbours_make_up_for_clipping_and_zeros_stay(void **state) {
  (void)state;
  const float values[] = {9, 0, 1.1f, 2.2f, -3.3f};
  int8_t levels[5];
  qf_balance_row((QfBalance){5, 1, false}, (QfRowLevels){&(double){1}, false, -8, 7}, values, levels);
  assert_memory_equal(levels, ((int8_t[]){7, 0, 2, 3, -3}), sizeof levels);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_kernel_sums_to_half_a_step),
      cmocka_unit_test(a_row_sums_to_half_a_step_and_no_weight_moves_past_a_neighbour),
      cmocka_unit_test(neighbours_make_up_for_clipping_and_zeros_stay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
