// The passes that round weights better than to the nearest.
#ifndef QF_PASSES_ROUNDING_PASSES_H
#define QF_PASSES_ROUNDING_PASSES_H

#include "ir/pass.h"

extern const QfPass qf_balance, qf_compensate;

#endif
