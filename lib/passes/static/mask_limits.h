// The magnitudes from which a value counts as a mask, for qf-bound-masks and for the masks that it leaves.
#ifndef QF_PASSES_STATIC_MASK_LIMITS_H
#define QF_PASSES_STATIC_MASK_LIMITS_H

// A mask wherever it stands, even if no constant explains it. BERT's is -10000.
#define QF_SURE_MASK 9000.0
// Too large for an ordinary factor or offset: a mask where it multiplies a gate or lies far from the other values.
#define QF_LIKELY_MASK 512.0
// The mildest in use, Swin's -100. It counts only where it cannot be a factor, an offset or a limit.
#define QF_MILD_MASK 100.0

#endif
