// Reads a float op as a formula.
#include "ops/formula.h"

#include <math.h>
#include <string.h>

#include "constants/constant.h"
#include "ops/views.h"

typedef struct {
  const char *name;
  QfFormulaKind kind;
  int operands;  // Those with real values.
  double factor, number;
} Row;

static const Row rows[] = {
    {"tfl.abs", QF_FORMULA_ABS, 1, 1, 0},
    {"tfl.add", QF_FORMULA_SUM, 2, 1, 0},
    {"tfl.cast", QF_FORMULA_CAST, 0, 1, 0},
    {"tfl.div", QF_FORMULA_QUOTIENT, 2, 1, 0},
    {"tfl.expand_dims", QF_FORMULA_RESHAPE, 1, 1, 0},
    {"tfl.gelu", QF_FORMULA_GELU, 1, 1, 0},
    {"tfl.l2_normalization", QF_FORMULA_UNIT_LENGTH, 1, 1, 1e-6},
    {"tfl.logistic", QF_FORMULA_LOGISTIC, 1, 1, 0},
    {"tfl.maximum", QF_FORMULA_AT_LEAST, 2, 1, 0},
    {"tfl.mean", QF_FORMULA_MEAN, 1, 1, 0},
    {"tfl.minimum", QF_FORMULA_AT_MOST, 2, 1, 0},
    {"tfl.mul", QF_FORMULA_PRODUCT, 2, 1, 0},
    {"tfl.neg", QF_FORMULA_LINEAR, 1, -1, 0},
    {"tfl.pow", QF_FORMULA_POWER, 2, 1, 0},
    {"tfl.relu", QF_FORMULA_AT_LEAST, 1, 1, 0},
    {"tfl.reshape", QF_FORMULA_RESHAPE, 1, 1, 0},
    {"tfl.rsqrt", QF_FORMULA_POWER, 1, 1, -0.5},
    {"tfl.sqrt", QF_FORMULA_POWER, 1, 1, 0.5},
    {"tfl.square", QF_FORMULA_POWER, 1, 1, 2},
    {"tfl.squared_difference", QF_FORMULA_SQUARED_GAP, 2, 1, 0},
    {"tfl.squeeze", QF_FORMULA_RESHAPE, 1, 1, 0},
    {"tfl.sub", QF_FORMULA_SUM, 2, -1, 0},
    {"tfl.sum", QF_FORMULA_TOTAL, 1, 1, 0},
    {"tfl.tanh", QF_FORMULA_TANH, 1, 1, 0},
};

static const QfFormula none = {0};

// NaN unless the value is a constant of one finite element. It may be stored as float16.
static double number_of(MlirValue value) {
  QfConstant constant;
  if (!qf_constant_of(qf_look_through(value, QF_VIEW_DEQUANTIZE), &constant) || constant.type.count != 1 ||
      constant.type.kind != QF_ELEMENT_FLOAT)
    return NAN;
  double number = qf_constant_float(&constant, 0);
  return isfinite(number) ? number : NAN;
}

static QfFormula of_one(QfFormulaKind kind, MlirValue a, double factor, double number) {
  return (QfFormula){.kind = kind, .a = a, .factor = factor, .number = number};
}

static QfFormula with_number(QfFormula f, double number, bool comes_first) {
  MlirValue x = comes_first ? f.b : f.a;
  switch (f.kind) {
    case QF_FORMULA_SUM:
      return comes_first ? of_one(QF_FORMULA_LINEAR, x, f.factor, number)
                         : of_one(QF_FORMULA_LINEAR, x, 1, f.factor * number);
    case QF_FORMULA_PRODUCT:
      return of_one(QF_FORMULA_LINEAR, x, number, 0);
    case QF_FORMULA_QUOTIENT:
      if (comes_first) return of_one(QF_FORMULA_POWER, x, number, -1);
      return number != 0 ? of_one(QF_FORMULA_LINEAR, x, 1 / number, 0) : none;
    case QF_FORMULA_POWER:
      return comes_first ? none : of_one(f.kind, x, 1, number);
    case QF_FORMULA_SQUARED_GAP:
      return f;
    default:
      return of_one(f.kind, x, 1, number);
  }
}

static QfFormula of_two(QfFormula f) {
  double first = number_of(f.a), second = number_of(f.b);
  if (!isnan(second)) return with_number(f, second, false);
  if (!isnan(first)) return with_number(f, first, true);
  if (f.kind == QF_FORMULA_PRODUCT && mlirValueEqual(f.a, f.b)) return of_one(QF_FORMULA_POWER, f.a, 1, 2);
  return f.kind < QF_FORMULA_SUM ? none : f;
}

static QfFormula with_axes(QfFormula f, MlirValue list) {
  int rank = qf_type_of(f.a).rank;
  int64_t axes[QF_MAX_TENSOR_RANK];
  size_t count;
  if (rank < 1 || !qf_constant_ints(list, axes, QF_COUNT(axes), &count)) return none;
  for (size_t i = 0; i < count; i++) {
    if (axes[i] < -rank || axes[i] >= rank) return none;
    f.axes |= 1U << (axes[i] + rank) % rank;
  }
  return f;
}

QfFormula qf_formula_of(MlirOperation op) {
  const Row *row = rows, *end = rows + QF_COUNT(rows);
  while (row < end && !qf_op_is(op, row->name)) row++;
  if (row == end || mlirOperationGetNumResults(op) != 1 || !qf_is_f32(qf_result(op, 0)) || !qf_operand(op, 0).ptr)
    return none;
  for (int i = 0; i < row->operands; i++)
    if (!qf_is_f32(qf_operand(op, i))) return none;
  QfFormula f = of_one(row->kind, qf_operand(op, 0), row->factor, row->number);
  if (row->operands == 2) {
    f.b = qf_operand(op, 1);
    f = of_two(f);
  }
  if (f.kind == QF_FORMULA_MEAN || f.kind == QF_FORMULA_TOTAL) f = with_axes(f, qf_operand(op, 1));
  f.activates = strcmp(qf_as_string(qf_attr(op, "fused_activation_function"), "NONE"), "NONE") != 0;
  return f;
}

double qf_gelu_at(double x) { return x * erfc(-x / sqrt(2)) / 2; }

double qf_formula_at(const QfFormula *formula, double a, double b) {
  switch (formula->kind) {
    case QF_FORMULA_LINEAR:
      return formula->factor * a + formula->number;
    case QF_FORMULA_POWER:
      return formula->factor * pow(a, formula->number);
    case QF_FORMULA_AT_LEAST:
      return a < formula->number ? formula->number : a;
    case QF_FORMULA_AT_MOST:
      return a > formula->number ? formula->number : a;
    case QF_FORMULA_ABS:
      return fabs(a);
    case QF_FORMULA_TANH:
      return tanh(a);
    case QF_FORMULA_LOGISTIC:
      return 1 / (1 + exp(-a));
    case QF_FORMULA_GELU:
      return qf_gelu_at(a);
    case QF_FORMULA_SUM:
      return a + formula->factor * b;
    case QF_FORMULA_PRODUCT:
      return a * b;
    case QF_FORMULA_QUOTIENT:
      return a / b;
    case QF_FORMULA_SQUARED_GAP:
      return (a - b) * (a - b);
    default:
      return NAN;
  }
}
