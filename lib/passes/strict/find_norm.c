// Finds a norm from its square root: up to the rows whose squares are averaged, and down to the rows that it divides.
#include "ops/activation.h"
#include "passes/strict/term.h"

// How far a search goes from the root, in ops.
enum { MAX_STEPS = 8, MAX_CANDIDATES = 24 };

// A value as `factor * core + offset`.
typedef struct {
  MlirValue core;
  double factor, offset;
  double floor;  // Of a clamp on the way, in the value's units.
} Scaled;

// A clamp at 0 changes no variance, and so may be a fused activation too.
static Scaled unscale(MlirValue value) {
  Scaled s = {value, 1, 0, 0};
  for (int i = 0; i < MAX_STEPS; i++) {
    QfFormula f = qf_formula_behind(s.core);
    if (f.kind == QF_FORMULA_LINEAR && f.factor > 0 && f.number >= 0 && !f.activates) {
      s.offset += s.factor * f.number;
      s.factor *= f.factor;
    } else if (f.kind == QF_FORMULA_AT_LEAST) {
      s.floor = fmax(s.floor, s.factor * f.number);
    } else if (f.kind != QF_FORMULA_RESHAPE) {
      break;
    }
    s.core = f.a;
  }
  return s;
}

static bool is_square(const QfFormula *f) { return f->kind == QF_FORMULA_POWER && f->number == 2 && !f->activates; }

static void take_rows(QfNorm *norm, MlirValue input, unsigned axes) {
  norm->input = input;
  norm->axes = axes & qf_long_axes(input);
  norm->length = qf_axes_length(input, norm->axes);
}

static bool is_multiple(const QfTerm *term, double of_input, double of_mean) {
  return qf_is_plain_term(term) && qf_are_close(term->of_input, of_input) && qf_are_close(term->of_mean, of_mean);
}

// Whether `gap` is the difference between one of its operands and the means of that one's rows.
static bool take_centred_rows(QfNorm *norm, MlirValue gap, unsigned axes) {
  QfFormula f = qf_formula_behind(gap);
  if ((f.kind != QF_FORMULA_SUM && f.kind != QF_FORMULA_SQUARED_GAP) || f.activates) return false;
  for (int i = 0; i < 2; i++) {
    take_rows(norm, i ? f.b : f.a, axes);
    QfTerm term = qf_term_of(norm, (MlirValue){0}, gap);
    bool has_shape = qf_type_of(norm->input).rank == qf_type_of(gap).rank;
    if (has_shape && (is_multiple(&term, 1, -1) || is_multiple(&term, -1, 1))) return true;
  }
  return false;
}

// How many times a mean of squares the value is, or 0. Finds the rows.
static double take_mean_of_squares(QfNorm *norm, MlirValue value) {
  QfFormula reduction = qf_formula_behind(value), square = qf_formula_behind(reduction.a);
  if (reduction.kind != QF_FORMULA_MEAN && reduction.kind != QF_FORMULA_TOTAL) return 0;
  if (square.kind == QF_FORMULA_SQUARED_GAP) {
    norm->centres = take_centred_rows(norm, reduction.a, reduction.axes);
    if (!norm->centres) return 0;
  } else if (is_square(&square) && qf_type_of(square.a).rank == qf_type_of(reduction.a).rank) {
    QfFormula inner = qf_formula_behind(square.a);
    MlirValue base = inner.kind == QF_FORMULA_ABS ? inner.a : square.a;
    norm->centres = inner.kind == QF_FORMULA_SUM && take_centred_rows(norm, base, reduction.axes);
    if (!norm->centres) take_rows(norm, base, reduction.axes);
  } else {
    return 0;
  }
  return reduction.kind == QF_FORMULA_MEAN ? 1 : (double)QF_MAX(norm->length, 0);
}

// How many times a variance the value is, or 0. Flax writes one as mean(x^2) - mean(x)^2, and Keras 3 does so
// with an x that is centred already.
static double take_variance(QfNorm *norm, MlirValue value) {
  QfFormula gap = qf_formula_behind(value);
  if (gap.kind != QF_FORMULA_SUM || gap.factor > 0) return take_mean_of_squares(norm, value);
  QfInterval limits = qf_fused_limits(qf_emitted_op(value));
  Scaled squares = unscale(gap.a);
  QfFormula square = qf_formula_behind(qf_before_reshapes(gap.b));
  double unit = squares.factor * take_mean_of_squares(norm, squares.core);
  if (!(unit > 0) || squares.offset > 0 || squares.floor > 0 || !is_square(&square)) return 0;
  if (limits.min > 0 || limits.max < INFINITY || !mlirTypeEqual(mlirValueGetType(gap.a), mlirValueGetType(gap.b)))
    return 0;
  QfTerm mean = qf_term_of(norm, (MlirValue){0}, square.a);
  bool fits = is_multiple(&mean, 0, norm->centres ? 0 : sqrt(unit));
  norm->centres = true;
  return fits ? unit : 0;
}

static MlirValue only_reader(MlirValue value) {
  return qf_has_one_use(value) ? qf_value_after(mlirOpOperandGetOwner(mlirValueGetFirstUse(value))) : (MlirValue){0};
}

// The root after any epsilon that is added to it, or that bounds it.
static MlirValue take_outer_epsilon(QfNorm *norm) {
  MlirValue value = norm->root;
  for (int i = 0; i < MAX_STEPS && norm->root_exponent > 0; i++) {
    value = only_reader(value);
    QfFormula f = qf_formula_behind(value);
    if (f.kind == QF_FORMULA_RESHAPE) continue;
    bool guards = f.kind == QF_FORMULA_AT_LEAST || (f.kind == QF_FORMULA_LINEAR && f.factor == 1 && !f.activates);
    if (!guards || f.number <= 0) break;
    norm->epsilon += f.number * f.number / norm->root_unit;
    norm->is_epsilon_close = true;
    return value;
  }
  return norm->root;
}

// A reshape can have one size that is not known.
static bool can_shape_like(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  int dynamic = 0;
  for (int i = 0; i < type.rank; i++) dynamic += type.shape[i] < 0;
  return type.rank >= 0 && dynamic <= 1;
}

static bool take_result(QfNorm *norm, MlirValue value, const QfTerm *term) {
  if (term->power != -1 || term->of_input == 0 || term->of_one != 0 || !isfinite((float)term->of_input)) return false;
  if (!qf_are_close(term->of_mean, norm->centres ? -term->of_input : 0)) return false;
  if (!mlirTypeEqual(mlirValueGetType(value), mlirValueGetType(norm->input)) && !can_shape_like(value)) return false;
  norm->result = value;
  norm->factor = qf_are_close(term->of_input, 1) ? 1 : term->of_input;
  norm->gain = term->gain;
  norm->shift = term->shift;
  norm->subtracts_shift = term->subtracts_shift;
  return true;
}

// The first value after the deviation in which the rows are normalized.
static bool find_result(QfNorm *norm, MlirValue deviation) {
  MlirValue found[MAX_CANDIDATES] = {deviation};
  for (size_t next = 0, count = 1; next < count; next++) {
    QF_EACH_USE (use, found[next]) {
      MlirValue value = qf_value_after(mlirOpOperandGetOwner(use));
      QfFormulaKind kind = qf_formula_behind(value).kind;
      QfTerm term = kind && kind != QF_FORMULA_SQUARED_GAP ? qf_term_of(norm, deviation, value) : (QfTerm){0};
      if (!term.is_known) continue;
      if (take_result(norm, value, &term)) return true;
      if (count < MAX_CANDIDATES) found[count++] = value;
    }
  }
  return false;
}

static bool take_unit_length(MlirOperation op, const QfFormula *f, QfNorm *norm) {
  MlirValue result = qf_value_after(op);
  int rank = qf_type_of(f->a).rank;
  if (rank < 1 || f->activates || !mlirTypeEqual(mlirValueGetType(f->a), mlirValueGetType(result))) return false;
  *norm = (QfNorm){.result = result, .root = result, .is_one_op = true, .root_unit = 1, .root_exponent = -0.5};
  take_rows(norm, f->a, 1U << (rank - 1));
  norm->factor = 1 / sqrt((double)QF_MAX(norm->length, 1));
  norm->epsilon = norm->inner_epsilon = pow(f->number * norm->factor, 2);
  norm->is_epsilon_close = true;
  return norm->length > 1;
}

bool qf_norm_at(MlirOperation op, QfNorm *out_norm) {
  QfFormula root = qf_formula_of(op);
  if (root.kind == QF_FORMULA_UNIT_LENGTH) return take_unit_length(op, &root, out_norm);
  if (root.kind != QF_FORMULA_POWER || fabs(root.number) != 0.5 || root.activates) return false;
  QfNorm *norm = out_norm;
  *norm = (QfNorm){.root = qf_value_after(op), .root_exponent = root.number};
  Scaled variance = unscale(root.a);
  norm->root_unit = variance.factor * take_variance(norm, variance.core);
  if (!isnormal(norm->root_unit) || !norm->axes || !norm->length) return false;
  norm->epsilon = norm->inner_epsilon = (variance.offset + variance.floor) / norm->root_unit;
  norm->is_epsilon_close = variance.floor > 0;
  return find_result(norm, take_outer_epsilon(norm)) && isfinite((float)norm->epsilon);
}
