// The vector kernels, written once over the few operations that each instruction set's file defines.
//
// The including file provides KERNELS and KERNELS_NAME, the function attribute TARGET, the types Floats and Ints
// of LANES lanes, and:
//   at_least(x, bound), at_most(x, bound)   a NaN in x stays a NaN
//   clamp_levels(x, min, max)               a NaN gives min
//   nearest(x)                              to a whole number, ties to even
//   max_ints(a, b), min_ints(a, b)          on signed lanes, as are the next three
//   all_below(a, b), largest_lane(a)
//   lanes_below(a, b)                       bit i is set if it holds in lane i
//   store_levels(out, a)                    a byte for each lane, which is within int8
//   store_bytes(out, x[GROUP])              whole numbers within int8; a NaN gives any byte
//   store_float16(out, x), store_nibbles(out, levels)
// Lanes of floats are never added to each other, so no result depends on their number. Tails go to the scalar kernels.

enum { GROUP = 4, STRIDE = GROUP * LANES };  // Four vectors of floats narrow to one of bytes.

#define INLINE TARGET static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 9")

typedef double Doubles __attribute__((vector_size(LANES * sizeof(double))));

INLINE Floats load(const float *from) {
  Floats x;
  memcpy(&x, from, sizeof x);
  return x;
}

INLINE void store(float *to, Floats x) { memcpy(to, &x, sizeof x); }

enum { AHEAD = 8192, LINE = 64 };
// The CPU's own prefetching stops at each page's end. Asking for an address that is not mapped is harmless.
INLINE void prefetch_stride(const float *values) {
  UNROLLED for (size_t line = 0; line < STRIDE * sizeof(float); line += LINE) {
    __builtin_prefetch((const void *)((uintptr_t)values + AHEAD + line));
  }
}

INLINE Floats splat(float value) { return value - (Floats){0}; }
INLINE Ints magnitude_bits(Floats x) { return (Ints)x & INT32_MAX; }
INLINE Floats clamp(Floats x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

TARGET static float magnitude(const float *values, size_t count) {
  Ints largest[GROUP] = {0};
  size_t i = 0;
  for (; i + STRIDE <= count; i += STRIDE) {
    prefetch_stride(values + i);
    UNROLLED for (size_t g = 0; g < GROUP; g++) {
      largest[g] = max_ints(largest[g], magnitude_bits(load(values + i + g * LANES)));
    }
  }
  Ints lanes = max_ints(max_ints(largest[0], largest[1]), max_ints(largest[2], largest[3]));
  for (; i + LANES <= count; i += LANES) lanes = max_ints(lanes, magnitude_bits(load(values + i)));
  float result = qf_float_from_bits((uint32_t)largest_lane(lanes));
  return i == count ? result : qf_larger_magnitude(result, qf_scalar_kernels.magnitude(values + i, count - i));
}

TARGET static void raise_magnitudes(const float *values, size_t count, float *magnitudes) {
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(magnitudes + i, (Floats)max_ints(magnitude_bits(load(magnitudes + i)), magnitude_bits(load(values + i))));
  }
  qf_scalar_kernels.raise_magnitudes(values + i, count - i, magnitudes + i);
}

// qf_round divides in float64, which is too slow for every weight. A float32 estimate of the quotient, of at most
// 256 steps where it is not clamped, is off by less than 2^-14 of a step. So it rounds the same way unless it lies
// about that close to a tie; then, as for a NaN or an infinity, qf_round decides. `scales` may be NULL.
INLINE void round_estimates(const float *values, const double *scales, Floats steps[GROUP], QfLevels levels,
                            int8_t *out) {
  const float certain = 0.5f - 0x1p-14f;
  Ints misses[GROUP], farthest = {0};
  UNROLLED for (size_t g = 0; g < GROUP; g++) {
    Floats shifted = steps[g] + (float)levels.zero_point, level = nearest(shifted);
    misses[g] = magnitude_bits(shifted - level);
    farthest = max_ints(farthest, misses[g]);
    steps[g] = clamp(level, (float)levels.min, (float)levels.max);
  }
  store_bytes(out, steps);
  if (__builtin_expect(all_below(farthest, (Ints)splat(certain)), true)) return;
  // Weights that were trained in 16 bits often lie on a tie, so finding them must be quick too.
  uint64_t doubts = 0;
  UNROLLED for (size_t g = 0; g < GROUP; g++) {
    doubts |= (uint64_t)lanes_below((Ints)splat(certain) - 1, misses[g]) << g * LANES;
  }
  for (; doubts; doubts &= doubts - 1) {
    int i = __builtin_ctzll(doubts);
    if (scales) levels.scale = scales[i];
    out[i] = (int8_t)qf_round(values[i], levels);
  }
}

// Whether the scale and its inverse are normal float32 numbers, as the estimate's bound needs.
INLINE bool can_estimate(double scale) { return scale > 0x1p-120 && scale < 0x1p120; }

TARGET static void round_bytes(const float *values, size_t count, QfLevels levels, int8_t *out) {
  size_t i = 0;
  if (can_estimate(levels.scale)) {
    float inverse = (float)(1 / levels.scale);
    for (; i + STRIDE <= count; i += STRIDE) {
      prefetch_stride(values + i);
      Floats steps[GROUP];
      UNROLLED for (size_t g = 0; g < GROUP; g++) steps[g] = load(values + i + g * LANES) * inverse;
      round_estimates(values + i, NULL, steps, levels, out + i);
    }
  }
  if (i < count) qf_scalar_kernels.round_bytes(values + i, count - i, levels, out + i);
}

TARGET static void round_bytes_each(const float *values, const double *scales, size_t count, QfLevels levels,
                                    int8_t *out) {
  size_t i = 0;
  for (; i + STRIDE <= count; i += STRIDE) {
    Floats steps[GROUP];
    bool normal = true;
    UNROLLED for (size_t g = 0; g < GROUP; g++) {
      Doubles wide;
      memcpy(&wide, scales + i + g * LANES, sizeof wide);
      Floats scale = __builtin_convertvector(wide, Floats);
      normal &= all_below((Ints)splat(0x1p-120f), (Ints)scale) && all_below((Ints)scale, (Ints)splat(0x1p120f));
      steps[g] = load(values + i + g * LANES) / scale;
    }
    if (normal) {
      round_estimates(values + i, scales + i, steps, levels, out + i);
    } else {
      qf_scalar_kernels.round_bytes_each(values + i, scales + i, STRIDE, levels, out + i);
    }
  }
  qf_scalar_kernels.round_bytes_each(values + i, scales + i, count - i, levels, out + i);
}

TARGET static void round_blocks(const QfNumberFormat *format, const float *values, const QfFloat16 *scales,
                                size_t blocks, size_t block_size, int8_t *out) {
  Floats min = splat((float)format->min), max = splat((float)format->max);
  // A group may span blocks, but a vector may not.
  size_t whole = block_size % LANES == 0 ? blocks / GROUP * GROUP : 0;
  const QfFloat16 *next_scale = scales;
  size_t left_in_block = 0;
  float inverse = 0;
  for (size_t i = 0; i < whole * block_size; i += STRIDE) {
    Floats levels[GROUP];
    UNROLLED for (size_t g = 0; g < GROUP; g++) {
      if (left_in_block == 0) {
        inverse = 1 / qf_float16_to_float(*next_scale++);
        left_in_block = block_size;
      }
      levels[g] = nearest(clamp_levels(load(values + i + g * LANES) * inverse, min, max));
      left_in_block -= LANES;
    }
    store_bytes(out + i, levels);
  }
  size_t done = whole * block_size;
  qf_scalar_kernels.round_blocks(format, values + done, scales + whole, blocks - whole, block_size, out + done);
}

TARGET static void pack_nibbles(const int8_t *levels, size_t bytes, uint8_t *out) {
  size_t i = 0;
  for (; i + STRIDE <= bytes; i += STRIDE) store_nibbles(out + i, levels + 2 * i);
  qf_scalar_kernels.pack_nibbles(levels + 2 * i, bytes - i, out + i);
}

TARGET static void to_float16(const float *values, size_t count, QfFloat16 *out) {
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    store_float16(out + i, clamp(load(values + i), -QF_FLOAT16_MAX, QF_FLOAT16_MAX));
  }
  qf_scalar_kernels.to_float16(values + i, count - i, out + i);
}

INLINE float full_scale(const float *values, size_t count, Floats min, Floats max) {
  Floats low = {0}, high = {0};
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    low = at_most(low, load(values + i));
    high = at_least(high, load(values + i));
  }
  Floats lanes = at_least(low / min, high / max);
  float full = 0;
  for (size_t lane = 0; lane < LANES; lane++) full = lanes[lane] > full ? lanes[lane] : full;
  for (; i < count; i++) {
    float scale = qf_full_scale(values[i], values[i], min[0], max[0]);
    full = scale > full ? scale : full;
  }
  return full;
}

INLINE Floats storable_scales(Floats scales, bool block_precision) {
  if (!block_precision) return at_least(scales, splat(QF_CHANNEL_SCALE_MIN));
  scales = (clamp(scales, QF_FLOAT16_STEP, QF_BLOCK_SCALE_MAX) + 0.5f) - 0.5f;
  return (Floats)(((Ints)scales + 0x8000) & ~0xffff);
}

// Each lane tries one candidate on all the values, in their order.
INLINE float search(const QfNumberFormat *format, const float *values, const float *importance, size_t count,
                    const QfScaleCandidates *candidates, bool balances) {
  enum { VECTORS = QF_SCALE_CANDIDATES / LANES };
  Floats min = splat((float)format->min), max = splat((float)format->max);
  float full = full_scale(values, count, min, max), scales[QF_SCALE_CANDIDATES], errors[QF_SCALE_CANDIDATES];
  Floats inverses[VECTORS], sums[VECTORS] = {0}, totals[VECTORS] = {0};
  UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    Floats scale = storable_scales(full * load(candidates->factors + v * LANES), candidates->block_precision);
    store(scales + v * LANES, scale);
    inverses[v] = 1 / scale;
  }
  for (size_t i = 0; i < count; i++) {
    UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      Floats steps = values[i] * inverses[v], miss = steps - nearest(clamp_levels(steps, min, max));
      sums[v] += importance ? miss * miss * importance[i] : miss * miss;
      totals[v] += miss;
    }
  }
  UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    Floats scale = load(scales + v * LANES);
    if (balances) sums[v] += QF_BALANCE_COST(totals[v], nearest(totals[v]), candidates->sum_weight, count);
    store(errors + v * LANES, sums[v] * (scale * scale));
  }
  return qf_least_error_scale(scales, errors);
}

TARGET static float best_scale(const QfNumberFormat *format, const float *values, const float *importance, size_t count,
                               const QfScaleCandidates *candidates) {
  // Three copies of the loop, so that none tests for what it adds up.
  if (importance) return search(format, values, importance, count, candidates, false);
  return candidates->sum_weight > 0 ? search(format, values, NULL, count, candidates, true)
                                    : search(format, values, NULL, count, candidates, false);
}

#include "numerics/kernels_balance.inc"

const QfKernelTable KERNELS = {
    .name = KERNELS_NAME,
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
