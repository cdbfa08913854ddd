// Ways to choose a tensor's range from its histogram.
#ifndef QF_STATS_RANGES_H
#define QF_STATS_RANGES_H

#include "stats/accumulator.h"

// Whether some values look like a mask: -inf, or a cluster below -512 that is 16 times further from zero than any
// other value. `out_rest` is the range of the other values (0..0 if none), and so the whole range without a mask.
bool qf_range_without_mask(const QfAccumulator *accumulator, QfRange *out_rest);

// Whether the values lie on both sides of zero, and a few dwarf the rest: most of those that are not zero are below
// 1/512 of the largest, and so would round to zero in int8. Probabilities and squares look like that by nature, but
// have one sign.
bool qf_has_outliers(const QfAccumulator *accumulator);

// The two below look only at the values in `within`, which is the whole range or the one without a mask, and give a
// part of it.

// Cuts (100 - percentile)% of the values from each end.
QfRange qf_range_percentile(const QfAccumulator *accumulator, QfRange within, double percentile);

// The range with the least squared error of rounding and clipping, on a grid of 2^bits levels that holds zero, or
// with `symmetric` is centred on it. The error of clipping counts `clipping_weight` times.
QfRange qf_range_least_squares(const QfAccumulator *accumulator, QfRange within, int bits, bool symmetric,
                               double clipping_weight);

#endif
