// Walks a tensor's channels or blocks and hands each run of elements to the rounding kernel that suits it.
#include "numerics/rounding.h"

#include <math.h>
#include <stdlib.h>

#include "numerics/kernels.h"
#include "support/memory.h"

enum { TILE = 4096 };  // Elements rounded before they are packed, so that they stay in the first-level cache.

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

double qf_symmetric_scale(float magnitude, int64_t max_level) {
  const double least = 5e-7;
  return (magnitude > least ? magnitude : least) / (double)max_level;
}

float qf_channel_scale(float magnitude, int64_t max_level) {
  const float least = 1e-24F;
  return (float)(magnitude < least ? qf_symmetric_scale(0, max_level) : (double)magnitude / (double)max_level);
}

static QfLevels channel_levels(const QfGrid *grid, size_t channel) {
  return (QfLevels){grid->scales[channel], grid->zero_points ? grid->zero_points[channel] : 0, grid->min, grid->max};
}

static bool within_int8(QfLevels levels) {
  return levels.min >= INT8_MIN && levels.max <= INT8_MAX && levels.zero_point >= INT8_MIN &&
         levels.zero_point <= INT8_MAX;
}

static void round_run(const QfKernelTable *kernels, const float *values, size_t count, QfLevels levels, size_t width,
                      char *out) {
  if (width == 1 && within_int8(levels)) {
    kernels->round_bytes(values, count, levels, (int8_t *)out);
    return;
  }
  _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes of an integer come first");
  for (size_t i = 0; i < count; i++) {
    int64_t level = qf_round(values[i], levels);
    memcpy(out + i * width, &level, width);
  }
}

// Like qf_round_to_grid, but a sub-byte integer takes a whole byte.
static void round_unpacked(const QfGrid *grid, const float *values, size_t first, size_t count, char *out) {
  const QfKernelTable *kernels = qf_kernels();
  size_t width = qf_packed_size(1, grid->bits);
  if (grid->channels == 1) {
    round_run(kernels, values, count, channel_levels(grid, 0), width, out);
    return;
  }
  bool scale_each = grid->inner == 1 && width == 1 && !grid->zero_points && within_int8(channel_levels(grid, 0));
  for (size_t done = 0, run; done < count; done += run) {
    size_t at = first + done, channel = at / grid->inner % grid->channels;
    QfLevels levels = channel_levels(grid, channel);
    if (scale_each) {
      run = smaller(grid->channels - channel, count - done);
      kernels->round_bytes_each(values + done, grid->scales + channel, run, levels, (int8_t *)out + done);
    } else {
      run = smaller(grid->inner - at % grid->inner, count - done);
      round_run(kernels, values + done, run, levels, width, out + done * width);
    }
  }
}

static void round_balanced(const QfGrid *grid, const float *values, size_t first, size_t count, void *out) {
  size_t row = qf_balanced_row_size(grid->balance);
  int8_t *levels = grid->bits == 8 ? out : qf_alloc(count, 1);
  for (size_t done = 0; done < count; done += row) {
    bool by_column = grid->channels > 1 && grid->inner < row;
    size_t channel = grid->channels > 1 ? (first + done) / grid->inner % grid->channels : 0;
    QfRowLevels row_levels = {grid->scales + channel, by_column, (int)grid->min, (int)grid->max};
    qf_balance_row(grid->balance, row_levels, values + done, levels + done);
  }
  if (grid->bits == 8) return;
  qf_pack(levels, count, grid->bits, out);
  free(levels);
}

void qf_round_to_grid(const QfGrid *grid, const float *values, size_t first, size_t count, void *out) {
  if (grid->balance.taps) {
    round_balanced(grid, values, first, count, out);
    return;
  }
  if (grid->bits >= 8) {
    round_unpacked(grid, values, first, count, out);
    return;
  }
  int8_t levels[TILE];
  for (size_t done = 0; done < count; done += TILE) {
    size_t run = smaller(TILE, count - done);
    round_unpacked(grid, values + done, first + done, run, (char *)levels);
    qf_pack(levels, run, grid->bits, (uint8_t *)out + qf_packed_size(done, grid->bits));
  }
}

void qf_scale_and_round_rows(const QfGrid *grid, const float *values, size_t rows, int8_t *out, uint8_t *out_scales) {
  const QfKernelTable *kernels = qf_kernels();
  size_t size = grid->inner;
  double wide;
  const QfGrid one_row = {1, size, &wide, NULL, grid->min, grid->max, 8, grid->balance};
  for (size_t row = 0; row < rows; row++, values += size, out += size) {
    float magnitude = kernels->magnitude(values, size);
    float scale = isfinite(magnitude) ? qf_channel_scale(magnitude, grid->max) : NAN;
    wide = scale;
    if (out_scales) memcpy(out_scales + row * sizeof scale, &scale, sizeof scale);
    if (grid->balance.taps)
      round_balanced(&one_row, values, 0, size, out);
    else
      kernels->round_bytes(values, size, (QfLevels){wide, 0, grid->min, grid->max}, out);
  }
}

static void balance_blocks(const QfNumberFormat *format, const float *values, const QfFloat16 *scales, size_t blocks,
                           size_t block_size, int8_t *out) {
  for (size_t block = 0; block < blocks; block++) {
    double scale = qf_float16_to_float(scales[block]);
    qf_balance_row((QfBalance){1, block_size, true}, (QfRowLevels){&scale, false, format->min, format->max},
                   values + block * block_size, out + block * block_size);
  }
}

void qf_round_to_blocks(const QfNumberFormat *format, const float *values, const QfFloat16 *scales, size_t blocks,
                        size_t block_size, bool balances, uint8_t *out) {
  const QfKernelTable *kernels = qf_kernels();
  unsigned bits = (unsigned)format->bits;
  int8_t levels[TILE];
  for (size_t done = 0, count = blocks * block_size, run; done < count; done += run) {
    // Several whole blocks, or a part of one that is larger than the tile.
    size_t part = smaller(block_size - done % block_size, TILE);
    size_t parts = part == block_size ? smaller(TILE, count - done) / part : 1;
    (balances ? balance_blocks : kernels->round_blocks)(format, values + done, scales + done / block_size, parts, part,
                                                        levels);
    run = parts * part;
    qf_pack(levels, run, bits, out + qf_packed_size(done, bits));
  }
}

void qf_pack(const int8_t *levels, size_t count, unsigned bits, uint8_t *out) {
  size_t done = bits == 4 ? count / 2 * 2 : 0;
  qf_kernels()->pack_nibbles(levels, done / 2, out);
  for (size_t i = done; i < count; i++) {
    size_t byte = i * bits / 8, shift = i * bits % 8;
    unsigned field = (uint8_t)levels[i] & ((1u << bits) - 1);
    out[byte] = (uint8_t)((shift ? out[byte] : 0) | field << shift);
  }
}
