// Chooses the scales of low-bit weights.
#ifndef QF_PASSES_ROUNDING_CHOOSE_SCALES_H
#define QF_PASSES_ROUNDING_CHOOSE_SCALES_H

#include "ir/pass.h"

// Each op is a `tfl.quantize` of a finite float constant to a low-bit format, already wired to its users. Its scales
// are placeholders: one for each row (axis 0), one in all, or one with `qf.block_size`. Searches the scales with the
// least error, weighted by the size of the activations where the job has statistics. Then changes the op's type, or
// sets its `qf.block_scales`. Ops that quantize the same memory in the same layout get the same scales.
QfStatus qf_choose_low_bit_scales(QfPassRun *run, const MlirOperation *ops, size_t count);

#endif
