// Writes a function's nests as functions of their own, and a function on memrefs that calls them.
#ifndef QF_CODEGEN_EMIT_FUNCTIONS_H
#define QF_CODEGEN_EMIT_FUNCTIONS_H

#include "codegen/emitter.h"
#include "codegen/tensors.h"

// The new function has the name of `function`, which is left as it is.
void qf_emit_functions(QfDeclarations *declarations, const QfIsa *isa, MlirOperation function,
                       const QfFunctionPlan *plan, const QfNests *nests);

#endif
