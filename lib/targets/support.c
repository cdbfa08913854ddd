// Whether a target runs an op as it stands.
#include "targets/support.h"

#include <string.h>

#include "constants/deferred.h"
#include "ir/attributes.h"
#include "ir/tensors.h"
#include "ops/views.h"
#include "targets/hybrid.h"
#include "targets/stored_type.h"

bool qf_is_computed(MlirValue value) {
  return value.ptr && !qf_is_constant_op(qf_producer(value)) && !qf_is_deferred(value);
}

bool qf_call_has_low_bits(const QfKernelCall *call) { return call->form.bits && call->form.bits < 8; }
bool qf_call_has_channel_scales(const QfKernelCall *call) { return call->form.bits && call->form.axis >= 0; }

bool qf_call_option_is(const QfKernelCall *call, const char *name, const char *value) {
  MlirAttribute option = qf_attr(call->op, name);
  if (!option.ptr || !mlirAttributeIsAOpaque(option)) return strcmp(qf_as_string(option, ""), value) == 0;
  // The converter writes some as `#tfl<mirror_pad_attr SYMMETRIC>`.
  MlirStringRef text = mlirOpaqueAttrGetData(option);
  return memmem(text.data, text.length, value, strlen(value));
}

int64_t qf_call_stride(const QfKernelCall *call) {
  int64_t down = qf_as_int(qf_attr(call->op, "stride_h"), 1), across = qf_as_int(qf_attr(call->op, "stride_w"), 1);
  return QF_MAX(down, across);
}

bool qf_call_has_wide_indices(const QfKernelCall *call) { return qf_stored_type(qf_operand(call->op, 1)) == I64; }

bool qf_call_steps_back(const QfKernelCall *call) {
  int64_t steps[QF_MAX_TENSOR_RANK];
  size_t count;
  if (!qf_constant_ints(qf_operand(call->op, 3), steps, QF_COUNT(steps), &count)) return false;
  for (size_t i = 0; i < count; i++)
    if (steps[i] < 0) return true;
  return false;
}

bool qf_call_custom_code_starts(const QfKernelCall *call, const char *const *prefixes) {
  const char *code = qf_as_string(qf_attr(call->op, "custom_code"), "");
  while (*prefixes && strncmp(code, *prefixes, strlen(*prefixes)) != 0) prefixes++;
  return *prefixes;
}

bool qf_call_reads_sparse_tensor(const QfKernelCall *call) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(call->op); i++)
    if (qf_operand(call->op, i).ptr && qf_entry(qf_tensor_info(qf_operand(call->op, i)), "sparsity").ptr) return true;
  return false;
}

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

bool qf_is_operator(MlirOperation op) {
  const char *name = qf_op_name(op);
  if (strncmp(name, "tf", 2) != 0 && strncmp(name, "stablehlo.", strlen("stablehlo.")) != 0) return false;
  if (qf_is_no_value(op) || qf_op_is(op, "tfl.yield")) return false;
  return !qf_result(op, 0).ptr || qf_is_computed(qf_result(op, 0));
}

typedef struct {
  const char *op, *floats, *type, *rank, *constant;
} Lacks;

#define LACKS(who)                                                                           \
  {who " lacks this op", who " lacks this op for floats", who " lacks this op for its type", \
   who " lacks this op for so many axes", who " needs a constant for an operand that the model computes"}

static const Lacks target_lacks = LACKS("the target"), accelerator_lacks = LACKS("the accelerator");

// `bits` stands in for float32, unless it is 0.
static const char *listed_fault(const QfOpSupport *support, const QfKernelCall *call, unsigned bits,
                                const Lacks *lacks) {
  if (!support) return lacks->op;
  MlirValue data = qf_operand(call->op, support->data);
  uint32_t type = bits && qf_is_f32(data) ? bits : qf_stored_type(data);
  if (support->types && data.ptr && !(type & support->types)) return type == F32 ? lacks->floats : lacks->type;
  if (support->max_rank && qf_call_rank(call) > support->max_rank) return lacks->rank;
  for (intptr_t i = 0; support->constants && i < mlirOperationGetNumOperands(call->op); i++)
    if (qf_operands_have(support->constants, i) &&
        qf_is_computed(qf_look_through(qf_operand(call->op, i), QF_VIEW_DEQUANTIZE)))
      return lacks->constant;
  return NULL;
}

static const char *dequantized_weight_fault(const QfTarget *target, MlirOperation dequantize) {
  MlirValue weight = qf_operand(dequantize, 0), result = qf_result(dequantize, 0);
  if (qf_is_computed(weight) || !weight.ptr || !result.ptr) return NULL;
  QF_EACH_USE (use, result) {
    const QfKernel reader = {.target = target, .op = mlirOpOperandGetOwner(use)};
    const char *fault = qf_dequantize_fault(&reader, qf_form_of(weight));
    if (fault) return fault;
  }
  return NULL;
}

const char *qf_op_fault(const QfTarget *target, MlirOperation op) {
  if (!qf_is_operator(op)) return NULL;
  const QfKernelCall call = {.row = qf_op_row(op), .op = op};
  const QfTarget *lister = qf_op_lister(target);
  const char *fault = lister ? listed_fault(qf_op_support(lister, qf_op_name(op)), &call, 0, &target_lacks) : NULL;
  if (!fault && call.row && call.row->link == QF_LINK_DEQUANTIZE) fault = dequantized_weight_fault(target, op);
  return fault ? fault : qf_kernel_fault(target, &call, QF_WRONG);
}

const char *qf_planned_fault(const QfTarget *target, MlirOperation op, unsigned bits) {
  QfKernel kernel = qf_kernel(target, op);
  const QfKernelCall call = {.row = qf_op_row(op), .op = op, .kernel = qf_integer_trait(bits)};
  const char *fault = qf_kernel_lacks(&kernel, call.kernel, "it has no integer kernel");
  return fault || !call.row ? fault : qf_kernel_fault(target, &call, QF_AVOIDED);
}

const char *qf_why_on_cpu(const QfTarget *target, MlirOperation op, unsigned bits) {
  const QfTarget *accelerator = target->accelerator;
  if (!accelerator || !qf_is_operator(op)) return NULL;
  QfKernelCall call = {.row = qf_op_row(op), .op = op};
  const QfOpSupport *support = qf_op_support(accelerator, qf_op_name(op));
  const char *fault = listed_fault(support, &call, bits, &accelerator_lacks);
  if (!fault) fault = qf_kernel_fault(accelerator, &call, QF_WRONG);
  if (fault) return fault;
  call.kernel = qf_integer_trait(bits ? bits : (unsigned)qf_call_type(&call, support->data).bits);
  return call.kernel ? qf_kernel_fault(accelerator, &call, QF_WRONG) : NULL;
}

bool qf_has_float_op(const QfTarget *target, const char *name) {
  const QfTarget *lister = qf_op_lister(target);
  const QfOpSupport *support = lister ? qf_op_support(lister, name) : NULL;
  return !lister || (support && (!support->types || support->types & F32));
}
