// Other forms of the ops that only move values.
#include <string.h>

#include "passes/legalize/replacement.h"

// More copies than this would take more room as operands than the op saves.
enum { MAX_COPIES = 1024, MAX_INDICES = 1 << 16 };

// Each value comes out as it went in, so the result's range serves every step.
static MlirValue emit_join(QfReplacement *r, const MlirValue *parts, size_t count, int axis) {
  if (count == 1) return parts[0];
  QfTensorType type = qf_type_of(parts[0]);
  for (size_t i = 1; i < count; i++) {
    int64_t size = qf_type_of(parts[i]).shape[axis];
    type.shape[axis] = size < 0 || type.shape[axis] < 0 ? -1 : type.shape[axis] + size;
  }
  const MlirNamedAttribute fields[] = {qf_int_field(r, "axis", axis), qf_no_activation(r)};
  QfOpSpec spec = {.name = "tfl.concatenation", .operands = {parts, count}, .attributes = {fields, QF_COUNT(fields)}};
  return qf_emit_op(r, spec, type, r->measured);
}

// About the square root of the parts go into each group, so that each value is copied only twice.
static MlirValue join_in_groups(QfReplacement *r) {
  size_t count = (size_t)mlirOperationGetNumOperands(r->op), size = (size_t)ceil(sqrt((double)count)), groups = 0;
  int64_t axis = qf_as_int(qf_attr(r->op, "axis"), 0);
  if (axis < 0) axis += r->type.rank;
  if (count <= 2 || axis < 0 || axis >= r->type.rank) return (MlirValue){0};
  MlirValue *parts = QF_NEW(r->arena, MlirValue, count);
  for (size_t i = 0; i < count; i++) parts[i] = qf_old_operand(r, (intptr_t)i);
  for (size_t i = 0; i < count; i++)
    if (qf_type_of(parts[i]).rank != r->type.rank) return (MlirValue){0};
  for (size_t i = 0; i < count; i += size)
    parts[groups++] = emit_join(r, parts + i, QF_MIN(size, count - i), (int)axis);
  MlirValue whole = emit_join(r, parts, groups, (int)axis);
  qf_set_attr(qf_emitted_op(whole), "fused_activation_function", qf_attr(r->op, "fused_activation_function"));
  return whole;
}

static MlirValue tile_as_joins(QfReplacement *r) {
  int64_t copies[QF_MAX_TENSOR_RANK];
  size_t rank;
  MlirValue source = qf_old_operand(r, 0), value = source;
  if (!qf_constant_ints(qf_old_operand(r, 1), copies, QF_COUNT(copies), &rank) || (int)rank != qf_type_of(value).rank)
    return (MlirValue){0};
  for (int axis = (int)rank; axis-- > 0;) {
    if (copies[axis] < 1 || copies[axis] > MAX_COPIES) return (MlirValue){0};
    MlirValue *parts = QF_NEW(r->arena, MlirValue, (size_t)copies[axis]);
    for (int64_t i = 0; i < copies[axis]; i++) parts[i] = value;
    value = emit_join(r, parts, (size_t)copies[axis], axis);
  }
  return mlirValueEqual(value, source) ? qf_emit_reshape(r, value, r->type.rank, r->type.shape) : value;
}

static MlirValue pad_as_joins(QfReplacement *r) {
  int64_t paddings[2 * QF_MAX_TENSOR_RANK];
  size_t count;
  MlirValue source = qf_old_operand(r, 0), value = source, given = qf_through_stats(qf_old_operand(r, 2));
  QfConstant fill;
  if (!qf_is_f32(source) || qf_type_of(source).count < 1 || r->type.count < 1 ||
      !qf_constant_ints(qf_old_operand(r, 1), paddings, QF_COUNT(paddings), &count) ||
      (int)count != 2 * qf_type_of(source).rank ||
      (given.ptr && !(qf_is_f32(given) && qf_constant_of(given, &fill) && fill.type.count == 1)))
    return (MlirValue){0};
  for (size_t axis = 0; axis < count / 2; axis++) {
    MlirValue parts[3];
    size_t joined = 0;
    for (size_t side = 0; side < 2; side++) {
      QfTensorType border = qf_type_of(value);
      border.shape[axis] = paddings[2 * axis + side];
      if (border.shape[axis] < 0 || border.shape[axis] > MAX_COPIES) return (MlirValue){0};
      if (side) parts[joined++] = value;
      if (border.shape[axis])
        parts[joined++] =
            qf_emit_splat(r, border.rank, border.shape, given.ptr ? (float)qf_constant_float(&fill, 0) : 0);
    }
    value = emit_join(r, parts, joined, (int)axis);
  }
  return mlirValueEqual(value, source) ? qf_emit_reshape(r, value, r->type.rank, r->type.shape) : value;
}

static MlirValue as_reshape(QfReplacement *r) {
  return qf_emit_reshape(r, qf_old_operand(r, 0), r->type.rank, r->type.shape);
}

// The old op also takes a vector of conditions, one for each row, which the new one would read along the last axis.
static MlirValue select_with_broadcast(QfReplacement *r) {
  QfTensorType type = qf_type_of(qf_old_operand(r, 0));
  MlirValue condition = qf_old_operand(r, 0);
  if (type.rank == 1 && r->type.rank > 1) {
    for (int i = 1; i < r->type.rank; i++) type.shape[i] = 1;
    condition = qf_emit_reshape(r, condition, r->type.rank, type.shape);
  }
  if (!condition.ptr || !qf_old_operand(r, 1).ptr || !qf_old_operand(r, 2).ptr) return (MlirValue){0};
  QfOpSpec spec = {.name = "tfl.select_v2",
                   .operands = QF_VALUES(condition, qf_old_operand(r, 1), qf_old_operand(r, 2))};
  return qf_emit_op(r, spec, r->type, r->measured);
}

static MlirValue pad_first(QfReplacement *r) {
  int64_t paddings[8] = {0}, none[4] = {0};
  size_t count;
  int rank = qf_type_of(qf_old_operand(r, 0)).rank;
  if (!qf_constant_ints(qf_old_operand(r, 2), paddings + 2, QF_COUNT(none), &count) || (int)count != 2 * (rank - 2) ||
      !count || !memcmp(paddings + 2, none, sizeof none))
    return (MlirValue){0};
  MlirValue padded = qf_emit_pad(r, qf_old_operand(r, 0), paddings),
            zeros = qf_emit_ints(r, none, (int)count, rank - 2);
  MlirValue value = qf_emit_copy(r, r->type, r->measured);
  mlirOperationSetOperand(qf_emitted_op(value), 0, padded);
  mlirOperationSetOperand(qf_emitted_op(value), 2, zeros);
  return value;
}

// The items of operand 1; NULL unless it is a constant of modest size.
static const int64_t *constant_indices(QfReplacement *r) {
  MlirValue indices = qf_old_operand(r, 1);
  int64_t size = qf_type_of(indices).count;
  if (size < 1 || size > MAX_INDICES) return NULL;
  int64_t *items = QF_NEW(r->arena, int64_t, (size_t)size);
  size_t count;
  return qf_constant_ints(indices, items, (size_t)size, &count) ? items : NULL;
}

static MlirValue narrow_indices(QfReplacement *r) {
  QfTensorType type = qf_type_of(qf_old_operand(r, 1));
  const int64_t *items = type.bits == 64 ? constant_indices(r) : NULL;
  if (!items) return (MlirValue){0};
  for (int64_t i = 0; i < type.count; i++)
    if (items[i] != (int32_t)items[i]) return (MlirValue){0};
  MlirValue narrow = qf_emit_shaped_ints(r, items, type);
  MlirValue value = qf_emit_copy(r, r->type, r->measured);
  mlirOperationSetOperand(qf_emitted_op(value), 1, narrow);
  return value;
}

static MlirValue gather_by_vector(QfReplacement *r) {
  QfTensorType flat = qf_type_of(qf_old_operand(r, 0)), indices = qf_type_of(qf_old_operand(r, 1));
  int64_t axis = qf_as_int(qf_attr(r->op, "axis"), 0);
  if (axis < 0) axis += flat.rank;
  if (indices.rank < 0 || indices.rank == 1 || axis < 0 || axis >= flat.rank ||
      qf_as_int(qf_attr(r->op, "batch_dims"), 0))
    return (MlirValue){0};
  flat.shape[axis] = indices.count;
  flat.element = r->type.element;
  MlirValue vector = qf_emit_reshape(r, qf_old_operand(r, 1), 1, &indices.count);
  MlirValue rows = qf_emit_copy(r, flat, r->measured);
  mlirOperationSetOperand(qf_emitted_op(rows), 1, vector);
  return qf_emit_reshape(r, rows, r->type.rank, r->type.shape);
}

// PyTorch's transformers give their attention mask more axes by a gather of every element, in order.
static MlirValue whole_gather_as_reshape(QfReplacement *r) {
  QfTensorType source = qf_type_of(qf_old_operand(r, 0)), indices = qf_type_of(qf_old_operand(r, 1));
  int64_t depth = indices.rank > 0 ? indices.shape[indices.rank - 1] : 0;
  if (source.count < 1 || source.count != r->type.count || depth < 1 || depth > source.rank) return (MlirValue){0};
  const int64_t *items = constant_indices(r);
  if (!items) return (MlirValue){0};
  for (int64_t row = 0; row < indices.count / depth; row++) {
    for (int64_t axis = depth, rest = row; axis-- > 0; rest /= source.shape[axis])
      if (items[row * depth + axis] != rest % source.shape[axis]) return (MlirValue){0};
  }
  return as_reshape(r);
}

static bool has_bit(const QfReplacement *r, const char *mask, int axis) {
  return qf_as_int(qf_attr(r->op, mask), 0) >> axis & 1;
}

// Keeps the axes that the slice drops, with a size of 1, and drops them by a reshape.
static MlirValue slice_then_reshape(QfReplacement *r) {
  static const char *const masks[] = {"begin_mask", "end_mask", "shrink_axis_mask"};
  int64_t bounds[3][QF_MAX_TENSOR_RANK], shrunk = qf_as_int(qf_attr(r->op, "shrink_axis_mask"), 0);
  QfTensorType kept = qf_type_of(qf_old_operand(r, 0));
  size_t count;
  for (int i = 0; i < 3; i++)
    if (!qf_constant_ints(qf_old_operand(r, i + 1), bounds[i], QF_MAX_TENSOR_RANK, &count) || (int)count != kept.rank)
      return (MlirValue){0};
  if (shrunk <= 0 || shrunk >> kept.rank || __builtin_popcountll((uint64_t)shrunk) + r->type.rank != kept.rank ||
      qf_as_int(qf_attr(r->op, "ellipsis_mask"), 0) || qf_as_int(qf_attr(r->op, "new_axis_mask"), 0) ||
      qf_as_int(qf_attr(r->op, "offset"), 0))
    return (MlirValue){0};
  for (int axis = 0, next = 0; axis < kept.rank; axis++) {
    if (!has_bit(r, "shrink_axis_mask", axis)) {
      kept.shape[axis] = r->type.shape[next++];
      continue;
    }
    if (has_bit(r, "begin_mask", axis)) bounds[0][axis] = 0;
    if (bounds[0][axis] < 0 && kept.shape[axis] < 0) return (MlirValue){0};
    if (bounds[0][axis] < 0) bounds[0][axis] += kept.shape[axis];
    bounds[1][axis] = bounds[0][axis] + 1;
    bounds[2][axis] = kept.shape[axis] = 1;
  }
  MlirValue operands[3];
  for (int i = 0; i < 3; i++) operands[i] = qf_emit_ints(r, bounds[i], kept.rank, 0);
  MlirValue slice = qf_emit_copy(r, kept, r->measured);
  for (int i = 0; i < 3; i++) {
    mlirOperationSetOperand(qf_emitted_op(slice), i + 1, operands[i]);
    int64_t mask = qf_as_int(qf_attr(r->op, masks[i]), 0) & ~shrunk;
    qf_set_attr(qf_emitted_op(slice), masks[i], qf_int_attr(r->builder.context, 32, mask));
  }
  return qf_emit_reshape(r, slice, r->type.rank, r->type.shape);
}

const QfEqualForm qf_movement_forms[] = {
    {"tfl.arg_max", narrow_indices},
    {"tfl.arg_min", narrow_indices},
    {"tfl.concatenation", join_in_groups},
    {"tfl.expand_dims", as_reshape},
    {"tfl.gather", narrow_indices},
    {"tfl.gather", gather_by_vector},
    {"tfl.gather_nd", whole_gather_as_reshape},
    {"tfl.gather_nd", narrow_indices},
    {"tfl.pad", narrow_indices},
    {"tfl.pad", pad_as_joins},
    {"tfl.padv2", narrow_indices},
    {"tfl.padv2", pad_as_joins},
    {"tfl.select", select_with_broadcast},
    {"tfl.space_to_batch_nd", pad_first},
    {"tfl.squeeze", as_reshape},
    {"tfl.strided_slice", slice_then_reshape},
    {"tfl.tile", tile_as_joins},
    {0},
};
