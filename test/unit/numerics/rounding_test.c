// Ranges, rounding, packing and float16 against their formulas, written out element by element.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "numerics/magnitudes.h"
#include "numerics/rounding.h"
#include "random.h"

enum { MOST = 3 * 70 * 70 };

typedef struct {
  size_t channels, inner, count, split;
} Layout;

static Layout random_layout(Random *random) {
  Layout layout = {.channels = random_below(random, 4) ? 1 + random_below(random, 70) : 1,
                   .inner = random_below(random, 3) ? 1 + random_below(random, 70) : 1};
  layout.count = (1 + random_below(random, 3)) * layout.channels * layout.inner;
  layout.split = random_below(random, layout.count) / 4 * 4;
  return layout;
}

static int64_t stored_integer(const uint8_t *bytes, size_t index, unsigned bits) {
  uint64_t raw = 0, sign = 0;
  for (size_t bit = 0, at = index * bits; bit < bits; bit++, at++) {
    sign = UINT64_C(1) << bit;
    raw |= bytes[at / 8] >> at % 8 & 1 ? sign : 0;
  }
  return (int64_t)((raw ^ sign) - sign);
}

// Half of the values lie next to ties, where a float32 quotient would often round the other way.
static void grid_gives_the_converters_integers(void **state) {
  (void)state;
  static float values[MOST];
  static uint8_t out[MOST * 8];
  size_t float32_misses = 0;
  for (uint64_t seed = 0; seed < 300; seed++) {
    Random random = {seed};
    Layout layout = random_layout(&random);
    unsigned bits = seed % 4 ? 2u << random_below(&random, 6) : 8;
    int64_t max = bits == 64 ? INT64_MAX : (int64_t)exp2(bits - 1) - 1, zero_points[70];
    double scales[70];
    for (size_t i = 0; i < 70; i++) {
      scales[i] = qf_symmetric_scale((float)random_unit(&random), 127);
      zero_points[i] = seed % 3 ? 0 : (int64_t)random_below(&random, 3) - 1;
    }
    for (size_t i = 0; i < layout.count; i++) {
      double scale = scales[i / layout.inner % layout.channels];
      values[i] = i % 2 ? random_near_tie(&random, scale, 140) : (float)(random_bell(&random) * 50 * scale);
    }
    QfGrid grid = {layout.channels, layout.inner, scales, seed % 3 ? NULL : zero_points, -max, max, bits};
    qf_round_to_grid(&grid, values, 0, layout.split, out);
    qf_round_to_grid(&grid, values + layout.split, layout.split, layout.count - layout.split,
                     out + layout.split * bits / 8);
    for (size_t i = 0; i < layout.count; i++) {
      size_t channel = i / layout.inner % layout.channels;
      double expected = round(values[i] / scales[channel] + (double)zero_points[channel]);
      assert_int_equal(stored_integer(out, i, bits), (int64_t)fmax(fmin(expected, (double)max), (double)-max));
      float32_misses += roundf(values[i] * (float)(1 / scales[channel])) != round(values[i] / scales[channel]);
    }
  }
  assert_true(float32_misses > 1000);
}

static void rounding_saturates_and_sends_ties_away(void **state) {
  (void)state;
  QfLevels bytes = {0.5, 3, -128, 127}, wide = {1e-30, 0, INT64_MIN, INT64_MAX};
  assert_int_equal(qf_round(0.75, (QfLevels){0.5, 0, -127, 127}), 2);
  assert_int_equal(qf_round(-1.25, (QfLevels){0.5, 0, -127, 127}), -3);
  assert_int_equal(qf_round(NAN, bytes), 3);
  assert_int_equal(qf_round(-INFINITY, bytes), -128);
  assert_int_equal(qf_round(1, wide), INT64_MAX);
  assert_int_equal(qf_round(-1, wide), INT64_MIN);
  assert_true(qf_symmetric_scale(1, 127) == 0.0078740157480314959);
  assert_true(qf_symmetric_scale(0, 127) == 5e-7 / 127);
}

static void blocks_take_the_nearest_level(void **state) {
  (void)state;
  static const size_t sizes[] = {1, 3, 16, 48, 128, 2050};  // In bytes.
  const QfNumberFormat formats[] = {*qf_weight_format(4), {"two bits", 2, .min = -2, .max = 1}};
  static float values[MOST];
  static QfFloat16 scales[MOST];
  static uint8_t packed[MOST];
  for (uint64_t seed = 0; seed < 12; seed++) {
    Random random = {seed};
    const QfNumberFormat *format = &formats[seed / 6];
    size_t size = sizes[seed % 6] * (size_t)qf_elements_per_byte(format), blocks = MOST / size;
    for (size_t i = 0; i < MOST; i++) {
      values[i] = (float)random_bell(&random);
      scales[i] = qf_float16_from_float((float)(0.1 + random_unit(&random)));
    }
    qf_round_to_blocks(format, values, scales, blocks, size, false, packed);
    for (size_t i = 0; i < blocks * size; i++) {
      double steps = fmax(fmin(values[i] / (double)qf_float16_to_float(scales[i / size]), format->max), format->min);
      assert_true(fabs(steps - stored_integer(packed, i, (unsigned)format->bits)) < 0.50001);
    }
  }
}

static void packing_pads_only_the_end_with_zeros(void **state) {
  (void)state;
  uint8_t out[3] = {0xff, 0xff, 0xff};
  qf_pack((const int8_t[]){1, -8, -1}, 3, 4, out);
  assert_memory_equal(out, ((const uint8_t[]){0x81, 0x0f, 0xff}), 3);
  qf_pack((const int8_t[]){1, -2, -1, 0, 1}, 5, 2, out);
  assert_memory_equal(out, ((const uint8_t[]){0x39, 0x01, 0xff}), 3);
}

static void magnitudes_follow_channels_and_keep_non_finite_values(void **state) {
  (void)state;
  static float values[MOST];
  for (uint64_t seed = 0; seed < 300; seed++) {
    Random random = {seed};
    Layout layout = random_layout(&random);
    for (size_t i = 0; i < layout.count; i++) values[i] = (float)random_bell(&random);
    values[random_below(&random, layout.count)] = (const float[]){0, -INFINITY, -NAN}[seed % 3];
    float expected[70] = {0}, actual[70] = {0};
    for (size_t i = 0; i < layout.count; i++) {
      float *largest = &expected[i / layout.inner % layout.channels];
      if (isnan(values[i]) || fabsf(values[i]) > *largest) *largest = fabsf(values[i]);
    }
    qf_raise_magnitudes(values, 0, layout.split, layout.channels, layout.inner, actual);
    qf_raise_magnitudes(values + layout.split, layout.split, layout.count - layout.split, layout.channels, layout.inner,
                        actual);
    assert_memory_equal(actual, expected, sizeof actual);
    assert_int_equal(isfinite(qf_magnitude(values, layout.count)) != 0, seed % 3 == 0);
  }
}

static void float16_rounds_every_interval_to_nearest_even(void **state) {
  (void)state;
  for (QfFloat16 half = 0; half < 0x7bff; half++) {
    float low = qf_float16_to_float(half), high = qf_float16_to_float(half + 1), tie = (low + high) / 2;
    assert_int_equal(qf_float16_from_float(-low), half | 0x8000);
    assert_int_equal(qf_float16_from_float(nextafterf(tie, low)), half);
    assert_int_equal(qf_float16_from_float(tie), half + half % 2);
    assert_int_equal(qf_float16_from_float(nextafterf(tie, high)), half + 1);
  }
  assert_true(qf_float16_to_float(0x3c00) == 1 && qf_float16_to_float(1) == 0x1p-24f);
  assert_true(qf_float16_to_float(qf_float16_from_float(-INFINITY)) == -65504);
  assert_true(isnan(qf_float16_to_float(qf_float16_from_float(NAN))));
}

static void float16_fit_goes_by_the_largest_value(void **state) {
  (void)state;
  assert_int_equal(qf_float16_fit(0), QF_FLOAT16_FITS);
  assert_int_equal(qf_float16_fit(65504), QF_FLOAT16_FITS);
  assert_int_equal(qf_float16_fit(65505), QF_FLOAT16_OVERFLOWS);
  assert_int_equal(qf_float16_fit(NAN), QF_FLOAT16_OVERFLOWS);
  assert_int_equal(qf_float16_fit(3e-9f), QF_FLOAT16_FLUSHES);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(grid_gives_the_converters_integers),
      cmocka_unit_test(rounding_saturates_and_sends_ties_away),
      cmocka_unit_test(blocks_take_the_nearest_level),
      cmocka_unit_test(packing_pads_only_the_end_with_zeros),
      cmocka_unit_test(magnitudes_follow_channels_and_keep_non_finite_values),
      cmocka_unit_test(float16_rounds_every_interval_to_nearest_even),
      cmocka_unit_test(float16_fit_goes_by_the_largest_value),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
