// The bytes of constants and of deferred weights as a .tflite file stores them, and the ranges of float constants.
//
// A deferred weight is a `tfl.quantize`, or a `tfl.cast` to float16, of a float constant, marked `qf.fold`. It is
// rounded only when its bytes are wanted, piece by piece, so that no quantized copy of a model is held in memory.
#ifndef QF_CONSTANTS_DEFERRED_H
#define QF_CONSTANTS_DEFERRED_H

#include "constants/constant.h"
#include "ir/pass.h"
#include "numerics/rounding.h"
#include "support/output.h"

#define QF_FOLD "qf.fold"
// On a deferred bias whose type says 32 bits, the most that MLIR allows, but which is stored in 64.
#define QF_INT64 "qf.int64"
// Whether a quantized constant is stored in 64 bits, which its type cannot say.
bool qf_is_wide_bias(MlirValue value);
// On a deferred int8 weight with a scale for each index of its first axis: those in its type are placeholders. Export
// finds each row's as it rounds the row, so that the weight is read only once. See `QfJob.defers_scales`.
#define QF_LATE_SCALES "qf.late_scales"
// On a blockwise weight: the elements in a block, which runs along the last axis; and a float16 scale for each.
#define QF_BLOCK_SIZE "qf.block_size"
#define QF_BLOCK_SCALES "qf.block_scales"

typedef enum { QF_AS_STORED, QF_TO_GRID, QF_TO_BLOCKS, QF_TO_FLOAT16 } QfConversion;

typedef struct {
  size_t size, count;  // Elements in a block, and blocks; 0 unless the weight is blockwise.
  const QfFloat16 *scales;
} QfBlocks;

// Plain data that threads may share. It points into the context and an arena.
typedef struct {
  QfConstant source;  // The constant itself, or the one that a deferred weight converts.
  QfConversion conversion;
  unsigned bits;    // Of a stored element.
  size_t count;     // Of elements.
  size_t size;      // In bytes, as stored.
  QfGrid grid;      // Of a quantized type; otherwise it has no channels.
  QfBlocks blocks;  // Takes the grid's place, but for its balance.
  bool has_late_scales;
  uint8_t *out_late_scales;  // If set, evaluating puts a float32 here for each row: a NaN if the row is not finite.
} QfWeight;

// Whether the value's op is marked `qf.fold`.
bool qf_is_deferred(MlirValue value);
// Takes a deferred weight, or what `qf_constant_of` takes. The caller says at which op an error lies.
QfStatus qf_weight_of(QfArena *arena, MlirValue value, QfWeight *out_weight);
// The checked block attributes of the value's op.
QfStatus qf_blocks_of(QfArena *arena, MlirValue value, QfBlocks *out_blocks);

// Whether two weights have the same bytes because they convert the same memory in the same way. Reads no elements.
bool qf_weight_equal(const QfWeight *a, const QfWeight *b);
// Equal for equal weights. It depends on addresses, so it must not decide any order.
uint64_t qf_weight_hash(const QfWeight *weight);

// The functions below use the job's threads and console, and release the pages of its source as they go.

typedef struct {
  const QfWeight *weight;
  uint64_t offset;
} QfPlacedWeight;

// Writes each weight at its offset. Pass all weights at once: they share the threads.
QfStatus qf_weights_write(const QfJob *job, const QfPlacedWeight *weights, size_t count, QfOutput *output);
// `out` has room for the weight's size.
QfStatus qf_weight_read(const QfJob *job, const QfWeight *weight, void *out);
// The real numbers that a runtime makes of the stored elements. `out` has room for the weight's count.
QfStatus qf_weight_read_floats(const QfJob *job, const QfWeight *weight, float *out);

// Replaces a `tfl.quantize` or float16 `tfl.cast` of a constant, marked or not, with a constant that has its `qf.*`
// attributes. The float constant stays, even if nothing uses it now. `out_constant` may be NULL.
QfStatus qf_fold_weight(const QfJob *job, MlirOperation op, MlirValue *out_constant);
// The two steps of that, for other bytes than the rounded ones. The first takes over `data`, from `qf_alloc`.
MlirAttribute qf_weight_elements(MlirOperation op, const QfWeight *weight, void *data);
MlirValue qf_replace_weight(MlirOperation op, MlirAttribute elements);

typedef struct {
  QfConstant constant;  // Of floats.
  int axis;             // -1 for the whole tensor.
  // The results. A magnitude is the largest |value|; it is NaN or infinite if a value is.
  float largest;  // Of all channels.
  size_t channels;
  float *magnitudes;  // One for each channel, in the arena.
} QfRangeScan;

// Pass all constants at once: they share the threads, and those that share memory and axis are read once.
QfStatus qf_scan_ranges(const QfJob *job, QfArena *arena, QfRangeScan *scans, size_t count);

#endif
