// Searches the scales of weights on the threads, and puts them into the IR.
#ifndef QF_PASSES_ROUNDING_SCALES_H
#define QF_PASSES_ROUNDING_SCALES_H

#include "passes/rounding/rounded_weights.h"

typedef struct {
  const QfConstant *source;  // Finite; NULL leaves the item out.
  QfScaleLayout layout;
  size_t columns;           // Of a row; needed for blocks, and with an importance.
  const float *importance;  // NULL, or a value for each column, the largest being 1.
  bool balances;            // As by `qf_search_balanced_scale`.
  void *out_scales;
} QfScaleSearch;

// The bytes of a layout's scales.
static inline size_t qf_scales_size(QfScaleLayout layout) {
  return layout.count * (layout.in_blocks ? sizeof(QfFloat16) : sizeof(float));
}

// A search with room for its result from `qf_alloc`, and with no importance.
QfScaleSearch qf_scale_search_of(const QfRoundedWeight *weight);
// Whether each run of the weight's columns meets the same inputs, so that a search can have an importance.
bool qf_takes_importance(const QfRoundedWeight *weight);
// Turns each column's mean square activation, in any unit, into its importance.
void qf_column_importance(const QfRoundedWeight *weight, const double *mean_squares, float *out_importance);
QfStatus qf_search_scales(const QfJob *job, const QfScaleSearch *searches, size_t count, const char *progress_label);

// The scales of a weight that is not in blocks, from `qf_alloc`.
float *qf_read_channel_scales(const QfRoundedWeight *weight);
// Gives all the weight's ops a copy of these scales.
QfStatus qf_set_scales(const QfRoundedWeight *weight, const void *scales);

#endif
