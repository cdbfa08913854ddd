// The inner loops of the numerics, as one table per instruction set; every table gives the scalar one's bytes.
#ifndef QF_NUMERICS_KERNELS_H
#define QF_NUMERICS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "numerics/float16.h"
#include "numerics/format.h"
#include "numerics/rounding.h"

enum { QF_SCALE_CANDIDATES = 32 };

// The largest value that both float16, in which the file stores a block's scale, and bfloat16, to which XNNPACK
// cuts it, hold exactly.
#define QF_BLOCK_SCALE_MAX 65280.0f

// The scales to try, as multiples of the smallest scale that clips nothing.
typedef struct {
  float factors[QF_SCALE_CANDIDATES];
  bool block_precision;  // Round each to a value of both float16 and bfloat16 before judging it.
} QfScaleCandidates;

typedef struct {
  const char *name;

  // The largest |value|. Magnitudes are ordered by their bits, so that a NaN beats infinity and is never lost.
  float (*magnitude)(const float *values, size_t count);
  // magnitudes[i] = max(magnitudes[i], |values[i]|), in the same order.
  void (*raise_magnitudes)(const float *values, size_t count, float *magnitudes);

  // out[i] = qf_round(values[i], levels), for levels and a zero point within int8.
  void (*round_bytes)(const float *values, size_t count, QfLevels levels, int8_t *out);
  // The same with scales[i] in place of the levels' scale.
  void (*round_bytes_each)(const float *values, const double *scales, size_t count, QfLevels levels, int8_t *out);
  // The format's level nearest to each value of `blocks` whole blocks, one level a byte.
  void (*round_blocks)(const QfNumberFormat *format, const float *values, const QfFloat16 *scales, size_t blocks,
                       size_t block_size, int8_t *out);
  // Packs 2 * `bytes` levels of 4 bits, the first of each pair in the low bits.
  void (*pack_nibbles)(const int8_t *levels, size_t bytes, uint8_t *out);
  void (*to_float16)(const float *values, size_t count, QfFloat16 *out);

  // The first candidate with the least sum of importance[i] * error[i]^2 on finite values. `importance` may be NULL.
  float (*best_scale)(const QfNumberFormat *format, const float *values, const float *importance, size_t count,
                      const QfScaleCandidates *candidates);
} QfKernelTable;

extern const QfKernelTable qf_scalar_kernels;
extern const QfKernelTable qf_avx2_kernels, qf_avx512_kernels;  // Only on x86-64.
extern const QfKernelTable qf_neon_kernels;                     // Only on AArch64.

enum { QF_MAX_KERNEL_SETS = 3 };

// The tables that this CPU can run, from the scalar one to the widest. Returns their number.
size_t qf_runnable_kernels(const QfKernelTable *out_sets[QF_MAX_KERNEL_SETS]);
// The widest of them.
const QfKernelTable *qf_kernels(void);

static inline uint32_t qf_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float qf_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// max(|a|, |b|) in the order of QfKernelTable.magnitude.
static inline float qf_larger_magnitude(float a, float b) {
  uint32_t first = qf_float_bits(a) & INT32_MAX, second = qf_float_bits(b) & INT32_MAX;
  return qf_float_from_bits(first > second ? first : second);
}

// The smallest scale at which the levels from `min` to `max` clip nothing from `lowest` <= 0 to `highest` >= 0.
static inline float qf_full_scale(float lowest, float highest, float min, float max) {
  float below = lowest / min, above = highest / max;
  return below > above ? below : above;
}

// The candidate that best_scale picks. Each error's last bits give way to its position, so one minimum finds both.
static inline float qf_least_error_scale(const float *scales, const float *errors) {
  int32_t least = INT32_MAX;
  for (int32_t i = 0; i < QF_SCALE_CANDIDATES; i++) {
    int32_t key = (int32_t)(qf_float_bits(errors[i]) & (INT32_MAX - (QF_SCALE_CANDIDATES - 1))) | i;
    least = key < least ? key : least;
  }
  return scales[least % QF_SCALE_CANDIDATES];
}

// A float32 scale is never smaller, so that its inverse is finite and its square is not zero.
#define QF_CHANNEL_SCALE_MIN 0x1p-60f

#endif
