// The housekeeping that the LiteRT converter's passes get from their dialect and their rewrite driver.
#ifndef QF_PASSES_WEIGHTS_TIDY_H
#define QF_PASSES_WEIGHTS_TIDY_H

#include "ir/pass.h"

// Moves the attributes of every `tfl` op into `<{...}>`.
void qf_normalize_attributes(QfPassRun *run);
// Replaces each `quantfork.stats` by its operand.
void qf_remove_stats(QfPassRun *run);
// In each function, merges equal constants (never variables), and moves all to the top, in source order.
void qf_hoist_constants(QfPassRun *run);
// The first op of the function's body that is not a constant.
MlirOperation qf_after_constants(MlirOperation function);

#endif
