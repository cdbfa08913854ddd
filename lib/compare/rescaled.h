// Finds matches for the tensors whose channels quantization has rescaled.
#ifndef QF_COMPARE_RESCALED_H
#define QF_COMPARE_RESCALED_H

#include "compare/tensor_matches.h"

bool qf_is_rescaled(MlirValue value);

// Where the quantized function has an op with weights whose result is NAME/scaled, makes the float function multiply
// NAME by the same factors, under that name, and divide again. The factors are the ratio of the two ops' weights.
// Returns whether it changed the function; the tensors must then be matched again.
bool qf_mirror_rescaling(QfArena *arena, const QfMatchedFunctions *functions);

#endif
