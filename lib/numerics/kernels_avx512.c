// The vector kernels on AVX-512 F and BW; with QF_SIMDE, on an emulation of them that the tests can run anywhere.
#include "numerics/kernels.h"

#if defined(__x86_64__)
#if defined(QF_SIMDE)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#define TARGET
#else
#include <immintrin.h>
#define TARGET __attribute__((target("avx512f,avx512bw,f16c")))
#endif

#define KERNELS qf_avx512_kernels
#define KERNELS_NAME "avx512"

enum { LANES = 16 };
typedef float Floats __attribute__((vector_size(64)));
typedef int32_t Ints __attribute__((vector_size(64)));

// Given a NaN, x86's minimum and maximum return their second operand.
TARGET static inline Floats at_least(Floats x, Floats bound) { return _mm512_max_ps(bound, x); }
TARGET static inline Floats at_most(Floats x, Floats bound) { return _mm512_min_ps(bound, x); }

TARGET static inline Floats clamp_levels(Floats x, Floats min, Floats max) {
  return _mm512_min_ps(_mm512_max_ps(x, min), max);
}

TARGET static inline Floats nearest(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
TARGET static inline Ints max_ints(Ints a, Ints b) { return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
TARGET static inline Ints min_ints(Ints a, Ints b) { return (Ints)_mm512_min_epi32((__m512i)a, (__m512i)b); }
TARGET static inline unsigned lanes_below(Ints a, Ints b) { return _mm512_cmpgt_epi32_mask((__m512i)b, (__m512i)a); }
TARGET static inline bool all_below(Ints a, Ints b) { return lanes_below(a, b) == 0xffff; }
TARGET static inline __m512i to_ints(Floats x) { return (__m512i) __builtin_convertvector(x, Ints); }

TARGET static inline int32_t largest_lane(Ints a) {
  a = max_ints(a, __builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
  a = max_ints(a, __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11));
  a = max_ints(a, __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13));
  return max_ints(a, __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14))[0];
}

TARGET static inline void store_levels(int8_t *out, Ints a) {
  typedef int8_t Bytes __attribute__((vector_size(LANES)));
  Bytes bytes = __builtin_convertvector(a, Bytes);
  memcpy(out, &bytes, sizeof bytes);
}

// Packing works within each quarter of a register; a permutation restores the order.
TARGET static inline void store_bytes(int8_t *out, const Floats x[4]) {
  __m512i first = _mm512_packs_epi32(to_ints(x[0]), to_ints(x[1]));
  __m512i second = _mm512_packs_epi32(to_ints(x[2]), to_ints(x[3]));
  Ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  _mm512_storeu_si512(out, _mm512_permutexvar_epi32((__m512i)order, _mm512_packs_epi16(first, second)));
}

TARGET static inline __m512i join_nibbles(const int8_t *levels) {
  __m512i nibbles = _mm512_and_si512(_mm512_loadu_si512(levels), _mm512_set1_epi8(0xf));
  return _mm512_maddubs_epi16(nibbles, _mm512_set1_epi16(16 << 8 | 1));
}

TARGET static inline void store_nibbles(uint8_t *out, const int8_t *levels) {
  __m512i bytes = _mm512_packus_epi16(join_nibbles(levels), join_nibbles(levels + 64));
  _mm512_storeu_si512(out, _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), bytes));
}

// By halves, because SIMDe lacks the 512-bit conversion and the tests should run the code that ships.
TARGET static inline void store_float16(QfFloat16 *out, Floats x) {
  __m256 halves[2];
  memcpy(halves, &x, sizeof x);
  _mm_storeu_si128((void *)out, _mm256_cvtps_ph(halves[0], _MM_FROUND_TO_NEAREST_INT));
  _mm_storeu_si128((void *)(out + 8), _mm256_cvtps_ph(halves[1], _MM_FROUND_TO_NEAREST_INT));
}

#include "numerics/kernels_vector.inc"
#endif
