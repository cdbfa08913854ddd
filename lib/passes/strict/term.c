// Works out a value as a term in a norm's input, its mean and its deviation.
#include "passes/strict/term.h"

// The longest spelling, PyTorch's group norm, has 6 ops between the mean and the result.
enum { MAX_DEPTH = 10 };

typedef struct {
  const QfNorm *norm;
  MlirValue deviation, source;  // `source` is the input before any reshapes.
  QfTensorType type;            // Of the input.
  unsigned all_axes;
} Algebra;

static const QfTerm unknown = {0};

unsigned qf_long_axes(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  unsigned axes = 0;
  for (int i = 0; i < type.rank; i++) axes |= (unsigned)(type.shape[i] != 1) << i;
  return axes;
}

static int64_t times(int64_t a, int64_t b) {
  int64_t product;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? -1 : product;
}

int64_t qf_axes_length(MlirValue value, unsigned axes) {
  QfTensorType type = qf_type_of(value);
  int64_t length = 1;
  for (int i = 0; i < type.rank; i++) length = times(length, axes >> i & 1 ? type.shape[i] : 1);
  return length;
}

MlirValue qf_before_reshapes(MlirValue value) {
  for (int i = 0; i < MAX_DEPTH && qf_formula_behind(value).kind == QF_FORMULA_RESHAPE; i++)
    value = qf_formula_behind(value).a;
  return value;
}

// Counted from the last, as broadcasting does.
static int64_t size_from_end(const QfTensorType *type, int i) {
  return i < type->rank ? type->shape[type->rank - 1 - i] : 1;
}

// The input's shape, with only these axes.
static QfTensorType view_of(const Algebra *g, unsigned axes) {
  QfTensorType view = g->type;
  for (int i = 0; i < view.rank; i++)
    if (!(axes >> i & 1)) view.shape[i] = 1;
  return view;
}

// Which elements of two operands meet. Neighbouring axes along which the same operands vary count as one.
typedef struct {
  int count;
  unsigned varying[QF_MAX_TENSOR_RANK];
  int64_t sizes[QF_MAX_TENSOR_RANK];
} Pairing;

static Pairing pairing_of(QfTensorType a, QfTensorType b) {
  Pairing p = {0};
  for (int i = 0; i < QF_MAX(a.rank, b.rank); i++) {
    int64_t left = size_from_end(&a, i), right = size_from_end(&b, i), size = left != 1 ? left : right;
    unsigned varying = (unsigned)(left != 1) | (unsigned)(right != 1) << 1;
    if (!varying) continue;
    if (p.count && p.varying[p.count - 1] == varying) {
      p.sizes[p.count - 1] = times(p.sizes[p.count - 1], size);
    } else {
      p.varying[p.count] = varying;
      p.sizes[p.count++] = size;
    }
  }
  return p;
}

// Whether the op pairs each row of one term with the same row of the other.
static bool line_up(const Algebra *g, const QfFormula *f, const QfTerm *a, const QfTerm *b) {
  Pairing real = pairing_of(qf_type_of(f->a), qf_type_of(f->b));
  Pairing meant = pairing_of(view_of(g, a->axes), view_of(g, b->axes));
  bool same = real.count == meant.count && qf_type_of(f->a).rank >= 0 && qf_type_of(f->b).rank >= 0;
  for (int i = 0; same && i < real.count; i++)
    same = real.varying[i] == meant.varying[i] && real.sizes[i] == meant.sizes[i];
  return same;
}

// Widens the term to the axes of `other`. False unless both are laid out as the input is.
static bool take_axes(const Algebra *g, QfTerm *term, MlirValue value, MlirValue other) {
  QfTensorType own = qf_type_of(value), view = view_of(g, term->axes), type = qf_type_of(other);
  if (own.rank < 0 || own.rank > view.rank || type.rank < 0 || type.rank > view.rank) return false;
  for (int i = 0; i < view.rank; i++) {
    int64_t size = size_from_end(&type, i);
    if (size_from_end(&own, i) != size_from_end(&view, i) || (size != 1 && size != size_from_end(&g->type, i)))
      return false;
    if (size != 1) term->axes |= 1U << (view.rank - 1 - i);
  }
  return true;
}

static QfTerm scaled(QfTerm term, double factor) {
  if (term.shift.ptr || factor == 0) return unknown;
  term.of_input *= factor;
  term.of_mean *= factor;
  term.of_one *= factor;
  return term;
}

static bool is_row_factor(const QfTerm *term) { return term->of_input == 0 && term->of_mean == 0 && !term->shift.ptr; }

static QfTerm inverse(QfTerm term) {
  if (!term.is_known || !is_row_factor(&term) || term.gain.ptr || term.of_one == 0) return unknown;
  term.of_one = 1 / term.of_one;
  term.power = -term.power;
  return term;
}

static QfTerm product(QfTerm a, QfTerm b) {
  if (!is_row_factor(&b)) return is_row_factor(&a) ? product(b, a) : unknown;
  if (!a.is_known || !b.is_known || (a.gain.ptr && b.gain.ptr)) return unknown;
  a.power += b.power;
  a.axes |= b.axes;
  if (b.gain.ptr) a.gain = b.gain;
  return scaled(a, b.of_one);
}

static QfTerm sum(QfTerm a, QfTerm b, double sign) {
  if (a.power != b.power || a.gain.ptr != b.gain.ptr || (a.shift.ptr && b.shift.ptr)) return unknown;
  a.of_input += sign * b.of_input;
  a.of_mean += sign * b.of_mean;
  a.of_one += sign * b.of_one;
  a.axes |= b.axes;
  if (b.shift.ptr) {
    a.shift = b.shift;
    a.subtracts_shift = b.subtracts_shift != (sign < 0);
  }
  return a;
}

// A term with a value that is none, which becomes its gain or its shift.
static QfTerm with_other(const Algebra *g, const QfFormula *f, QfTerm term, bool comes_first) {
  MlirValue other = comes_first ? f->b : f->a;
  if (!term.is_known || term.shift.ptr || !take_axes(g, &term, comes_first ? f->a : f->b, other)) return unknown;
  if (f->kind == QF_FORMULA_PRODUCT && !term.gain.ptr) {
    term.gain = other;
    return term;
  }
  if (f->kind != QF_FORMULA_SUM) return unknown;
  if (!comes_first) term = scaled(term, f->factor);
  term.shift = other;
  term.subtracts_shift = comes_first && f->factor < 0;
  return term;
}

static QfTerm term_of(const Algebra *g, MlirValue value, int depth);

static QfTerm of_two(const Algebra *g, const QfFormula *f, int depth) {
  QfTerm a = term_of(g, f->a, depth), b = term_of(g, f->b, depth);
  if (!a.is_known || !b.is_known) return with_other(g, f, a.is_known ? a : b, a.is_known);
  if (!line_up(g, f, &a, &b)) return unknown;
  if (f->kind == QF_FORMULA_PRODUCT) return product(a, b);
  if (f->kind == QF_FORMULA_QUOTIENT) return product(a, inverse(b));
  return sum(a, b, f->kind == QF_FORMULA_SUM ? f->factor : -1);
}

static QfTerm of_reduction(const Algebra *g, const QfFormula *f, int depth) {
  bool sums_rows = mlirTypeEqual(mlirValueGetType(f->a), mlirValueGetType(g->norm->input)) &&
                   (f->axes & g->all_axes) == g->norm->axes;
  QfTerm rows = sums_rows ? term_of(g, f->a, depth) : unknown;
  if (!qf_is_plain_term(&rows) || (f->kind == QF_FORMULA_TOTAL && g->norm->length < 0)) return unknown;
  return (QfTerm){
      .is_known = true,
      .of_mean = (rows.of_input + rows.of_mean) * (f->kind == QF_FORMULA_TOTAL ? (double)g->norm->length : 1),
      .axes = g->all_axes & ~g->norm->axes};
}

static QfTerm term_of(const Algebra *g, MlirValue value, int depth) {
  if (mlirValueEqual(value, g->source)) return (QfTerm){.is_known = true, .of_input = 1, .axes = g->all_axes};
  if (mlirValueEqual(value, g->deviation))
    return (QfTerm){.is_known = true,
                    .of_one = pow(g->norm->root_unit, g->norm->root_exponent),
                    .power = g->norm->root_exponent > 0 ? 1 : -1,
                    .axes = g->all_axes & ~g->norm->axes};
  QfFormula f = qf_formula_behind(value);
  if (depth == MAX_DEPTH || (f.activates && depth > 0)) return unknown;
  switch (f.kind) {
    case QF_FORMULA_RESHAPE:
      return term_of(g, f.a, depth + 1);
    case QF_FORMULA_LINEAR:
      return f.number == 0 ? scaled(term_of(g, f.a, depth + 1), f.factor) : unknown;
    case QF_FORMULA_POWER:
      return f.number == -1 ? scaled(inverse(term_of(g, f.a, depth + 1)), f.factor) : unknown;
    case QF_FORMULA_MEAN:
    case QF_FORMULA_TOTAL:
      return of_reduction(g, &f, depth + 1);
    case QF_FORMULA_SQUARED_GAP:
      return depth == 0 ? of_two(g, &f, depth + 1) : unknown;
    case QF_FORMULA_SUM:
    case QF_FORMULA_PRODUCT:
    case QF_FORMULA_QUOTIENT:
      return of_two(g, &f, depth + 1);
    default:
      return unknown;
  }
}

QfTerm qf_term_of(const QfNorm *norm, MlirValue deviation, MlirValue value) {
  const Algebra g = {norm, deviation, qf_before_reshapes(norm->input), qf_type_of(norm->input),
                     qf_long_axes(norm->input)};
  return term_of(&g, value, 0);
}
