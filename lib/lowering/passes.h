// The passes that take a model to upstream dialects.
#ifndef QF_LOWERING_PASSES_H
#define QF_LOWERING_PASSES_H

#include "ir/pass.h"

extern const QfPass qf_fix_batch, qf_lower_to_linalg;

#endif
