// Reads an op with a constant operand as factors and shifts.
#include "passes/graph/affine_op.h"

#include "passes/static/mask_limits.h"
#include "stats/accumulator.h"

static intptr_t constant_operand(MlirOperation op) { return qf_is_constant_op(qf_producer(qf_operand(op, 1))); }

MlirValue qf_affine_input(MlirOperation op) {
  QfArithmetic arithmetic = qf_row_or_empty(op)->arithmetic;
  if (arithmetic != QF_PLUS && arithmetic != QF_MINUS && arithmetic != QF_TIMES && arithmetic != QF_OVER)
    return (MlirValue){0};
  intptr_t at = constant_operand(op);
  bool fits = mlirOperationGetNumOperands(op) == 2 && qf_is_constant_op(qf_producer(qf_operand(op, at))) &&
              (at == 1 || arithmetic != QF_OVER) && qf_is_plain_tensor(qf_operand(op, 1 - at));
  return fits ? qf_operand(op, 1 - at) : (MlirValue){0};
}

static bool fits_channels(const QfTensorType *constant, const QfTensorType *input, size_t channels) {
  if (constant->rank > QF_MAX(input->rank, 0)) return false;
  if (constant->count == 1) return true;
  return constant->rank > 0 && input->rank > 0 && constant->count == (int64_t)channels &&
         constant->shape[constant->rank - 1] == constant->count && input->shape[input->rank - 1] == constant->count;
}

bool qf_affine_op_of(QfArena *arena, MlirOperation op, size_t channels, QfAffineOp *out_affine) {
  QfAffineOp affine = {.op = op, .input = qf_affine_input(op), .constant = constant_operand(op), .channels = channels};
  QfTensorType input = qf_type_of(affine.input);
  QfConstant constant;
  MlirValue operand = qf_operand(op, affine.constant);
  if (!affine.input.ptr || !qf_is_f32(operand) || !qf_constant_of(operand, &constant)) return false;
  if (channels > QF_MAX_CHANNELS || !fits_channels(&constant.type, &input, channels)) return false;

  QfArithmetic arithmetic = qf_row_or_empty(op)->arithmetic;
  bool adds = arithmetic == QF_PLUS || arithmetic == QF_MINUS, negates = arithmetic == QF_MINUS && !affine.constant;
  float *values = QF_NEW(arena, float, channels);
  affine.is_uniform = true;
  for (size_t i = 0; i < channels; i++) {
    float value = (float)qf_constant_float(&constant, constant.type.count == 1 ? 0 : (int64_t)i);
    values[i] = arithmetic == QF_OVER ? 1 / value : arithmetic == QF_MINUS && !negates ? -value : value;
    if (!isfinite(values[i])) return false;
    affine.is_uniform &= values[i] == values[0];
  }
  for (size_t i = 0; adds && i < channels; i++)
    if (fabsf(values[i]) >= (affine.is_uniform ? QF_SURE_MASK : QF_MILD_MASK)) return false;
  *(adds ? &affine.shifts : &affine.factors) = values;
  if (negates) affine.factors = QF_NEW(arena, float, channels);
  for (size_t i = 0; negates && i < channels; i++) affine.factors[i] = -1;
  *out_affine = affine;
  return true;
}

bool qf_has_even_factors(const QfAffineOp *affine) {
  float least = INFINITY, largest = 0;
  for (size_t i = 0; affine->factors && i < affine->channels; i++) {
    least = fminf(least, fabsf(affine->factors[i]));
    largest = fmaxf(largest, fabsf(affine->factors[i]));
  }
  return largest <= 2 * least;
}
