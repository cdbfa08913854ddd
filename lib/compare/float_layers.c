// Puts the float form of each layer beside its quantized form, so that one run shows the error of each by itself.
#include "compare/float_layers.h"

#include "constants/constant.h"
#include "ir/tensors.h"

typedef struct {
  QfArena *arena;
  const QfMatchedFunctions *twins;
  QfBuilder builder;
  QfMap copies;       // From a float value without a twin to its copy.
  QfMap dequantized;  // From a quantized value to its float form.
  QfMap shadows;
  QfMap wanted;  // The shadows themselves.
  QfOps added;
} Shadowing;

// Whether running the op twice is harmless, and needs no other function.
static bool can_copy(MlirOperation op) {
  if (mlirOperationGetNumRegions(op) || !mlirOperationGetNumResults(op)) return false;
  if (qf_has_attr(op, "then_branch") || qf_has_attr(op, "decomposition") || qf_has_attr(op, "seed")) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    QfTensorType type = qf_type_of(qf_result(op, i));
    if (type.element.ptr && type.kind == QF_ELEMENT_OTHER) return false;
  }
  return true;
}

static MlirOperation twin_op(const Shadowing *shadowing, MlirOperation op) {
  MlirValue twin = qf_counterpart(&shadowing->twins->to_quantized, qf_result(op, 0));
  return twin.ptr ? qf_producer(twin) : (MlirOperation){0};
}

// Of the forms that a value has in the quantized function, the one that `reader` takes.
static MlirValue form_read_by(MlirOperation reader, MlirValue value) {
  for (intptr_t i = 0; reader.ptr && i < mlirOperationGetNumOperands(reader); i++) {
    MlirValue operand = qf_operand(reader, i);
    if (operand.ptr && mlirValueEqual(qf_unconverted(operand), value)) return operand;
  }
  return value;
}

// What stands for an operand of a float op in the quantized function, or null.
static MlirValue stand_in(Shadowing *shadowing, MlirOperation op, MlirValue operand) {
  MlirValue twin = qf_counterpart(&shadowing->twins->to_quantized, operand);
  if (!twin.ptr) return qf_counterpart(&shadowing->copies, operand);
  MlirValue form = form_read_by(twin_op(shadowing, op), twin);
  if (!qf_is_f32(operand)) return twin;
  if (qf_is_f32(form)) return form;
  if (!qf_counterpart(&shadowing->dequantized, form).ptr) {
    MlirValue real = qf_build_dequantize(&shadowing->builder, form);
    QF_PUSH(shadowing->arena, &shadowing->added, qf_producer(real));
    qf_map_put(shadowing->arena, &shadowing->dequantized, QF_KEY(form), real.ptr);
  }
  return qf_counterpart(&shadowing->dequantized, form);
}

// The same float op on the same computed values.
static bool is_unchanged(const Shadowing *shadowing, MlirOperation op, MlirOperation twin) {
  if (!qf_op_is(twin, qf_op_name(op)) || !qf_is_f32(qf_result(twin, 0))) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = qf_operand(op, i);
    if (!qf_is_f32(operand)) continue;
    if (!qf_counterpart(&shadowing->twins->to_quantized, operand).ptr || !qf_is_f32(qf_operand(twin, i))) return false;
  }
  return true;
}

static MlirOperation copy_op(Shadowing *shadowing, MlirOperation op) {
  intptr_t count = mlirOperationGetNumOperands(op);
  MlirValue *operands = QF_NEW(shadowing->arena, MlirValue, (size_t)count);
  for (intptr_t i = 0; i < count; i++) {
    operands[i] = stand_in(shadowing, op, mlirOperationGetOperand(op, i));
    if (!operands[i].ptr) return (MlirOperation){0};
  }
  MlirOperation copy = mlirOperationClone(op);
  mlirOperationSetOperands(copy, count, operands);
  mlirBlockInsertOwnedOperationBefore(shadowing->builder.block, shadowing->builder.before, copy);
  for (intptr_t i = 0; qf_result(copy, i).ptr; i++) qf_tensor_set_name(qf_result(copy, i), "shadow", -1);
  QF_PUSH(shadowing->arena, &shadowing->added, copy);
  return copy;
}

static void shadow_op(Shadowing *shadowing, MlirOperation op) {
  MlirOperation twin = twin_op(shadowing, op);
  MlirOperation copy = is_unchanged(shadowing, op, twin) ? twin : copy_op(shadowing, op);
  for (intptr_t i = 0; qf_result(copy, i).ptr && qf_result(op, i).ptr; i++) {
    MlirValue result = qf_result(op, i), twin_result = qf_counterpart(&shadowing->twins->to_quantized, result);
    if (!twin_result.ptr) {
      qf_map_put(shadowing->arena, &shadowing->copies, QF_KEY(result), qf_result(copy, i).ptr);
    } else if (qf_is_f32(result)) {
      qf_map_put(shadowing->arena, &shadowing->shadows, QF_KEY(twin_result), qf_result(copy, i).ptr);
      qf_map_add(shadowing->arena, &shadowing->wanted, QF_KEY(copy));
    }
  }
}

QfMap qf_add_float_layers(QfArena *arena, const QfMatchedFunctions *twins) {
  Shadowing shadowing = {
      .arena = arena, .twins = twins, .builder = qf_builder_before(qf_function_return(twins->quantized))};
  QF_EACH_OP (op, qf_op_block(twins->original, 0)) {
    if (can_copy(op)) shadow_op(&shadowing, op);
  }
  for (size_t i = shadowing.added.count; i-- > 0;) {
    MlirOperation op = shadowing.added.items[i];
    if (qf_map_add(arena, &shadowing.wanted, QF_KEY(op))) qf_erase_if_unused(op);
  }
  return shadowing.shadows;
}
