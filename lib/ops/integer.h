// The part that each operand plays in an op with integer activations.
#ifndef QF_OPS_INTEGER_H
#define QF_OPS_INTEGER_H

#include "ir/ops.h"
#include "numerics/affine.h"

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

QfOperandRule qf_operand_rule(const struct QfOpRow *row, intptr_t operand);
// Whether the op has an operand with this role, and so, for QF_ROLE_CELL_STATE, whether it is an LSTM.
bool qf_has_role(const struct QfOpRow *row, QfRole role);

#endif
