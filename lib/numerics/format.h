// The number formats in which we store weights: one row each.
#ifndef QF_NUMERICS_FORMAT_H
#define QF_NUMERICS_FORMAT_H

#include <stdbool.h>
#include <stddef.h>

// The scales that a search tries, as multiples of the smallest scale that clips nothing.
typedef struct {
  float largest, smallest;
} QfScaleSpan;

typedef struct {
  const char *name;
  int bits;  // Elements under 8 bits share a byte, the first in its low bits.
  bool is_float;
  int min, max;       // The integers that a weight may take. Its zero point is 0.
  int block_size;     // The default number of weights to a float16 scale; 0 if the format has no blocks.
  int fallback_bits;  // The format for a weight that cannot take this one; 0 if it would stay as it is.
  // Zeros if the largest weight decides the scale.
  QfScaleSpan channel_search, block_search;
  QfScaleSpan balanced_search;  // For a channel of a few weights that will be balanced.
} QfNumberFormat;

extern const QfNumberFormat qf_number_formats[];
extern const size_t qf_number_format_count;

// NULL if we store no weights in this width. 16 and 32 bits are floats.
const QfNumberFormat *qf_weight_format(int bits);

// Whether the format has so few levels that all its scales are searched. Takes NULL.
static inline bool qf_is_low_bit(const QfNumberFormat *format) { return format && format->channel_search.largest > 0; }
// Whether the least integer of the width is left out, which makes the range symmetric.
static inline bool qf_is_narrow_range(const QfNumberFormat *format) { return format->min == -format->max; }
// The elements that share a byte; 1 from 8 bits on.
static inline int qf_elements_per_byte(const QfNumberFormat *format) { return format->bits < 8 ? 8 / format->bits : 1; }

// The level nearest to a value given in steps, ties to even. A NaN gives the lowest.
static inline float qf_nearest_level(float steps, float min, float max) {
  float clamped = steps > min ? steps : min;
  return __builtin_rintf(clamped < max ? clamped : max);
}

#endif
