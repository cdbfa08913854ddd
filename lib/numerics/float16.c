// Conversions between float32 and IEEE float16 that need no support from the compiler or the CPU.
#include "numerics/float16.h"

#include <math.h>

#include "numerics/kernels.h"

enum {
  DROPPED_BITS = 13,          // float32 has 23 fraction bits and float16 has 10.
  REBIAS = (127 - 15) << 23,  // Between the two exponent biases, in float32's exponent field.
  SIGN = 0x8000,
  EXPONENT = 0x7c00,
  QUIET = 0x0200,
  FRACTION = 0x03ff,
};

QfFloat16 qf_float16_from_float(float value) {
  uint32_t sign = (qf_float_bits(value) >> 16) & SIGN;
  if (isnan(value)) return (QfFloat16)(sign | EXPONENT | QUIET | ((qf_float_bits(value) >> DROPPED_BITS) & FRACTION));
  float magnitude = fabsf(value) < QF_FLOAT16_MAX ? fabsf(value) : QF_FLOAT16_MAX;
  if (magnitude < QF_FLOAT16_MIN_NORMAL) return (QfFloat16)(sign | (uint32_t)rintf(magnitude / QF_FLOAT16_STEP));
  uint32_t bits = qf_float_bits(magnitude) - REBIAS;
  uint32_t odd = (bits >> DROPPED_BITS) & 1;
  return (QfFloat16)(sign | ((bits + (1u << (DROPPED_BITS - 1)) - 1 + odd) >> DROPPED_BITS));
}

float qf_float16_to_float(QfFloat16 value) {
  uint32_t rest = value & (EXPONENT | FRACTION);
  float magnitude;
  if (rest <= FRACTION) {
    magnitude = (float)rest * QF_FLOAT16_STEP;
  } else if (rest >= EXPONENT) {
    magnitude = rest == EXPONENT ? INFINITY : NAN;
  } else {
    magnitude = qf_float_from_bits((rest << DROPPED_BITS) + REBIAS);
  }
  return value & SIGN ? -magnitude : magnitude;
}

void qf_float16_from_floats(const float *values, size_t count, QfFloat16 *out) {
  qf_kernels()->to_float16(values, count, out);
}

QfFloat16Fit qf_float16_fit(float magnitude) {
  if (!(magnitude <= QF_FLOAT16_MAX)) return QF_FLOAT16_OVERFLOWS;
  return magnitude > 0 && magnitude < QF_FLOAT16_MIN_NORMAL ? QF_FLOAT16_FLUSHES : QF_FLOAT16_FITS;
}
