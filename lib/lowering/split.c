// Lowers the ops that cut a tensor into several. Each result is a slice.
#include "lowering/families.h"

typedef struct {
  QfOperand whole;
  int axis;
  int64_t length, count;
} Split;

static QfStatus read_split(QfLowering *l, int operand, int64_t axis, Split *split) {
  QF_TRY(qf_read_like_result(l, operand, QF_ANY_RANK, &split->whole));
  QF_TRY(qf_resolve_axis(axis, split->whole.shape.rank, &split->axis));
  split->length = split->whole.shape.axes[split->axis].count;
  split->count = mlirOperationGetNumResults(l->op);
  return split->length < 1 ? qf_error("the axis that it cuts must be static") : QF_OK;
}

static QfStatus take_part(QfLowering *l, const Split *split, int64_t start, int64_t length) {
  QfSlice slice = {.shape = split->whole.shape};
  for (int i = 0; i < slice.shape.rank; i++) slice.strides[i] = 1;
  slice.offsets[split->axis] = start;
  slice.shape.axes[split->axis].count = length;
  QF_TRY(qf_check_extents(&slice.shape));
  l->result = qf_extract_slice(l->b, split->whole.value, &slice);
  return QF_OK;
}

QfStatus qf_lower_split(QfLowering *l) {
  QfIndices axis;
  Split split;
  QF_TRY(qf_read_indices(l, 0, 1, &axis));
  QF_TRY(read_split(l, 1, axis.items[0], &split));
  if (split.length % split.count) return qf_error("the axis does not divide into that many results");
  return take_part(l, &split, l->position * (split.length / split.count), split.length / split.count);
}

// One of the sizes may be -1, for what the others leave.
QfStatus qf_lower_split_v(QfLowering *l) {
  QfIndices axis;
  Split split;
  QF_TRY(qf_read_indices(l, 2, 1, &axis));
  QF_TRY(read_split(l, 0, axis.items[0], &split));
  QfConstant sizes;
  if (!qf_constant_of(qf_operand(l->op, 1), &sizes) || sizes.type.kind != QF_ELEMENT_INT ||
      sizes.type.count != split.count)
    return qf_error("operand 1 is not a constant with a size for each result");
  int64_t rest = split.length, open = 0, start = 0, length = 0;
  for (int64_t i = 0; i < split.count; i++) {
    int64_t size = qf_constant_int(&sizes, i);
    if (size < -1 || size > rest) return qf_error("the sizes do not add up to the axis's");
    open += size == -1;
    rest -= QF_MAX(size, 0);
  }
  if (open > 1 || (rest && !open)) return qf_error("the sizes do not add up to the axis's");
  for (int64_t i = 0; i <= l->position; i++) {
    start += length;
    length = qf_constant_int(&sizes, i) == -1 ? rest : qf_constant_int(&sizes, i);
  }
  return take_part(l, &split, start, length);
}

QfStatus qf_lower_unpack(QfLowering *l) {
  int64_t axis;
  Split split;
  QF_TRY(qf_read_int(l, "axis", INT32_MIN, &axis));
  QF_TRY(read_split(l, 0, axis, &split));
  if (split.length != split.count) return qf_error("it does not have a result for each element of the axis");
  QF_TRY(take_part(l, &split, l->position, 1));
  QfExtents shape = {0};
  for (int i = 0; i < split.whole.shape.rank; i++)
    if (i != split.axis) qf_extents_add(&shape, split.whole.shape.axes[i]);
  l->result = qf_reshape(l->b, l->result, &shape);
  return QF_OK;
}
