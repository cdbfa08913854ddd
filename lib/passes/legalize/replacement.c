// Builds the ops that take another's place.
#include "passes/legalize/replacement.h"

#include "ir/tensors.h"
#include "passes/static/graph.h"
#include "recipe/pin.h"
#include "targets/support.h"

QfReplacement qf_replacement_of(QfArena *arena, MlirOperation op) {
  MlirValue result = qf_result(op, 0);
  QfReplacement r = {.arena = arena, .builder = qf_builder_before(op), .op = op, .type = qf_type_of(result)};
  r.name = qf_tensor_name(result);
  MlirOperation reader = qf_has_one_use(result) ? mlirOpOperandGetOwner(mlirValueGetFirstUse(result)) : op;
  r.is_measured = qf_is_stats_op(reader) && qf_stats_op_read(reader, &r.measured);
  return r;
}

void qf_replacement_finish(QfReplacement *r, MlirValue value) {
  MlirValue old = qf_result(r->op, 0), plain = qf_through_stats(value);
  if (!mlirValueEqual(plain, value)) mlirOperationDestroy(qf_producer(value));
  qf_tensor_set_info(plain, qf_tensor_info(old));
  mlirValueSetType(plain, mlirValueGetType(old));
  mlirValueReplaceAllUsesOfWith(old, plain);
  mlirOperationDestroy(r->op);
}

void qf_erase_unused_constants(QfArena *arena, MlirOperation root) {
  QfOps ops = qf_ops_within(arena, root);
  for (size_t i = ops.count; i-- > 0;) {
    MlirValue value = qf_result(ops.items[i], 0);
    if (value.ptr && !qf_is_computed(value)) qf_erase_if_unused(ops.items[i]);
  }
}

QfMeasured qf_measured_of(MlirValue value) {
  QfTensor tensor = {.origin = QF_CONSTANT};
  if (qf_is_f32(value) && qf_constant_of(qf_through_stats(value), &tensor.constant))
    return (QfMeasured){.range = qf_tensor_range(&tensor)};
  QfMeasured measured;
  bool is_known = qf_is_stats_op(qf_producer(value)) && qf_stats_op_read(qf_producer(value), &measured);
  return is_known ? measured : (QfMeasured){.range = QF_WHOLE_LINE};
}

void qf_name_part(QfReplacement *r, MlirValue value) {
  qf_tensor_set_name(value, qf_arena_format(r->arena, "%s/%d", r->name, r->count++), -1);
}

static MlirValue adopt(QfReplacement *r, MlirOperation op, QfMeasured measured) {
  MlirValue value = qf_result(op, 0);
  QfChoice choice;
  if (qf_pinned_choice(r->op, &choice)) qf_pin_choice(op, choice);
  qf_name_part(r, value);
  measured.by_hand = false;
  bool has_range = r->is_measured && qf_is_f32(value) && isfinite((float)qf_interval_magnitude(measured.range));
  return has_range ? qf_result(qf_stats_op_insert(value, measured), 0) : value;
}

static MlirType tensor_type(const QfTensorType *type) {
  return qf_tensor_type_get(type->rank, type->shape, type->element);
}

MlirValue qf_emit_op(QfReplacement *r, QfOpSpec spec, QfTensorType type, QfMeasured measured) {
  MlirType result = tensor_type(&type);
  spec.results.items = &result;
  spec.results.count = 1;
  return adopt(r, qf_build(&r->builder, spec), measured);
}

MlirValue qf_emit_copy(QfReplacement *r, QfTensorType type, QfMeasured measured) {
  MlirOperation copy = mlirOperationClone(r->op);
  mlirBlockInsertOwnedOperationBefore(r->builder.block, r->op, copy);
  mlirValueSetType(qf_result(copy, 0), tensor_type(&type));
  return adopt(r, copy, measured);
}

static MlirValue emit_constant(QfReplacement *r, MlirType type, MlirAttribute elements) {
  MlirValue value = qf_build_constant(&r->builder, type, elements);
  qf_name_part(r, value);
  return value;
}

MlirValue qf_emit_shaped_ints(QfReplacement *r, const int64_t *items, QfTensorType like) {
  int32_t *narrow = QF_NEW(r->arena, int32_t, (size_t)like.count);
  for (int64_t i = 0; i < like.count; i++) narrow[i] = (int32_t)items[i];
  like.element = mlirIntegerTypeGet(r->builder.context, 32);
  MlirType type = tensor_type(&like);
  return emit_constant(r, type, qf_elements_copy(type, narrow, (size_t)like.count * sizeof *narrow, "indices"));
}

MlirValue qf_emit_ints(QfReplacement *r, const int64_t *items, int count, int rows) {
  QfTensorType like = {.rank = rows ? 2 : 1, .shape = {rows ? rows : count, rows ? count / rows : 0}, .count = count};
  return qf_emit_shaped_ints(r, items, like);
}

MlirValue qf_emit_floats(QfReplacement *r, const float *items, QfTensorType like) {
  MlirType type = tensor_type(&like);
  return emit_constant(r, type, qf_elements_copy(type, items, (size_t)like.count * sizeof *items, "floats"));
}

MlirValue qf_emit_splat(QfReplacement *r, int rank, const int64_t *shape, float value) {
  MlirType type = qf_tensor_type_get(rank, shape, mlirF32TypeGet(r->builder.context));
  return emit_constant(r, type, mlirDenseElementsAttrFloatSplatGet(type, value));
}

MlirValue qf_emit_reshape(QfReplacement *r, MlirValue value, int rank, const int64_t *shape) {
  QfTensorType type = qf_type_of(value);
  int unknown = 0;
  type.rank = rank;
  for (int i = 0; i < rank; i++) unknown += (type.shape[i] = shape[i]) < 0;
  if (!type.element.ptr || unknown > 1) return (MlirValue){0};
  MlirValue sizes = qf_emit_ints(r, shape, rank, 0);
  return qf_emit_op(r, (QfOpSpec){.name = "tfl.reshape", .operands = QF_VALUES(value, sizes)}, type,
                    qf_measured_of(value));
}

MlirValue qf_emit_pad(QfReplacement *r, MlirValue value, const int64_t *paddings) {
  QfTensorType type = qf_type_of(value);
  for (ptrdiff_t i = 0; i < type.rank; i++)
    if (type.shape[i] >= 0) type.shape[i] += paddings[2 * i] + paddings[2 * i + 1];
  MlirValue amounts = qf_emit_ints(r, paddings, 2 * type.rank, type.rank);
  return qf_emit_op(r, (QfOpSpec){.name = "tfl.pad", .operands = QF_VALUES(value, amounts)}, type,
                    qf_measured_of(value));
}
