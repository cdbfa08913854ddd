// Derived constants: float32 values that are worked out from stored ones whenever they are read, and never held.
//
// `qf.derived` has no operands. Its `stored` elements are float16 or float32. They are spread by `sparsity` or
// transposed by `permutation`, take the result's shape, and are multiplied by each of `factors`.
#ifndef QF_CONSTANTS_DERIVED_H
#define QF_CONSTANTS_DERIVED_H

#include "constants/constant.h"

#define QF_DERIVED_OP "qf.derived"

// The part of `qf_constant_of` for such an op.
bool qf_derived_of(MlirOperation op, QfConstant *out_constant);
// Thread-safe.
void qf_derived_read(const QfConstant *constant, size_t first, size_t count, float *out);

// Whether a file can hold the values in float16 exactly, as it did.
static inline bool qf_is_float16_as_stored(const QfConstant *constant) {
  const QfDerivation *from = &constant->derivation;
  return from->bits == 16 && !from->permutation.ptr && !from->factors.ptr;
}

// Each of these gives a float32 constant with no dictionary, or null if the values cannot be derived in that way.

// From a constant of float16.
MlirValue qf_build_widened(const QfBuilder *builder, const QfConstant *source);
// From a sparse tensor of float16 or float32, whose indices it checks.
MlirValue qf_build_densified(const QfBuilder *builder, MlirValue sparse);
// The rest take a constant of float32, derived or not. `type` has as many elements as it.
MlirValue qf_build_reshaped(const QfBuilder *builder, const QfConstant *source, MlirType type);
// `permutation` must be one.
MlirValue qf_build_transposed(const QfBuilder *builder, const QfConstant *source, const int64_t *permutation,
                              MlirType type);

// Element i is multiplied by `values[i / inner % count]`.
typedef struct {
  const float *values;
  size_t count, inner;
} QfFactors;

MlirValue qf_build_scaled(const QfBuilder *builder, const QfConstant *source, QfFactors factors);

#endif
