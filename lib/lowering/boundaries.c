// Turns quantized arguments and results into tensors of their storage type.
#include "lowering/boundaries.h"

#include <string.h>

bool qf_is_boundary(MlirOperation op) { return qf_is_return(op) || qf_is_call(op); }

void qf_lower_boundary_operands(const QfMap *lowered, MlirOperation op) {
  QfBuilder b = qf_builder_before(op);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue old = mlirOperationGetOperand(op, i), value = qf_lowered_value(&b, lowered, old);
    mlirOperationSetOperand(op, i, qf_cast_shape(&b, value, qf_lowered_type(mlirValueGetType(old))));
  }
}

static void retype(MlirValue value) {
  MlirType quantized = mlirValueGetType(value), storage = qf_lowered_type(quantized);
  if (mlirTypeEqual(quantized, storage)) return;
  QfBuilder b = qf_builder_after_value(value);
  MlirValue cast = qf_emit(&b, "quant.scast", &value, 1, quantized);
  mlirValueReplaceAllUsesExcept(value, cast, 1, (MlirOperation[]){qf_producer(cast)});
  mlirValueSetType(value, storage);
  QF_EACH_USE (use, cast) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (qf_op_is(user, "quant.scast")) mlirValueReplaceAllUsesOfWith(qf_result(user, 0), value);
  }
}

static void lower_signature(QfArena *arena, MlirOperation function) {
  MlirType type = mlirTypeAttrGetValue(qf_attr(function, "function_type"));
  intptr_t input_count = mlirFunctionTypeGetNumInputs(type), result_count = mlirFunctionTypeGetNumResults(type);
  MlirType *inputs = QF_NEW(arena, MlirType, (size_t)(input_count + result_count)), *results = inputs + input_count;
  for (intptr_t i = 0; i < input_count; i++) inputs[i] = qf_lowered_type(mlirFunctionTypeGetInput(type, i));
  for (intptr_t i = 0; i < result_count; i++) results[i] = qf_lowered_type(mlirFunctionTypeGetResult(type, i));
  type = mlirFunctionTypeGet(mlirTypeGetContext(type), input_count, inputs, result_count, results);
  qf_set_attr(function, "function_type", mlirTypeAttrGet(type));
  MlirBlock body = qf_op_block(function, 0);
  for (intptr_t i = 0; body.ptr && i < input_count; i++) retype(mlirBlockGetArgument(body, i));
}

void qf_lower_signatures(QfArena *arena, MlirOperation module) {
  QfOps ops = qf_ops_within(arena, module);
  QF_EACH (op, &ops) {
    if (qf_is_function(*op)) lower_signature(arena, *op);
    for (intptr_t i = 0; qf_is_boundary(*op) && i < mlirOperationGetNumResults(*op); i++) retype(qf_result(*op, i));
  }
}

static bool describes_model(MlirNamedAttribute attribute) {
  static const char *const prefixes[] = {"qf.", "tfl.", "tf.", "tf_saved_model."};
  const char *name = mlirIdentifierStr(attribute.name).data;
  for (size_t i = 0; i < QF_COUNT(prefixes); i++)
    if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return true;
  return false;
}

// `name` is a function's array with a dictionary for each argument, or for each result.
static void strip_dictionaries(QfArena *arena, MlirOperation function, const char *name) {
  MlirContext context = mlirOperationGetContext(function);
  MlirAttribute array = qf_attr(function, name), *items = QF_NEW(arena, MlirAttribute, (size_t)qf_item_count(array));
  if (!array.ptr) return;
  for (intptr_t i = 0; i < qf_item_count(array); i++) {
    items[i] = qf_item(array, i);
    for (intptr_t j = mlirDictionaryAttrGetNumElements(items[i]) - 1; j >= 0; j--) {
      MlirNamedAttribute entry = mlirDictionaryAttrGetElement(items[i], j);
      if (describes_model(entry))
        items[i] = qf_with_entry(context, items[i], mlirIdentifierStr(entry.name).data, (MlirAttribute){0});
    }
  }
  qf_set_attr(function, name, mlirArrayAttrGet(context, qf_item_count(array), items));
}

static void strip(QfArena *arena, MlirOperation op) {
  for (intptr_t i = mlirOperationGetNumDiscardableAttributes(op) - 1; i >= 0; i--) {
    MlirNamedAttribute attribute = mlirOperationGetDiscardableAttribute(op, i);
    if (describes_model(attribute))
      mlirOperationRemoveDiscardableAttributeByName(op, mlirIdentifierStr(attribute.name));
  }
  if (!qf_is_function(op)) return;
  strip_dictionaries(arena, op, "arg_attrs");
  strip_dictionaries(arena, op, "res_attrs");
}

void qf_strip_model_attributes(QfArena *arena, MlirOperation module) {
  QfOps ops = qf_ops_within(arena, module);
  strip(arena, module);
  QF_EACH (op, &ops) strip(arena, *op);
}
