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
  // If not 0, the values will be balanced: what is then left of the sum of their errors counts this many times.
  float sum_weight;
} QfScaleCandidates;

// Balancing counts in fine steps. Sums of integers are the same in any order, and so with any number of lanes.
enum { QF_FINE_BITS = 11, QF_FINE_STEP = 1 << QF_FINE_BITS };
// A key orders misses by their size, and equal ones by their position, which is in its low bits.
enum {
  QF_POSITION_BITS = 12,
  QF_MOST_KERNEL_COLUMNS = 1 << QF_POSITION_BITS,
  QF_MOST_MISS = INT32_MAX >> QF_POSITION_BITS
};
// How many steps of a clipped weight's error its neighbours make up for.
enum { QF_CLIPPED_STEPS = 8 };

// Kernels side by side: weight t of kernel i is values[t * stride + i].
typedef struct {
  const float *values;
  size_t taps, stride, count;  // At most QF_MOST_BALANCED_TAPS, and QF_MOST_KERNEL_COLUMNS kernels.
  float inverse;               // Fine steps to the unit.
  const float *inverses;       // The same for each kernel, or NULL.
  int32_t min, max;
} QfKernelColumns;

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

  // Rounds to the nearest, and moves the weights nearest to a tie until each kernel's sum is within half a step.
  // `out` is laid out as the values are. A kernel's miss is the sum of its values less their levels, in fine steps.
  void (*balance_kernels)(const QfKernelColumns *columns, int8_t *out, int32_t *out_misses);
  // The position of the largest positive direction * misses[i], or `count` if there is none. The direction is 1 or -1.
  size_t (*farthest)(const int32_t *misses, size_t count, int32_t direction);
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

// What balancing leaves of a sum of errors, and what its moves cost; in squared steps. `moves` is the rounded sum.
#define QF_BALANCE_COST(sum, moves, weight, count) \
  (((sum) - (moves)) * ((sum) - (moves)) * (weight) + (moves) * (moves) / (float)(count))

static inline int32_t qf_fine_steps(const QfKernelColumns *columns, float value, float inverse) {
  return (int32_t)qf_nearest_level(value * inverse, (float)((columns->min - QF_CLIPPED_STEPS) * QF_FINE_STEP),
                                   (float)((columns->max + QF_CLIPPED_STEPS) * QF_FINE_STEP));
}

// 0 for a miss that is not positive. Of equal misses, the last has the largest key.
static inline int32_t qf_miss_key(int32_t miss, size_t position) {
  return miss > 0 ? (miss < QF_MOST_MISS ? miss : QF_MOST_MISS) << QF_POSITION_BITS | (int32_t)position : 0;
}

// A float32 scale is never smaller, so that its inverse is finite and its square is not zero.
#define QF_CHANNEL_SCALE_MIN 0x1p-60f

#endif
