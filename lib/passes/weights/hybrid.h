// Which weights a kernel with float activations reads rightly. The planner, the fold and qf-verify all ask here.
#ifndef QF_PASSES_WEIGHTS_HYBRID_H
#define QF_PASSES_WEIGHTS_HYBRID_H

#include "ir/types.h"
#include "ops/table.h"

typedef struct {
  int bits;            // 16 is float16, and 32 float32.
  int axis;            // -1 for one scale, or for blocks.
  int64_t block_size;  // 0 unless blockwise.
} QfWeightForm;

// The form in which a value is stored.
QfWeightForm qf_form_of(MlirValue value);
// "int8 per channel", "float16"
const char *qf_form_name(QfArena *arena, QfWeightForm form);

// What goes wrong if the op reads this operand in this form, with no dequantize; NULL if nothing does.
const char *qf_hybrid_fault(const QfOpRow *row, MlirOperation op, intptr_t operand, QfWeightForm form);
// Whether that is right, known to be so for a weight of its rank, and no slower than the float kernel.
bool qf_hybrid_is_best(const QfOpRow *row, MlirOperation op, intptr_t operand, QfWeightForm form);

#endif
