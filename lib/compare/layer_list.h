// Lists the layers of a quantized model, with where each lies in the two modules and how they feed each other.
#ifndef QF_COMPARE_LAYER_LIST_H
#define QF_COMPARE_LAYER_LIST_H

#include "compare/compare.h"
#include "compare/tensor_matches.h"
#include "numerics/affine.h"
#include "ops/table.h"

typedef QF_VEC(size_t) QfLayerNumbers;

// What a comparison needs of a layer while the modules are there.
typedef struct {
  const QfMatchedFunctions *functions;
  MlirValue original, quantized;
  // What float arithmetic makes of the layer's inputs: `quantized` itself if that is float arithmetic; null for a
  // model's input, and for a layer that cannot be computed twice.
  MlirValue float_result;
  const QfOpRow *row;  // Of the quantized op; may be NULL.
  QfLayerNumbers inputs;
  QfInterval demand;      // The values that make a difference to its readers that are no layers.
  QfInterval told_apart;  // By the float model's ops, whatever the values: a GELU's or a swish's, say.
  double end_loss;        // Of the outputs that it is.
  double end_share;       // Of the results, without a score, of a function that returns it.
  // Once it is measured: its own error, what it makes of its inputs' errors, and both together.
  QfDifference own, inherited, total;
} QfLayerSite;

typedef QF_VEC(QfLayerSite) QfLayerSites;

// Adds the layers to the comparison, and gives a site for each, in the arena.
QfStatus qf_list_layers(QfArena *arena, const QfLayerStudy *study, QfComparison *comparison, QfLayerSites *out_sites);

#endif
