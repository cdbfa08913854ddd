// The passes that give a transformer's ops integer forms under --strict, in the order in which they run.
#ifndef QF_PASSES_STRICT_PASSES_H
#define QF_PASSES_STRICT_PASSES_H

#include "passes/static/graph.h"

extern const QfPass qf_fuse_gelu, qf_choose_int16, qf_integer_norms, qf_integer_casts, qf_long_attention,
    qf_even_table_rows;

// Whether integers of this width, with the scale 1, hold all that the samples showed of a cast to float.
bool qf_cast_fits(const QfNode *node, unsigned bits);

#endif
