// Puts a compensated weight into the IR, and takes the mean of its error out of the biases.
#include <math.h>
#include <string.h>

#include "ir/tensors.h"
#include "passes/rounding/compensation.h"
#include "passes/rounding/scales.h"

static bool bias_of(const QfRoundedWeight *weight, MlirOperation op, QfLayerOperand *out_bias, QfConstant *out_values) {
  int index = qf_op_row(op)->bias;
  *out_bias = qf_layer_operand(op, index);
  return index && qf_constant_of(out_bias->source, out_values) && out_values->type.kind == QF_ELEMENT_FLOAT &&
         out_values->type.count == (int64_t)weight->matrix.outputs &&
         (qf_is_f32(out_bias->read) || qf_is_deferred(out_bias->read));
}

bool qf_can_shift_biases(const QfRoundedWeight *weight) {
  QfLayerOperand bias;
  QfConstant values;
  QF_EACH (reader, &weight->readers) {
    if (!bias_of(weight, reader->op, &bias, &values)) return false;
  }
  return true;
}

static void erase_unused_steps(QfLayerOperand operand) {
  MlirOperation steps[] = {qf_producer(operand.read), qf_producer(operand.stored), qf_producer(operand.source)};
  for (size_t i = 0; i < QF_COUNT(steps); i++)
    if (!i || steps[i].ptr != steps[i - 1].ptr) qf_erase_if_unused(steps[i]);
}

// The old bias stays for any other op that reads it.
static void shift_bias(QfArena *arena, const QfRoundedWeight *weight, MlirOperation op, const double *shifts) {
  QfLayerOperand old;
  QfConstant old_values;
  if (!bias_of(weight, op, &old, &old_values)) return;
  size_t count = weight->matrix.outputs;
  float *values = qf_alloc(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)(qf_constant_float(&old_values, (int64_t)i) - (isfinite(shifts[i]) ? shifts[i] : 0));
  QfBuilder builder = qf_builder_before(op);
  MlirType type = qf_tensor_type_get(old_values.type.rank, old_values.type.shape, mlirF32TypeGet(builder.context));
  const char *name = qf_resource_name(arena, qf_result(op, 0), "bias");
  MlirValue bias = qf_build_constant(&builder, type, qf_elements_take(type, values, count * sizeof *values, name));
  if (!qf_is_f32(old.read)) {
    bias = qf_build_quantize(&builder, bias, qf_type_of(old.read).element);
    qf_mark(qf_producer(bias), QF_FOLD);
    qf_set_attr(qf_producer(bias), QF_INT64, qf_attr(qf_producer(old.read), QF_INT64));
  }
  qf_tensor_set_name(bias, qf_tensor_name(old.read), qf_tensor_index(old.read));
  mlirOperationSetOperand(op, old.index, bias);
  erase_unused_steps(old);
}

QfStatus qf_replace_with_compensated(const QfRoundedWeight *weight, const QfCompensated *result) {
  if (qf_gets_new_scales(weight)) QF_TRY(qf_set_scales(weight, result->scales));
  QfArena arena = {0};
  bool shifts = qf_can_shift_biases(weight);
  QF_EACH (reader, &weight->readers) {
    if (shifts) shift_bias(&arena, weight, reader->op, result->shifts);
  }
  qf_arena_free(&arena);
  QfWeight stored = {.bits = (unsigned)weight->scales.format->bits, .size = qf_rounded_size(weight)};
  void *bytes = memcpy(qf_alloc(stored.size, 1), result->bytes, stored.size);
  MlirAttribute elements = qf_weight_elements(weight->ops.items[0], &stored, bytes);
  QF_EACH (op, &weight->ops) {
    MlirOperation source = qf_producer(qf_operand(*op, 0));
    qf_replace_weight(*op, elements);
    qf_erase_if_unused(source);
  }
  return QF_OK;
}
