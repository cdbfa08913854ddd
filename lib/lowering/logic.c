// Lowers comparisons, the ops on their booleans, and casts.
#include "lowering/arithmetic.h"
#include "lowering/families.h"

static QfStatus check_boolean(const QfFormat *format, const char *what) {
  return format->bits == 1 ? QF_OK : qf_error("%s does not hold booleans", what);
}

static MlirValue negate(const QfBuilder *b, MlirValue boolean) { return qf_arith_by(b, "xori", boolean, -1); }

// The kernels compare quantized numbers as reals with 8 fraction bits.
static MlirValue comparable(QfLoop *loop, const QfOperand *operand) {
  if (!operand->format.is_quantized) return qf_loop_read(loop, operand->value);
  return qf_rescale(&loop->body, qf_arith_by(&loop->body, "shli", qf_loop_centered(loop, operand, 64), 8),
                    operand->format.scale);
}

// `first` is the operand that goes to the left of the predicate.
static QfStatus lower_comparison(QfLowering *l, int first, QfPredicate predicate, bool is_negated) {
  QfOperand operands[2];
  QfExtents shape;
  QF_TRY(check_boolean(&l->format, "the result"));
  for (int i = 0; i < 2; i++) {
    QF_TRY(qf_read_operand(l, i ^ first, QF_ANY_RANK, &operands[i]));
    if (operands[i].format.is_quantized) QF_TRY(qf_check_activation(&operands[i].format, "an operand"));
  }
  if (!mlirTypeEqual(operands[0].format.storage, operands[1].format.storage) ||
      operands[0].format.is_quantized != operands[1].format.is_quantized)
    return qf_error("the operands differ in type");
  QF_TRY(qf_broadcast_extents(&operands[0].shape, &operands[1].shape, &shape));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue left = comparable(&loop, &operands[0]);
  MlirValue holds = qf_is(&loop.body, left, predicate, comparable(&loop, &operands[1]));
  l->result = qf_loop_end(&loop, is_negated ? negate(&loop.body, holds) : holds);
  return QF_OK;
}

QfStatus qf_lower_equal(QfLowering *l) { return lower_comparison(l, 0, QF_IS_EQUAL, false); }
QfStatus qf_lower_not_equal(QfLowering *l) { return lower_comparison(l, 0, QF_IS_EQUAL, true); }
QfStatus qf_lower_less(QfLowering *l) { return lower_comparison(l, 0, QF_IS_LESS, false); }
QfStatus qf_lower_less_equal(QfLowering *l) { return lower_comparison(l, 1, QF_IS_AT_LEAST, false); }
QfStatus qf_lower_greater(QfLowering *l) { return lower_comparison(l, 0, QF_IS_GREATER, false); }
QfStatus qf_lower_greater_equal(QfLowering *l) { return lower_comparison(l, 0, QF_IS_AT_LEAST, false); }

static QfStatus lower_logical(QfLowering *l, const char *name) {
  QfOperand operands[2];
  QfExtents shape;
  QF_TRY(check_boolean(&l->format, "the result"));
  for (int i = 0; i < 2; i++) QF_TRY(qf_read_like_result(l, i, QF_ANY_RANK, &operands[i]));
  QF_TRY(qf_broadcast_extents(&operands[0].shape, &operands[1].shape, &shape));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue left = qf_loop_read(&loop, operands[0].value);
  l->result = qf_loop_end(&loop, qf_arith(&loop.body, name, left, qf_loop_read(&loop, operands[1].value)));
  return QF_OK;
}

QfStatus qf_lower_logical_and(QfLowering *l) { return lower_logical(l, "andi"); }

QfStatus qf_lower_logical_or(QfLowering *l) { return lower_logical(l, "ori"); }

QfStatus qf_lower_logical_not(QfLowering *l) {
  QfOperand x;
  QF_TRY(check_boolean(&l->format, "the result"));
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  l->result = qf_loop_end(&loop, negate(&loop.body, qf_loop_read(&loop, x.value)));
  return QF_OK;
}

// In the first form of the op, a vector of conditions picks along the first axis.
static QfStatus lower_choice(QfLowering *l, bool picks_rows) {
  QfOperand condition, then, otherwise;
  QfExtents values, shape;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &condition));
  QF_TRY(check_boolean(&condition.format, "operand 0"));
  QF_TRY(qf_read_like_result(l, 1, QF_ANY_RANK, &then));
  QF_TRY(qf_read_like_result(l, 2, QF_ANY_RANK, &otherwise));
  QF_TRY(qf_broadcast_extents(&then.shape, &otherwise.shape, &values));
  while (picks_rows && condition.shape.rank < values.rank) QF_TRY(qf_insert_axis(l, -1, &condition));
  QF_TRY(qf_broadcast_extents(&values, &condition.shape, &shape));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue holds = qf_loop_read(&loop, condition.value), first = qf_loop_read(&loop, then.value);
  l->result = qf_loop_end(&loop, qf_select(&loop.body, holds, first, qf_loop_read(&loop, otherwise.value)));
  return QF_OK;
}

QfStatus qf_lower_select(QfLowering *l) { return lower_choice(l, true); }

QfStatus qf_lower_select_v2(QfLowering *l) { return lower_choice(l, false); }

static MlirValue cast(const QfBuilder *b, MlirValue value, const QfFormat *from, const QfFormat *to) {
  if (to->bits == 1) return negate(b, qf_is(b, value, QF_IS_EQUAL, qf_number(b, from->storage, 0)));
  if (!from->is_float && !to->is_float) return qf_resize(b, value, from->is_signed, to->bits);
  if (!from->is_float) return qf_convert(b, from->is_signed ? "sitofp" : "uitofp", value, to->storage);
  if (!to->is_float)
    return qf_resize(b, qf_convert(b, "fptosi", value, qf_integer_type(b, QF_MAX(to->bits, 32))), true, to->bits);
  return from->bits == to->bits ? value : qf_convert(b, from->bits < to->bits ? "extf" : "truncf", value, to->storage);
}

// Like the kernel, it takes no notice of scales.
QfStatus qf_lower_cast(QfLowering *l) {
  QfOperand x;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &x));
  if (qf_has_attr(l->op, "qf.fold"))
    return qf_error("it is a weight that is yet to be rounded; run tfl-post-quantize first");
  if (l->format.bits > 1 && l->format.bits < 8) return qf_error("the result has fewer than 8 bits");
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  l->result = qf_loop_end(&loop, cast(&loop.body, qf_loop_read(&loop, x.value), &x.format, &l->format));
  return QF_OK;
}
