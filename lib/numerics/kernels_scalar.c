// The kernels in plain C: the definition that the vector kernels must match in every bit.
#include <math.h>

#include "numerics/kernels.h"

static float magnitude(const float *values, size_t count) {
  float largest = 0;
  for (size_t i = 0; i < count; i++) largest = qf_larger_magnitude(largest, values[i]);
  return largest;
}

static void raise_magnitudes(const float *values, size_t count, float *magnitudes) {
  for (size_t i = 0; i < count; i++) magnitudes[i] = qf_larger_magnitude(magnitudes[i], values[i]);
}

static void round_bytes(const float *values, size_t count, QfLevels levels, int8_t *out) {
  for (size_t i = 0; i < count; i++) out[i] = (int8_t)qf_round(values[i], levels);
}

static void round_bytes_each(const float *values, const double *scales, size_t count, QfLevels levels, int8_t *out) {
  for (size_t i = 0; i < count; i++) {
    levels.scale = scales[i];
    out[i] = (int8_t)qf_round(values[i], levels);
  }
}

static void round_blocks(const QfNumberFormat *format, const float *values, const QfFloat16 *scales, size_t blocks,
                         size_t block_size, int8_t *out) {
  float min = (float)format->min, max = (float)format->max;
  for (size_t block = 0; block < blocks; block++) {
    float inverse = 1 / qf_float16_to_float(scales[block]);
    for (size_t i = 0; i < block_size; i++) *out++ = (int8_t)qf_nearest_level(*values++ * inverse, min, max);
  }
}

static void pack_nibbles(const int8_t *levels, size_t bytes, uint8_t *out) {
  for (size_t i = 0; i < bytes; i++) out[i] = (uint8_t)((levels[2 * i] & 0xf) | (levels[2 * i + 1] & 0xf) << 4);
}

static void to_float16(const float *values, size_t count, QfFloat16 *out) {
  for (size_t i = 0; i < count; i++) out[i] = qf_float16_from_float(values[i]);
}

static float storable_scale(float scale, bool block_precision) {
  if (!block_precision) return fmaxf(scale, QF_CHANNEL_SCALE_MIN);
  scale = fminf(fmaxf(scale, QF_FLOAT16_STEP), QF_BLOCK_SCALE_MAX);
  scale = (scale + 0.5f) - 0.5f;  // Floats from 0.5 to 1 are QF_FLOAT16_STEP apart.
  return qf_float_from_bits((qf_float_bits(scale) + 0x8000) & 0xffff0000);  // To bfloat16.
}

static float best_scale(const QfNumberFormat *format, const float *values, const float *importance, size_t count,
                        const QfScaleCandidates *candidates) {
  float min = (float)format->min, max = (float)format->max;
  float lowest = 0, highest = 0;
  for (size_t i = 0; i < count; i++) {
    lowest = fminf(lowest, values[i]);
    highest = fmaxf(highest, values[i]);
  }
  float full = qf_full_scale(lowest, highest, min, max);
  float scales[QF_SCALE_CANDIDATES], errors[QF_SCALE_CANDIDATES];
  for (size_t c = 0; c < QF_SCALE_CANDIDATES; c++) {
    scales[c] = storable_scale(full * candidates->factors[c], candidates->block_precision);
    float inverse = 1 / scales[c], sum = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
      float steps = values[i] * inverse, miss = steps - qf_nearest_level(steps, min, max);
      sum += importance ? miss * miss * importance[i] : miss * miss;
      total += miss;
    }
    if (candidates->sum_weight > 0 && !importance)
      sum += QF_BALANCE_COST(total, rintf(total), candidates->sum_weight, count);
    errors[c] = sum * (scales[c] * scales[c]);
  }
  return qf_least_error_scale(scales, errors);
}

static int32_t balance_kernel(const QfKernelColumns *columns, size_t column, int8_t *out) {
  float inverse = columns->inverses ? columns->inverses[column] : columns->inverse;
  int32_t misses[QF_MOST_BALANCED_TAPS], sum = 0;
  for (size_t tap = 0, at = column; tap < columns->taps; tap++, at += columns->stride) {
    int32_t fine = qf_fine_steps(columns, columns->values[at], inverse);
    int32_t level = (fine + QF_FINE_STEP / 2) >> QF_FINE_BITS;
    level = level < columns->min ? columns->min : level > columns->max ? columns->max : level;
    out[at] = (int8_t)level;
    sum += misses[tap] = fine - level * QF_FINE_STEP;
  }
  int32_t direction = sum < 0 ? -1 : 1, end = sum < 0 ? columns->min : columns->max;
  while (direction * sum > QF_FINE_STEP / 2) {
    int32_t largest = 0;
    for (size_t tap = 0; tap < columns->taps; tap++) {
      int32_t key = out[tap * columns->stride + column] == end ? 0 : qf_miss_key(direction * misses[tap], tap);
      largest = key > largest ? key : largest;
    }
    if (!largest) break;
    size_t tap = (size_t)largest % QF_MOST_KERNEL_COLUMNS, at = tap * columns->stride + column;
    out[at] = (int8_t)(out[at] + direction);
    misses[tap] = 0;
    sum -= direction * QF_FINE_STEP;
  }
  return sum;
}

static void balance_kernels(const QfKernelColumns *columns, int8_t *out, int32_t *out_misses) {
  for (size_t i = 0; i < columns->count; i++) out_misses[i] = balance_kernel(columns, i, out);
}

static size_t farthest(const int32_t *misses, size_t count, int32_t direction) {
  int32_t largest = 0;
  for (size_t i = 0; i < count; i++) {
    int32_t key = qf_miss_key(direction * misses[i], i);
    largest = key > largest ? key : largest;
  }
  return largest ? (size_t)largest % QF_MOST_KERNEL_COLUMNS : count;
}

const QfKernelTable qf_scalar_kernels = {
    .name = "scalar",
    .magnitude = magnitude,
    .raise_magnitudes = raise_magnitudes,
    .round_bytes = round_bytes,
    .round_bytes_each = round_bytes_each,
    .round_blocks = round_blocks,
    .pack_nibbles = pack_nibbles,
    .to_float16 = to_float16,
    .best_scale = best_scale,
    .balance_kernels = balance_kernels,
    .farthest = farthest,
};
