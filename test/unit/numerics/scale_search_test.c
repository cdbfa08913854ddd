// The int4 scale search, XᵀX and GPTQ, on seeded data.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "numerics/gptq.h"
#include "numerics/kernels.h"
#include "numerics/scale_search.h"
#include "random.h"

enum { BLOCK = 32, COLUMNS = 150, ROWS = 40, BATCHES = 6, BATCH_ROWS = 50 };

static double squared_error(const float *values, const float *importance, size_t count, float scale) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    double miss = values[i] - scale * fmax(fmin(round((double)values[i] / scale), 7), -8);
    sum += miss * miss * (importance ? importance[i] : 1);
  }
  return sum;
}

static float block_scale(const float *values, const float *importance) {
  QfFloat16 scale;
  qf_search_block_scales(qf_weight_format(4), values, importance, 1, BLOCK, &scale);
  return qf_float16_to_float(scale);
}

static void block_scales_are_positive_and_exact_in_bfloat16(void **state) {
  (void)state;
  Random random = {1};
  for (int exponent = -160; exponent < 125; exponent++) {
    float values[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) values[i] = (float)ldexp(random_bell(&random), exponent);
    float scale = block_scale(values, NULL),
          channel_scale = qf_search_channel_scale(qf_weight_format(4), values, NULL, BLOCK);
    assert_true(scale > 0 && scale <= QF_FLOAT16_MAX && channel_scale > 0 && isfinite(channel_scale));
    assert_int_equal(qf_float_bits(scale) & 0xffff, 0);
  }
}

static void search_finds_a_grid_of_all_sixteen_levels(void **state) {
  (void)state;
  float values[BLOCK];
  for (int i = 0; i < BLOCK; i++) values[i] = (float)(i % 16 - 8) * 0.375f;
  assert_true(block_scale(values, NULL) == 0.375f);
  assert_true(qf_search_channel_scale(qf_weight_format(4), values, NULL, BLOCK) == 0.375f);
}

static void search_beats_plain_scales_and_heeds_importance(void **state) {
  (void)state;
  Random random = {2};
  double plain = 0, searched = 0, unheeded = 0, heeded = 0;
  for (int trial = 0; trial < 500; trial++) {
    float values[BLOCK], importance[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
      values[i] = (float)random_bell(&random);
      importance[i] = (float)pow(random_unit(&random), 8);
    }
    plain += squared_error(values, NULL, BLOCK, qf_kernels()->magnitude(values, BLOCK) / 7);
    searched += squared_error(values, NULL, BLOCK, block_scale(values, NULL));
    unheeded += squared_error(values, importance, BLOCK, block_scale(values, NULL));
    heeded += squared_error(values, importance, BLOCK, block_scale(values, importance));
  }
  assert_true(searched < 0.85 * plain);
  assert_true(heeded < 0.8 * unheeded);
}

// Neighbouring columns are correlated, and batches differ in size by orders of magnitude if `spread` is set.
static float *activations(uint64_t seed, bool spread) {
  Random random = {seed};
  float *x = qf_blas_alloc(BATCH_ROWS * COLUMNS, sizeof *x);
  double size = spread ? pow(10, (double)seed - 2) : 1, value = 0;
  for (size_t i = 0; i < BATCH_ROWS * COLUMNS; i++) {
    value = 0.95 * value + 0.3 * random_bell(&random);
    x[i] = (float)(value * size);
  }
  return x;
}

static QfGram *gram_of(const QfBlas *blas, size_t groups, bool spread) {
  QfGram *gram = qf_gram_create(groups, COLUMNS / groups);
  for (uint64_t i = 0; i < BATCHES; i++) {
    float *x = activations(i, spread);
    qf_gram_add(gram, blas, x, BATCH_ROWS);
    free(x);
  }
  qf_gram_finish(gram, blas);
  return gram;
}

static void each_group_has_the_sums_of_its_columns(void **state) {
  enum { GROUPS = 3, WIDTH = COLUMNS / GROUPS };
  QfGram *gram = gram_of(*state, GROUPS, true);
  static double expected[COLUMNS][COLUMNS];
  for (uint64_t batch = 0; batch < BATCHES; batch++) {
    float *x = activations(batch, true);
    for (const float *row = x; row < x + BATCH_ROWS * COLUMNS; row += COLUMNS)
      for (size_t i = 0; i < COLUMNS * COLUMNS; i++)
        expected[i / COLUMNS][i % COLUMNS] += (double)row[i / COLUMNS] * row[i % COLUMNS];
    free(x);
  }
  for (size_t i = 0; i < COLUMNS; i++) {
    QfMoments moments = qf_gram_moments(gram, i / WIDTH);
    for (size_t j = 0; j < WIDTH; j++) {
      double sum = qf_mean_product(&moments, i % WIDTH, j) * BATCHES * BATCH_ROWS;
      assert_true(fabs(sum - expected[i][i / WIDTH * WIDTH + j]) < 1e-5 * expected[i][i]);
    }
  }
  qf_gram_destroy(gram);
}

// On activations that GPTQ has not seen.
static double result_error(const float *values, const float *scales, const int8_t *levels) {
  float *x = activations(99, false);
  double sum = 0;
  for (size_t pair = 0; pair < BATCH_ROWS * ROWS; pair++) {
    double miss = 0;
    for (size_t j = 0, at = pair % ROWS * COLUMNS; j < COLUMNS; j++, at++)
      miss += x[pair / ROWS * COLUMNS + j] * (values[at] - levels[at] * scales[at]);
    sum += miss * miss;
  }
  free(x);
  return sum;
}

static void gptq_lowers_the_error_of_results(void **state) {
  static float values[ROWS * COLUMNS], scales[ROWS * COLUMNS];
  static int8_t nearest[ROWS * COLUMNS], compensated[ROWS * COLUMNS];
  Random random = {3};
  for (size_t i = 0; i < ROWS * COLUMNS; i++) {
    values[i] = (float)random_bell(&random);
    scales[i] = 0.45f + (float)(i / 50 % 3) * 0.05f;
    nearest[i] = (int8_t)qf_nearest_level(values[i] / scales[i], -8, 7);
  }
  QfGram *gram = gram_of(*state, 1, false);
  QfMoments moments = qf_gram_moments(gram, 0);
  QfGptqPlan plan;
  double shifts[ROWS];
  assert_true(qf_gptq_plan(*state, &moments, (QfGptqUse){.width = COLUMNS}, &plan));
  qf_gptq_round(*state, &plan, qf_weight_format(4),
                &(QfGptqTile){ROWS, COLUMNS, 1, values, scales, compensated, shifts});
  qf_gptq_plan_free(&plan);
  assert_true(result_error(values, scales, compensated) < 0.25 * result_error(values, scales, nearest));
  for (size_t i = 0; i < ROWS * COLUMNS; i++)
    shifts[i / COLUMNS] -= (compensated[i] * scales[i] - values[i]) * qf_mean(&moments, i % COLUMNS);
  for (size_t row = 0; row < ROWS; row++) assert_true(fabs(shifts[row]) < 1e-5);
  qf_gram_destroy(gram);
}

static void gptq_declines_silent_activations(void **state) {
  static const float zeros[COLUMNS];
  for (size_t rows = 0; rows < 2; rows++) {
    QfGram *gram = qf_gram_create(1, COLUMNS);
    qf_gram_add(gram, *state, zeros, rows);
    qf_gram_finish(gram, *state);
    QfMoments moments = qf_gram_moments(gram, 0);
    QfGptqPlan plan;
    assert_false(qf_gptq_plan(*state, &moments, (QfGptqUse){.width = COLUMNS}, &plan));
    qf_gram_destroy(gram);
  }
}

static int open_blas(void **state) {
  QfBlas *blas = NULL;
  assert_null(qf_blas_open(&blas));
  *state = blas;
  return 0;
}

static int close_blas(void **state) {
  qf_blas_close(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(block_scales_are_positive_and_exact_in_bfloat16),
      cmocka_unit_test(search_finds_a_grid_of_all_sixteen_levels),
      cmocka_unit_test(search_beats_plain_scales_and_heeds_importance),
      cmocka_unit_test(each_group_has_the_sums_of_its_columns),
      cmocka_unit_test(gptq_lowers_the_error_of_results),
      cmocka_unit_test(gptq_declines_silent_activations),
  };
  return cmocka_run_group_tests(tests, open_blas, close_blas);
}
