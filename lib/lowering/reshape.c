// Lowers the ops that change or read a tensor's shape. Like the kernels, they take no notice of scales.
#include "lowering/families.h"

// The sizes in operand 1, or those of the result's type where the model computes that operand. -1 is unknown.
static QfStatus read_target(QfLowering *l, QfIndices *out_sizes) {
  if (qf_is_constant_op(qf_producer(qf_operand(l->op, 1)))) return qf_read_indices(l, 1, QF_ANY_RANK, out_sizes);
  QfTensorType declared = qf_type_of(qf_result(l->op, 0));
  *out_sizes = (QfIndices){.count = declared.rank};
  for (int i = 0; i < declared.rank; i++) out_sizes->items[i] = declared.shape[i];
  return declared.rank < 0 ? qf_error("neither operand 1 nor the result's type gives the new shape") : QF_OK;
}

QfStatus qf_lower_reshape(QfLowering *l) {
  QfOperand x;
  QfIndices sizes;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(read_target(l, &sizes));
  if (sizes.count > QF_MAX_LOWERED_RANK) return qf_error("the new shape has a rank above %d", QF_MAX_LOWERED_RANK);
  QfExtents shape = {0};
  int unknown = -1;
  for (int i = 0; i < sizes.count; i++) {
    if (sizes.items[i] < -1) return qf_error("the new shape has a negative size");
    if (sizes.items[i] == -1 && unknown >= 0) return qf_error("the new shape has more than one unknown size");
    if (sizes.items[i] == -1) unknown = i;
    qf_extents_add(&shape, qf_fixed_extent(i == unknown ? 1 : sizes.items[i]));
  }
  QF_TRY(qf_check_extents(&shape));
  QfExtent elements = qf_extent_product(l->b, &x.shape, x.shape.rank);
  if (unknown >= 0)
    shape.axes[unknown] = qf_extent_quotient(l->b, elements, qf_extent_product(l->b, &shape, shape.rank).count);
  if (!qf_extents_agree(elements, qf_extent_product(l->b, &shape, shape.rank)))
    return qf_error("the new shape has another number of elements");
  l->result = qf_reshape(l->b, x.value, &shape);
  return QF_OK;
}

QfStatus qf_lower_squeeze(QfLowering *l) {
  QfOperand x;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  MlirAttribute listed = qf_attr(l->op, "squeeze_dims");
  unsigned axes = 0;
  for (intptr_t i = 0; i < qf_item_count(listed); i++) {
    int axis;
    QF_TRY(qf_resolve_axis(qf_as_int(qf_item(listed, i), INT64_MAX), x.shape.rank, &axis));
    if (!qf_extents_agree(x.shape.axes[axis], qf_fixed_extent(1)))
      return qf_error("axis %d does not have size 1", axis);
    axes |= 1U << axis;
  }
  QfExtents shape = {0};
  for (int i = 0; i < x.shape.rank; i++)
    if (axes ? !(axes >> i & 1) : x.shape.axes[i].count != 1) qf_extents_add(&shape, x.shape.axes[i]);
  l->result = qf_reshape(l->b, x.value, &shape);
  return QF_OK;
}

QfStatus qf_lower_expand_dims(QfLowering *l) {
  QfOperand x;
  QfIndices axis;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, 1, &axis));
  QF_TRY(qf_insert_axis(l, axis.items[0], &x));
  l->result = x.value;
  return QF_OK;
}

QfStatus qf_lower_transpose(QfLowering *l) {
  QfOperand x;
  QfIndices order;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, x.shape.rank, &order));
  unsigned seen = 0;
  for (int i = 0; i < order.count; i++) {
    int axis;
    QF_TRY(qf_resolve_axis(order.items[i], order.count, &axis));
    if (seen >> axis & 1) return qf_error("the permutation names axis %d twice", axis);
    seen |= 1U << axis;
    order.items[i] = axis;
  }
  l->result = order.count > 1 ? qf_transpose(l->b, x.value, order.items) : x.value;
  return QF_OK;
}

QfStatus qf_lower_shape(QfLowering *l) {
  QfOperand x;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &x));
  if (l->format.is_quantized || l->format.is_float) return qf_error("the result does not hold plain integers");
  l->result = qf_extents_vector(l->b, &x.shape, l->format.storage);
  return QF_OK;
}
