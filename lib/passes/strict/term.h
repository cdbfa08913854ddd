// The values that a norm computes from its input, as algebra. Converters reorder, distribute and reshape freely, so a
// norm is recognised by what its ops add up to.
#ifndef QF_PASSES_STRICT_TERM_H
#define QF_PASSES_STRICT_TERM_H

#include "passes/strict/norm.h"

// (of_input * x + of_mean * mean(x) + of_one) * sqrt(variance) ^ power * gain + shift
typedef struct {
  bool is_known;
  double of_input, of_mean, of_one;
  int power;
  MlirValue gain, shift;
  bool subtracts_shift;
  unsigned axes;  // Those of the input along which it varies, whatever shape it has.
} QfTerm;

// Whether it is made of the input and its mean alone.
static inline bool qf_is_plain_term(const QfTerm *term) {
  return term->is_known && !term->power && !term->gain.ptr && !term->shift.ptr && term->of_one == 0;
}

// Needs the norm's input, axes and length. `deviation` is its root, or what an epsilon makes of that; it may be null.
// The value's own fused activation is left out, and so is the square of a squared difference.
QfTerm qf_term_of(const QfNorm *norm, MlirValue deviation, MlirValue value);

// The axes of the value whose size is not 1.
unsigned qf_long_axes(MlirValue value);
// How many elements these axes span; -1 if that is dynamic.
int64_t qf_axes_length(MlirValue value, unsigned axes);
MlirValue qf_before_reshapes(MlirValue value);
// Whether two coefficients differ by no more than float32 constants explain.
static inline bool qf_are_close(double a, double b) { return fabs(a - b) <= 1e-5 * fabs(b); }

#endif
