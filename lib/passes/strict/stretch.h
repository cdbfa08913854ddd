// Reading and replacing a stretch of float ops, with or without stats ops between them. A value is always the one that
// ops read: the stats op's result, if there is one.
#ifndef QF_PASSES_STRICT_STRETCH_H
#define QF_PASSES_STRICT_STRETCH_H

#include "ops/formula.h"
#include "passes/legalize/replacement.h"
#include "support/map.h"

// Of the op that computes the value.
static inline QfFormula qf_formula_behind(MlirValue value) { return qf_formula_of(qf_emitted_op(value)); }
// The op's first result, as its readers take it.
MlirValue qf_value_after(MlirOperation op);

// Ops that a replacement may have left without readers. `{0}` is empty.
typedef struct {
  QfMap ops;
} QfLeftovers;

// As `qf_replacement_finish`, for the last op of a stretch. The others stay until `qf_erase_leftovers`.
void qf_replace_stretch(QfReplacement *r, MlirValue value, QfLeftovers *leftovers);
void qf_erase_leftovers(QfArena *arena, MlirOperation root, QfLeftovers *leftovers);

// As `qf_emit_op`, but a range from `qf_exactly` stays exact.
MlirValue qf_emit_ranged(QfReplacement *r, QfOpSpec spec, QfTensorType type, QfMeasured measured);
// An ADD, SUB, MUL or DIV whose result has the type of `a`.
MlirValue qf_emit_arithmetic(QfReplacement *r, const char *name, MlirValue a, MlirValue b, QfMeasured measured);
// An op of one operand, with a result of the same type.
MlirValue qf_emit_function(QfReplacement *r, const char *name, MlirValue a, QfMeasured measured);
// A MEAN, SUM or REDUCE_MAX that keeps its axes, which have a bit each.
MlirValue qf_emit_reduction(QfReplacement *r, const char *name, MlirValue rows, unsigned axes, QfMeasured measured);
// A range on which the form relies, so that no later pass may cut it or add headroom to it.
static inline QfMeasured qf_exactly(double min, double max) {
  return (QfMeasured){.range = {min, max}, .by_hand = true};
}

#endif
