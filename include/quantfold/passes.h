// Quantfold's passes, for your own MLIR pass manager.
//
// Link the static archive QuantfoldPasses with the MLIR that your program uses. The passes work on `tfl` ops in generic
// form, so the context must allow unregistered dialects.
#ifndef QUANTFOLD_PASSES_H
#define QUANTFOLD_PASSES_H

#include <mlir-c/Pass.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The name of each pass, from index 0, and NULL past the last. The string is static.
const char *quantfold_pass_name(size_t index);

// Creates a pass for `builtin.module`; give it to `mlirPassManagerAddOwnedPass`, which then owns it. `options` is as on
// the command line ("min-elements-for-weights=16 policy=runtime"), or NULL. If the name or an option is wrong, the
// pass's `ptr` is NULL, and `on_error`, unless it is NULL, has been called with the cause.
MlirPass quantfold_pass_create(const char *name, const char *options, MlirStringCallback on_error, void *user);

#ifdef __cplusplus
}
#endif

#endif
