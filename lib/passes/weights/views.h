// The upstream ops that only rearrange or repeat the elements of their operand 0, and so may hide a weight.
#ifndef QF_PASSES_WEIGHTS_VIEWS_H
#define QF_PASSES_WEIGHTS_VIEWS_H

#include "ir/ops.h"

// Follows `value` back through such ops. `axis` moves with it, and becomes -1 if the source has no such axis.
void qf_look_through_views(MlirValue *value, int *axis);

#endif
