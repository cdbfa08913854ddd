// Lowers fully connected layers and batched matrix products.
#include <string.h>

#include "lowering/families.h"
#include "lowering/products.h"

static void swap_last_axes(const QfBuilder *b, QfOperand *operand) {
  int rank = operand->shape.rank;
  int64_t order[QF_MAX_LOWERED_RANK];
  for (int i = 0; i < rank; i++) order[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
  operand->value = qf_transpose(b, operand->value, order);
  operand->shape = qf_extents_of(b, operand->value);
}

QfStatus qf_lower_fully_connected(QfLowering *l) {
  QfProducts layer;
  QF_TRY(qf_read_products(
      l, (QfProductOperands){.input = 0, .weights = 1, .bias = 2, .input_rank = QF_ANY_RANK, .weights_rank = 2},
      &layer));
  if (strcmp(qf_as_string(qf_attr(l->op, "weights_format"), "DEFAULT"), "DEFAULT") != 0)
    return qf_error("the weights are shuffled");
  QfExtents shape = layer.input.shape;
  QfExtent units = layer.weights.shape.axes[0], depth = layer.weights.shape.axes[1];
  QfExtent elements = qf_extent_product(l->b, &shape, shape.rank);
  bool keeps_rank = qf_read_flag(l, "keep_num_dims");
  if (!qf_extent_is_fixed(depth)) return qf_error("the weights' width must be static");
  if (!shape.rank || (qf_extent_is_fixed(elements) && elements.count % depth.count) ||
      (keeps_rank && !qf_extents_agree(shape.axes[shape.rank - 1], depth)))
    return qf_error("the weights' width does not fit the input");

  QfExtent rows = shape.rank == 2 && shape.axes[1].count == depth.count
                      ? shape.axes[0]
                      : qf_extent_quotient(l->b, elements, depth.count);
  QfExtents matrix = {2, {rows, units}};
  QF_TRY(qf_check_extents(&matrix));
  layer.input.value = qf_reshape(l->b, layer.input.value, &(QfExtents){2, {rows, depth}});
  swap_last_axes(l->b, &layer.weights);
  QfContraction op = {.plain = "linalg.matmul", .with_zero_points = "linalg.quantized_matmul"};
  qf_finish_products(l, &layer, qf_contract(l->b, &layer, op, &matrix), QF_REQUANTIZE_FLOAT64);
  shape.axes[shape.rank - 1] = units;
  if (keeps_rank) l->result = qf_reshape(l->b, l->result, &shape);
  return QF_OK;
}

static QfExtents batch_of(const QfOperand *matrices) {
  QfExtents batch = matrices->shape;
  batch.rank -= 2;
  return batch;
}

// Repeats the matrices to fill `batch`, and makes that one axis.
static QfStatus stack(const QfBuilder *b, QfOperand *matrices, const QfExtents *batch) {
  QfExtents full = *batch;
  for (int i = 2; i > 0; i--) qf_extents_add(&full, matrices->shape.axes[matrices->shape.rank - i]);
  QF_TRY(qf_check_extents(&full));
  if (!mlirTypeEqual(qf_tensor_of(&full, matrices->format.storage), mlirValueGetType(matrices->value))) {
    QfLoop loop = qf_loop_begin(b, &full);
    matrices->value = qf_loop_end(&loop, qf_loop_read(&loop, matrices->value));
  }
  matrices->shape =
      (QfExtents){3, {qf_extent_product(b, batch, batch->rank), full.axes[full.rank - 2], full.axes[full.rank - 1]}};
  if (full.rank != 3) matrices->value = qf_reshape(b, matrices->value, &matrices->shape);
  return QF_OK;
}

QfStatus qf_lower_batch_matmul(QfLowering *l) {
  QfProducts layer;
  QfProductOperands operands = {
      .input = 0, .weights = 1, .bias = -1, .input_rank = QF_ANY_RANK, .weights_rank = QF_ANY_RANK, .channel_axis = -1};
  QF_TRY(qf_read_products(l, operands, &layer));
  QfOperand *left = &layer.input, *right = &layer.weights;
  if (left->shape.rank < 2 || right->shape.rank < 2) return qf_error("both operands must have a rank of at least 2");
  if (qf_read_flag(l, "adj_x")) swap_last_axes(l->b, left);
  if (qf_read_flag(l, "adj_y")) swap_last_axes(l->b, right);

  QfExtents left_batch = batch_of(left), right_batch = batch_of(right), shape;
  QF_TRY(qf_broadcast_extents(&left_batch, &right_batch, &shape));
  QF_TRY(stack(l->b, left, &shape));
  QF_TRY(stack(l->b, right, &shape));
  if (!qf_extents_agree(left->shape.axes[2], right->shape.axes[1])) return qf_error("the matrices' inner sizes differ");
  QfExtents products = {3, {left->shape.axes[0], left->shape.axes[1], right->shape.axes[2]}};
  QF_TRY(qf_check_extents(&products));
  QfContraction op = {.plain = "linalg.batch_matmul", .with_zero_points = "linalg.quantized_batch_matmul"};
  qf_finish_products(l, &layer, qf_contract(l->b, &layer, op, &products), QF_REQUANTIZE_FIXED_FROM_FLOAT32);
  for (int i = 1; i < 3; i++) qf_extents_add(&shape, products.axes[i]);
  if (shape.rank != 3) l->result = qf_reshape(l->b, l->result, &shape);
  return QF_OK;
}
