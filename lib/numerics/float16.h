// Conversions between float32 and IEEE float16, and which magnitudes survive them.
#ifndef QF_NUMERICS_FLOAT16_H
#define QF_NUMERICS_FLOAT16_H

#include <stddef.h>
#include <stdint.h>

#define QF_FLOAT16_MAX 65504.0f
#define QF_FLOAT16_MIN_NORMAL 0x1p-14f
#define QF_FLOAT16_STEP 0x1p-24f  // The smallest positive value, and the spacing below the normal range.

typedef uint16_t QfFloat16;

// Clamps to +-65504 (infinities too), then rounds to nearest, ties to even. A NaN stays a NaN.
QfFloat16 qf_float16_from_float(float value);
float qf_float16_to_float(QfFloat16 value);

// qf_float16_from_float for an array, on vector instructions.
void qf_float16_from_floats(const float *values, size_t count, QfFloat16 *out);
// The way back, from values that may not be aligned.
void qf_float16_to_floats(const void *values, size_t count, float *out);

typedef enum {
  QF_FLOAT16_FITS,
  QF_FLOAT16_OVERFLOWS,  // The largest value would be clamped, or is not finite.
  QF_FLOAT16_FLUSHES,    // Even the largest value would lose digits or become zero.
} QfFloat16Fit;

// What float16 does to a tensor whose largest magnitude is given. Nearly every real tensor has a few values that
// become zero; they are harmless while the largest is a normal float16, for they err less than that one does.
QfFloat16Fit qf_float16_fit(float magnitude);

#endif
