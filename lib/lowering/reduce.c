// Lowers the ops that reduce axes: means, sums, extremes, and where an extreme lies.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

// The runtime folds 1/count into the multiplier with a division that truncates.
static QfMultiplier divided(double real, int64_t count) {
  QfQ31 q31 = qf_q31_of(real);
  int shift = QF_MIN(63 - __builtin_clzll((uint64_t)count), 31 + q31.exponent);
  return qf_double_rounding((QfQ31){(q31.significand << shift) / count, q31.exponent - shift});
}

// Where the sum overflows 32 bits, and the runtime's result with it, this takes the true value.
static MlirValue repair_overflow(const QfBuilder *b, MlirValue steps, MlirValue sum, double multiplier) {
  MlirType f64 = mlirF64TypeGet(b->context);
  MlirValue real = qf_convert(b, "sitofp", sum, f64);
  real = qf_arith(b, "mulf", real, qf_float(b, f64, multiplier));
  MlirValue exact = qf_resize(b, qf_round_float(b, real, QF_TIES_AWAY), true, 64);
  return qf_select(b, qf_is(b, sum, QF_IS_EQUAL, qf_clamp(b, sum, INT32_MIN, INT32_MAX)), steps, exact);
}

typedef struct {
  QfOperand x;
  unsigned axes;
  QfExtents kept;  // With size 1 along those.
  int64_t count;   // Of the elements in each result.
} Reduction;

// `x` has been read.
static QfStatus read_axes(QfLowering *l, Reduction *reduction) {
  QfIndices listed;
  QF_TRY(qf_read_indices(l, 1, QF_ANY_RANK, &listed));
  *reduction = (Reduction){reduction->x, 0, reduction->x.shape, 1};
  for (int i = 0, axis; i < listed.count; i++) {
    QF_TRY(qf_resolve_axis(listed.items[i], reduction->kept.rank, &axis));
    if (!qf_extent_is_fixed(reduction->kept.axes[axis])) return qf_error("the axes that it reduces must be static");
    reduction->axes |= 1U << axis;
    reduction->count *= reduction->kept.axes[axis].count;
    reduction->kept.axes[axis].count = 1;
  }
  return QF_OK;
}

static QfStatus finish(QfLowering *l, const Reduction *reduction, MlirValue result) {
  l->result = qf_read_flag(l, "keep_dims") ? qf_reshape(l->b, result, &reduction->kept) : result;
  return QF_OK;
}

static MlirValue sum_floats(const QfBuilder *b, const Reduction *reduction, int64_t divisor) {
  MlirValue sums = qf_reduce(b, reduction->x.value, reduction->axes, "addf", 0);
  if (divisor == 1) return sums;
  QfExtents shape = qf_extents_of(b, sums);
  QfLoop loop = qf_loop_begin(b, &shape);
  return qf_loop_end(&loop, qf_float_by(&loop.body, "divf", qf_loop_read(&loop, sums), (double)divisor));
}

static MlirValue sum_integers(QfLowering *l, const Reduction *reduction, int64_t divisor) {
  const QfOperand *x = &reduction->x;
  int64_t farthest = QF_MAX(x->format.zero_point - x->format.min, x->format.max - x->format.zero_point);
  bool may_overflow = reduction->count * farthest > INT32_MAX;
  QfLoop centering = qf_loop_begin(l->b, &x->shape);
  MlirValue centered = qf_loop_end(&centering, qf_loop_centered(&centering, x, may_overflow ? 64 : 32));
  MlirValue sums = qf_reduce(l->b, centered, reduction->axes, "addi", 0);

  double ratio = (double)x->format.scale / l->format.scale;
  QfExtents shape = qf_extents_of(l->b, sums);
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue sum = qf_resize(&loop.body, qf_loop_read(&loop, sums), true, 64);
  MlirValue steps = qf_multiply(&loop.body, sum, divided(ratio, divisor));
  if (may_overflow) steps = repair_overflow(&loop.body, steps, sum, ratio / (double)divisor);
  return qf_loop_end(&loop, qf_store(&loop.body, steps, qf_whole_range(&l->format), &l->format));
}

static QfStatus lower_total(QfLowering *l, bool is_mean) {
  Reduction reduction;
  bool is_count = !is_mean && l->format.is_signed && !l->format.is_quantized;
  QF_TRY((is_count ? qf_read_like_result : qf_read_number)(l, 0, QF_ANY_RANK, &reduction.x));
  QF_TRY(read_axes(l, &reduction));
  if (is_count) return finish(l, &reduction, qf_reduce(l->b, reduction.x.value, reduction.axes, "addi", 0));
  int64_t divisor = is_mean ? reduction.count : 1;
  return finish(l, &reduction,
                l->format.is_float ? sum_floats(l->b, &reduction, divisor) : sum_integers(l, &reduction, divisor));
}

QfStatus qf_lower_mean(QfLowering *l) { return lower_total(l, true); }

QfStatus qf_lower_sum(QfLowering *l) { return lower_total(l, false); }

// `names` are for floats, signed and unsigned integers.
static QfStatus lower_extreme(QfLowering *l, const char *const names[3], double initial) {
  Reduction reduction;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &reduction.x));
  if (l->format.bits < 8) return qf_error("the result has fewer than 8 bits");
  QF_TRY(read_axes(l, &reduction));
  const char *name = names[l->format.is_float ? 0 : 2 - l->format.is_signed];
  return finish(l, &reduction, qf_reduce(l->b, reduction.x.value, reduction.axes, name, initial));
}

QfStatus qf_lower_reduce_max(QfLowering *l) {
  return lower_extreme(l, (const char *[]){"maximumf", "maxsi", "maxui"}, qf_whole_range(&l->format).min);
}

QfStatus qf_lower_reduce_min(QfLowering *l) {
  return lower_extreme(l, (const char *[]){"minimumf", "minsi", "minui"}, qf_whole_range(&l->format).max);
}

// An integer in the order of the numbers. Adding zero makes -0 equal to 0.
static MlirValue ordered(const QfBuilder *b, MlirValue element, const QfFormat *format, int bits) {
  if (!format->is_float) return qf_resize(b, element, format->is_signed, bits);
  MlirValue raw = qf_convert(b, "bitcast", qf_float_by(b, "addf", element, 0), qf_integer_type(b, 32));
  MlirValue flips = qf_arith_by(b, "andi", qf_arith_by(b, "shrsi", raw, 31), INT32_MAX);
  return qf_resize(b, qf_arith(b, "xori", raw, flips), true, bits);
}

// The greatest of keys that hold the number in their high bits, and below that how early it comes.
static QfStatus lower_position(QfLowering *l, bool of_least) {
  Reduction reduction;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &reduction.x));
  QF_TRY(read_axes(l, &reduction));
  const QfFormat *format = &reduction.x.format;
  if (format->is_float ? format->bits != 32 : format->bits > 32)
    return qf_error("operand 0 holds neither float32 nor integers of up to 32 bits");
  if (__builtin_popcount(reduction.axes) != 1) return qf_error("operand 1 is not one axis");
  if (l->format.is_quantized || !l->format.is_signed) return qf_error("the result does not hold plain integers");
  int low = format->bits <= 8 && reduction.count <= 1 << 22 ? 22 : 31, bits = low == 22 ? 32 : 64;
  int64_t last = (INT64_C(1) << low) - 1;
  QfLoop loop = qf_loop_begin(l->b, &reduction.x.shape);
  const QfBuilder *b = &loop.body;
  MlirValue number = ordered(b, qf_loop_read(&loop, reduction.x.value), format, bits);
  MlirValue high = qf_arith_by(b, "shli", of_least ? qf_arith_by(b, "xori", number, -1) : number, low);
  MlirValue position =
      qf_convert(b, "index_cast", qf_loop_index(&loop, __builtin_ctz(reduction.axes)), qf_integer_type(b, bits));
  MlirValue keys = qf_loop_end(&loop, qf_arith(b, "ori", high, qf_arith_by(b, "xori", position, last)));
  MlirValue best = qf_reduce(l->b, keys, reduction.axes, "maxsi", -ldexp(1, bits - 1));

  QfExtents shape = qf_extents_of(l->b, best);
  loop = qf_loop_begin(l->b, &shape);
  position = qf_arith_by(b, "xori", qf_arith_by(b, "andi", qf_loop_read(&loop, best), last), last);
  l->result = qf_loop_end(&loop, qf_resize(b, position, true, l->format.bits));
  return QF_OK;
}

QfStatus qf_lower_arg_max(QfLowering *l) { return lower_position(l, false); }

QfStatus qf_lower_arg_min(QfLowering *l) { return lower_position(l, true); }
