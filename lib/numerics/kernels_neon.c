// The vector kernels on AArch64's NEON.
#include "numerics/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define KERNELS qf_neon_kernels
#define KERNELS_NAME "neon"
#define TARGET

enum { LANES = 4 };
typedef float32x4_t Floats;
typedef int32x4_t Ints;

static inline Floats at_least(Floats x, Floats bound) { return vmaxq_f32(x, bound); }
static inline Floats at_most(Floats x, Floats bound) { return vminq_f32(x, bound); }

static inline Floats clamp_levels(Floats x, Floats min, Floats max) { return vminq_f32(vmaxnmq_f32(x, min), max); }

static inline Floats nearest(Floats x) { return vrndnq_f32(x); }
static inline Ints max_ints(Ints a, Ints b) { return vmaxq_s32(a, b); }
static inline Ints min_ints(Ints a, Ints b) { return vminq_s32(a, b); }
static inline int32_t largest_lane(Ints a) { return vmaxvq_s32(a); }
static inline unsigned lanes_below(Ints a, Ints b) { return vaddvq_u32(vcltq_s32(a, b) & (uint32x4_t){1, 2, 4, 8}); }
static inline bool all_below(Ints a, Ints b) { return vminvq_u32(vcltq_s32(a, b)) != 0; }

static inline int8x8_t narrow(Floats first, Floats second) {
  return vmovn_s16(vcombine_s16(vmovn_s32(vcvtq_s32_f32(first)), vmovn_s32(vcvtq_s32_f32(second))));
}

static inline void store_bytes(int8_t *out, const Floats x[4]) {
  vst1q_s8(out, vcombine_s8(narrow(x[0], x[1]), narrow(x[2], x[3])));
}

static inline void store_levels(int8_t *out, Ints a) {
  int8x8_t bytes = vmovn_s16(vcombine_s16(vmovn_s32(a), vmovn_s32(a)));
  memcpy(out, &bytes, LANES);
}

static inline void store_nibbles(uint8_t *out, const int8_t *levels) {
  uint8x16x2_t pairs = vld2q_u8((const uint8_t *)levels);
  vst1q_u8(out, vsliq_n_u8(pairs.val[0], pairs.val[1], 4));
}

static inline void store_float16(QfFloat16 *out, Floats x) { vst1_u16(out, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

#include "numerics/kernels_vector.inc"
#endif
