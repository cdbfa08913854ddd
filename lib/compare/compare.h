// Compares a quantized model with its float original, at the outputs and layer by layer.
#ifndef QF_COMPARE_COMPARE_H
#define QF_COMPARE_COMPARE_H

#include "execute/place.h"
#include "score/scorer.h"

enum { QF_HISTOGRAM_BINS = 64, QF_WORST_LAYERS = 5 };

// The result of an op of the float model.
typedef struct {
  const char *name, *op;
  int32_t index;
  bool has_weights;
} QfFloatOp;

// A tensor of the quantized model that has a match in the float one, with the ops since the previous such tensors.
typedef struct {
  const char *name, *op;
  int32_t subgraph, index;      // Of the tensor in the float model.
  QF_VEC(QfFloatOp) float_ops;  // That it stands for; none for an input or a conversion.
  QF_VEC(size_t) readers;       // The layers that take its values.
  const char *type;             // "int8", "float32"
  const char *weights;          // "int4 in blocks of 32"; NULL if it has none.
  int weight_bits;
  bool could_scale_channels;  // Its weights share a scale, and need not.
  bool is_hybrid, only_moves;

  // Values that no reader tells apart, such as those below 0 before a ReLU, count as equal.
  double total_sqnr;  // Against the float model: all the error up to here.
  double own_sqnr;    // Against the float layer on the same inputs.
  // The loss at the outputs that its own error causes, and its share of all layers'.
  double harm, harm_share;
  bool is_harm_measured;  // By a run with this error alone. Otherwise it is an estimate.

  bool has_values;
  QfRange values;  // In the float model, without a mask's.
  QfRange needed;  // The part of those that readers tell apart.
  double histogram[QF_HISTOGRAM_BINS];
  const char *sigmoid_output;  // The output that it is copied into, if a sigmoid reads that; else NULL.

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
  const char *data;  // The samples' path, for advice; may be NULL.
  QfPlace place;     // Of the quantized model, when the outputs were compared.
  uint64_t sizes[QF_SIDES];
  double seconds[QF_SIDES];  // The median run.
  QfScorecard card;          // Of the outputs; it has a worst one.
  size_t layer_samples;
  QF_VEC(QfLayerComparison) layers;  // In the order in which they run.
} QfComparison;

// Starts from a `{0}` comparison, whose arena the caller frees.
QfStatus qf_compare_outputs(QfRunner *runner, const QfComparedModel models[QF_SIDES], const QfScoring *scoring,
                            const QfTarget *target, QfComparison *comparison);

typedef struct {
  QfRunner *runner;
  const QfComparedModel *models;  // The modules share a context; both are changed.
  QfScoring scoring;              // As for the comparison's card.
  QfPositions samples;
  bool only_estimates;  // Measures no layer's harm.
} QfLayerStudy;

// Adds the layers to a comparison that has its card.
QfStatus qf_compare_layers(const QfLayerStudy *study, QfComparison *comparison);
// How many samples a quick look at the model can afford. A clock would make results vary.
size_t qf_screening_samples(MlirModule module);
// Whether the second model's constants are clearly wider than the first's.
bool qf_seem_swapped(const QfComparedModel models[QF_SIDES]);

typedef QF_VEC(const QfLayerComparison *) QfLayerRanking;
// The layers that add error, the most harmful first.
QfLayerRanking qf_rank_layers(QfArena *arena, const QfComparison *comparison);

#endif
