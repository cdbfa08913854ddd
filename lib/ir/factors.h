// The record, in a model's metadata, of the factors by which the channels of its tensors were rescaled.
#ifndef QF_IR_FACTORS_H
#define QF_IR_FACTORS_H

#include "ir/attributes.h"

typedef struct {
  int32_t subgraph, index;  // Of the tensor in the float model.
  size_t count;             // The size of its last axis.
  const float *factors;
} QfFactors;

typedef QF_VEC(QfFactors) QfFactorList;

// Does nothing if the list is empty.
void qf_factors_write(MlirOperation module, const QfFactorList *list);
// Empty if there is no record, or a damaged one. All factors are positive and finite. The list lives in the arena.
QfFactorList qf_factors_read(QfArena *arena, MlirOperation module);

#endif
