// The vocabulary of the op table's columns for integer activations, and the rules that follow from them.
#ifndef QF_OPS_INTEGER_H
#define QF_OPS_INTEGER_H

#include "ir/ops.h"
#include "numerics/affine.h"

typedef enum {
  QF_INT8 = 1 << 0,            // It has a kernel for int8 activations.
  QF_INT16 = 1 << 1,           // And for int16.
  QF_FILTERS = 1 << 2,         // Its weights are symmetric int8 at either width, with a scale for each channel.
  QF_SAME_SCALE = 1 << 3,      // All real operands and results share their scale and zero point.
  QF_NO_ZERO_POINT = 1 << 4,   // It writes the integer 0 for the real 0.
  QF_COPIES = 1 << 5,          // Clamping its operands to the range of its results does not change those.
  QF_CLAMPS = 1 << 6,          // A constant operand is a limit, which need not be in the range.
  QF_LOOKS_UP = 1 << 7,        // A constant operand is a table, of which samples show only some rows.
  QF_IGNORES_LOWEST = 1 << 8,  // A value far enough below the others has no effect, as masks intend.
  QF_DISCRETE = 1 << 9,        // It gives indices or truth values, which rounding can flip.
  QF_COARSE = 1 << 10,         // It cannot tell values apart that are closer than 1/256, whatever their scale.
  QF_RECIPROCAL = 1 << 11,     // Its result spreads as widely as its pole's operand does.
  QF_POT_OPTION = 1 << 12,     // It has `pot_scale_int16`, which must be off.
  QF_BIAS_OPTION = 1 << 13,    // Without a bias, `quantized_bias_type` selects its accumulator.
  QF_CHANNELWISE = 1 << 14,    // While the last axis keeps its size, a positive factor on a channel passes through.
  // Freedoms that we do not use, and that are no breach in another tool's model.
  QF_UINT8_RESCALES = 1 << 15,   // With uint8, its values may differ in scale after all.
  QF_INT8_ANY_RESULT = 1 << 16,  // With 8 bits, its result may have any scale after all.
} QfIntegerTraits;

// What a kernel computes, as far as the limits on its scales and the passage of masks depend on it.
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

typedef enum {
  QF_ROLE_ACTIVATION,    // Constant or not, it has the op's width.
  QF_ROLE_WEIGHTS,       // Symmetric int8.
  QF_ROLE_WIDE_WEIGHTS,  // Symmetric int16.
  QF_ROLE_BIAS,
  QF_ROLE_OUTPUT_STATE,  // A variable with the result's scale and zero point.
  QF_ROLE_CELL_STATE,    // An int16 variable whose scale is a power of two.
  QF_ROLE_WIDE_STATE,    // An int16 variable.
} QfRole;

enum { QF_HIDDEN = -1 };  // In place of an operand: an LSTM's value before the projection.

typedef struct {
  QfRole role;
  // A bias has the product of the scales of `weights` and `input`; or, if `norm` is present, 1/1024 of that one's.
  int weights, input, norm;
} QfOperandRule;

#define QF_NORM_BIAS_FACTOR 0x1p-10
#define QF_MIN_CELL_SCALE 0x1p-15
#define QF_MAX_CELL_SCALE 0x1p-9

// The type attributes that hold an LSTM's inner scales: its four gates, then the hidden value.
enum { QF_INTERMEDIATE_COUNT = 5, QF_HIDDEN_INTERMEDIATE = 4 };
extern const char *const qf_intermediate_names[QF_INTERMEDIATE_COUNT];

struct QfOpRow;

bool qf_has_kernel(const struct QfOpRow *row, unsigned bits);
QfOperandRule qf_operand_rule(const struct QfOpRow *row, intptr_t operand);
// Whether the op has an operand with this role, and so, for QF_ROLE_CELL_STATE, whether it is an LSTM.
bool qf_has_role(const struct QfOpRow *row, QfRole role);
// The scale and zero point that the kernel fixes for its result, or 0 bits.
QfAffine qf_fixed_result(const struct QfOpRow *row, unsigned bits);

typedef struct {
  double scale;         // The result's scale must be above it. 0 if there is no limit.
  const char *failure;  // What happens otherwise; NULL if it only costs accuracy or speed.
} QfScaleLimit;

// `first` and `second` are the scales of the op's real operands, the largest of each, in either order.
QfScaleLimit qf_scale_limit(const struct QfOpRow *row, unsigned bits, double first, double second);

// A division shifts its quotient right by more than 31 bits, which gives garbage, if its dividend's scale is below
// this.
double qf_least_dividend_scale(unsigned bits, double divisor, double quotient);

#endif
