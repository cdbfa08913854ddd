// The model in which the inputs of weights are measured.
#ifndef QF_PASSES_ROUNDING_STAND_IN_H
#define QF_PASSES_ROUNDING_STAND_IN_H

#include "passes/rounding/rounded_weights.h"

// A copy of a module. Low-bit weights with a scale for each channel would leave little of the signal until they are
// compensated, so in the copy their ops are float again.
typedef struct {
  MlirOperation module;
  QfMap copies;  // From an op of the original to that of the copy.
} QfStandIn;

// The caller destroys its module.
QfStandIn qf_stand_in_create(QfArena *arena, MlirOperation module, const QfRoundedWeight *weights, size_t count);
// The weight's readers as they are in the copy, in the arena.
const QfWeightReader *qf_stand_in_readers(QfArena *arena, const QfStandIn *stand_in, const QfRoundedWeight *weight);

#endif
