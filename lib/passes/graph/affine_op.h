// An op that multiplies a tensor by a constant or adds one, with one number for each channel or one for all.
#ifndef QF_PASSES_GRAPH_AFFINE_OP_H
#define QF_PASSES_GRAPH_AFFINE_OP_H

#include "passes/graph/cleaner.h"

// result = input * factors + shifts, before the op's fused activation.
typedef struct {
  MlirOperation op;
  MlirValue input;
  intptr_t constant;  // The other operand's position.
  bool is_uniform;
  size_t channels;
  float *factors, *shifts;  // Finite, and one for each channel. Either is NULL if it changes nothing.
} QfAffineOp;

// The operand that is no constant, if the op may be one; or null. It reads no values.
MlirValue qf_affine_input(MlirOperation op);
// False unless the op has a number for each of so many channels along the last axis, or one for all, and adds no mask.
bool qf_affine_op_of(QfArena *arena, MlirOperation op, size_t channels, QfAffineOp *out_affine);
// Whether no factor is over twice as large as another, so that one scale for the weights loses at most a bit to them.
bool qf_has_even_factors(const QfAffineOp *affine);

#endif
