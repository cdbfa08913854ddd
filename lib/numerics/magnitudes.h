// The largest magnitude in each channel of a tensor.
#ifndef QF_NUMERICS_MAGNITUDES_H
#define QF_NUMERICS_MAGNITUDES_H

#include <stddef.h>

// The largest |value|, or 0 without values. It is a NaN if any value is, so isfinite() of it speaks for them all.
float qf_magnitude(const float *values, size_t count);

// Raises each channel's entry of `magnitudes` to qf_magnitude of its part of `values`, which are elements `first` to
// `first + count` of a tensor whose element i belongs to channel (i / inner) % channels. Other entries are not touched.
void qf_raise_magnitudes(const float *values, size_t first, size_t count, size_t channels, size_t inner,
                         float *magnitudes);

#endif
