// The ops of `linalg`: named ones, reductions, and elementwise loops whose bodies read like their formulas.
#ifndef QF_LOWERING_EMIT_LINALG_H
#define QF_LOWERING_EMIT_LINALG_H

#include <mlir-c/AffineMap.h>

#include "lowering/emit_tensor.h"

typedef struct {
  const char *name;
  MlirValue inputs[4];
  int input_count;
  MlirValue initial;                   // What it accumulates into.
  const int64_t *strides, *dilations;  // Two each for a window, or NULL.
} QfNamedLinalgOp;

MlirValue qf_named_linalg(const QfBuilder *b, const QfNamedLinalgOp *named);
MlirValue qf_filled(const QfBuilder *b, const QfExtents *shape, MlirType element, double value);
// Keeps the elements in their order. It copies them only if `shape` has several dynamic sizes.
MlirValue qf_reshape(const QfBuilder *b, MlirValue tensor, const QfExtents *shape);
// Axis i of the result is axis `order[i]` of `tensor`.
MlirValue qf_transpose(const QfBuilder *b, MlirValue tensor, const int64_t *order);
// As `qf_extract_slice`, but strides may be negative.
MlirValue qf_gather_slice(const QfBuilder *b, MlirValue tensor, const QfSlice *slice);
// Drops the axes (bit i is axis i), folding their elements into `initial` with a binary op of `arith`.
MlirValue qf_reduce(const QfBuilder *b, MlirValue tensor, unsigned axes, const char *name, double initial);
// Extends each integer, with a cast that can be seen: linalg's named ops would sign-extend uint8.
MlirValue qf_widen(const QfBuilder *b, MlirValue tensor, bool is_signed, int bits);

enum { QF_MAX_LOOP_INPUTS = 8 };

// A `linalg.generic` under construction, which computes each element of `shape` by itself:
//
//   QfLoop loop = qf_loop_begin(b, &shape);
//   MlirValue doubled = qf_arith_by(&loop.body, "muli", qf_loop_read(&loop, tensor), 2);
//   MlirValue result = qf_loop_end(&loop, doubled);
typedef struct {
  const QfBuilder *outer;
  QfBuilder body;
  QfExtents shape;
  MlirValue operands[QF_MAX_LOOP_INPUTS + 1];
  MlirAttribute maps[QF_MAX_LOOP_INPUTS + 1];
  int operand_count;
} QfLoop;

// The loop owns its body until `qf_loop_end`, which must follow.
QfLoop qf_loop_begin(const QfBuilder *b, const QfExtents *shape);
// The current element of a tensor, broadcast as in NumPy. A dynamic size is never broadcast.
MlirValue qf_loop_read(QfLoop *loop, MlirValue tensor);
// The same for a tensor whose axes are the loop's from `first_axis` on.
MlirValue qf_loop_read_at(QfLoop *loop, MlirValue tensor, int first_axis);
// The same, at these functions of the loop's indices: one for each axis of the tensor.
MlirValue qf_loop_read_by(QfLoop *loop, MlirValue tensor, MlirAffineExpr *indices);
// The current one of `count` numbers along an axis; a plain constant if they are all equal.
MlirValue qf_loop_ints(QfLoop *loop, int bits, const int64_t *values, int64_t count, int axis);
MlirValue qf_loop_floats(QfLoop *loop, MlirType type, const double *values, int64_t count, int axis);
MlirValue qf_loop_index(QfLoop *loop, int axis);
// `qf_loop_ints` as an index.
MlirValue qf_loop_position(QfLoop *loop, const int64_t *values, int64_t count, int axis);
// The entry of a vector for an integer of up to 32 bits, which counts as unsigned.
MlirValue qf_loop_look_up(QfLoop *loop, MlirValue table, MlirValue integer);
// The tensor of all the values of `element`.
MlirValue qf_loop_end(QfLoop *loop, MlirValue element);
// Ends the loop instead with the sums of a number along all axes after the first `rank`.
MlirValue qf_loop_end_with_sum(QfLoop *loop, MlirValue term, int rank);

#endif
