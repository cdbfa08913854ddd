// `quantfork.stats`: an op that hands its operand on, and states the range of its values.
#ifndef QF_PASSES_STATIC_STATS_OP_H
#define QF_PASSES_STATIC_STATS_OP_H

#include "ir/ops.h"
#include "ops/integer.h"

// Why one scale cannot hold a tensor.
typedef enum {
  QF_UNEVEN,    // Parts of it are far smaller than others, and matter as much.
  QF_UNSCALED,  // So, and the weights that read it make up for their sizes: one scale cannot hold those either.
  QF_FAINT,     // It is a softmax whose probabilities are mostly below a step.
} QfFragility;

// Why the weights that read such features stay float.
#define QF_UNEVEN_WEIGHTS "uneven, to make up for features of very different sizes"

typedef struct {
  unsigned bits;  // The widest integers that are too coarse; 0 if none are.
  QfFragility cause;
} QfFragile;

typedef struct {
  QfInterval range;     // `layerStats`: of the finite values.
  bool masked;          // Some values are -inf, or far below all others. Then `qf.unmasked` is present,
  QfInterval unmasked;  // and is the range of those others.
  bool by_hand;         // `qf.by_hand`: the user set the range, and no pass changes it.
  bool outliers;        // `qf.outliers`: a few values dwarf the rest.
  QfFragile fragile;    // `qf.fragile = {bits = 8, cause = "uneven"}`
} QfMeasured;

bool qf_is_stats_op(MlirOperation op);
// The operand of the stats op that gives `value`, or else `value`.
MlirValue qf_through_stats(MlirValue value);

// Puts a stats op between the value and all its uses.
MlirOperation qf_stats_op_insert(MlirValue value, QfMeasured measured);
void qf_stats_op_write(MlirOperation op, QfMeasured measured);
// False if the op is malformed.
bool qf_stats_op_read(MlirOperation op, QfMeasured *out_measured);
void qf_stats_op_erase(MlirOperation op);

// `qf.intermediates`, after an LSTM: the ranges of its gates and of its hidden value.
void qf_stats_op_write_intermediates(MlirOperation op, const QfInterval ranges[QF_INTERMEDIATE_COUNT]);
bool qf_stats_op_read_intermediates(MlirOperation op, QfInterval out_ranges[QF_INTERMEDIATE_COUNT]);

#endif
