// The low-bit weights of a module, each with the ops that share it and the activations that it multiplies.
#ifndef QF_PASSES_ROUNDING_LOW_BIT_WEIGHTS_H
#define QF_PASSES_ROUNDING_LOW_BIT_WEIGHTS_H

#include "constants/deferred.h"

typedef struct {
  QfOps ops;  // Each a `tfl.quantize` of the same memory in the same layout. Equal scales keep it stored once.
  QfConstant source;
  const QfNumberFormat *format;
  size_t columns;     // The size of the last axis.
  size_t block_size;  // 0 unless it is blockwise.
  // Element i has scale (i / span) % scale_count.
  size_t span, scale_count;
  QfValues inputs;     // Float activations whose last axis is summed against the columns.
  bool has_other_use;  // Such as an embedding's lookup, to which every column matters equally.
} QfLowBitWeight;

typedef QF_VEC(QfLowBitWeight) QfLowBitWeights;

// Groups `tfl.quantize` ops of float constants to low-bit formats, in their order.
QfStatus qf_group_low_bit_weights(QfArena *arena, const MlirOperation *ops, size_t count, QfLowBitWeights *out_weights);

// Room for the weight's scales, from `qf_alloc`: float16 for blocks, and otherwise float32.
void *qf_low_bit_alloc_scales(const QfLowBitWeight *weight);
// Fills that room. `importance` is NULL, or has a value for each column, the largest being 1.
QfStatus qf_low_bit_search_scales(const QfJob *job, const QfLowBitWeight *weights, const float *const *importance,
                                  void *const *scales, size_t count, const char *progress_label);
// Gives all the weight's ops these scales, and takes them over.
QfStatus qf_low_bit_set_scales(const QfLowBitWeight *weight, void *scales);

// Turns each column's mean square activation, in any unit, into its importance.
void qf_column_importance(const QfLowBitWeight *weight, const double *mean_squares, float *out_importance);

#endif
