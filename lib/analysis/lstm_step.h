// One time step of a fused LSTM in plain ops, whose gates and cell are then tensors that can be observed.
#ifndef QF_ANALYSIS_LSTM_STEP_H
#define QF_ANALYSIS_LSTM_STEP_H

#include "analysis/plan.h"
#include "ir/builder.h"

enum { QF_LSTM_OPERANDS = 24 };

// Whether an operand is a weight, a bias or a coefficient, and not the input or a state.
bool qf_lstm_is_parameter(size_t operand);

// False unless the op is a float LSTM of a form that can be expanded. Leaves the scan's number alone.
bool qf_lstm_describe(MlirOperation op, QfScan *out_scan);

typedef struct {
  MlirValue input, output_state, cell_state;  // Each has a batch axis and one more.
  MlirValue operands[QF_LSTM_OPERANDS];       // What stands for the op's parameters; null where it has none.
} QfLstmStep;

// Replaces the step's two states, and gives the parts that the op has.
void qf_lstm_build_step(const QfBuilder *builder, MlirOperation op, QfLstmStep *step,
                        MlirValue out_parts[QF_PART_COUNT]);

#endif
