// Builds the ops that take another's place. Each new value is named after the old result, and gets a range if that has.
#ifndef QF_PASSES_LEGALIZE_REPLACEMENT_H
#define QF_PASSES_LEGALIZE_REPLACEMENT_H

#include "constants/constant.h"
#include "passes/static/stats_op.h"

typedef struct {
  QfArena *arena;
  QfBuilder builder;
  MlirOperation op;     // The old one.
  QfTensorType type;    // Of its result.
  bool is_measured;     // Whether its result has a range,
  QfMeasured measured;  // which is this.
  unsigned bits;        // Of its activations, by the recipe; 0 for float.
  const char *name;     // What the new values are named after.
  int count;            // Of the new values.
} QfReplacement;

// The op has one result.
QfReplacement qf_replacement_of(QfArena *arena, MlirOperation op);
// Gives the old result's name and readers to `value`, which was built last, and erases the old op.
void qf_replacement_finish(QfReplacement *r, MlirValue value);

// What replaced ops have left behind: constants and deferred weights that nothing reads.
void qf_erase_unused_constants(QfArena *arena, MlirOperation root);

static inline MlirValue qf_old_operand(const QfReplacement *r, intptr_t index) { return qf_operand(r->op, index); }
// What is known of an operand or a new value: its stats op's figures, or a constant's range.
QfMeasured qf_measured_of(MlirValue value);
static inline QfMeasured qf_within(double min, double max) { return (QfMeasured){.range = {min, max}}; }

// For a value that is built by other means than those below.
void qf_name_part(QfReplacement *r, MlirValue value);

// These return the value as its readers take it. The spec's result types are left out.
MlirValue qf_emit_op(QfReplacement *r, QfOpSpec spec, QfTensorType type, QfMeasured measured);
// A copy of the old op, which `qf_emitted_op` finds for further changes.
MlirValue qf_emit_copy(QfReplacement *r, QfTensorType type, QfMeasured measured);
static inline MlirOperation qf_emitted_op(MlirValue value) { return qf_producer(qf_through_stats(value)); }
// An int32 constant of this many rows, or a vector if that is 0.
MlirValue qf_emit_ints(QfReplacement *r, const int64_t *items, int count, int rows);
// The same in the shape of `like`.
MlirValue qf_emit_shaped_ints(QfReplacement *r, const int64_t *items, QfTensorType like);
// `like` is of float32.
MlirValue qf_emit_floats(QfReplacement *r, const float *items, QfTensorType like);
MlirValue qf_emit_splat(QfReplacement *r, int rank, const int64_t *shape, float value);
static inline MlirValue qf_emit_scalar(QfReplacement *r, float value) { return qf_emit_splat(r, 0, NULL, value); }
// Null if the shape has several unknown sizes.
MlirValue qf_emit_reshape(QfReplacement *r, MlirValue value, int rank, const int64_t *shape);
// Zeros before and after each axis.
MlirValue qf_emit_pad(QfReplacement *r, MlirValue value, const int64_t *paddings);

static inline MlirNamedAttribute qf_int_field(const QfReplacement *r, const char *name, int64_t value) {
  return qf_named(name, qf_int_attr(r->builder.context, 32, value));
}
static inline MlirNamedAttribute qf_string_field(const QfReplacement *r, const char *name, const char *value) {
  return qf_named(name, qf_string_attr(r->builder.context, value));
}
static inline MlirNamedAttribute qf_no_activation(const QfReplacement *r) {
  return qf_string_field(r, "fused_activation_function", "NONE");
}

// Another form of an op, with equal results.
typedef struct {
  const char *name;
  MlirValue (*build)(QfReplacement *r);  // Null if the op has no such form; what it has built is then erased.
} QfEqualForm;

// Each list ends with `{0}`.
extern const QfEqualForm qf_movement_forms[], qf_arithmetic_forms[], qf_layer_forms[];

#endif
