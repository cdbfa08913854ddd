// Looking at ops and values.
#include "ir/ops.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <string.h>

bool qf_ref_is(MlirStringRef ref, const char *string) {
  return ref.length == strlen(string) && (!ref.length || !memcmp(ref.data, string, ref.length));
}

const char *qf_op_name(MlirOperation op) {
  // The context ends the strings that it keeps with a NUL.
  MlirStringRef name = op.ptr ? mlirIdentifierStr(mlirOperationGetName(op)) : (MlirStringRef){0};
  return name.length ? name.data : "";
}

bool qf_op_is(MlirOperation op, const char *name) { return !strcmp(qf_op_name(op), name); }

MlirValue qf_operand(MlirOperation op, intptr_t index) {
  if (!op.ptr || index < 0 || index >= mlirOperationGetNumOperands(op)) return (MlirValue){0};
  MlirValue value = mlirOperationGetOperand(op, index);
  return mlirTypeIsANone(mlirValueGetType(value)) ? (MlirValue){0} : value;
}

MlirValue qf_result(MlirOperation op, intptr_t index) {
  if (!op.ptr || index < 0 || index >= mlirOperationGetNumResults(op)) return (MlirValue){0};
  return mlirOperationGetResult(op, index);
}

MlirOperation qf_producer(MlirValue value) {
  return value.ptr && mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (MlirOperation){0};
}

bool qf_has_one_use(MlirValue value) { return qf_is_used(value) && !qf_next_use(mlirValueGetFirstUse(value)).ptr; }

bool qf_erase_if_unused(MlirOperation op) {
  if (!op.ptr) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (qf_is_used(qf_result(op, i))) return false;
  mlirOperationDestroy(op);
  return true;
}

MlirBlock qf_op_block(MlirOperation op, intptr_t region) {
  if (!op.ptr || region >= mlirOperationGetNumRegions(op)) return (MlirBlock){0};
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}

static void collect(QfArena *arena, MlirOperation parent, QfOps *ops) {
  for (intptr_t region = 0; region < mlirOperationGetNumRegions(parent); region++) {
    for (MlirBlock block = qf_op_block(parent, region); block.ptr; block = mlirBlockGetNextInRegion(block)) {
      QF_EACH_OP (op, block) {
        QF_PUSH(arena, ops, op);
        collect(arena, op, ops);
      }
    }
  }
}

QfOps qf_ops_within(QfArena *arena, MlirOperation root) {
  QfOps ops = {0};
  collect(arena, root, &ops);
  return ops;
}

QfOps qf_functions(QfArena *arena, MlirOperation root) {
  QfOps functions = {0};
  if (qf_is_function(root)) {
    QF_PUSH(arena, &functions, root);
    return functions;
  }
  QF_EACH_OP (op, qf_op_block(root, 0)) {
    if (qf_is_function(op)) QF_PUSH(arena, &functions, op);
  }
  return functions;
}

MlirOperation qf_function_of(MlirOperation op) {
  while (op.ptr && !qf_is_function(op)) op = mlirOperationGetParentOperation(op);
  return op;
}

MlirOperation qf_function_return(MlirOperation function) {
  MlirBlock body = qf_op_block(function, 0);
  MlirOperation last = qf_first_op(body).ptr ? mlirBlockGetTerminator(body) : (MlirOperation){0};
  return qf_is_return(last) ? last : (MlirOperation){0};
}

void qf_function_update_type(MlirOperation function) {
  MlirOperation end = qf_function_return(function);
  if (!end.ptr) return;
  MlirBlock body = qf_op_block(function, 0);
  intptr_t inputs = mlirBlockGetNumArguments(body), results = mlirOperationGetNumOperands(end);
  QfArena arena = {0};
  MlirType *types = QF_NEW(&arena, MlirType, (size_t)(inputs + results));
  for (intptr_t i = 0; i < inputs; i++) types[i] = mlirValueGetType(mlirBlockGetArgument(body, i));
  for (intptr_t i = 0; i < results; i++) types[inputs + i] = mlirValueGetType(mlirOperationGetOperand(end, i));
  MlirType type = mlirFunctionTypeGet(mlirOperationGetContext(function), inputs, types, results, types + inputs);
  mlirOperationSetInherentAttributeByName(function, qf_ref("function_type"), mlirTypeAttrGet(type));
  qf_arena_free(&arena);
}
