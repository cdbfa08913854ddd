// Shapes whose sizes may be known only at run time, and the ops of `tensor`.
#ifndef QF_LOWERING_EMIT_TENSOR_H
#define QF_LOWERING_EMIT_TENSOR_H

#include "lowering/emit.h"

enum { QF_MAX_LOWERED_RANK = 8 };
#define QF_RUN_TIME_SIZE INT64_MIN  // MLIR's mark for a dynamic size.

typedef struct {
  int64_t count;    // Or QF_RUN_TIME_SIZE, and then
  MlirValue value;  // this index holds it.
} QfExtent;

typedef struct {
  int rank;
  QfExtent axes[QF_MAX_LOWERED_RANK];
} QfExtents;

static inline QfExtent qf_fixed_extent(int64_t count) { return (QfExtent){.count = count}; }
static inline QfExtent qf_run_time_extent(MlirValue value) { return (QfExtent){QF_RUN_TIME_SIZE, value}; }
static inline bool qf_extent_is_fixed(QfExtent extent) { return extent.count != QF_RUN_TIME_SIZE; }
// False only if they are known to differ.
static inline bool qf_extents_agree(QfExtent a, QfExtent b) {
  return !qf_extent_is_fixed(a) || !qf_extent_is_fixed(b) || a.count == b.count;
}
static inline void qf_extents_add(QfExtents *shape, QfExtent extent) { shape->axes[shape->rank++] = extent; }

MlirValue qf_extent_value(const QfBuilder *b, QfExtent extent);
QfExtent qf_extent_sum(const QfBuilder *b, QfExtent left, QfExtent right);
QfExtent qf_extent_quotient(const QfBuilder *b, QfExtent dividend, int64_t divisor);
// The product of the first `rank` extents.
QfExtent qf_extent_product(const QfBuilder *b, const QfExtents *shape, int rank);

// `tensor` is ranked. The pass removes the `tensor.dim` ops that nothing comes to use.
QfExtents qf_extents_of(const QfBuilder *b, MlirValue tensor);
MlirType qf_element_of(MlirValue tensor);
MlirType qf_tensor_of(const QfExtents *shape, MlirType element);

MlirValue qf_empty(const QfBuilder *b, const QfExtents *shape, MlirType element);
// Changes only which sizes are static.
MlirValue qf_cast_shape(const QfBuilder *b, MlirValue tensor, MlirType type);
MlirValue qf_flatten(const QfBuilder *b, MlirValue tensor);
// To a shape with one dynamic size at most: MLIR cannot compile more. See `qf_reshape`.
MlirValue qf_unflatten(const QfBuilder *b, MlirValue vector, const QfExtents *shape);
MlirValue qf_extract(const QfBuilder *b, MlirValue tensor, const MlirValue *indices, int count);
// A vector of the sizes, as integers of type `element`.
MlirValue qf_extents_vector(const QfBuilder *b, const QfExtents *shape, MlirType element);
// A constant vector of signless integers of that many bits.
MlirValue qf_int_vector(const QfBuilder *b, int bits, const int64_t *values, int64_t count);

// `before` and `after` have an entry for each axis. `fill` is a scalar.
MlirValue qf_pad(const QfBuilder *b, MlirValue tensor, const int64_t *before, const int64_t *after, MlirValue fill);
MlirValue qf_concatenate(const QfBuilder *b, const MlirValue *tensors, int count, int axis, const QfExtents *shape);

// Every `strides`th element from `offsets` on.
typedef struct {
  QfExtents shape;
  int64_t offsets[QF_MAX_LOWERED_RANK], strides[QF_MAX_LOWERED_RANK];
} QfSlice;

// It takes positive strides.
MlirValue qf_extract_slice(const QfBuilder *b, MlirValue tensor, const QfSlice *slice);

#endif
