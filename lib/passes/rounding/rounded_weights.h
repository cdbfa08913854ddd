// The weights of a module that are yet to be rounded to int8 or int4, each with the ops that multiply by it.
#ifndef QF_PASSES_ROUNDING_ROUNDED_WEIGHTS_H
#define QF_PASSES_ROUNDING_ROUNDED_WEIGHTS_H

#include "constants/deferred.h"
#include "passes/rounding/patches.h"

// Element i has scale (i / span) % count.
typedef struct {
  const QfNumberFormat *format;
  size_t span, count;
  bool in_blocks;  // Its scales are float16, and not float32.
} QfScaleLayout;

// Each output sums `columns` inputs. The outputs are split evenly among `groups`, each with inputs of its own.
typedef struct {
  size_t outputs, columns, groups;
  size_t width;          // Columns this far apart are taps of one input channel.
  bool is_column_major;  // The outputs are on the last axis.
} QfWeightMatrix;

typedef struct {
  MlirOperation op;
  MlirValue input;
  QfPatchShape patches;
  bool is_integer;  // It has integer activations, so its other scales follow from the weight's.
} QfWeightReader;

typedef struct {
  QfOps ops;  // Each a `tfl.quantize` of the same memory in the same layout. Equal scales keep it stored once.
  QfConstant source;
  QfScaleLayout scales;
  QfWeightMatrix matrix;  // Without readers, its columns are the last axis.
  QF_VEC(QfWeightReader) readers;
  bool has_other_use;  // Such as an embedding's lookup, to which every column matters equally.
} QfRoundedWeight;

typedef QF_VEC(QfRoundedWeight) QfRoundedWeights;

// Groups `tfl.quantize` ops, in their order. Leaves out those that do not round a float constant to a number format.
QfRoundedWeights qf_group_rounded_weights(QfArena *arena, const MlirOperation *ops, size_t count);
// The same for all deferred weights below the root.
QfRoundedWeights qf_find_rounded_weights(QfArena *arena, MlirOperation root);

bool qf_has_integer_reader(const QfRoundedWeight *weight);
// Whether it is a matrix product over the tokens of a sequence.
bool qf_reads_sequence(const QfWeightReader *reader);

#endif
