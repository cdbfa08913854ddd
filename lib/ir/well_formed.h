// The structure that every pass relies on, and that MLIR does not verify for unregistered ops.
#ifndef QF_IR_WELL_FORMED_H
#define QF_IR_WELL_FORMED_H

#include "ir/pass.h"

// Fails the pass at each `tfl` op below the root that has a region or successor where it can have none, or the wrong
// number of operands or results for a constant or a conversion. Passes erase and replace such ops freely. Also at each
// that has a tensor beyond the limit on rank.
void qf_check_well_formed(QfPassRun *run);

#endif
