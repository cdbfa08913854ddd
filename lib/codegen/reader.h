// Turns the elements of tensors, and the bodies of linalg ops, into the expressions of a nest.
#ifndef QF_CODEGEN_READER_H
#define QF_CODEGEN_READER_H

#include "codegen/expr.h"
#include "codegen/tensors.h"

// After an error, the functions below give expressions that mean nothing.
typedef struct {
  const QfFunctionPlan *plan;
  QfNest *nest;
  QfStatus status;  // The first error, which the caller takes.
  int depth;
} QfExprReader;

// `indices` has an expression for each axis of the tensor.
const QfExpr *qf_read_place(QfExprReader *reader, const QfPlace *place, const QfTensorPlan *tensor,
                            const QfExpr *const *indices);
// From its operands. It is empty, a slice, a pad or the result of a linalg op. If that reduces, the nest gets its axes.
const QfExpr *qf_compute_element(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices);
// Either of those, as the plan has it.
const QfExpr *qf_read_element(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices);
// A value that lies outside any loop.
const QfExpr *qf_read_scalar(QfExprReader *reader, MlirValue value);
// What a pad is filled with.
const QfExpr *qf_read_fill(QfExprReader *reader, const QfTensorPlan *pad);

#endif
