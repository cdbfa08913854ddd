// GPTQ: rounds a matrix one column at a time, each making up for the error of those before it.
//
// With H = XᵀX = LLᵀ, a row's rounding error e changes its results by |eL|². Entry k of eL depends only on e's entries
// from k on, so going from the last column to the first, each can be rounded to bring its entry closest to zero.
#ifndef QF_NUMERICS_GPTQ_H
#define QF_NUMERICS_GPTQ_H

#include <stdint.h>

#include "numerics/format.h"
#include "numerics/gram.h"

// What is known of a matrix besides its inputs' moments.
typedef struct {
  bool has_bias;       // It takes the error's mean, so only the rest is to be kept small.
  bool has_other_use;  // To which every column matters equally.
  size_t width;        // Columns this far apart are taps of one input channel.
  bool has_sequences;  // Each sample gives all its tokens as rows.
} QfGptqUse;

typedef struct {
  size_t columns;
  size_t *order;    // The columns by rising activation, so that those that matter most are rounded first.
  float *feedback;  // L in that order, with each column divided by its diagonal entry.
  float *means;     // Of the inputs, in that order.
} QfGptqPlan;

// False if the inputs were never seen, all zero, or beyond the sums' range. Otherwise the caller frees the plan.
bool qf_gptq_plan(const QfBlas *blas, const QfMoments *moments, QfGptqUse use, QfGptqPlan *out_plan);
void qf_gptq_plan_free(QfGptqPlan *plan);

// Results depend on how rows are split into tiles, so callers split them at multiples of this.
enum { QF_GPTQ_TILE_ROWS = 128 };

// Some rows of a matrix. The three arrays have an entry for every weight, at row * row_stride + column * column_stride.
typedef struct {
  size_t rows, row_stride, column_stride;
  const float *values, *scales;
  int8_t *out_levels;
  double *out_shifts;  // For each row, what its rounding adds to the mean of its result.
} QfGptqTile;

// A weight of zero stays zero.
void qf_gptq_round(const QfBlas *blas, const QfGptqPlan *plan, const QfNumberFormat *format, const QfGptqTile *tile);

#endif
