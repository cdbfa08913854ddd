// Lowers mean to a sum and one multiplication.
#include "lowering/arithmetic.h"
#include "lowering/families.h"

// The runtime folds 1/count into the multiplier with a division that truncates.
static QfMultiplier divided(double real, int64_t count) {
  QfQ31 q31 = qf_q31_of(real);
  int shift = QF_MIN(63 - __builtin_clzll((uint64_t)count), 31 + q31.exponent);
  return qf_double_rounding((QfQ31){(q31.significand << shift) / count, q31.exponent - shift});
}

// Where the sum overflows 32 bits, and the runtime's result with it, this takes the true mean.
static MlirValue repair_overflow(const QfBuilder *b, MlirValue steps, MlirValue sum, double multiplier) {
  MlirType f64 = mlirF64TypeGet(b->context);
  MlirValue real = qf_convert(b, "sitofp", sum, f64);
  real = qf_arith(b, "mulf", real, qf_float(b, f64, multiplier));
  MlirValue exact = qf_resize(b, qf_round_float(b, real, QF_TIES_AWAY), true, 64);
  return qf_select(b, qf_is(b, sum, QF_IS_EQUAL, qf_clamp(b, sum, INT32_MIN, INT32_MAX)), steps, exact);
}

static QfStatus read_axes(QfLowering *l, int rank, unsigned *out_axes) {
  QfIndices listed;
  *out_axes = 0;
  QF_TRY(qf_read_indices(l, 1, QF_ANY_RANK, &listed));
  for (int i = 0; i < listed.count; i++) {
    int axis;
    QF_TRY(qf_resolve_axis(listed.items[i], rank, &axis));
    *out_axes |= 1U << axis;
  }
  return QF_OK;
}

QfStatus qf_lower_mean(QfLowering *l) {
  QfOperand x;
  unsigned axes;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  QF_TRY(read_axes(l, x.shape.rank, &axes));
  QfExtents kept = x.shape;
  int64_t count = 1;
  for (int i = 0; i < kept.rank; i++) {
    if (!(axes >> i & 1)) continue;
    if (!qf_extent_is_fixed(kept.axes[i])) return qf_error("the axes that it averages must be static");
    count *= kept.axes[i].count;
    kept.axes[i].count = 1;
  }
  int64_t farthest = QF_MAX(x.format.zero_point - x.format.min, x.format.max - x.format.zero_point);
  bool may_overflow = count * farthest > INT32_MAX;
  QfLoop centering = qf_loop_begin(l->b, &x.shape);
  MlirValue centered = qf_loop_end(&centering, qf_loop_centered(&centering, &x, may_overflow ? 64 : 32));
  MlirValue sums = qf_reduce(l->b, centered, axes, "addi", 0);

  double ratio = (double)x.format.scale / l->format.scale;
  QfExtents shape = qf_extents_of(l->b, sums);
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue sum = qf_resize(&loop.body, qf_loop_read(&loop, sums), true, 64);
  MlirValue steps = qf_multiply(&loop.body, sum, divided(ratio, count));
  if (may_overflow) steps = repair_overflow(&loop.body, steps, sum, ratio / (double)count);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, (QfBounds){l->format.min, l->format.max}, &l->format));
  if (qf_read_flag(l, "keep_dims")) l->result = qf_reshape(l->b, l->result, &kept);
  return QF_OK;
}
