// The converter's options for custom ops: `CODE=VALUE,CODE=VALUE`.
#ifndef QF_PASSES_WEIGHTS_CUSTOM_OPS_H
#define QF_PASSES_WEIGHTS_CUSTOM_OPS_H

#include "ir/ops.h"
#include "support/options.h"

// NULL unless the op is a custom op.
const char *qf_custom_code(MlirOperation op);

// Values are operand indices joined by `-`.
QfStatus qf_check_custom_operands(const QfStrings *entries);
// The operands that the entries give for the op.
uint64_t qf_custom_operands(const QfStrings *entries, MlirOperation op);

// Values are `true` or `false`.
QfStatus qf_check_custom_flags(const QfStrings *entries);
bool qf_custom_flag(const QfStrings *entries, MlirOperation op, bool fallback);

#endif
