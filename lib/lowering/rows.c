// Lowers the ops that normalize along the last axis, for floats, and softmax for int16.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"
#include "lowering/tables.h"

static QfStatus read_rows(QfLowering *l, QfOperand *out_rows) {
  QF_TRY(qf_read_number(l, 0, QF_ANY_RANK, out_rows));
  return out_rows->shape.rank ? QF_OK : qf_error("operand 0 is a scalar");
}

static QfStatus read_float_rows(QfLowering *l, QfOperand *out_rows) {
  QF_TRY(read_rows(l, out_rows));
  return l->format.is_float ? QF_OK : qf_error("only its float form is lowered");
}

static unsigned last_axis(const QfOperand *rows) { return 1U << (rows->shape.rank - 1); }

static MlirValue below_maximum(QfLoop *loop, const QfOperand *rows, MlirValue maxima) {
  MlirValue element = qf_loop_read(loop, rows->value);
  return qf_arith(&loop->body, "subf", element, qf_loop_read_at(loop, maxima, 0));
}

static MlirValue exponentials_of(const QfBuilder *b, const QfOperand *rows, MlirValue maxima, float beta) {
  QfLoop loop = qf_loop_begin(b, &rows->shape);
  return qf_loop_end(&loop,
                     qf_exp(&loop.body, qf_float_by(&loop.body, "mulf", below_maximum(&loop, rows, maxima), beta)));
}

static MlirValue divide_rows(const QfBuilder *b, const QfExtents *shape, MlirValue rows, MlirValue divisors) {
  QfLoop loop = qf_loop_begin(b, shape);
  MlirValue element = qf_loop_read(&loop, rows);
  return qf_loop_end(&loop, qf_arith(&loop.body, "divf", element, qf_loop_read_at(&loop, divisors, 0)));
}

QfStatus qf_lower_float_softmax(QfLowering *l, float beta) {
  QfOperand x;
  QF_TRY(read_float_rows(l, &x));
  MlirValue exponentials =
      exponentials_of(l->b, &x, qf_reduce(l->b, x.value, last_axis(&x), "maximumf", -INFINITY), beta);
  l->result = divide_rows(l->b, &x.shape, exponentials, qf_reduce(l->b, exponentials, last_axis(&x), "addf", 0));
  return QF_OK;
}

QfStatus qf_lower_log_softmax(QfLowering *l) {
  QfOperand x;
  QF_TRY(read_float_rows(l, &x));
  MlirValue maxima = qf_reduce(l->b, x.value, last_axis(&x), "maximumf", -INFINITY);
  MlirValue sums = qf_reduce(l->b, exponentials_of(l->b, &x, maxima, 1), last_axis(&x), "addf", 0);
  QfExtents rows = qf_extents_of(l->b, sums);
  QfLoop loop = qf_loop_begin(l->b, &rows);
  MlirValue logarithms = qf_loop_end(&loop, qf_math(&loop.body, "log", qf_loop_read(&loop, sums)));
  loop = qf_loop_begin(l->b, &x.shape);
  MlirValue difference = below_maximum(&loop, &x, maxima);
  l->result = qf_loop_end(&loop, qf_arith(&loop.body, "subf", difference, qf_loop_read_at(&loop, logarithms, 0)));
  return QF_OK;
}

QfStatus qf_lower_l2_normalization(QfLowering *l) {
  QfOperand x;
  QF_TRY(read_float_rows(l, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  MlirValue element = qf_loop_read(&loop, x.value);
  MlirValue sums = qf_loop_end_with_sum(&loop, qf_arith(&loop.body, "mulf", element, element), loop.shape.rank - 1);
  QfExtents rows = qf_extents_of(l->b, sums);
  loop = qf_loop_begin(l->b, &rows);
  MlirValue length = qf_math(&loop.body, "sqrt", qf_loop_read(&loop, sums));
  l->result =
      divide_rows(l->b, &x.shape, x.value, qf_loop_end(&loop, qf_clamp_float(&loop.body, length, 1e-6, INFINITY)));
  return QF_OK;
}

static double one_over_one_plus(double x) { return 1 / (1 + x); }

static MlirValue saturated_int16(const QfBuilder *b, MlirValue value) {
  return qf_resize(b, qf_clamp(b, value, INT16_MIN, INT16_MAX), true, 32);
}

// In Q0.15, from a table over [-10, 0].
static MlirValue int16_exponentials(const QfBuilder *outer, const QfOperand *x, float beta) {
  MlirValue table = qf_interpolation_table(outer, (QfTabulated){.at = exp, .is_float64 = true}, 10.0 / UINT16_MAX,
                                           INT16_MAX, 2.0 / UINT16_MAX);
  MlirValue maxima = qf_reduce(outer, x->value, last_axis(x), "maxsi", INT16_MIN);
  QfLoop loop = qf_loop_begin(outer, &x->shape);
  const QfBuilder *b = &loop.body;
  MlirValue element = qf_resize(b, qf_loop_read(&loop, x->value), true, 64);
  MlirValue difference = qf_arith(b, "subi", element, qf_resize(b, qf_loop_read_at(&loop, maxima, 0), true, 64));
  MlirValue scaled = qf_rescale(b, difference, x->format.scale * beta / (10.0 / UINT16_MAX));
  return qf_loop_end(
      &loop, qf_resize(b, qf_interpolate(&loop, table, saturated_int16(b, qf_offset(b, scaled, INT16_MAX))), true, 16));
}

// 1/m in Q0.15, where the sum is m times 2^top and m is in [1, 2).
static MlirValue int16_reciprocals(const QfBuilder *outer, MlirValue sums, MlirValue tops) {
  MlirValue table = qf_interpolation_table(outer, (QfTabulated){.at = one_over_one_plus, .is_float64 = true},
                                           1.0 / UINT16_MAX, INT16_MIN, 2.0 / UINT16_MAX);
  QfExtents rows = qf_extents_of(outer, sums);
  QfLoop loop = qf_loop_begin(outer, &rows);
  const QfBuilder *b = &loop.body;
  MlirValue sum = qf_loop_read(&loop, sums), highest = qf_int(b, qf_integer_type(b, 64), 61);
  MlirValue aligned = qf_arith(b, "shli", sum, qf_arith(b, "subi", highest, qf_loop_read(&loop, tops)));
  MlirValue fraction = qf_offset(b, qf_shift_ties_up(b, aligned, 61 - 16), -(3 << 15));
  return qf_loop_end(&loop, qf_interpolate(&loop, table, saturated_int16(b, fraction)));
}

QfStatus qf_lower_int16_softmax(QfLowering *l, float beta) {
  QfOperand x;
  QF_TRY(read_rows(l, &x));
  if (l->format.zero_point || fabs(ldexp(l->format.scale, 15) - 1) > 1e-3)
    return qf_error("the result must have the scale 2^-15, and a zero point of 0");
  MlirValue exponentials = int16_exponentials(l->b, &x, beta);
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  const QfBuilder *b = &loop.body;
  MlirValue sums =
      qf_loop_end_with_sum(&loop, qf_resize(b, qf_loop_read(&loop, exponentials), true, 64), loop.shape.rank - 1);
  QfExtents rows = qf_extents_of(l->b, sums);
  loop = qf_loop_begin(l->b, &rows);
  MlirValue tops = qf_loop_end(&loop, qf_top_bit(b, qf_loop_read(&loop, sums)));
  MlirValue reciprocals = int16_reciprocals(l->b, sums, tops);

  loop = qf_loop_begin(l->b, &x.shape);
  MlirValue exponential = qf_resize(b, qf_loop_read(&loop, exponentials), true, 32);
  MlirValue share = qf_resize(b, qf_arith(b, "muli", exponential, qf_loop_read_at(&loop, reciprocals, 0)), true, 64);
  // To the result's steps, but for the last bit, which rounds.
  MlirValue steps =
      qf_shift_ties_up(b, qf_arith(b, "shrsi", share, qf_offset(b, qf_loop_read_at(&loop, tops, 0), -1)), 1);
  l->result = qf_loop_end(&loop, qf_saturate(b, steps, (QfBounds){0, INT16_MAX}, &l->format));
  return QF_OK;
}
