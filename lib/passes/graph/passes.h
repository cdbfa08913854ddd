// The clean-ups, in the order in which they run.
#ifndef QF_PASSES_GRAPH_PASSES_H
#define QF_PASSES_GRAPH_PASSES_H

#include "ir/pass.h"

// On the float model, whose results they keep.
extern const QfPass qf_read_weights, qf_fold_constants, qf_fold_dilations, qf_fuse_pads, qf_fuse_activations,
    qf_fold_scales;
// Once ranges are attached, if they will be.
extern const QfPass qf_expand_powers, qf_take_fake_quant;
// Once it is known which ops stay float, and which weights do.
extern const QfPass qf_spare_float16, qf_shrink_constants, qf_store_constants;

// Marks an op whose results no clean-up may remove or change, because the user names them.
#define QF_KEPT "qf.kept"

#endif
