// The error of --strict: the ops that would stay float, and why.
#ifndef QF_PASSES_VERIFY_STRICT_FAILURE_H
#define QF_PASSES_VERIFY_STRICT_FAILURE_H

#include "ir/pass.h"

typedef struct {
  MlirOperation op;
  const char *reason;
} QfRefusedOp;

typedef QF_VEC(QfRefusedOp) QfRefusedOps;

// Fails the pass, unless there are none. A command gets a line for each reason, and the driver an error at each op.
void qf_fail_strictly(QfPassRun *run, const QfRefusedOps *refused);

#endif
