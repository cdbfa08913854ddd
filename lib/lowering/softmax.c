// Lowers 8-bit softmax to the reference kernel's fixed-point arithmetic. Qm has m integer bits and 31 - m fraction
// bits.
//
// Sums have 64 bits here, so a row whose exponentials add up to 512 or more, on which the kernel aborts, is right too.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

enum { DIFFERENCE_FRACTION_BITS = 26, SUM_FRACTION_BITS = 19 };

static int64_t fixed(double real, int fraction_bits) { return llround(ldexp(real, fraction_bits)); }

// exp on [-1/4, 0), in Q0, from four terms of the series about -1/8.
static int64_t exp_near_zero(int64_t argument) {
  int64_t x = argument + fixed(0.125, 31), x2 = qf_q31_product(x, x), x3 = qf_q31_product(x2, x),
          x4 = qf_q31_product(x2, x2);
  int64_t higher_terms = qf_halve(qf_q31_product(qf_halve(x4, 2) + x3, fixed(1.0 / 3, 31)) + x2, 1);
  int64_t center = fixed(exp(-0.125), 31);
  return center + qf_q31_product(center, x + higher_terms);
}

// exp of a Q5 that is not positive, in Q0: the series for what whole quarters leave, times a factor for each bit of
// those.
static int64_t exp_of_negative(int64_t argument) {
  if (!argument) return INT32_MAX;
  int64_t quarter = fixed(0.25, DIFFERENCE_FRACTION_BITS), rest = (argument & (quarter - 1)) - quarter;
  int64_t quarters = (rest - argument) / quarter, result = exp_near_zero(rest * 32);
  for (int bit = 0; bit < 7; bit++)
    if (quarters >> bit & 1) result = qf_q31_product(result, fixed(exp(-ldexp(0.25, bit)), 31));
  return result;
}

// For each distance below a row's maximum. Those that do not fit Q5 have no weight.
static MlirValue exp_table(const QfBuilder *b, double beta_times_scale) {
  QfQ31 q31 = qf_q31_of(fmin(ldexp(beta_times_scale, DIFFERENCE_FRACTION_BITS), INT32_MAX));
  double radius = ldexp(31, DIFFERENCE_FRACTION_BITS - q31.exponent);
  int64_t table[256] = {0};
  for (int i = 0; i < 256 && i <= radius; i++)
    table[i] = exp_of_negative(qf_multiplier_apply(qf_double_rounding(q31), -i));
  return qf_int_vector(b, 32, table, 256);
}

static MlirValue multiply(const QfBuilder *b, MlirValue left, MlirValue right) {
  return qf_shift_ties_up(b, qf_arith(b, "muli", left, right), 31);
}

// 1/m in Q0, where the sum is m times a power of two and m is in [1, 2): three Newton steps, in Q2, towards 2/m.
static MlirValue reciprocal(const QfBuilder *b, MlirValue sum, MlirValue top) {
  MlirType i64 = mlirValueGetType(sum);
  MlirValue aligned = qf_arith(b, "shli", sum, qf_arith(b, "subi", qf_int(b, i64, 62), top));
  MlirValue half = qf_arith_by(b, "shrui", aligned, 32), one = qf_int(b, i64, fixed(1, 29));
  MlirValue x = qf_offset(b, multiply(b, half, qf_int(b, i64, fixed(-32.0 / 17, 29))), fixed(48.0 / 17, 29));
  for (int step = 0; step < 3; step++) {
    MlirValue error = qf_arith(b, "subi", one, multiply(b, half, x));
    x = qf_arith(b, "addi", x, qf_arith_by(b, "shli", multiply(b, x, error), 2));
  }
  return qf_arith_by(b, "minsi", qf_arith_by(b, "shli", x, 1), INT32_MAX);
}

// What gives an element's exponential. It is looked up twice rather than stored: IREE would keep a row on its stack.
typedef struct {
  MlirValue input, maxima, table;
} Exponentials;

// In Q0.
static MlirValue read_exponential(QfLoop *loop, const Exponentials *source) {
  MlirValue element = qf_loop_read(loop, source->input);
  MlirValue distance = qf_arith(&loop->body, "subi", qf_loop_read_at(loop, source->maxima, 0), element);  // A uint8.
  return qf_resize(&loop->body, qf_loop_look_up(loop, source->table, distance), true, 64);
}

static MlirValue normalize(QfLowering *l, const QfExtents *shape, const Exponentials *exponentials) {
  QfLoop loop = qf_loop_begin(l->b, shape);
  const QfBuilder *b = &loop.body;
  MlirValue term = qf_shift_ties_up(b, read_exponential(&loop, exponentials), 31 - SUM_FRACTION_BITS);
  MlirValue sums = qf_loop_end_with_sum(&loop, term, loop.shape.rank - 1);

  QfExtents rows = qf_extents_of(l->b, sums);
  loop = qf_loop_begin(l->b, &rows);
  MlirValue tops = qf_loop_end(&loop, qf_top_bit(b, qf_loop_read(&loop, sums)));
  loop = qf_loop_begin(l->b, &rows);
  MlirValue sum = qf_loop_read(&loop, sums);
  MlirValue reciprocals = qf_loop_end(&loop, reciprocal(b, sum, qf_loop_read(&loop, tops)));

  loop = qf_loop_begin(l->b, shape);
  MlirValue exponential = read_exponential(&loop, exponentials);
  MlirValue share = multiply(b, exponential, qf_loop_read_at(&loop, reciprocals, 0));
  // To the result's steps, but for the last bit, which rounds.
  MlirValue shift = qf_offset(b, qf_loop_read_at(&loop, tops, 0), 30 - SUM_FRACTION_BITS - l->format.bits);
  MlirValue steps = qf_shift_ties_up(b, qf_arith(b, "shrui", share, shift), 1);
  return qf_loop_end(&loop, qf_store(b, steps, qf_whole_range(&l->format), &l->format));
}

static QfStatus check_formats(const QfLowering *l, const QfOperand *x) {
  const QfFormat *result = &l->format;
  QF_TRY(qf_check_activation(&x->format, "operand 0"));
  QF_TRY(qf_check_activation(result, "the result"));
  if (!x->shape.rank) return qf_error("operand 0 is a scalar");
  if (result->zero_point == result->min && fabs(ldexp(result->scale, result->bits) - 1) <= 1e-3) return QF_OK;
  return qf_error("the result must have the scale 2^-%d, and its least integer for a zero point", result->bits);
}

QfStatus qf_lower_softmax(QfLowering *l) {
  QfOperand x;
  float beta;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &x));
  if (x.format.bits == 8) QF_TRY(check_formats(l, &x));
  QF_TRY(qf_read_float(l, "beta", &beta));
  if (beta < 0) return qf_error("'beta' is negative");
  if (x.format.bits != 8) return (l->format.is_float ? qf_lower_float_softmax : qf_lower_int16_softmax)(l, beta);
  Exponentials exponentials = {.input = x.value, .table = exp_table(l->b, (double)beta * x.format.scale)};
  const char *maximum = x.format.is_signed ? "maxsi" : "maxui";
  exponentials.maxima = qf_reduce(l->b, x.value, 1U << (x.shape.rank - 1), maximum, (double)x.format.min);
  l->result = normalize(l, &x.shape, &exponentials);
  return QF_OK;
}
