// Finds the malformed ops with weights, which no verifier knows.
#include "passes/weights/check.h"

#include "constants/constant.h"
#include "targets/target.h"

static const char *fault_of(const QfOpRow *row, const QfKernel *kernel) {
  MlirOperation op = kernel->op;
  // An LSTM may lack its first gate, but no op lacks all of its weights.
  bool has_weights = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = qf_operand(op, i);
    if (operand.ptr && !qf_type_of(operand).element.ptr) return "has an operand that is not a tensor";
    has_weights |= operand.ptr && qf_operands_have(row->weights & ~kernel->float_weights, i);
    QfConstant constant;
    bool is_weight = qf_operands_have(row->weights, i) && qf_is_f32(operand) && qf_is_constant_op(qf_producer(operand));
    if (is_weight && !qf_has_attr(qf_producer(operand), QF_VARIABLE) && !qf_constant_of(operand, &constant))
      return "has a weight whose value is missing, or does not fit its type";
  }
  if (!qf_operand(op, row->input).ptr) return "has no input";
  if (!has_weights) return "has no weights";
  return qf_type_of(qf_result(op, 0)).element.ptr ? NULL : "has no tensor as its result";
}

void qf_check_weight_ops(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    const QfOpRow *row = qf_op_row(*op);
    if (!row || !row->weights) continue;
    QfKernel kernel = qf_kernel(qf_job_target(run->job), *op);
    const char *fault = kernel.traits & QF_QUANTIZES ? fault_of(row, &kernel) : NULL;
    if (fault) qf_pass_fail(run, *op, "%s", fault);
  }
}
