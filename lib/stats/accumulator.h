// The one accumulator of a tensor's values, whose state cannot depend on the order in which they arrive.
#ifndef QF_STATS_ACCUMULATOR_H
#define QF_STATS_ACCUMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  float min, max;
} QfRange;

typedef struct {
  uint64_t finite, nan, positive_infinity, negative_infinity;
} QfValueCounts;

typedef struct QfAccumulator QfAccumulator;

// The caller destroys it.
QfAccumulator *qf_accumulator_create(void);
void qf_accumulator_destroy(QfAccumulator *accumulator);

// A longer last axis is rather a waveform or a flattened image, and its figures would dwarf it.
enum { QF_MAX_CHANNELS = 1 << 17 };

// Adds one whole value of the tensor. `channels` is the size of its last axis, and divides `count`.
// With 0 channels, or too many, only the range, the counts and the histogram are kept.
void qf_accumulator_add(QfAccumulator *accumulator, const float *values, size_t count, size_t channels);
void qf_accumulator_merge(QfAccumulator *into, const QfAccumulator *from);

QfValueCounts qf_accumulator_counts(const QfAccumulator *accumulator);

// Of the finite values; 0..0 if there were none. It holds 0 only if the values do.
QfRange qf_accumulator_range(const QfAccumulator *accumulator);

typedef struct {
  QfRange range;
  double mean, mean_square;  // A value that is not finite counts as 0.
} QfChannel;

// 0 if the last axis changed its size from one value to another.
size_t qf_accumulator_channel_count(const QfAccumulator *accumulator);
QfChannel qf_accumulator_channel(const QfAccumulator *accumulator, size_t channel);

// A histogram bin. Each power of two has 32, so a bin is 1.6% to 3.1% wide; zero has one of its own.
typedef struct {
  QfRange range;  // Cut to the tensor's range.
  uint64_t count;
} QfBin;

// The bins that hold values, in ascending order. The caller frees them.
QfBin *qf_accumulator_bins(const QfAccumulator *accumulator, size_t *out_count);

// What would have been measured with each channel multiplied by its finite factor. No histogram follows from that, so
// the result has no bins and every choice of range gives its whole range. The caller destroys it.
QfAccumulator *qf_accumulator_rescaled(const QfAccumulator *accumulator, const float *factors);

#endif
