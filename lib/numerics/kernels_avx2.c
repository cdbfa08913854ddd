// The vector kernels on AVX2 with F16C.
#include "numerics/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define KERNELS qf_avx2_kernels
#define KERNELS_NAME "avx2"
#define TARGET __attribute__((target("avx2,f16c")))

enum { LANES = 8 };
typedef float Floats __attribute__((vector_size(32)));
typedef int32_t Ints __attribute__((vector_size(32)));

// Given a NaN, x86's minimum and maximum return their second operand.
TARGET static inline Floats at_least(Floats x, Floats bound) { return _mm256_max_ps(bound, x); }
TARGET static inline Floats at_most(Floats x, Floats bound) { return _mm256_min_ps(bound, x); }

TARGET static inline Floats clamp_levels(Floats x, Floats min, Floats max) {
  return _mm256_min_ps(_mm256_max_ps(x, min), max);
}

TARGET static inline Floats nearest(Floats x) {
  return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TARGET static inline Ints max_ints(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
TARGET static inline Ints min_ints(Ints a, Ints b) { return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
TARGET static inline unsigned lanes_below(Ints a, Ints b) { return (unsigned)_mm256_movemask_ps((__m256)(a < b)); }
TARGET static inline bool all_below(Ints a, Ints b) { return lanes_below(a, b) == 0xff; }

TARGET static inline int32_t largest_lane(Ints a) {
  a = max_ints(a, __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
  a = max_ints(a, __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5));
  return max_ints(a, __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6))[0];
}

TARGET static inline void store_levels(int8_t *out, Ints a) {
  __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)a), _mm256_extracti128_si256((__m256i)a, 1));
  _mm_storel_epi64((void *)out, _mm_packs_epi16(halves, halves));
}

// Packing works within each half of a register; a permutation restores the order.
TARGET static inline void store_bytes(int8_t *out, const Floats x[4]) {
  __m256i first = _mm256_packs_epi32(_mm256_cvtps_epi32(x[0]), _mm256_cvtps_epi32(x[1]));
  __m256i second = _mm256_packs_epi32(_mm256_cvtps_epi32(x[2]), _mm256_cvtps_epi32(x[3]));
  __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  _mm256_storeu_si256((void *)out, _mm256_permutevar8x32_epi32(_mm256_packs_epi16(first, second), order));
}

TARGET static inline __m256i join_nibbles(const int8_t *levels) {
  __m256i nibbles = _mm256_and_si256(_mm256_loadu_si256((const void *)levels), _mm256_set1_epi8(0xf));
  return _mm256_maddubs_epi16(nibbles, _mm256_set1_epi16(16 << 8 | 1));
}

TARGET static inline void store_nibbles(uint8_t *out, const int8_t *levels) {
  __m256i bytes = _mm256_packus_epi16(join_nibbles(levels), join_nibbles(levels + 32));
  _mm256_storeu_si256((void *)out, _mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
}

TARGET static inline void store_float16(QfFloat16 *out, Floats x) {
  _mm_storeu_si128((void *)out, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#include "numerics/kernels_vector.inc"
#endif
