// Time steps of a fused LSTM in plain ops, whose gates and cell are then tensors that can be observed.
#ifndef QF_EXECUTE_LSTM_STEP_H
#define QF_EXECUTE_LSTM_STEP_H

#include "execute/probe_plan.h"
#include "ir/builder.h"

enum { QF_LSTM_OPERANDS = 24 };

// Whether an operand is a weight, a bias or a coefficient, and not the input or a state.
bool qf_lstm_is_parameter(size_t operand);

// False unless the op is a float LSTM of a form that can be expanded. Leaves the scan's number alone.
bool qf_lstm_describe(MlirOperation op, QfScan *out_scan);

typedef struct {
  MlirValue input;                       // Time x batch x features, with a static time.
  MlirValue output_state, cell_state;    // Batch x width.
  MlirValue operands[QF_LSTM_OPERANDS];  // What stands for the op's parameters; null where it has none.
} QfLstmStep;

// Replaces the two states, and gives the parts that the op has, each with time as its first axis.
void qf_lstm_build_steps(const QfBuilder *builder, MlirOperation op, QfLstmStep *steps,
                         MlirValue out_parts[QF_PART_COUNT]);

#endif
