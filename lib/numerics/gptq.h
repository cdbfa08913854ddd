// GPTQ: rounds a matrix to a low-bit format one column at a time, each making up for the error of those before it.
//
// With H = XᵀX = LLᵀ, a row's rounding error e changes its results by |eL|². Entry k of eL depends only on e's entries
// from k on, so going from the last column to the first, each can be rounded to bring its entry closest to zero.
#ifndef QF_NUMERICS_GPTQ_H
#define QF_NUMERICS_GPTQ_H

#include <stdint.h>

#include "numerics/format.h"
#include "numerics/gram.h"

typedef struct {
  size_t columns;
  size_t *order;    // The columns by rising activation, so that those that matter most are rounded first.
  float *feedback;  // L in that order, with each column divided by its diagonal entry.
} QfGptqPlan;

// Adds `damping` times the mean of the diagonal to the diagonal, which pulls the result toward plain rounding. False if
// the activations were all zero, or beyond the sum's range. Otherwise the caller frees the plan.
bool qf_gptq_plan(const QfBlas *blas, const QfGram *gram, double damping, QfGptqPlan *out_plan);
void qf_gptq_plan_free(QfGptqPlan *plan);

// Results depend on how rows are split into calls, so callers split them at multiples of this.
enum { QF_GPTQ_TILE_ROWS = 128 };

// Rounds up to a tile of rows. `scales` and `out_levels`, like `values`, have an entry for every element.
void qf_gptq_round(const QfBlas *blas, const QfGptqPlan *plan, const QfNumberFormat *format, const float *values,
                   const float *scales, size_t rows, int8_t *out_levels);

#endif
