// What the files of qf-mark-fragile share. Each finds, by tensor, the coarsest step that its values can take.
#ifndef QF_PASSES_ACCURACY_FRAGILE_H
#define QF_PASSES_ACCURACY_FRAGILE_H

#include "passes/accuracy/network.h"

// A part that matters as much as the whole must get this many steps, which leaves it about 30 dB.
#define QF_PART_STEPS 32.0
// Fewer will do where the remedy is a layer in float.
#define QF_LAYER_PART_STEPS 10.0

typedef struct {
  double part_step;    // For the smallest part that is known to be in it, whether or not that matters.
  double needed_step;  // For what its readers do with it. Both are infinite if there is no limit.
  bool is_unscaled;    // As QF_UNSCALED.
} QfFineness;

// Of the range with zero; 0 if it was not measured, holds masks or was set by hand.
static inline double qf_tensor_width(const QfTensor *tensor) {
  bool is_usable = tensor->stats.ptr && !tensor->measured.masked && !tensor->measured.by_hand;
  return is_usable ? 255 * qf_affine_step(tensor->measured.range, 8) : 0;
}

// uneven_parts.c: the parts that ops join, split off, or show at an output.
void qf_find_uneven_parts(const QfNetwork *network, QfFineness *tensors);
// raw_features.c: the values that the model itself brings to one size. It needs the parts.
QfStatus qf_find_raw_features(const QfNetwork *network, QfFineness *tensors);

#endif
