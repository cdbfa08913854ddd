// Tensors' names and indices, kept in `qf.*` attributes.
#include "ir/tensors.h"

#include <math.h>
#include <mlir-c/Dialect/Func.h>
#include <stdlib.h>

#define FACTORS "factors"

// The function whose argument the value is, or null.
static MlirOperation function_taking(MlirValue value) {
  if (!value.ptr || !mlirValueIsABlockArgument(value)) return (MlirOperation){0};
  MlirBlock block = mlirBlockArgumentGetOwner(value);
  MlirOperation parent = mlirBlockGetParentOperation(block);
  return qf_is_function(parent) && mlirBlockEqual(block, qf_op_block(parent, 0)) ? parent : (MlirOperation){0};
}

MlirAttribute qf_tensor_info(MlirValue value) {
  MlirOperation op = qf_producer(value), function = function_taking(value);
  MlirAttribute info = {0};
  if (op.ptr) info = qf_item(qf_attr(op, QF_TENSORS), mlirOpResultGetResultNumber(value));
  if (function.ptr)
    info = qf_entry(qf_item(qf_attr(function, "arg_attrs"), mlirBlockArgumentGetArgNumber(value)), QF_TENSOR);
  return info.ptr && mlirAttributeIsADictionary(info) && mlirDictionaryAttrGetNumElements(info) ? info
                                                                                                : (MlirAttribute){0};
}

static void set_result_info(MlirOperation op, MlirValue value, MlirAttribute dictionary, MlirAttribute empty) {
  intptr_t count = mlirOperationGetNumResults(op);
  MlirAttribute *items = qf_alloc((size_t)count, sizeof *items);
  bool any = false;
  for (intptr_t i = 0; i < count; i++) {
    items[i] = i == mlirOpResultGetResultNumber(value) ? dictionary : qf_tensor_info(qf_result(op, i));
    any = any || items[i].ptr;
    if (!items[i].ptr) items[i] = empty;
  }
  qf_set_attr(op, QF_TENSORS, any ? mlirArrayAttrGet(mlirOperationGetContext(op), count, items) : (MlirAttribute){0});
  free(items);
}

void qf_tensor_set_info(MlirValue value, MlirAttribute dictionary) {
  if (!dictionary.ptr && !qf_tensor_info(value).ptr) return;
  MlirAttribute empty = mlirDictionaryAttrGet(mlirValueGetContext(value), 0, NULL);
  MlirOperation op = qf_producer(value), function = function_taking(value);
  if (op.ptr) set_result_info(op, value, dictionary, empty);
  if (function.ptr)
    mlirFuncSetArgAttr(function, mlirBlockArgumentGetArgNumber(value), qf_ref(QF_TENSOR),
                       dictionary.ptr ? dictionary : empty);
}

const char *qf_tensor_name(MlirValue value) {
  const char *name = qf_as_string(qf_entry(qf_tensor_info(value), "name"), NULL);
  if (name || !value.ptr) return name ? name : "";
  MlirLocation location = mlirValueGetLocation(value);
  MlirStringRef located =
      mlirLocationIsAName(location) ? mlirIdentifierStr(mlirLocationNameGetName(location)) : (MlirStringRef){0};
  return located.length ? located.data : "";
}

int32_t qf_tensor_index(MlirValue value) {
  int64_t index = qf_as_int(qf_entry(qf_tensor_info(value), "index"), -1);
  return index >= 0 && index <= INT32_MAX ? (int32_t)index : -1;
}

void qf_tensor_set_name(MlirValue value, const char *name, int32_t index) {
  MlirContext context = mlirValueGetContext(value);
  MlirNamedAttribute entries[] = {qf_named("name", qf_string_attr(context, name)),
                                  qf_named("index", qf_int_attr(context, 32, index))};
  qf_tensor_set_info(value, mlirDictionaryAttrGet(context, index < 0 ? 1 : 2, entries));
}

int32_t qf_measured_index(MlirValue value) {
  int64_t index = qf_as_int(qf_entry(qf_tensor_info(value), QF_MEASURED_AS), qf_tensor_index(value));
  return index >= 0 && index <= INT32_MAX ? (int32_t)index : -1;
}

bool qf_has_factors(MlirValue value) { return qf_entry(qf_tensor_info(value), FACTORS).ptr; }

float *qf_tensor_factors(QfArena *arena, MlirValue value, size_t count) {
  MlirAttribute stored = qf_entry(qf_tensor_info(value), FACTORS);
  if (stored.ptr && (!mlirAttributeIsADenseF32Array(stored) || mlirDenseArrayGetNumElements(stored) != (intptr_t)count))
    return NULL;
  float *factors = QF_NEW(arena, float, count);
  for (size_t i = 0; i < count; i++) {
    factors[i] = stored.ptr ? mlirDenseF32ArrayGetElement(stored, (intptr_t)i) : 1;
    if (!isfinite(factors[i])) return NULL;
  }
  return factors;
}

MlirAttribute qf_scaled_info(QfArena *arena, MlirValue origin) {
  MlirContext context = mlirValueGetContext(origin);
  const char *name = qf_arena_format(arena, "%s" QF_SCALED_SUFFIX, qf_tensor_name(origin));
  return qf_with_entry(context, qf_tensor_info(origin), "name", qf_string_attr(context, name));
}

void qf_mark_scaled(QfArena *arena, MlirValue value, MlirValue origin, const float *factors, size_t count) {
  MlirContext context = mlirValueGetContext(value);
  float *total = qf_tensor_factors(arena, origin, count);
  for (size_t i = 0; i < count; i++) total[i] *= factors[i];
  MlirAttribute info = qf_scaled_info(arena, origin);
  info = qf_with_entry(context, info, FACTORS, mlirDenseF32ArrayGet(context, (intptr_t)count, total));
  if (!mlirValueEqual(value, origin)) {
    info = qf_with_entry(context, info, QF_MEASURED_AS, qf_int_attr(context, 32, qf_measured_index(origin)));
    info = qf_with_entry(context, info, "index", (MlirAttribute){0});
    info = qf_with_entry(context, info, "buffer", (MlirAttribute){0});
  }
  qf_tensor_set_info(value, info);
}
