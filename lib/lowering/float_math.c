// Builds the exponential, and the activations that rest on it, from `arith` alone.
#include "lowering/float_math.h"

#include <math.h>
#include <stdio.h>

MlirValue qf_float_by(const QfBuilder *b, const char *name, MlirValue left, double right) {
  return qf_arith(b, name, left, qf_float(b, mlirValueGetType(left), right));
}

MlirValue qf_math(const QfBuilder *b, const char *name, MlirValue value) {
  char full_name[32];
  snprintf(full_name, sizeof full_name, "math.%s", name);
  return qf_emit(b, full_name, &value, 1, mlirValueGetType(value));
}

static MlirValue limit(const QfBuilder *b, MlirValue value, QfPredicate is_beyond, double bound) {
  if (isinf(bound)) return value;
  MlirValue constant = qf_float(b, mlirValueGetType(value), bound);
  return qf_select(b, qf_is(b, value, is_beyond, constant), constant, value);
}

MlirValue qf_clamp_float(const QfBuilder *b, MlirValue value, double low, double high) {
  return limit(b, limit(b, value, QF_IS_LESS, low), QF_IS_GREATER, high);
}

// The coefficients begin with that of the highest power.
static MlirValue polynomial(const QfBuilder *b, MlirValue x, const double *coefficients, size_t count) {
  MlirValue sum = qf_float(b, mlirValueGetType(x), coefficients[0]);
  for (size_t i = 1; i < count; i++) sum = qf_float_by(b, "addf", qf_arith(b, "mulf", sum, x), coefficients[i]);
  return sum;
}

// e^x = 2^power (1 + rest)
typedef struct {
  MlirValue power, rest;
} Exponential;

static Exponential split_exponential(const QfBuilder *b, MlirValue x) {
  static const double series[] = {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5};
  // Adding this rounds to a whole number, which then lies in the low bits. The first part of ln 2 multiplies exactly.
  const double rounder = 0x1.8p23, ln2_high = 0x1.63p-1;
  MlirValue rounded = qf_float_by(b, "addf", qf_float_by(b, "mulf", x, M_LOG2E), rounder);
  MlirValue whole = qf_float_by(b, "subf", rounded, rounder);
  MlirValue r = qf_arith(b, "subf", x, qf_float_by(b, "mulf", whole, ln2_high));
  r = qf_arith(b, "subf", r, qf_float_by(b, "mulf", whole, M_LN2 - ln2_high));
  MlirValue higher = qf_arith(b, "mulf", qf_arith(b, "mulf", polynomial(b, r, series, QF_COUNT(series)), r), r);
  MlirValue power = qf_offset(b, qf_convert(b, "bitcast", rounded, qf_integer_type(b, 32)), -0x4B400000);
  return (Exponential){power, qf_arith(b, "addf", higher, r)};
}

static MlirValue two_to_the(const QfBuilder *b, MlirValue power) {
  return qf_convert(b, "bitcast", qf_arith_by(b, "shli", qf_offset(b, power, 127), 23), mlirF32TypeGet(b->context));
}

// What would be subnormal is zero: arithmetic on such numbers is slow.
MlirValue qf_exp(const QfBuilder *b, MlirValue x) {
  const double least = -87.3, most = 89;
  Exponential e = split_exponential(b, qf_clamp_float(b, x, least, most));
  MlirValue half = qf_arith_by(b, "shrsi", e.power, 1), result = qf_float_by(b, "addf", e.rest, 1);
  result = qf_arith(b, "mulf", result, two_to_the(b, half));
  result = qf_arith(b, "mulf", result, two_to_the(b, qf_arith(b, "subi", e.power, half)));
  MlirValue vanishes = qf_is(b, x, QF_IS_LESS, qf_float(b, mlirValueGetType(x), least));
  return qf_select(b, vanishes, qf_float(b, mlirValueGetType(x), 0), result);
}

// It stops growing at 40.
MlirValue qf_exp_minus_one(const QfBuilder *b, MlirValue x) {
  Exponential e = split_exponential(b, qf_clamp_float(b, x, -40, 40));
  MlirValue scale = two_to_the(b, e.power), rest = qf_arith(b, "mulf", e.rest, scale);
  return qf_arith(b, "addf", rest, qf_float_by(b, "subf", scale, 1));
}

static MlirValue reciprocal(const QfBuilder *b, MlirValue x) {
  return qf_arith(b, "divf", qf_float(b, mlirValueGetType(x), 1), x);
}

MlirValue qf_logistic(const QfBuilder *b, MlirValue x) {
  return reciprocal(b, qf_float_by(b, "addf", qf_exp(b, qf_float_by(b, "mulf", x, -1)), 1));
}

MlirValue qf_tanh(const QfBuilder *b, MlirValue x) {
  MlirValue grown = qf_exp_minus_one(b, qf_arith(b, "addf", x, x));
  return qf_arith(b, "divf", grown, qf_float_by(b, "addf", grown, 2));
}

// With erfc by formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
MlirValue qf_gelu(const QfBuilder *b, MlirValue x) {
  static const double series[] = {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0};
  MlirValue z = qf_float_by(b, "mulf", qf_math(b, "absf", x), M_SQRT1_2);
  MlirValue t = reciprocal(b, qf_float_by(b, "addf", qf_float_by(b, "mulf", z, 0.3275911), 1));
  MlirValue tail = qf_float_by(b, "mulf", polynomial(b, t, series, QF_COUNT(series)), 0.5);
  tail = qf_arith(b, "mulf", tail, qf_exp(b, qf_arith(b, "mulf", z, qf_float_by(b, "mulf", z, -1))));
  MlirValue is_negative = qf_is_negative(b, x);
  MlirValue share = qf_select(b, is_negative, tail, qf_arith(b, "subf", qf_float(b, mlirValueGetType(x), 1), tail));
  return qf_arith(b, "mulf", x, share);
}

// (1 + tanh(y)) / 2 is the logistic function of 2y.
MlirValue qf_approximate_gelu(const QfBuilder *b, MlirValue x) {
  const double factor = 2 * M_2_SQRTPI * M_SQRT1_2;
  MlirValue cubic = polynomial(b, qf_arith(b, "mulf", x, x), (double[]){factor * 0.044715, factor}, 2);
  return qf_arith(b, "mulf", x, qf_logistic(b, qf_arith(b, "mulf", x, cubic)));
}
