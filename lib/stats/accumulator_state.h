// The inside of an accumulator, which only its own code and the statistics file see.
#ifndef QF_STATS_ACCUMULATOR_STATE_H
#define QF_STATS_ACCUMULATOR_STATE_H

#include "stats/exact_sums.h"
#include "stats/histogram.h"

typedef struct {
  size_t count;
  uint64_t rows;    // How many values each channel has had.
  QfRange *ranges;  // Owned.
  QfExactSums sums, sums_of_squares;
} QfChannels;

struct QfAccumulator {
  QfValueCounts counts;
  QfRange range;
  QfHistogram histogram;  // Zeros are the finite values that it lacks.
  bool is_rescaled;       // The histogram is then empty and means nothing.
  QfChannels channels;    // `{0}` before the first values, and for good once two differed in their last axis.
};

// A range before its first value: the first union replaces it whole.
#define QF_EMPTY_RANGE ((QfRange){__builtin_inff(), -__builtin_inff()})

// With empty ranges and no rows. The accumulator that gets them releases them.
QfChannels qf_channels(size_t count);

#endif
