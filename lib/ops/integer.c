// The rules that follow from the op table's columns for integer activations.
#include "ops/table.h"

const char *const qf_intermediate_names[QF_INTERMEDIATE_COUNT] = {
    "input_to_input_intermediate",  "input_to_forget_intermediate",        "input_to_cell_intermediate",
    "input_to_output_intermediate", "effective_hidden_scale_intermediate",
};

bool qf_has_kernel(const QfOpRow *row, unsigned bits) {
  return (bits == 8 && row->integer & QF_INT8) || (bits == 16 && row->integer & QF_INT16);
}

QfOperandRule qf_operand_rule(const QfOpRow *row, intptr_t operand) {
  if (operand < row->operand_count) return row->operands[operand];
  if (row->integer & QF_FILTERS && qf_operands_have(row->weights, operand))
    return (QfOperandRule){.role = QF_ROLE_WEIGHTS};
  if (row->integer & QF_FILTERS && operand == row->bias)
    return (QfOperandRule){.role = QF_ROLE_BIAS, .weights = __builtin_ctzll(row->weights), .input = row->input};
  return (QfOperandRule){.role = QF_ROLE_ACTIVATION};
}

bool qf_has_role(const QfOpRow *row, QfRole role) {
  for (int i = 0; i < row->operand_count; i++)
    if (row->operands[i].role == role) return true;
  return false;
}

QfAffine qf_fixed_result(const QfOpRow *row, unsigned bits) {
  if (row->fixed.min == row->fixed.max) return (QfAffine){0};
  if (bits == 16) return (QfAffine){bits, qf_interval_magnitude(row->fixed) / 32768, 0};
  double scale = (row->fixed.max - row->fixed.min) / 256;
  return (QfAffine){bits, scale, -128 - lround(row->fixed.min / scale)};
}

QfScaleLimit qf_scale_limit(const QfOpRow *row, unsigned bits, double first, double second) {
  static const char aborts[] = "the result's scale is so small that the kernel aborts the process";
  double twice_larger = 2 * fmax(first, second);
  switch (row->arithmetic) {
    case QF_PLUS:
    case QF_MINUS:
      return (QfScaleLimit){twice_larger / (bits == 8 ? 0x1p20 : 0x1p15), aborts};
    case QF_SQUARED_GAP:
      return (QfScaleLimit){twice_larger * twice_larger / 0x1p14, aborts};
    case QF_DOT:
      if (bits == 8)
        return (QfScaleLimit){first * second / 256, "the result's scale is so small that XNNPACK fails the load"};
      return (QfScaleLimit){first * second / 128, "the result's scale is so small that the kernel overflows"};
    case QF_TIMES:
      return (QfScaleLimit){first * second / (bits == 8 ? 256 : 2), NULL};
    case QF_RESCALE:
    case QF_AVERAGE:
    case QF_TOTAL:
      return (QfScaleLimit){first / 128, NULL};
    default:
      return (QfScaleLimit){0};
  }
}

double qf_least_dividend_scale(unsigned bits, double divisor, double quotient) {
  return divisor * quotient * (bits == 8 ? 0x1p6 : 0x1p13);
}
