// What a .tflite file knows of a value and the converter's IR does not: the tensor's name and index.
#ifndef QF_IR_TENSORS_H
#define QF_IR_TENSORS_H

#include "ir/attributes.h"

// On an op: an array with a dictionary for each result.
#define QF_TENSORS "qf.tensors"
// On a function's argument: its dictionary.
#define QF_TENSOR "qf.tensor"
// On a function: the dictionaries of the tensors that nothing uses.
#define QF_UNUSED_TENSORS_ATTR "qf.unused_tensors"
// In the dictionary of a new tensor: the index of the one whose statistics hold for it.
#define QF_MEASURED_AS "measured_as"
// Ends the name of a tensor that has factors.
#define QF_SCALED_SUFFIX "/scaled"

// The value's dictionary, or null.
MlirAttribute qf_tensor_info(MlirValue value);
// A null dictionary clears it. Does nothing to the argument of a block that is not a function's body.
void qf_tensor_set_info(MlirValue value, MlirAttribute dictionary);

// From the dictionary, or else from the location, where the converter keeps it; or "". Lives as long as the context.
const char *qf_tensor_name(MlirValue value);
// In the imported file; -1 for a tensor that was not in it.
int32_t qf_tensor_index(MlirValue value);
// Gives `value` a dictionary with only this name, and this index unless it is negative.
void qf_tensor_set_name(MlirValue value, const char *name, int32_t index);

// The index under which the value's statistics are, or -1.
int32_t qf_measured_index(MlirValue value);
// Whether its channels are those of the measured tensor times factors.
bool qf_has_factors(MlirValue value);
// In the arena. Ones if it has none; NULL if they are malformed, or not `count`.
float *qf_tensor_factors(QfArena *arena, MlirValue value, size_t count);
// Records that `value` is `origin`, which may be the same value, times a factor for each channel. It gets that one's
// name with "/scaled", and the factors, by which later passes rescale the statistics.
void qf_mark_scaled(QfArena *arena, MlirValue value, MlirValue origin, const float *factors, size_t count);
// The dictionary of `origin`, with the name alone changed in that way.
MlirAttribute qf_scaled_info(QfArena *arena, MlirValue origin);

#endif
