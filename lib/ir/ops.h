// Looking at ops and values. Nothing verifies unregistered ops, so each function takes null handles and wrong indices.
#ifndef QF_IR_OPS_H
#define QF_IR_OPS_H

#include <mlir-c/IR.h>

#include "support/memory.h"

typedef QF_VEC(MlirOperation) QfOps;
typedef QF_VEC(MlirValue) QfValues;

static inline MlirStringRef qf_ref(const char *string) { return mlirStringRefCreateFromCString(string); }
bool qf_ref_is(MlirStringRef ref, const char *string);

// Lives as long as the context. "" for a null op.
const char *qf_op_name(MlirOperation op);
bool qf_op_is(MlirOperation op, const char *name);
// The ops of MLIR's own structure.
static inline bool qf_is_function(MlirOperation op) { return qf_op_is(op, "func.func"); }
static inline bool qf_is_call(MlirOperation op) { return qf_op_is(op, "func.call"); }
static inline bool qf_is_return(MlirOperation op) { return qf_op_is(op, "func.return"); }
// The op whose result stands for an absent operand.
static inline bool qf_is_no_value(MlirOperation op) { return qf_op_is(op, "tfl.no_value"); }
// The op that gives a tensor with no plain elements, such as a sparse one.
#define QF_OPAQUE_OP "qf.opaque"
static inline bool qf_is_opaque(MlirOperation op) { return qf_op_is(op, QF_OPAQUE_OP); }
// An op that is known only by its `custom_code`.
static inline bool qf_is_custom(MlirOperation op) { return qf_op_is(op, "tfl.custom"); }
// Null if there is no such operand, or it is absent (of type `none`).
MlirValue qf_operand(MlirOperation op, intptr_t index);
// Null if there is no such result.
MlirValue qf_result(MlirOperation op, intptr_t index);
// Null for a block argument.
MlirOperation qf_producer(MlirValue value);
static inline bool qf_is_used(MlirValue value) { return value.ptr && mlirValueGetFirstUse(value).ptr; }
bool qf_has_one_use(MlirValue value);
// Destroys the op if none of its results is used, and says whether it did.
bool qf_erase_if_unused(MlirOperation op);

// The first block of a region of the op, or null.
MlirBlock qf_op_block(MlirOperation op, intptr_t region);
// Every op below `root`, each before those in its regions. The list stays valid while the IR changes.
QfOps qf_ops_within(QfArena *arena, MlirOperation root);
// The functions of a module, in order, so that item i is subgraph i; or `root` itself, if it is a function.
QfOps qf_functions(QfArena *arena, MlirOperation root);
// The function that is or holds `op`, or null.
MlirOperation qf_function_of(MlirOperation op);
// The function's `func.return`, or null for a declaration.
MlirOperation qf_function_return(MlirOperation function);
// Sets the function's type from its arguments and the values that it returns.
void qf_function_update_type(MlirOperation function);

static inline MlirOperation qf_first_op(MlirBlock block) {
  return block.ptr ? mlirBlockGetFirstOperation(block) : (MlirOperation){0};
}
static inline MlirOperation qf_next_op(MlirOperation op) { return op.ptr ? mlirOperationGetNextInBlock(op) : op; }
static inline MlirOpOperand qf_next_use(MlirOpOperand use) { return use.ptr ? mlirOpOperandGetNextUse(use) : use; }

// The body may erase or move the current op, and does not see ops that it inserts right after it.
#define QF_EACH_OP(op, block)                                                       \
  for (MlirOperation op = qf_first_op(block), op##_next = qf_next_op(op); (op).ptr; \
       (op) = op##_next, op##_next = qf_next_op(op))
// The body may redirect the current use.
#define QF_EACH_USE(use, value)                                                                   \
  for (MlirOpOperand use = mlirValueGetFirstUse(value), use##_next = qf_next_use(use); (use).ptr; \
       (use) = use##_next, use##_next = qf_next_use(use))

#endif
