// What each op means, on any runtime: one row each. Passes ask the row; they never compare op names.
#ifndef QF_OPS_TABLE_H
#define QF_OPS_TABLE_H

#include "ir/ops.h"
#include "ops/integer.h"

// Sets of operands.
#define QF_OPERAND(index) (UINT64_C(1) << (index))
#define QF_OPERANDS(first, last) ((QF_OPERAND(last) << 1) - QF_OPERAND(first))
static inline bool qf_operands_have(uint64_t set, intptr_t index) { return index < 64 && set >> index & 1; }

typedef enum {
  QF_FILTERS = 1 << 0,         // It is a layer: each output channel sums the input times that channel's weights.
  QF_MATRIX = 1 << 1,          // It is a matrix product.
  QF_COPIES = 1 << 2,          // Clamping its operands to the range of its results does not change those.
  QF_CLAMPS = 1 << 3,          // A constant operand is a limit, which need not be in the range.
  QF_LOOKS_UP = 1 << 4,        // A constant operand is a table, of which samples show only some rows.
  QF_IGNORES_LOWEST = 1 << 5,  // A value far enough below the others has no effect, as masks intend.
  QF_DISCRETE = 1 << 6,        // It gives indices or truth values, which rounding can flip.
  QF_RECIPROCAL = 1 << 7,      // Its result spreads as widely as its pole's operand does.
  QF_CHANNELWISE = 1 << 8,     // While the last axis keeps its size, a positive factor on a channel passes through.
  QF_SEQUENCE = 1 << 9,  // A recurrent op that takes many time steps at once, in the order that `time_major` gives.
  QF_AVERAGES_WINDOWS = 1 << 10,  // It is an average pool over `filter_height` by `filter_width`.
  QF_JOINS = 1 << 11,             // Its result holds its operands side by side.
  QF_SPLITS = 1 << 12,            // Each of its results is a fixed part of its operand.
  QF_GATES = 1 << 13,             // It gives 0 for inputs below `closed_below`.
  QF_MAGNITUDE = 1 << 14,         // It gives the sizes of its inputs, or a power of those.
  QF_EXPONENT = 1 << 15,          // It takes exponentials, whose small results are as exact as its large ones.
  QF_LOGARITHM = 1 << 16,
  QF_ACTIVATES = 1 << 17,  // It applies its `fused_activation_function` to its result, whatever that is.
  QF_NEEDS_DIGITS =
      1 << 18,  // It takes angles or whole numbers, so a small relative error of its operand is a large one.
} QfOpTraits;

// The part that an op plays in the patterns that the clean-ups rewrite.
typedef enum {
  QF_NO_IDIOM,
  QF_RESHAPES,
  QF_TRANSPOSES,
  QF_PADS,  // With a constant: its third operand, or 0.
  QF_TO_BATCH,
  QF_FROM_BATCH,
  QF_RAISES,  // To a power.
  QF_FAKES_QUANTIZATION,
} QfIdiom;

// What an op computes, as far as the limits on its scales and the passage of masks depend on it.
typedef enum {
  QF_OTHER_ARITHMETIC,
  QF_PLUS,
  QF_MINUS,
  QF_TIMES,
  QF_OVER,
  QF_DOT,
  QF_SQUARED_GAP,
  QF_RESCALE,
  QF_AVERAGE,
  QF_TOTAL,
  QF_EXPONENTIALS,
  QF_ROOT,
} QfArithmetic;

// How an op hands values on without computing.
typedef enum {
  QF_LINK_NONE,
  QF_LINK_QUANTIZE,
  QF_LINK_DEQUANTIZE,
  QF_LINK_LOOP,      // Round the functions that its two regions call.
  QF_LINK_BRANCH,    // Through `then_branch` or `else_branch`; the first operand is the condition.
  QF_LINK_CALL,      // Through `decomposition`.
  QF_LINK_VARIABLE,  // To or from the resource variable that is its first operand.
  QF_LINK_RETURN,
} QfValueLink;

// Where the channels of a weight are.
typedef enum {
  QF_AXIS_FIXED,      // `channel_axis`; a negative one counts from the end.
  QF_AXIS_ATTRIBUTE,  // The op's `axis`.
  QF_AXIS_MATMUL,     // The left operand's rows or the right one's columns, after `adj_x` and `adj_y`.
  QF_AXIS_MAPS,       // The last axis that is not summed over, by the op's `indexing_maps`.
} QfAxisRule;

typedef struct QfOpRow {
  const char *name;
  uint64_t weights;  // Operands that hold weights, if they are constant.
  uint64_t state;    // Variable tensors.
  unsigned traits;   // QfOpTraits.
  int input;         // The operand with the activations.
  int bias;          // 0 if it has none.
  QfAxisRule axis_rule;
  int channel_axis;
  bool random;  // It draws numbers, by the attributes `seed` and `seed2`.
  QfArithmetic arithmetic;
  QfValueLink link;
  double flat_beyond;             // Inputs past this magnitude give the same int8 result.
  double closed_below;            // With QF_GATES; as nearly as int8 can tell.
  uint64_t poles;                 // Operands near whose zero the result is unbounded.
  const QfOperandRule *operands;  // Where the columns above do not say it: a rule for each operand.
  int operand_count;
  QfIdiom idiom;
  const char *activation;  // The fused activation that does the same; or NULL.
} QfOpRow;

extern const QfOpRow qf_op_rows[];
extern const size_t qf_op_row_count;

// NULL for an op that we know nothing about.
const QfOpRow *qf_op_row(MlirOperation op);
// The same, but such an op has an empty row.
const QfOpRow *qf_row_or_empty(MlirOperation op);
// The axis of a weight operand along which scales may differ, or -1 if it has no such axis.
int qf_channel_axis(const QfOpRow *row, MlirOperation op, intptr_t operand);

#endif
