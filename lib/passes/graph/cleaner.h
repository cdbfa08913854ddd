// What the clean-ups share: the sweep over the ops, what the user and the target allow, and who gets which name.
#ifndef QF_PASSES_GRAPH_CLEANER_H
#define QF_PASSES_GRAPH_CLEANER_H

#include "ops/activation.h"
#include "ops/layer.h"
#include "passes/graph/passes.h"
#include "recipe/recipe.h"
#include "targets/hybrid.h"
#include "targets/support.h"

// In the dictionary of a constant that was stored sparse: the `sparsity` that it had.
#define QF_PRUNED "pruned"

typedef struct {
  QfPassRun *run;
  QfArena *arena;
  const QfTarget *target;
  void *context;  // The pass's own.
  // Of the constants, when first asked for.
  QfMap tied;
  int64_t elements;
  bool has_census;
} QfCleaner;

// `row` is never NULL. It may erase the op and earlier ones, but no later one.
typedef void QfCleanOp(QfCleaner *c, MlirOperation op, const QfOpRow *row);

QfCleaner qf_cleaner(QfPassRun *run);
// Calls `clean` for each op in the body of a function, in order.
void qf_sweep(QfCleaner *c, QfCleanOp *clean);
// The whole run of a pass that needs only that.
QfStatus qf_clean_each_op(QfPassRun *run, QfCleanOp *clean);

QfChoice qf_choice_of(QfCleaner *c, MlirOperation op);
static inline int qf_activation_bits(QfCleaner *c, MlirOperation op) {
  return qf_schemes[qf_choice_of(c, op).scheme].activation_bits;
}
// Whether another constant of the module lay in the same memory when the pass first asked.
bool qf_is_tied(QfCleaner *c, const QfConstant *constant);
// The elements of all constants, with shared memory counted once.
int64_t qf_constant_elements_in_all(QfCleaner *c);

// Whether it is float32, and is written once: a variable's value depends on when it is read.
bool qf_is_plain_tensor(MlirValue value);
// Whether `value` and its op may be merged with `reader`: nothing else reads or names it, and the rules treat both ops
// alike and leave neither as it is.
bool qf_may_merge(QfCleaner *c, MlirValue value, MlirOperation reader);
// The op that computed `value` before any reshapes, if all of them may be merged with `reader`; or null.
MlirOperation qf_mergeable_source(QfCleaner *c, MlirValue value, MlirOperation reader);
// Whether an op on constants may give way to its values.
bool qf_may_fold(MlirOperation op);

// Why the target, or its accelerator, would not run the op as it stands; or NULL.
const char *qf_float_objection(QfCleaner *c, MlirOperation op);
// The same, also with the integers that it is to get.
const char *qf_objection(QfCleaner *c, MlirOperation op);
// Whether the ops that read a constant would take it in this form, behind a dequantize.
bool qf_readers_take(QfCleaner *c, MlirValue value, QfWeightForm form);
// Has the op clamp its result to `limits` too, unless it cannot or the target objects.
bool qf_try_to_clamp(QfCleaner *c, MlirOperation op, QfInterval limits);

// Gives a new value the statistics of `like`, which holds the same numbers, and that one's name with a suffix.
void qf_measure_as(QfCleaner *c, MlirValue value, MlirValue like, const char *suffix);
// Gives `value` the uses, the type and the identity of the op's result, and erases the op.
void qf_replace_op(MlirOperation op, MlirValue value);
// The same after `source`, from `qf_mergeable_source`, has taken over the op's work.
void qf_absorb_op(QfCleaner *c, MlirOperation op, MlirValue operand, MlirOperation source);
// Erases the op if it is unused, and the constants that only it read.
void qf_erase_with_constants(MlirOperation op);
// Builds an op before `origin` with the choice of that one, and gives its result.
MlirValue qf_build_like(MlirOperation origin, QfOpSpec spec);
// A deferred weight with the identity of the constant. `element` is float16 or quantized.
MlirValue qf_build_deferred(const QfBuilder *builder, MlirValue constant, MlirType element);
// A constant before `user`, named after `owner`.
MlirValue qf_build_ints(QfCleaner *c, MlirOperation user, int rank, const int64_t *shape, const int32_t *values,
                        MlirValue owner, const char *suffix);

// Reports that an op has gone. `what` follows a count in the summary.
void qf_note_cleaned(QfCleaner *c, MlirOperation op, const char *what);
// The same for a constant, which may now take more room than it did.
void qf_note_expanded(QfCleaner *c, MlirOperation op, MlirValue value, const char *what);

// A convolution that slides over its input, along the height (0) and the width (1).
typedef struct {
  QfLayer layer;
  int64_t taps[2], strides[2], dilations[2];
  bool pads;  // SAME, and not VALID.
} QfConvolution;

bool qf_convolution_of(MlirOperation op, QfConvolution *out_convolution);
static inline const char *qf_dilation_name(int axis) { return axis ? "dilation_w_factor" : "dilation_h_factor"; }

#endif
