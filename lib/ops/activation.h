// Fused activations, as the intervals to which they clamp.
#ifndef QF_OPS_ACTIVATION_H
#define QF_OPS_ACTIVATION_H

#include "ir/ops.h"
#include "numerics/affine.h"

// Empty for a name that is no clamp, such as TANH.
QfInterval qf_activation_limits(const char *name);
// Those of the op's fused activation; the whole line if it has none.
QfInterval qf_fused_limits(MlirOperation op);
// False, and nothing changes, if no activation has these limits.
bool qf_set_fused_limits(MlirOperation op, QfInterval limits);

static inline bool qf_clamps_nothing(QfInterval limits) { return limits.min == -INFINITY && limits.max == INFINITY; }

#endif
