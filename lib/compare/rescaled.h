// Finds matches for the tensors whose channels quantization has rescaled.
#ifndef QF_COMPARE_RESCALED_H
#define QF_COMPARE_RESCALED_H

#include "ir/ops.h"

bool qf_is_rescaled(MlirValue value);

// Where the quantized model records factors for NAME/scaled, makes the float model multiply NAME by them, under that
// name, and divide again.
void qf_mirror_rescaling(MlirModule original, MlirModule quantized);

#endif
