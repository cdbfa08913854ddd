// Whether a target runs an op as it stands, and the questions that its faults ask about an op.
#ifndef QF_TARGETS_SUPPORT_H
#define QF_TARGETS_SUPPORT_H

#include "ir/types.h"
#include "targets/target.h"

// Ends the reason of a fault that the tests do not see in the runtime itself.
#define QF_UNTRIED " (read, not tried)"

// Whether it lacks ops, or has an accelerator that does.
static inline bool qf_is_restricted(const QfTarget *target) { return qf_op_lister(target) || target->accelerator; }
// Whether the op becomes an operator of the file.
bool qf_is_operator(MlirOperation op);

// Why the target cannot run the op with the types and options that it has now, or NULL. Scales are qf-verify's matter.
const char *qf_op_fault(const QfTarget *target, MlirOperation op);
// Why a float op should not get integer activations of this width, or NULL.
const char *qf_planned_fault(const QfTarget *target, MlirOperation op, unsigned bits);
// Why the target's accelerator leaves the op to the CPU, or NULL: with activations of this width, or as it stands if 0.
const char *qf_why_on_cpu(const QfTarget *target, MlirOperation op, unsigned bits);
// Whether the target has an op of this name for float32.
bool qf_has_float_op(const QfTarget *target, const char *name);

static inline QfTensorType qf_call_type(const QfKernelCall *call, intptr_t operand) {
  return qf_type_of(qf_operand(call->op, operand));
}
// Whether the operand is there, and is computed as the model runs.
bool qf_is_computed(MlirValue value);
// Whether it is a weight that would get a scale for each channel.
bool qf_call_has_channel_scales(const QfKernelCall *call);
bool qf_call_has_low_bits(const QfKernelCall *call);
bool qf_call_option_is(const QfKernelCall *call, const char *name, const char *value);
// The larger of the two.
int64_t qf_call_stride(const QfKernelCall *call);
// Whether operand 1 is int64.
bool qf_call_has_wide_indices(const QfKernelCall *call);
// Whether a strided slice has a negative stride.
bool qf_call_steps_back(const QfKernelCall *call);
// `prefixes` ends with NULL.
bool qf_call_custom_code_starts(const QfKernelCall *call, const char *const *prefixes);
bool qf_call_reads_sparse_tensor(const QfKernelCall *call);
// Whether it has a fused activation.
bool qf_call_has_activation(const QfKernelCall *call);
// Whether its first two operands differ in shape.
bool qf_call_broadcasts(const QfKernelCall *call);
// The highest among its operands and results.
int qf_call_rank(const QfKernelCall *call);
// Whether an LSTM has peepholes, a projection or layer norms, or lacks its input gate.
bool qf_call_is_lstm_variant(const QfKernelCall *call);

#endif
