// Finds, for the tensors of a quantized model, the float model's tensors that they stand for.
#ifndef QF_COMPARE_TENSOR_MATCHES_H
#define QF_COMPARE_TENSOR_MATCHES_H

#include "ops/views.h"
#include "support/map.h"

// A function of the float model and the same function of the quantized one.
typedef struct {
  MlirOperation original, quantized;
  int32_t subgraph;    // Of the original.
  QfMap to_quantized;  // From a float value to its match, ahead of any conversion.
  QfMap to_original;   // The reverse.
} QfMatchedFunctions;

typedef QF_VEC(QfMatchedFunctions) QfTensorMatches;

// Tensors are matched by name, and by their place among a function's arguments and results. Constants are not.
QfTensorMatches qf_match_tensors(QfArena *arena, MlirModule original, MlirModule quantized);

// Null if the map lacks the value.
static inline MlirValue qf_counterpart(const QfMap *map, MlirValue value) {
  return (MlirValue){qf_map_get(map, QF_KEY(value))};
}

#endif
