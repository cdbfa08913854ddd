// The versions that ops need, and the runtimes that first had them.
#ifndef QF_TARGETS_VERSIONS_H
#define QF_TARGETS_VERSIONS_H

#include "ir/ops.h"

// MAJOR.MINOR.PATCH as a number that sorts.
#define QF_RUNTIME(major, minor, patch) ((major) * 1000000 + (minor) * 1000 + (patch))

typedef struct {
  int version;
  int runtime;  // 0 if it is not known.
} QfOpVersion;

// From the op's types and options. `name` is that of the builtin op that it is written as, usually its own.
QfOpVersion qf_op_version(const char *name, MlirOperation op);

// Whether the version says what kind of op it is, and is no lower bound: XNNPACK tells sparse weights by it alone.
bool qf_is_exclusive_version(const char *name, int64_t version);

// Whether an int16 op has an int32 bias.
bool qf_has_narrow_bias(MlirOperation op);

// The number of operands in the file, where import has padded them.
#define QF_OPERAND_COUNT_ATTR "qf.operand_count"

#endif
