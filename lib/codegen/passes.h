// The passes that take lowered IR to what upstream MLIR converts to LLVM's dialect.
#ifndef QF_CODEGEN_PASSES_H
#define QF_CODEGEN_PASSES_H

#include "ir/pass.h"

extern const QfPass qf_vectorize, qf_plan_arena;

#endif
