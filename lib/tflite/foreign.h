// Says what a file is when it is not a .tflite model.
#ifndef QF_TFLITE_FOREIGN_H
#define QF_TFLITE_FOREIGN_H

#include "support/memory.h"

// Succeeds if the bytes start as a .tflite model does.
QfStatus qf_check_tflite_identity(QfBytes bytes);

#endif
