// The options of DISPATCH_OP, which hold the offset in the file of code that was compiled for an accelerator.
#ifndef QF_TFLITE_COMPILED_CODE_H
#define QF_TFLITE_COMPILED_CODE_H

#include "support/memory.h"

#define QF_DISPATCH_OP "DISPATCH_OP"

// Adds `distance` to the offset, if it is `from` or more. False if the options have none that can be changed in place.
bool qf_move_compiled_code(uint8_t *options, size_t size, uint64_t from, uint64_t distance);

#endif
