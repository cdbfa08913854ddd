// Replaces deferred low-bit weights with constants rounded by GPTQ.
#ifndef QF_PASSES_ROUNDING_COMPENSATION_H
#define QF_PASSES_ROUNDING_COMPENSATION_H

#include "numerics/gram.h"
#include "passes/rounding/low_bit_weights.h"

// `grams` has the XᵀX of each weight's inputs. A weight whose inputs were all zero, or never seen, stays as it is.
// Adds the number of the others to `replaced`.
QfStatus qf_compensate_weights(const QfJob *job, const QfBlas *blas, const QfLowBitWeight *weights,
                               const QfGram *const *grams, size_t count, size_t *replaced);

#endif
