// Puts the float form of each layer beside its quantized form, so that one run shows the error of each by itself.
#include "compare/float_layers.h"

#include "compare/copies.h"
#include "constants/constant.h"

typedef struct {
  QfArena *arena;
  const QfMatchedFunctions *functions;
  QfBuilder builder;
  QfMap copies;         // From a float value without a match to its copy.
  QfMap dequantized;    // From a quantized value to its float form.
  QfMap float_results;  // From a quantized value to the float layer's result.
  QfMap wanted;         // The copies that those lead to.
  QfOps added;
} Copier;

static MlirOperation matched_op(const Copier *copier, MlirOperation op) {
  MlirValue match = qf_counterpart(&copier->functions->to_quantized, qf_result(op, 0));
  return match.ptr ? qf_producer(match) : (MlirOperation){0};
}

// The quantized op that has taken over the float op's work, also if that was fused with the ops after it; or null.
static MlirOperation successor(const Copier *copier, MlirOperation op) {
  enum { MAX_FUSED = 8 };
  for (int step = 0; step < MAX_FUSED && qf_is_used(qf_result(op, 0)) && !matched_op(copier, op).ptr; step++)
    op = mlirOpOperandGetOwner(mlirValueGetFirstUse(qf_result(op, 0)));
  return matched_op(copier, op);
}

// Of the forms that a value has in the quantized function, the one that `reader` takes.
static MlirValue form_read_by(MlirOperation reader, MlirValue value) {
  for (intptr_t i = 0; reader.ptr && i < mlirOperationGetNumOperands(reader); i++) {
    MlirValue operand = qf_operand(reader, i);
    if (operand.ptr && mlirValueEqual(qf_look_through(operand, QF_VIEW_CONVERSION), value)) return operand;
  }
  return value;
}

// What stands for an operand of a float op in the quantized function, or null.
static MlirValue stand_in(Copier *copier, MlirOperation op, MlirValue operand) {
  MlirValue match = qf_counterpart(&copier->functions->to_quantized, operand);
  if (!match.ptr) return qf_counterpart(&copier->copies, operand);
  MlirValue form = form_read_by(successor(copier, op), match);
  if (!qf_is_f32(operand)) return match;
  if (qf_is_f32(form)) return form;
  if (!qf_counterpart(&copier->dequantized, form).ptr) {
    MlirValue real = qf_build_dequantize(&copier->builder, form);
    QF_PUSH(copier->arena, &copier->added, qf_producer(real));
    qf_map_put(copier->arena, &copier->dequantized, QF_KEY(form), real.ptr);
  }
  return qf_counterpart(&copier->dequantized, form);
}

// The same float op on the same computed values.
static bool is_unchanged(const Copier *copier, MlirOperation op, MlirOperation match) {
  if (!qf_op_is(match, qf_op_name(op)) || !qf_is_f32(qf_result(match, 0))) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = qf_operand(op, i);
    if (!qf_is_f32(operand)) continue;
    if (!qf_counterpart(&copier->functions->to_quantized, operand).ptr || !qf_is_f32(qf_operand(match, i)))
      return false;
  }
  return true;
}

static MlirOperation copy_op(Copier *copier, MlirOperation op) {
  intptr_t count = mlirOperationGetNumOperands(op);
  MlirValue *operands = QF_NEW(copier->arena, MlirValue, (size_t)count);
  for (intptr_t i = 0; i < count; i++) {
    operands[i] = stand_in(copier, op, mlirOperationGetOperand(op, i));
    if (!operands[i].ptr) return (MlirOperation){0};
  }
  MlirOperation copy = qf_build_copy(&copier->builder, op, operands);
  QF_PUSH(copier->arena, &copier->added, copy);
  return copy;
}

static void add_float_op(Copier *copier, MlirOperation op) {
  MlirOperation match = matched_op(copier, op);
  MlirOperation copy = is_unchanged(copier, op, match) ? match : copy_op(copier, op);
  for (intptr_t i = 0; qf_result(copy, i).ptr && qf_result(op, i).ptr; i++) {
    MlirValue result = qf_result(op, i), matched_result = qf_counterpart(&copier->functions->to_quantized, result);
    if (!matched_result.ptr) {
      qf_map_put(copier->arena, &copier->copies, QF_KEY(result), qf_result(copy, i).ptr);
    } else if (qf_is_f32(result)) {
      qf_map_put(copier->arena, &copier->float_results, QF_KEY(matched_result), qf_result(copy, i).ptr);
      qf_map_add(copier->arena, &copier->wanted, QF_KEY(copy));
    }
  }
}

QfMap qf_add_float_layers(QfArena *arena, const QfMatchedFunctions *functions) {
  Copier copier = {
      .arena = arena, .functions = functions, .builder = qf_builder_before(qf_function_return(functions->quantized))};
  QF_EACH_OP (op, qf_op_block(functions->original, 0)) {
    if (qf_can_copy(op)) add_float_op(&copier, op);
  }
  for (size_t i = copier.added.count; i-- > 0;) {
    MlirOperation op = copier.added.items[i];
    if (qf_map_add(arena, &copier.wanted, QF_KEY(op))) qf_erase_if_unused(op);
  }
  return copier.float_results;
}
