// Chooses scales by trying several and keeping the one with the least squared error.
#ifndef QF_NUMERICS_SCALE_SEARCH_H
#define QF_NUMERICS_SCALE_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

#include "numerics/float16.h"
#include "numerics/format.h"

// Values are finite. `importance`, if not NULL, weighs each value's squared error and lies from 0 to 1.

// A scale for each of `blocks` consecutive blocks. Each is positive, and exact in both float16 and bfloat16. Without
// an importance, a block's larger values count for more.
void qf_search_block_scales(const QfNumberFormat *format, const float *values, const float *importance, size_t blocks,
                            size_t block_size, QfFloat16 *out_scales);
// One positive float32 scale for a whole channel.
float qf_search_channel_scale(const QfNumberFormat *format, const float *values, const float *importance, size_t count);
// Among the scales that it tries, one happens to suit a channel of up to this many weights far better than the rest.
enum { QF_SHORT_CHANNEL = 32 };
// The same for a channel of a few weights that will be balanced. It is 0 if they are too small to search.
float qf_search_balanced_scale(const QfNumberFormat *format, const float *values, size_t count);

// Whether float16 scales can serve a tensor with this largest magnitude: not if they would clip it, nor if it is so
// small that their steps are too coarse to search.
bool qf_fits_block_scales(const QfNumberFormat *format, float magnitude);

#endif
