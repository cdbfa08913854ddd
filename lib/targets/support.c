// Whether a target runs an op as it stands.
#include "targets/support.h"

#include <string.h>

#include "constants/deferred.h"
#include "ir/attributes.h"
#include "targets/stored_type.h"

bool qf_is_computed(MlirValue value) {
  return value.ptr && !qf_is_constant_op(qf_producer(value)) && !qf_is_deferred(value);
}

bool qf_call_has_low_bits(const QfKernelCall *call) { return call->form.bits && call->form.bits < 8; }
bool qf_call_has_channel_scales(const QfKernelCall *call) { return call->form.bits && call->form.axis >= 0; }

bool qf_call_has_activation(const QfKernelCall *call) {
  return strcmp(qf_as_string(qf_attr(call->op, "fused_activation_function"), "NONE"), "NONE") != 0;
}

bool qf_call_broadcasts(const QfKernelCall *call) {
  QfTensorType a = qf_call_type(call, 0), b = qf_call_type(call, 1);
  return a.rank != b.rank || (a.rank > 0 && memcmp(a.shape, b.shape, (size_t)a.rank * sizeof *a.shape) != 0);
}

int qf_call_rank(const QfKernelCall *call) {
  int rank = 0;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(call->op); i++) rank = QF_MAX(rank, qf_call_type(call, i).rank);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(call->op); i++)
    rank = QF_MAX(rank, qf_type_of(qf_result(call->op, i)).rank);
  return rank;
}

bool qf_call_is_lstm_variant(const QfKernelCall *call) {
  const uint64_t plain = QF_OPERANDS(0, 8) | QF_OPERANDS(12, 15) | QF_OPERANDS(18, 19);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(call->op); i++)
    if (qf_operands_have(plain, i) != (qf_operand(call->op, i).ptr != NULL)) return true;
  return false;
}

// Whether the op becomes an operator of the file.
static bool is_operator(MlirOperation op) {
  const char *name = qf_op_name(op);
  if (strncmp(name, "tf", 2) != 0 && strncmp(name, "stablehlo.", strlen("stablehlo.")) != 0) return false;
  if (qf_is_no_value(op) || qf_op_is(op, "tfl.yield")) return false;
  return !qf_result(op, 0).ptr || qf_is_computed(qf_result(op, 0));
}

static const char *listed_fault(const QfOpSupport *support, const QfKernelCall *call) {
  if (!support) return "the target has no such op";
  MlirValue data = qf_operand(call->op, support->data);
  if (support->types && data.ptr && !(qf_stored_type(data) & support->types))
    return "the target has no kernel for its type";
  if (support->max_rank && qf_call_rank(call) > support->max_rank) return "the target has no kernel for so many axes";
  for (intptr_t i = 0; support->constants && i < mlirOperationGetNumOperands(call->op); i++)
    if (qf_operands_have(support->constants, i) && qf_is_computed(qf_operand(call->op, i)))
      return "the target needs a constant where the model computes an operand";
  return NULL;
}

const char *qf_op_fault(const QfTarget *target, MlirOperation op) {
  if (!is_operator(op)) return NULL;
  const QfKernelCall call = {.row = qf_op_row(op), .op = op};
  const QfTarget *lister = qf_op_lister(target);
  const char *fault = lister ? listed_fault(qf_op_support(lister, qf_op_name(op)), &call) : NULL;
  return fault ? fault : qf_kernel_fault(target, &call, QF_WRONG);
}

bool qf_has_float_op(const QfTarget *target, const char *name) {
  const QfTarget *lister = qf_op_lister(target);
  const QfOpSupport *support = lister ? qf_op_support(lister, name) : NULL;
  return !lister || (support && (!support->types || support->types & F32));
}
