// Lowers the ops that pick elements by indices that the model computes. An index out of range, at which the kernels
// stop, counts as the nearest one in range.
#include "lowering/arithmetic.h"
#include "lowering/families.h"

static QfStatus read_index_operand(QfLowering *l, int position, QfOperand *out_indices) {
  QF_TRY(qf_read_operand(l, position, QF_ANY_RANK, out_indices));
  const QfFormat *format = &out_indices->format;
  return format->is_signed && !format->is_quantized ? QF_OK
                                                    : qf_error("operand %d does not hold plain integers", position);
}

static MlirValue index_within(const QfBuilder *b, MlirValue integer, QfExtent extent) {
  MlirType index_type = mlirIndexTypeGet(b->context);
  MlirValue index = qf_arith_by(b, "maxsi", qf_convert(b, "index_cast", integer, index_type), 0);
  return qf_arith(b, "minsi", index, qf_extent_value(b, qf_extent_sum(b, extent, qf_fixed_extent(-1))));
}

static QfStatus add_axes(QfExtents *shape, const QfExtents *from, int first, int end) {
  if (shape->rank + end - first > QF_MAX_LOWERED_RANK)
    return qf_error("the result has a rank above %d", QF_MAX_LOWERED_RANK);
  for (int i = first; i < end; i++) qf_extents_add(shape, from->axes[i]);
  return qf_check_extents(shape);
}

// The first `batch` axes of the table and of the indices go together.
static QfStatus gather(QfLowering *l, const QfOperand *table, const QfOperand *indices, int axis, int batch) {
  QfExtents shape = {0};
  for (int i = 0; i < batch; i++)
    if (!qf_extents_agree(table->shape.axes[i], indices->shape.axes[i]))
      return qf_error("the operands differ in size on axis %d", i);
  QF_TRY(add_axes(&shape, &table->shape, 0, axis));
  QF_TRY(add_axes(&shape, &indices->shape, batch, indices->shape.rank));
  QF_TRY(add_axes(&shape, &table->shape, axis + 1, table->shape.rank));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue at[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < indices->shape.rank; i++) at[i] = qf_loop_index(&loop, i < batch ? i : axis + i - batch);
  MlirValue picked = index_within(&loop.body, qf_extract(&loop.body, indices->value, at, indices->shape.rank),
                                  table->shape.axes[axis]);
  for (int i = 0; i < table->shape.rank; i++)
    at[i] = i == axis ? picked : qf_loop_index(&loop, i < axis ? i : i + shape.rank - table->shape.rank);
  l->result = qf_loop_end(&loop, qf_extract(&loop.body, table->value, at, table->shape.rank));
  return QF_OK;
}

QfStatus qf_lower_gather(QfLowering *l) {
  QfOperand table, indices;
  int64_t position, batch = qf_as_int(qf_attr(l->op, "batch_dims"), 0);
  int axis;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &table));
  QF_TRY(read_index_operand(l, 1, &indices));
  QF_TRY(qf_read_int(l, "axis", INT32_MIN, &position));
  QF_TRY(qf_resolve_axis(position, table.shape.rank, &axis));
  if (batch < 0) batch += indices.shape.rank;
  if (batch < 0 || batch > QF_MIN(axis, indices.shape.rank)) return qf_error("'batch_dims' does not fit the operands");
  return gather(l, &table, &indices, axis, (int)batch);
}

QfStatus qf_lower_embedding_lookup(QfLowering *l) {
  QfOperand table, indices;
  QF_TRY(read_index_operand(l, 0, &indices));
  QF_TRY(l->format.is_float ? qf_read_weights_as_floats(l, 1, QF_ANY_RANK, &table)
                            : qf_read_like_result(l, 1, QF_ANY_RANK, &table));
  return table.shape.rank ? gather(l, &table, &indices, 0, 0) : qf_error("operand 1 is a scalar");
}

QfStatus qf_lower_gather_nd(QfLowering *l) {
  QfOperand table, indices;
  QfExtents shape = {0};
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &table));
  QF_TRY(read_index_operand(l, 1, &indices));
  int outer = indices.shape.rank - 1;
  int64_t depth = outer < 0 ? 0 : indices.shape.axes[outer].count;
  if (depth < 1 || depth > table.shape.rank)
    return qf_error("the last size of operand 1 does not fit the rank of operand 0");
  QF_TRY(add_axes(&shape, &indices.shape, 0, outer));
  QF_TRY(add_axes(&shape, &table.shape, (int)depth, table.shape.rank));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue row[QF_MAX_LOWERED_RANK] = {0}, at[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < outer; i++) row[i] = qf_loop_index(&loop, i);
  for (int i = 0; i < depth; i++) {
    row[outer] = qf_index(&loop.body, i);
    at[i] = index_within(&loop.body, qf_extract(&loop.body, indices.value, row, outer + 1), table.shape.axes[i]);
  }
  for (int i = (int)depth; i < table.shape.rank; i++) at[i] = qf_loop_index(&loop, outer + i - (int)depth);
  l->result = qf_loop_end(&loop, qf_extract(&loop.body, table.value, at, table.shape.rank));
  return QF_OK;
}
