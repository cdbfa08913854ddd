// Compares a quantized model with its float original, at the outputs and layer by layer.
#ifndef QF_COMPARE_COMPARE_H
#define QF_COMPARE_COMPARE_H

#include "score/scorer.h"

enum { QF_HISTOGRAM_BINS = 64 };

// A tensor of the quantized model that has a match in the float one, with the ops since the previous such tensors.
typedef struct {
  const char *name, *op;
  int32_t subgraph, index;  // Of the tensor in the float model.
  const char *type;         // "int8", "float32"
  const char *weights;      // "int4 in blocks of 32"; NULL if it has none.
  int weight_bits;
  bool has_one_weight_scale, is_hybrid;

  double total_sqnr;  // Against the float model: all the error up to here.
  double own_sqnr;    // Against the float layer on the same inputs.
  bool has_values;
  QfRange values;  // In the float model, without a mask's.
  double histogram[QF_HISTOGRAM_BINS];

  // Of a quantized tensor; else NaN.
  double scale;
  bool is_conversion;  // Its op is a quantize, which can only round and clip.
  bool is_rescaled;
  bool rounds_input;  // Its op reads a tensor that the float model lacks, and that is quantized for it.
  bool shares_scale;  // With its input, as its kernel demands.
  int64_t zero_point;
  double least, greatest;  // What its integers can stand for.
  double clipped, range_used;
  double clipping_sqnr, rounding_sqnr;  // What the tensor's own range and step cost.
} QfLayerComparison;

typedef struct {
  const char *name;  // For messages.
  MlirModule module;
  const QfMappedFile *file;
  uint64_t size;
} QfComparedModel;

typedef struct {
  QfArena arena;  // Holds everything.
  const char *names[QF_SIDES];
  uint64_t sizes[QF_SIDES];
  double seconds[QF_SIDES];  // The median run.
  QfScorecard card;          // Of the outputs; it has a worst one.
  size_t layer_samples;
  QF_VEC(uint64_t) sample_hashes;
  QF_VEC(QfLayerComparison) layers;  // In the order in which they run.
} QfComparison;

// Starts from a `{0}` comparison, whose arena the caller frees. `labels` may be NULL.
QfStatus qf_compare_outputs(QfRunner *runner, const QfComparedModel models[QF_SIDES], const QfLabels *labels,
                            QfComparison *comparison);
// After the outputs, on at most `max_samples` samples. The modules share a context; both are changed.
QfStatus qf_compare_layers(QfRunner *runner, const QfComparedModel models[QF_SIDES], size_t max_samples,
                           QfComparison *comparison);

// "good", "degraded" or "broken".
const char *qf_verdict(const QfComparison *comparison);

typedef QF_VEC(const QfLayerComparison *) QfLayerRanking;
// The layers that add error, the worst first.
QfLayerRanking qf_rank_layers(QfArena *arena, const QfComparison *comparison);
// The likely cause of the layer's error, and what to try; NULL if it adds none to speak of.
const char *qf_layer_advice(QfArena *arena, const QfLayerComparison *layer);

#endif
