// Which errors of a deferred weight cancel when it is rounded: the attribute `qf.balance`.
#ifndef QF_CONSTANTS_BALANCED_H
#define QF_CONSTANTS_BALANCED_H

#include "constants/deferred.h"

#define QF_BALANCE "qf.balance"

typedef enum {
  QF_BALANCE_NONE,
  QF_BALANCE_KERNELS,   // Those along the axes between the first and the last.
  QF_BALANCE_ROWS,      // Those along the last axis, or in each block.
  QF_BALANCE_CHANNELS,  // Those of each kernel, and then all at one index of the first axis.
  QF_BALANCE_KIND_COUNT,
} QfBalanceKind;

// The attribute's values.
extern const char *const qf_balance_names[QF_BALANCE_KIND_COUNT];

// QF_BALANCE_NONE also for a value that it cannot have.
QfBalanceKind qf_balance_kind(MlirOperation op);
// Gives the weight's grid its balance. False if its shape or its scales do not allow that kind.
bool qf_weight_balance(QfWeight *weight, QfBalanceKind kind);

#endif
