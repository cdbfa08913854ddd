// What ops compute, for those whose operands are all constants.
#ifndef QF_OPS_FOLDING_H
#define QF_OPS_FOLDING_H

#include "constants/constant.h"
#include "numerics/affine.h"

bool qf_is_foldable(MlirOperation op);
// float32, int32 and int64.
bool qf_is_foldable_type(const QfTensorType *type);
// A constant before the op with the values of one of its results, which must have a static shape; or null if the op's
// operands, options and types do not fit together. `operands` has them all, and each has a foldable type.
MlirValue qf_fold_result(MlirOperation op, const QfConstant *operands, intptr_t result);

// Of a transpose. False unless it is constant, and fits the operand and the result.
bool qf_permutation_of(MlirOperation op, int64_t out_permutation[QF_MAX_TENSOR_RANK]);

// The values to which a fake quantization rounds. Its range is moved so that 0 is one of them.
typedef struct {
  QfInterval range;
  double step;
  int bits;
} QfFakeGrid;

bool qf_fake_grid_of(MlirOperation op, QfFakeGrid *out_grid);

// Between folding.c and folding_moves.c.
typedef struct {
  MlirOperation op;
  const QfConstant *operands;
  intptr_t operand_count, result;
  QfTensorType type;  // Of the result.
  double *out;        // Has room for its elements.
} QfFold;

typedef bool QfFolder(const QfFold *fold);
QfFolder qf_fold_copy, qf_fold_transpose, qf_fold_slice, qf_fold_strided_slice, qf_fold_split, qf_fold_unpack,
    qf_fold_concatenation, qf_fold_gather, qf_fold_gather_nd;

#endif
