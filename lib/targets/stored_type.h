// The types in which a file stores tensors, as sets. For the tables of this folder, hence the short names.
#ifndef QF_TARGETS_STORED_TYPE_H
#define QF_TARGETS_STORED_TYPE_H

#include "ir/types.h"

// A signed integer's bit is its width.
enum { I2 = 2, I4 = 4, I8 = 8, I16 = 16, I32 = 32, I64 = 64, U8 = 128, F16 = 256, F32 = 512, BOOL = 1024 };

// One of those, or 0.
uint32_t qf_stored_type(MlirValue value);

#endif
