// Whether a target runs an op as it stands, and the questions that its faults ask about an op.
#ifndef QF_TARGETS_SUPPORT_H
#define QF_TARGETS_SUPPORT_H

#include "ir/types.h"
#include "targets/target.h"

// Why the target cannot run the op with the types and options that it has now, or NULL. Scales are qf-verify's matter.
const char *qf_op_fault(const QfTarget *target, MlirOperation op);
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
// Whether it has a fused activation.
bool qf_call_has_activation(const QfKernelCall *call);
// Whether its first two operands differ in shape.
bool qf_call_broadcasts(const QfKernelCall *call);
// The highest among its operands and results.
int qf_call_rank(const QfKernelCall *call);
// Whether an LSTM has peepholes, a projection or layer norms, or lacks its input gate.
bool qf_call_is_lstm_variant(const QfKernelCall *call);

#endif
