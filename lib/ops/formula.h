// What a float op computes, in one spelling for all the ways in which converters write it.
#ifndef QF_OPS_FORMULA_H
#define QF_OPS_FORMULA_H

#include "ir/ops.h"

typedef enum {
  QF_NO_FORMULA,
  // Of `a` alone. Any other operand was a constant of one element.
  QF_FORMULA_LINEAR,    // factor * a + number
  QF_FORMULA_POWER,     // factor * a ^ number
  QF_FORMULA_AT_LEAST,  // max(a, number)
  QF_FORMULA_AT_MOST,   // min(a, number)
  QF_FORMULA_ABS,
  QF_FORMULA_TANH,
  QF_FORMULA_LOGISTIC,
  QF_FORMULA_GELU,
  // Of `a` and `b`, which broadcast.
  QF_FORMULA_SUM,  // a + factor * b
  QF_FORMULA_PRODUCT,
  QF_FORMULA_QUOTIENT,
  QF_FORMULA_SQUARED_GAP,
  // Not element by element.
  QF_FORMULA_MEAN,         // Over `axes`.
  QF_FORMULA_TOTAL,        // Likewise.
  QF_FORMULA_UNIT_LENGTH,  // a / max(|a|, number), along the last axis
  QF_FORMULA_RESHAPE,
  QF_FORMULA_CAST,  // The only one whose `a` is not float32.
} QfFormulaKind;

typedef struct {
  QfFormulaKind kind;
  MlirValue a, b;
  double factor, number;
  unsigned axes;   // A bit for each axis of `a`.
  bool activates;  // A fused activation follows.
} QfFormula;

// QF_NO_FORMULA for a null or malformed op, and unless it has one float32 result.
QfFormula qf_formula_of(MlirOperation op);
// The value of a formula that works element by element, before any activation; NaN for another.
double qf_formula_at(const QfFormula *formula, double a, double b);
double qf_gelu_at(double x);

#endif
