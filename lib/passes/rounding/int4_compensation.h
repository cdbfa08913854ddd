// Replaces deferred int4 weights with constants rounded by GPTQ.
#ifndef QF_PASSES_ROUNDING_INT4_COMPENSATION_H
#define QF_PASSES_ROUNDING_INT4_COMPENSATION_H

#include "numerics/gram.h"
#include "passes/rounding/int4_weights.h"

// `grams` has the XᵀX of each weight's inputs. A weight whose inputs were all zero, or never seen, stays as it is.
// Adds the number of the others to `replaced`.
QfStatus qf_int4_compensate(const QfJob *job, const QfBlas *blas, const QfInt4Weight *weights,
                            const QfGram *const *grams, size_t count, size_t *replaced);

#endif
