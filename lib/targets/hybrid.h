// Which weights a kernel with float activations reads rightly. The planner, the fold and qf-verify all ask here.
#ifndef QF_TARGETS_HYBRID_H
#define QF_TARGETS_HYBRID_H

#include "ir/types.h"
#include "targets/target.h"

// The form in which a value is stored.
QfWeightForm qf_form_of(MlirValue value);
// "int8 per channel", "float16"
const char *qf_form_name(QfArena *arena, QfWeightForm form);

// What goes wrong if the kernel's op, which has weights, reads this operand in this form with no dequantize; or NULL.
const char *qf_hybrid_fault(const QfKernel *kernel, intptr_t operand, QfWeightForm form);
// Whether that is right, and nothing that the target avoids.
bool qf_hybrid_is_best(const QfKernel *kernel, intptr_t operand, QfWeightForm form);
// What goes wrong if the kernel's op reads a weight in this form through a dequantize; or NULL.
const char *qf_dequantize_fault(const QfKernel *kernel, QfWeightForm form);

#endif
