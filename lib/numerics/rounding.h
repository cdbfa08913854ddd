// Rounds real numbers to the integers of a quantized type, by the LiteRT converter's formula, and packs them.
#ifndef QF_NUMERICS_ROUNDING_H
#define QF_NUMERICS_ROUNDING_H

#include <stddef.h>
#include <stdint.h>

#include "numerics/balance.h"
#include "numerics/float16.h"
#include "numerics/format.h"

// The integers from `min` to `max`, of which q stands for (q - zero_point) * scale.
typedef struct {
  double scale;
  int64_t zero_point, min, max;
} QfLevels;

// value / scale + zero_point in float64, ties away from zero, clamped. A NaN counts as 0.
static inline int64_t qf_round(double value, QfLevels levels) {
  double steps = value / levels.scale;
  steps = (__builtin_isnan(steps) ? 0 : steps) + (double)levels.zero_point;
  if (steps <= (double)levels.min) return levels.min;
  if (steps >= (double)levels.max) return levels.max;
  int64_t whole = (int64_t)steps;
  double fraction = steps - (double)whole;
  return whole + (fraction >= 0.5) - (fraction <= -0.5);
}

// The converter's symmetric scale, magnitude / max_level in float64, with the magnitude raised to at least 5e-7.
double qf_symmetric_scale(float magnitude, int64_t max_level);

// Our own: the same as a float32, with no floor unless the kernels' products would leave the range of float32.
float qf_channel_scale(float magnitude, int64_t max_level);

// How a row-major tensor is quantized. Element i belongs to channel (i / inner) % channels.
typedef struct {
  size_t channels;             // 1 for one scale per tensor.
  size_t inner;                // The product of the sizes after the quantized axis; ignored with one channel.
  const double *scales;        // One per channel; borrowed.
  const int64_t *zero_points;  // One per channel, or NULL for zeros; borrowed.
  int64_t min, max;
  unsigned bits;  // 2, 4, 8, 16, 32 or 64.
  // Needs levels within int8, no zero points, and a scale for each row, or else for each column.
  QfBalance balance;
} QfGrid;

// The bytes that `count` packed elements take.
static inline size_t qf_packed_size(size_t count, unsigned bits) { return (count * bits + 7) / 8; }

// Rounds `values`, which are elements `first` to `first + count` of a tensor, and writes them to `out` as a .tflite
// file stores them: little-endian, and sub-byte integers packed from the low bits. `first` starts a byte.
// With a balance, they are whole rows.
void qf_round_to_grid(const QfGrid *grid, const float *values, size_t first, size_t count, void *out);

// Rounds rows of the grid's `inner` values to bytes, each with the `qf_channel_scale` that it finds while the row is in
// the cache. `out_scales`, unless NULL, gets those as float32 at any alignment: a NaN for a row that is not finite.
void qf_scale_and_round_rows(const QfGrid *grid, const float *values, size_t rows, int8_t *out, uint8_t *out_scales);

// Rounds whole blocks to the format's levels, and packs them. With `balances`, each block is a balanced row. A block
// fills whole bytes.
void qf_round_to_blocks(const QfNumberFormat *format, const float *values, const QfFloat16 *scales, size_t blocks,
                        size_t block_size, bool balances, uint8_t *out);

// Packs 2-, 4- or 8-bit integers that lie one to a byte; unused bits of the last byte are zero.
void qf_pack(const int8_t *levels, size_t count, unsigned bits, uint8_t *out);

#endif
