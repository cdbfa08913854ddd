// Turns real multipliers into fixed-point ones.
#include "lowering/multiplier.h"

#include <math.h>

QfQ31 qf_q31_of(double real) {
  QfQ31 q31 = {0};
  q31.significand = llround(ldexp(frexp(fmin(real, 0x1p62), &q31.exponent), 31));
  if (q31.significand == INT64_C(1) << 31) q31 = (QfQ31){q31.significand / 2, q31.exponent + 1};
  return q31.exponent < -31 ? (QfQ31){0} : q31;
}

QfMultiplier qf_double_rounding(QfQ31 q31) {
  if (q31.exponent > 31) return (QfMultiplier){.factor = INT32_MAX};  // Anything but zero saturates.
  if (q31.exponent > 0) return (QfMultiplier){q31.significand, 31 - q31.exponent, 0};
  return (QfMultiplier){q31.significand, 31, -q31.exponent};
}

QfMultiplier qf_short_rounding(QfQ31 q31) {
  if (q31.exponent > 15) return (QfMultiplier){.factor = INT16_MAX + 1};  // Anything but zero saturates.
  int64_t factor = (q31.significand + (1 << 15)) >> 16;
  return (QfMultiplier){factor > INT16_MAX ? INT16_MAX : factor, 15 - q31.exponent, 0};
}

int64_t qf_multiplier_apply(QfMultiplier multiplier, int64_t value) {
  int64_t high = (value * multiplier.factor + (INT64_C(1) << multiplier.shift) / 2) >> multiplier.shift;
  if (!multiplier.second_shift) return high;
  return (high + (INT64_C(1) << multiplier.second_shift) / 2 - (high < 0)) >> multiplier.second_shift;
}

int64_t qf_q31_product(int64_t a, int64_t b) { return qf_multiplier_apply((QfMultiplier){b, 31, 0}, a); }

int64_t qf_halve(int64_t value, int times) { return qf_multiplier_apply((QfMultiplier){1, 0, times}, value); }

bool qf_is_power_of_two(float scale, int *out_exponent) {
  *out_exponent = (int)lroundf(log2f(scale));
  return fabsf(log2f(scale) - (float)*out_exponent) < 1e-3F;
}
