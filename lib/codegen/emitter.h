// Writes a nest as `scf`, `vector`, `memref` and `arith` ops.
#ifndef QF_CODEGEN_EMITTER_H
#define QF_CODEGEN_EMITTER_H

#include "codegen/expr.h"
#include "lowering/emit.h"
#include "support/map.h"

// Where in a nest the ops are for: one row and one chunk of a tile, at one step of its reduction.
typedef struct {
  // The position along an axis is the sum of these two; a null index is 0. For the axes that the rows count through as
  // one, the index is the number of that axis's steps in all, and does not start again with the axis outside it.
  MlirValue index[QF_MAX_AXES];
  int64_t plus[QF_MAX_AXES];
  int row, chunk;
  int lane_axis;
  int lanes, valid;  // Lanes from `valid` on lie past the axis's end, and hold anything.
  MlirValue total;
} QfPoint;

typedef struct {
  QfBuilder b;
  const QfIsa *isa;
  QfArena *arena;
  struct QfDeclarations *declarations;
  QfMap memrefs;  // From each QfStorage to its MlirValue.
  const QfNest *nest;
  QfPoint point;
  QfMap emitted;  // The values of this step. Empty it when the indices change.
} QfEmitter;

// emit_loops.c
void qf_emit_nest(QfEmitter *e, const QfNest *nest);

// emit_expr.c
// In `qf_expr_width` bits; a scalar if it is the same in all lanes.
MlirValue qf_emit_expr(QfEmitter *e, const QfExpr *expr);
// In so many bits, if it is an integer, and so many lanes.
MlirValue qf_emit_as(QfEmitter *e, const QfExpr *expr, int bits, int lanes);
// The op of a binary expression, on other operands.
MlirValue qf_emit_binary(const QfBuilder *b, const QfExpr *expr, MlirValue left, MlirValue right);

// emit_memory.c
// That of loop counters and addresses.
MlirType qf_counter_type(const QfEmitter *e);
MlirValue qf_emit_index(QfEmitter *e, const QfExpr *index, int lanes);
MlirValue qf_emit_read(QfEmitter *e, const QfExpr *read, int lanes);
void qf_emit_store(QfEmitter *e, const QfExpr *destination, const QfExpr *value);

// emit_special.c
// `total` plus the nest's dot product of two vectors of words.
MlirValue qf_emit_dot(QfEmitter *e, MlirValue total, MlirValue left, MlirValue right);
MlirValue qf_emit_multiply_shift(QfEmitter *e, const QfExpr *expr, int lanes);
// The entries of a table of 256 bytes for a vector of bytes. The instruction set must have a shuffle.
MlirValue qf_emit_byte_lookup(QfEmitter *e, const QfStorage *table, MlirValue indices);

// emit_functions.c
// What a module's functions share: the intrinsics that they have declared.
typedef struct QfDeclarations {
  QfBuilder b;  // For the module's new ops.
  QfMap intrinsics;
} QfDeclarations;

MlirValue qf_emit_intrinsic(QfEmitter *e, const char *name, const MlirValue *operands, int count, MlirType result);

#endif
