// The accumulator's inner loops on AVX2.
#include "stats/scan.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "support/status.h"

#define AVX2 __attribute__((target("avx2,fma,popcnt")))

// For each mask of eight lanes, the numbers of the lanes that are set, one a byte.
#define LANE(mask, i) ((uint64_t)((mask) >> (i) & 1) * (i) << 8 * __builtin_popcount((mask) & ((1 << (i)) - 1)))
#define LANES_1(m) (LANE(m, 1) | LANE(m, 2) | LANE(m, 3) | LANE(m, 4) | LANE(m, 5) | LANE(m, 6) | LANE(m, 7))
#define LANES_4(m) LANES_1(m), LANES_1((m) + 1), LANES_1((m) + 2), LANES_1((m) + 3)
#define LANES_16(m) LANES_4(m), LANES_4((m) + 4), LANES_4((m) + 8), LANES_4((m) + 12)
#define LANES_64(m) LANES_16(m), LANES_16((m) + 16), LANES_16((m) + 32), LANES_16((m) + 48)
static const uint64_t set_lanes[256] = {LANES_64(0), LANES_64(64), LANES_64(128), LANES_64(192)};

enum { BATCH = 1024 };

// Zeros are squeezed out first: after a ReLU they are half of all values, and each would wait for the last's count.
AVX2 static size_t list_bins(const float *values, size_t count, uint16_t *out_bins) {
  size_t listed = 0;
  for (size_t i = 0; i < count; i += 8) {
    __m256 value = _mm256_loadu_ps(values + i);
    unsigned mask = (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(value, _mm256_setzero_ps(), _CMP_NEQ_UQ));
    __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set_lanes[mask]));
    __m256i bins = _mm256_srli_epi32(_mm256_castps_si256(value), QF_BIN_SHIFT);
    bins = _mm256_permutevar8x32_epi32(bins, lanes);
    __m128i narrow = _mm_packus_epi32(_mm256_castsi256_si128(bins), _mm256_extracti128_si256(bins, 1));
    _mm_storeu_si128((__m128i *)(out_bins + listed), narrow);
    listed += (size_t)__builtin_popcount(mask);
  }
  return listed;
}

AVX2 static void count_bins(const float *values, size_t count, uint32_t *bins) {
  size_t whole = count / 8 * 8;
  for (size_t first = 0; first < whole; first += BATCH) {
    uint16_t list[BATCH];
    size_t listed = list_bins(values + first, QF_MIN(whole - first, BATCH), list);
    size_t i = 0;
    // Loads are what limits this loop, so one fetches four bins' numbers.
#pragma GCC unroll 2
    for (; i + 4 <= listed; i += 4) {
      uint64_t four;
      memcpy(&four, list + i, sizeof four);
      bins[(uint16_t)four]++;
      bins[(uint32_t)four >> 16]++;
      bins[(uint16_t)(four >> 32)]++;
      bins[four >> 48]++;
    }
    for (; i < listed; i++) bins[list[i]]++;
  }
  qf_scalar_scan.count_bins(values + whole, count - whole, bins);
}

// The square of a float is exact as a double, so the fused multiply-add rounds as the scalar twin does.
AVX2 __attribute__((always_inline)) static inline void add_16_columns(const float *values, size_t rows, size_t stride,
                                                                      bool all_finite, QfColumnTotals columns) {
  __m256 min[2], max[2];
  __m256d sum[4], squares[4];
#pragma GCC unroll 4
  for (size_t i = 0; i < 2; i++) {
    min[i] = _mm256_loadu_ps(columns.min + 8 * i);
    max[i] = _mm256_loadu_ps(columns.max + 8 * i);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; i++) {
    sum[i] = _mm256_loadu_pd(columns.sum + 4 * i);
    squares[i] = _mm256_loadu_pd(columns.sum_of_squares + 4 * i);
  }
  for (size_t row = 0; row < rows; row++) {
    const float *next = values + row * stride;
#pragma GCC unroll 4
    for (size_t i = 0; i < 2; i++) {
      __m256 value = _mm256_loadu_ps(next + 8 * i);
      // x - x is 0, or else a NaN, which the two instructions below ignore.
      if (!all_finite) value = _mm256_or_ps(value, _mm256_sub_ps(value, value));
      min[i] = _mm256_min_ps(value, min[i]);
      max[i] = _mm256_max_ps(value, max[i]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
      __m128 narrow = _mm_loadu_ps(next + 4 * i);
      if (!all_finite) narrow = _mm_and_ps(narrow, _mm_cmpeq_ps(_mm_sub_ps(narrow, narrow), _mm_setzero_ps()));
      __m256d value = _mm256_cvtps_pd(narrow);
      sum[i] = _mm256_add_pd(sum[i], value);
      squares[i] = _mm256_fmadd_pd(value, value, squares[i]);
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < 2; i++) {
    _mm256_storeu_ps(columns.min + 8 * i, min[i]);
    _mm256_storeu_ps(columns.max + 8 * i, max[i]);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; i++) {
    _mm256_storeu_pd(columns.sum + 4 * i, sum[i]);
    _mm256_storeu_pd(columns.sum_of_squares + 4 * i, squares[i]);
  }
}

AVX2 static void add_rows(const float *values, size_t rows, size_t width, size_t stride, bool all_finite,
                          QfColumnTotals columns) {
  size_t first = 0;
  for (; first + 16 <= width; first += 16) {
    if (all_finite) {
      add_16_columns(values + first, rows, stride, true, qf_columns_from(columns, first));
    } else {
      add_16_columns(values + first, rows, stride, false, qf_columns_from(columns, first));
    }
  }
  if (first < width)
    qf_scalar_scan.add_rows(values + first, rows, width - first, stride, all_finite, qf_columns_from(columns, first));
}

const QfScanKernels qf_avx2_scan = {count_bins, add_rows};
#endif
