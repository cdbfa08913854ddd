// Real multipliers in the fixed-point forms of LiteRT's reference kernels.
#ifndef QF_LOWERING_MULTIPLIER_H
#define QF_LOWERING_MULTIPLIER_H

#include <stdbool.h>
#include <stdint.h>

// significand * 2^(exponent - 31)
typedef struct {
  int64_t significand;
  int exponent;
} QfQ31;

// `real` is not negative. The significand is in [2^30, 2^31), or 0 for a number below 2^-32.
QfQ31 qf_q31_of(double real);

// Multiplies by `factor`, shifts right by `shift` with ties up, and then by `second_shift` with ties away from zero.
// In 64 bits this overflows nowhere, so results saturate where the kernels' own 32-bit left shift wraps.
typedef struct {
  int64_t factor, shift, second_shift;
} QfMultiplier;

// For 32-bit values: rounds twice.
QfMultiplier qf_double_rounding(QfQ31 q31);
// For 48-bit values: keeps 15 bits of the significand, and rounds once.
QfMultiplier qf_short_rounding(QfQ31 q31);

int64_t qf_multiplier_apply(QfMultiplier multiplier, int64_t value);
// Of two Q31 numbers, with ties up.
int64_t qf_q31_product(int64_t a, int64_t b);
// With ties away from zero.
int64_t qf_halve(int64_t value, int times);
// With the runtime's tolerance.
bool qf_is_power_of_two(float scale, int *out_exponent);

#endif
