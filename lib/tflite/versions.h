// The versions that ops need, and the runtimes that first had them.
#ifndef QF_TFLITE_VERSIONS_H
#define QF_TFLITE_VERSIONS_H

#include "tflite/forms.h"

// MAJOR.MINOR.PATCH as a number that sorts.
#define QF_RUNTIME(major, minor, patch) ((major) * 1000000 + (minor) * 1000 + (patch))

typedef struct {
  int version;
  int runtime;  // 0 if it is not known.
} QfOpVersion;

// From the op's types and options.
QfOpVersion qf_op_version(const QfElementTypes *types, MlirOperation op, QfTfliteBuiltinOperator builtin);
// Matches no digest.
#define QF_NO_DIGEST (-1)
// A digest of the ops, their types and their versions. While it stays the same, so does all that derives from them.
int64_t qf_ops_digest(QfArena *arena, const QfElementTypes *types, const QfOps *functions);

#endif
