// The part that each operand plays in an op with integer activations.
#include "ops/table.h"

const char *const qf_intermediate_names[QF_INTERMEDIATE_COUNT] = {
    "input_to_input_intermediate",  "input_to_forget_intermediate",        "input_to_cell_intermediate",
    "input_to_output_intermediate", "effective_hidden_scale_intermediate",
};

QfOperandRule qf_operand_rule(const QfOpRow *row, intptr_t operand) {
  if (operand < row->operand_count) return row->operands[operand];
  if (row->traits & QF_FILTERS && qf_operands_have(row->weights, operand))
    return (QfOperandRule){.role = QF_ROLE_WEIGHTS};
  if (row->traits & QF_FILTERS && operand == row->bias)
    return (QfOperandRule){.role = QF_ROLE_BIAS, .weights = __builtin_ctzll(row->weights), .input = row->input};
  return (QfOperandRule){.role = QF_ROLE_ACTIVATION};
}

bool qf_has_role(const QfOpRow *row, QfRole role) {
  for (int i = 0; i < row->operand_count; i++)
    if (row->operands[i].role == role) return true;
  return false;
}
