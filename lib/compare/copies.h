// Copies of ops in another place, which may be another model, and the arithmetic that joins them to it.
#ifndef QF_COMPARE_COPIES_H
#define QF_COMPARE_COPIES_H

#include "ir/builder.h"

// Whether running the op twice is harmless, and needs no other function.
bool qf_can_copy(MlirOperation op);
// `operands` has one for each of the op's. The results are new tensors.
MlirOperation qf_build_copy(const QfBuilder *builder, MlirOperation op, const MlirValue *operands);
// An elementwise op whose result has the type of `first`.
MlirValue qf_build_elementwise(const QfBuilder *builder, const char *name, MlirValue first, MlirValue second);

#endif
