// Finds the malformed ops with weights, which no verifier knows.
#ifndef QF_PASSES_WEIGHTS_CHECK_H
#define QF_PASSES_WEIGHTS_CHECK_H

#include "ir/pass.h"

// Fails the pass at each op with weights that lacks its input, its weights or its result.
void qf_check_weight_ops(QfPassRun *run);

#endif
