// The rows of the number formats.
#include "numerics/format.h"

const QfNumberFormat qf_number_formats[] = {
    {"float32", 32, .is_float = true},
    {"float16", 16, .is_float = true},
    {"int8", 8, .min = -127, .max = 127, .balanced_search = {1.125f, 1}},
    // A channel's many values gain from clipping their few largest. A block's few gain more from a grid that happens to
    // pass near them, even a coarser one.
    {"int4", 4, .min = -8, .max = 7, .block_size = 32, .fallback_bits = 8, .channel_search = {1.046875f, 0.3203125f},
     .block_search = {1.1875f, 0.703125f}, .balanced_search = {1.1875f, 0.703125f}},
};

const size_t qf_number_format_count = sizeof qf_number_formats / sizeof *qf_number_formats;

const QfNumberFormat *qf_weight_format(int bits) {
  for (size_t i = 0; i < qf_number_format_count; i++)
    if (qf_number_formats[i].bits == bits) return &qf_number_formats[i];
  return NULL;
}
