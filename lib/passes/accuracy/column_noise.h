// Estimates what rounding does to a layer whose input features differ in size.
#ifndef QF_PASSES_ACCURACY_COLUMN_NOISE_H
#define QF_PASSES_ACCURACY_COLUMN_NOISE_H

#include "constants/deferred.h"
#include "passes/accuracy/network.h"

// Noise is excessive from this many times what a scale for each feature would give: 3 bits' worth.
#define QF_MAX_EXCESS_NOISE 64.0

// The weights that meet an op's input: of a layer, a matrix product, or the first gate of a recurrent op.
typedef struct {
  QfRangeScan scan;  // For the largest that meets each feature; still to be made.
  bool share_scales;
} QfColumns;

// False unless the op has such weights, in float, for so many features along its input's last axis.
bool qf_columns_of(MlirOperation op, size_t features, QfColumns *out_columns);

// Whether the layer's result suffers much from one scale for the weights of an output, or from one step for its input.
// The features repeat if there are fewer of them than columns.
bool qf_rounding_spoils_weights(QfChannelStats features, const QfColumns *columns);
bool qf_rounding_spoils_input(QfChannelStats features, const QfColumns *columns, double step);

#endif
