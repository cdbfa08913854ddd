// What a .tflite file knows of a value and the converter's IR does not: the tensor's name and index.
#ifndef QF_IR_TENSORS_H
#define QF_IR_TENSORS_H

#include "ir/attributes.h"

// On an op: an array with a dictionary for each result.
#define QF_TENSORS "qf.tensors"
// On a function's argument: its dictionary.
#define QF_TENSOR "qf.tensor"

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

#endif
