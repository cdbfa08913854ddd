// Conversions between float32 and IEEE float16 that need no support from the compiler or the CPU.
#include "numerics/float16.h"

#include <math.h>
#include <string.h>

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

// Masks in place of branches, so that a loop over it is vectorized.
static inline float widen(uint32_t value) {
  uint32_t rest = value & (EXPONENT | FRACTION), is_small = -(uint32_t)(rest <= FRACTION);
  uint32_t small = qf_float_bits((float)(int32_t)rest * QF_FLOAT16_STEP);
  uint32_t large = (rest << DROPPED_BITS) + REBIAS + (-(uint32_t)(rest >= EXPONENT) & REBIAS);
  return qf_float_from_bits((value & SIGN) << 16 | (small & is_small) | (large & ~is_small));
}

float qf_float16_to_float(QfFloat16 value) { return widen(value); }

void qf_float16_to_floats(const void *restrict values, size_t count, float *restrict out) {
  for (size_t i = 0; i < count; i++) {
    QfFloat16 value;
    memcpy(&value, (const uint8_t *)values + i * sizeof value, sizeof value);
    out[i] = widen(value);
  }
}

void qf_float16_from_floats(const float *values, size_t count, QfFloat16 *out) {
  qf_kernels()->to_float16(values, count, out);
}

QfFloat16Fit qf_float16_fit(float magnitude) {
  if (!(magnitude <= QF_FLOAT16_MAX)) return QF_FLOAT16_OVERFLOWS;
  return magnitude > 0 && magnitude < QF_FLOAT16_MIN_NORMAL ? QF_FLOAT16_FLUSHES : QF_FLOAT16_FITS;
}
