// The accumulator gives the true figures, and the same file whatever the order and grouping of its input.
#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "numerics/random.h"
#include "stats/file.h"
#include "stats/scan.h"
#include "support/mapped_file.h"

enum { SAMPLES = 12, TRIALS = 60 };
static const QfTensorKey key = {1, 7, QF_PART_CELL};

// Each call has a size of its own, from the smallest floats to the largest.
static void fill(Random *random, float *values, size_t count, bool specials) {
  static const float special[] = {NAN, INFINITY, -INFINITY, -0.0f, FLT_MAX, -FLT_MAX, FLT_TRUE_MIN};
  double size = ldexp(1, (int)random_below(random, 260) - 140);
  for (size_t i = 0; i < count; i++) {
    values[i] = random_below(random, 3) ? (float)(random_bell(random) * size) : 0;
    if (specials && !random_below(random, 200)) values[i] = special[random_below(random, QF_COUNT(special))];
  }
}

// Destroys the statistics. The caller closes the file.
static QfMappedFile file_of(QfStats *stats) {
  QfOutput *output;
  QfMappedFile file;
  assert_null(qf_output_open_memory(&output));
  assert_null(qf_stats_write(stats, output));
  assert_null(qf_mapped_file_open_descriptor(qf_output_descriptor(output), "statistics", &file));
  qf_output_close(output);
  qf_stats_destroy(stats);
  return file;
}

static QfStats *through_file(QfStats *stats) {
  QfMappedFile file = file_of(stats);
  assert_null(qf_stats_parse((const char *)file.bytes.data, file.bytes.size, "statistics", &stats));
  qf_mapped_file_close(&file);
  return stats;
}

static void assert_same_file(QfStats *a, QfStats *b) {
  QfMappedFile first = file_of(a), second = file_of(b);
  assert_int_equal(first.bytes.size, second.bytes.size);
  assert_memory_equal(first.bytes.data, second.bytes.data, first.bytes.size);
  qf_mapped_file_close(&first);
  qf_mapped_file_close(&second);
}

static void order_and_grouping_change_nothing(void **state) {
  (void)state;
  Random random = {1};
  QfFingerprint model = qf_fingerprint("", 0);
  for (int trial = 0; trial < TRIALS; trial++) {
    size_t channels = 1 + random_below(&random, 70), count = channels * 2 * (1 + random_below(&random, 40)),
           order[SAMPLES];
    size_t odd_one = trial % 5 ? SAMPLES : random_below(&random, SAMPLES);
    float *values = qf_alloc(SAMPLES * count, sizeof *values);
    QfStats *straight = qf_stats_create(model), *parts[3];
    for (size_t i = 0; i < SAMPLES; i++) {
      fill(&random, values + i * count, count, trial % 2);
      qf_accumulator_add(qf_stats_accumulator(straight, key), values + i * count, count,
                         i == odd_one ? 2 * channels : channels);
      size_t other = random_below(&random, i + 1);
      order[i] = i;
      order[i] = order[other];
      order[other] = i;
    }
    for (size_t i = 0; i < QF_COUNT(parts); i++) parts[i] = qf_stats_create(model);
    for (size_t i = 0; i < SAMPLES; i++) {
      QfAccumulator *part = qf_stats_accumulator(parts[random_below(&random, QF_COUNT(parts))], key);
      qf_accumulator_add(part, values + order[i] * count, count, order[i] == odd_one ? 2 * channels : channels);
    }
    for (size_t i = 1; i < QF_COUNT(parts); i++) {
      parts[i] = through_file(parts[i]);
      assert_null(qf_stats_merge(parts[0], parts[i]));
      qf_stats_destroy(parts[i]);
    }
    assert_int_equal(qf_accumulator_channel_count(qf_stats_find(straight, key)), odd_one < SAMPLES ? 0 : channels);
    assert_same_file(straight, parts[0]);
    free(values);
  }
}

static void assert_channel_is_true(QfChannel channel, const float *values, size_t rows, size_t stride) {
  double sum = 0, squares = 0;
  float min = INFINITY, max = -INFINITY;
  for (size_t row = 0; row < rows; row++) {
    float value = values[row * stride];
    if (!isfinite(value)) continue;
    sum += value;
    squares += (double)value * value;
    min = fminf(min, value);
    max = fmaxf(max, value);
  }
  assert_true(channel.range.min == min && channel.range.max == max);
  assert_true(fabs(channel.mean - sum / (double)rows) <= 1e-12 * sqrt(squares));
  assert_true(fabs(channel.mean_square - squares / (double)rows) <= 1e-12 * squares);
}

static void figures_are_true(void **state) {
  (void)state;
  Random random = {2};
  for (int trial = 0; trial < TRIALS; trial++) {
    size_t channels = 1 + random_below(&random, trial % 3 ? 40 : 400), rows = 2 + random_below(&random, 100),
           count = rows * channels;
    float *values = qf_alloc(count, sizeof *values);
    double size = ldexp(1, (int)random_below(&random, 200) - 100);
    for (size_t i = 0; i < count; i++) values[i] = random_below(&random, 4) ? (float)(random_bell(&random) * size) : 0;
    if (trial % 2) values[random_below(&random, count)] = trial % 4 == 1 ? NAN : -INFINITY;
    QfAccumulator *accumulator = qf_accumulator_create();
    qf_accumulator_add(accumulator, values, count, channels);
    QfValueCounts counts = qf_accumulator_counts(accumulator);
    assert_int_equal(counts.finite, count - (size_t)trial % 2);
    assert_int_equal(counts.nan, trial % 4 == 1);
    assert_int_equal(counts.negative_infinity, trial % 4 == 3);
    for (size_t i = 0; i < channels; i++)
      assert_channel_is_true(qf_accumulator_channel(accumulator, i), values + i, rows, channels);
    size_t bin_count, binned = 0;
    QfBin *bins = qf_accumulator_bins(accumulator, &bin_count);
    for (size_t b = 0; b < bin_count; b++) {
      size_t inside = 0;
      for (size_t i = 0; i < count; i++) inside += values[i] >= bins[b].range.min && values[i] <= bins[b].range.max;
      assert_int_equal(bins[b].count, inside);
      assert_true(!b || bins[b - 1].range.max < bins[b].range.min);
      binned += inside;
    }
    assert_int_equal(binned, counts.finite);
    free(bins);
    free(values);
    qf_accumulator_destroy(accumulator);
  }
}

static void a_range_starts_at_the_first_value_and_never_narrows(void **state) {
  (void)state;
  QfAccumulator *accumulator = qf_accumulator_create();
  qf_accumulator_add(accumulator, (const float[]){3, 90}, 2, 1);
  qf_accumulator_add(accumulator, (const float[]){5, INFINITY, 6, NAN}, 4, 1);
  QfRange range = qf_accumulator_range(accumulator);
  assert_true(range.min == 3 && range.max == 90);
  qf_accumulator_destroy(accumulator);
}

static void vector_kernels_give_the_scalar_bits(void **state) {
  (void)state;
  if (qf_scan_kernels() == &qf_scalar_scan) skip();
  enum { MAX_WIDTH = 100, MAX_ROWS = 40 };
  Random random = {3};
  for (int trial = 0; trial < TRIALS; trial++) {
    static struct {
      uint32_t bins[QF_BIN_COUNT];
      float min[MAX_WIDTH], max[MAX_WIDTH];
      double sum[MAX_WIDTH], squares[MAX_WIDTH];
    } results[2];
    float values[MAX_WIDTH * MAX_ROWS];
    size_t width = 1 + random_below(&random, MAX_WIDTH), rows = 1 + random_below(&random, MAX_ROWS);
    fill(&random, values, width * rows, trial % 2);
    bool all_finite = true;
    for (size_t i = 0; i < width * rows; i++) all_finite &= isfinite(values[i]) != 0;
    memset(results, 0, sizeof results);
    for (size_t i = 0; i < 2; i++) {
      const QfScanKernels *kernels = i ? qf_scan_kernels() : &qf_scalar_scan;
      kernels->count_bins(values, width * rows, results[i].bins);
      kernels->add_rows(values, rows, width, width, all_finite,
                        (QfColumnTotals){results[i].min, results[i].max, results[i].sum, results[i].squares});
    }
    assert_memory_equal(&results[0], &results[1], sizeof results[0]);
  }
}

static void rescaling_an_overlay_leaves_its_base_alone(void **state) {
  (void)state;
  QfStats *base = qf_stats_create(qf_fingerprint("", 0)), *overlay = qf_stats_overlay(base);
  qf_accumulator_add(qf_stats_accumulator(base, key), (const float[]){1, 10, 3, 30}, 4, 2);
  qf_stats_rescale(overlay, key, (const float[]){-2, 0.25f});
  QfChannel first = qf_accumulator_channel(qf_stats_find(overlay, key), 0);
  assert_true(first.range.min == -6 && first.range.max == -2 && first.mean == -4 && first.mean_square == 20);
  assert_true(qf_accumulator_range(qf_stats_find(overlay, key)).max == 7.5f);
  assert_true(qf_accumulator_range(qf_stats_find(base, key)).max == 30);
  qf_stats_destroy(overlay);
  qf_stats_destroy(base);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(order_and_grouping_change_nothing),
      cmocka_unit_test(figures_are_true),
      cmocka_unit_test(a_range_starts_at_the_first_value_and_never_narrows),
      cmocka_unit_test(vector_kernels_give_the_scalar_bits),
      cmocka_unit_test(rescaling_an_overlay_leaves_its_base_alone),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
