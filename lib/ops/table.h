// What we know about each op: one row each. Passes ask the row; they never compare op names.
#ifndef QF_OPS_TABLE_H
#define QF_OPS_TABLE_H

#include "ir/ops.h"
#include "ops/integer.h"

// Sets of operands.
#define QF_OPERAND(index) (UINT64_C(1) << (index))
#define QF_OPERANDS(first, last) ((QF_OPERAND(last) << 1) - QF_OPERAND(first))
static inline bool qf_operands_have(uint64_t set, intptr_t index) { return index < 64 && set >> index & 1; }

// How an op with float activations treats quantized weights.
typedef enum {
  QF_QUANTIZES = 1 << 0,    // Its weights are quantized at all.
  QF_HYBRID = 1 << 1,       // The kernel reads int8 weights itself, with no dequantize.
  QF_PER_CHANNEL = 1 << 2,  // With a scale for each channel.
  QF_WHOLE = 1 << 3,        // All of its weights are quantized, or none: the kernel cannot mix them.
  QF_ASYMMETRIC = 1 << 4,   // It has the option `asymmetric_quantize_inputs`.
  // Only in the converter's column.
  QF_NEVER_DEQUANTIZED = 1 << 5,  // It takes its weights directly even when the rest is weight-only.
  QF_DENSE = 1 << 6,              // It has a switch of its own for per-channel scales.
  // Only in the runtime's column.
  QF_ALL_SCALES = 1 << 7,    // The hybrid kernel reads a scale for each channel even if there is only one.
  QF_SLOW = 1 << 8,          // XNNPACK does not take the hybrid form, and the float form behind a dequantize is faster.
  QF_GROUPS = 1 << 9,        // It may be grouped, and then fails with one scale.
  QF_MATRIX = 1 << 10,       // The hybrid kernel is for weights of rank 2.
  QF_INT4 = 1 << 11,         // The hybrid kernel reads int4 too.
  QF_BLOCKS = 1 << 12,       // And int4 in blocks.
  QF_BYTE_ROWS = 1 << 13,    // It starts each row of int4 on a whole byte, although the file does not.
  QF_BATCH_MAJOR = 1 << 14,  // The hybrid kernel is wrong with `time_major`.
} QfWeightTraits;

// Where the channels of a weight are.
typedef enum {
  QF_AXIS_FIXED,      // `channel_axis`; a negative one counts from the end.
  QF_AXIS_ATTRIBUTE,  // The op's `axis`.
  QF_AXIS_MATMUL,     // The left operand's rows or the right one's columns, after `adj_x` and `adj_y`.
  QF_AXIS_MAPS,       // The last axis that is not summed over, by the op's `indexing_maps`.
} QfAxisRule;

typedef struct QfOpRow {
  const char *name;
  uint64_t weights;        // Operands that hold weights, if they are constant.
  uint64_t float_weights;  // Those of them that the hybrid kernel takes only as floats, and the converter leaves.
  uint64_t state;          // Variable tensors.
  int input;               // The operand with the activations.
  int bias;                // 0 if it has none.
  QfAxisRule axis_rule;
  int channel_axis;
  unsigned runtime, converter;  // QfWeightTraits: what the kernels take, and what the LiteRT converter does.
  bool random;                  // It draws numbers, by the attributes `seed` and `seed2`.
  bool upstream;                // An op of linalg or TOSA, for `qf-quantize-weights`.

  // With integer activations.
  unsigned integer;  // QfIntegerTraits.
  QfArithmetic arithmetic;
  QfValueLink link;
  QfInterval fixed;               // The range of the result, if the kernel fixes it.
  double flat_beyond;             // Inputs past this magnitude give the same int8 result.
  uint64_t poles;                 // Operands near whose zero the result is unbounded.
  const QfOperandRule *operands;  // Where the columns above do not say it: a rule for each operand.
  int operand_count;
} QfOpRow;

extern const QfOpRow qf_op_rows[];
extern const size_t qf_op_row_count;

// NULL for an op that we know nothing about.
const QfOpRow *qf_op_row(MlirOperation op);
// The axis of a weight operand along which scales may differ, or -1 if it has no such axis.
int qf_channel_axis(const QfOpRow *row, MlirOperation op, intptr_t operand);

#endif
