// qf-fix-batch: a dynamic batch becomes 1, from which the lowering works out every other size.
#include "ir/tensors.h"
#include "ir/types.h"
#include "lowering/passes.h"

static void fix_argument(QfPassRun *run, MlirOperation function, MlirValue argument) {
  QfTensorType type = qf_type_of(argument);
  if (type.rank < 1) return;
  for (int axis = 1; axis < type.rank; axis++)
    if (type.shape[axis] < 0)
      qf_pass_fail(run, function,
                   "has an input, '%s', with a dynamic size on axis %d; export the model with a fixed one",
                   qf_tensor_name(argument), axis);
  if (type.shape[0] >= 0) return;
  type.shape[0] = 1;
  mlirValueSetType(argument, qf_tensor_type_get(type.rank, type.shape, type.element));
}

// A registered op may demand the types that it has.
static bool is_read_by_model_ops(MlirValue argument) {
  QF_EACH_USE (use, argument) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (!qf_is_return(user) && !mlirTypeIDIsNull(mlirOperationGetTypeID(user))) return false;
  }
  return true;
}

static QfStatus run(QfPassRun *run) {
  QfOps functions = qf_functions(&run->arena, run->root), ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (qf_is_call(*op)) return qf_pass_error(run, *op, "must be inlined first");
  }
  QF_EACH (function, &functions) {
    MlirBlock body = qf_op_block(*function, 0);
    if (!qf_function_return(*function).ptr || mlirBlockGetNextInRegion(body).ptr) continue;
    for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
      if (is_read_by_model_ops(mlirBlockGetArgument(body, i)))
        fix_argument(run, *function, mlirBlockGetArgument(body, i));
    qf_function_update_type(*function);
  }
  return QF_OK;
}

const QfPass qf_fix_batch = {
    .name = "qf-fix-batch",
    .summary = "Take a dynamic first size of each input as 1",
    .description = "A dynamic size on another axis is an error. `qf-lower-to-linalg` then works out the sizes within.",
    .run = run,
};
