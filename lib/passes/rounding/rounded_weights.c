// Groups the ops that round one weight, and finds what they are multiplied with.
#include "passes/rounding/rounded_weights.h"

#include <string.h>

#include "passes/static/passes.h"

static bool read_layout(QfArena *arena, MlirOperation op, QfRoundedWeight *weight) {
  QfQuant quant;
  MlirValue value = qf_result(op, 0);
  QfTensorType type = qf_type_of(value);
  const QfNumberFormat *format = qf_weight_format(type.bits);
  if (!format || format->is_float || type.rank < 0 || type.count < 1 || !qf_is_view(op, QF_VIEW_QUANTIZE) ||
      !qf_quant_of(arena, mlirValueGetType(value), &quant) || quant.min != format->min || quant.max != format->max)
    return false;
  for (size_t i = 0; i < quant.count; i++)
    if (quant.zero_points[i]) return false;
  if (!qf_constant_of(qf_operand(op, 0), &weight->source) || weight->source.type.kind != QF_ELEMENT_FLOAT ||
      weight->source.type.rank != type.rank || memcmp(weight->source.type.shape, type.shape, sizeof type.shape) != 0)
    return false;
  int64_t block_size = qf_as_int(qf_attr(op, QF_BLOCK_SIZE), 0), columns = type.rank ? type.shape[type.rank - 1] : 1;
  if (block_size < 0 || (block_size && (!format->block_size || columns % block_size))) return false;
  weight->scales = block_size ? (QfScaleLayout){format, (size_t)block_size, (size_t)(type.count / block_size), true}
                              : (QfScaleLayout){format, qf_inner_size(&type, quant.axis), quant.count, false};
  weight->matrix = (QfWeightMatrix){(size_t)(type.count / columns), (size_t)columns, 1, (size_t)columns, false};
  return true;
}

static bool same_weight(const QfRoundedWeight *a, const QfRoundedWeight *b) {
  return qf_same_elements(&a->source, &b->source) && a->scales.format == b->scales.format &&
         a->scales.in_blocks == b->scales.in_blocks && a->scales.span == b->scales.span &&
         a->scales.count == b->scales.count && a->source.type.rank == b->source.type.rank &&
         !memcmp(a->source.type.shape, b->source.type.shape, sizeof a->source.type.shape);
}

// A fully connected op, or a matrix product with the weights on its right.
static bool read_product(const QfTensorType *type, const QfOpRow *row, QfWeightReader *reader, QfWeightMatrix *matrix) {
  int axis = qf_channel_axis(row, reader->op, 1);
  if (type->rank != 2 || axis < 0 || qf_as_bool(qf_attr(reader->op, "adj_x"), false)) return false;
  size_t columns = (size_t)type->shape[1 - axis];
  *matrix = (QfWeightMatrix){(size_t)type->shape[axis], columns, 1, columns, axis == 1};
  reader->patches = (QfPatchShape){1, columns, .is_matrix = true};
  return true;
}

static bool read_convolution(QfWeightReader *reader, QfWeightMatrix *matrix) {
  QfLayer layer;
  if (!qf_layer_of(reader->op, &layer) || !qf_patch_shape_of(&layer, &reader->patches)) return false;
  *matrix = (QfWeightMatrix){layer.outputs, qf_layer_columns(&layer), reader->patches.groups, layer.width,
                             layer.is_depthwise};
  return true;
}

static bool same_matrix(const QfWeightMatrix *a, const QfWeightMatrix *b) {
  return a->outputs == b->outputs && a->groups == b->groups && a->is_column_major == b->is_column_major;
}

static bool add_reader(QfArena *arena, QfRoundedWeight *weight, MlirOpOperand use) {
  QfWeightReader reader = {.op = mlirOpOperandGetOwner(use)};
  const QfOpRow *row = qf_op_row(reader.op);
  if (!row || !(row->traits & (QF_MATRIX | QF_FILTERS)) || mlirOpOperandGetOperandNumber(use) != 1) return false;
  QfLayerOperand input = qf_layer_operand(reader.op, row->input);
  if (!input.read.ptr || qf_is_from_constant(input)) return false;
  reader.input = input.read;
  reader.is_integer = qf_has_attr(reader.op, QF_INTEGER) || !qf_is_f32(input.read);
  QfWeightMatrix matrix;
  bool is_read = row->traits & QF_MATRIX ? read_product(&weight->source.type, row, &reader, &matrix)
                                         : read_convolution(&reader, &matrix);
  if (!is_read || (weight->readers.count && !same_matrix(&matrix, &weight->matrix))) return false;
  weight->matrix = matrix;
  QF_PUSH(arena, &weight->readers, reader);
  return true;
}

static void add_uses(QfArena *arena, QfRoundedWeight *weight, MlirValue value) {
  QF_EACH_USE (use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (qf_is_view(user, QF_VIEW_DEQUANTIZE) && !qf_is_f32(value) && qf_is_f32(qf_result(user, 0)))
      add_uses(arena, weight, qf_result(user, 0));
    else if (!add_reader(arena, weight, use))
      weight->has_other_use = true;
  }
}

QfRoundedWeights qf_group_rounded_weights(QfArena *arena, const MlirOperation *ops, size_t count) {
  QfRoundedWeights weights = {.items = QF_NEW(arena, QfRoundedWeight, count), .capacity = count};
  QfMap by_layout = {0};
  for (size_t i = 0; i < count; i++) {
    QfRoundedWeight found = {0};
    if (!read_layout(arena, ops[i], &found)) continue;
    uint64_t key = (uintptr_t)found.source.data ^ (uint64_t)found.scales.span << 48;
    QfRoundedWeight *weight = qf_map_get(&by_layout, key);
    if (!weight || !same_weight(weight, &found)) {
      weight = &weights.items[weights.count++];
      *weight = found;
      qf_map_put(arena, &by_layout, key, weight);
    }
    QF_PUSH(arena, &weight->ops, ops[i]);
    add_uses(arena, weight, qf_result(ops[i], 0));
  }
  return weights;
}

QfRoundedWeights qf_find_rounded_weights(QfArena *arena, MlirOperation root) {
  QfOps all = qf_ops_within(arena, root), deferred = {0};
  QF_EACH (op, &all) {
    if (mlirOperationGetNumOperands(*op) == 1 && qf_has_attr(*op, QF_FOLD)) QF_PUSH(arena, &deferred, *op);
  }
  return qf_group_rounded_weights(arena, deferred.items, deferred.count);
}

bool qf_has_integer_reader(const QfRoundedWeight *weight) {
  QF_EACH (reader, &weight->readers) {
    if (reader->is_integer) return true;
  }
  return false;
}

bool qf_reads_sequence(const QfWeightReader *reader) {
  QfTensorType input = qf_type_of(reader->input);
  return reader->patches.is_matrix && input.rank > 2 && input.count != (int64_t)reader->patches.width;
}
