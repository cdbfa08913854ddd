// The edges of lowered code: signatures, calls, returns, and what only the `tfl` world needed.
#ifndef QF_LOWERING_BOUNDARIES_H
#define QF_LOWERING_BOUNDARIES_H

#include "lowering/lowering.h"

// Whether the op only hands values to or from a function, so that their types can change under it.
bool qf_is_boundary(MlirOperation op);
// Makes such an op take the lowered values.
void qf_lower_boundary_operands(const QfMap *lowered, MlirOperation op);
// Gives functions' arguments and calls' results their storage types. Ops that were left in place get a cast.
void qf_lower_signatures(QfArena *arena, MlirOperation module);
// Removes the attributes that describe the model file.
void qf_strip_model_attributes(QfArena *arena, MlirOperation module);

#endif
