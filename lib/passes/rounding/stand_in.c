// Copies a module, and gives some of its layers their float weights back.
#include "passes/rounding/stand_in.h"

static MlirOperation copy_of(const QfStandIn *stand_in, MlirOperation op) {
  return (MlirOperation){qf_map_get(&stand_in->copies, QF_KEY(op))};
}

static void read_source(MlirOperation op, intptr_t index) {
  QfLayerOperand operand = qf_layer_operand(op, index);
  if (!qf_is_deferred(operand.stored)) return;
  mlirOperationSetOperand(op, index, operand.source);
  qf_erase_if_unused(qf_producer(operand.read));
}

static void compute_in_float(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  QfBuilder before = qf_builder_before(op), after = qf_builder_after(op);
  mlirOperationSetOperand(op, row->input, qf_build_dequantize(&before, qf_operand(op, row->input)));
  if (row->bias) read_source(op, row->bias);
  MlirValue result = qf_result(op, 0);
  MlirType element = qf_type_of(result).element;
  mlirValueSetType(result, qf_with_element(mlirValueGetType(result), mlirF32TypeGet(before.context)));
  MlirOperation quantize = qf_producer(qf_build_quantize(&after, result, element));
  mlirValueReplaceAllUsesExcept(result, qf_result(quantize, 0), 1, &quantize);
}

QfStandIn qf_stand_in_create(QfArena *arena, MlirOperation module, const QfRoundedWeight *weights, size_t count) {
  QfStandIn stand_in = {.module = mlirOperationClone(module)};
  QfOps ops = qf_ops_within(arena, module), copies = qf_ops_within(arena, stand_in.module);
  for (size_t i = 0; i < ops.count; i++) qf_map_put(arena, &stand_in.copies, QF_KEY(ops.items[i]), copies.items[i].ptr);
  for (const QfRoundedWeight *weight = weights; weight < weights + count; weight++) {
    if (!qf_is_low_bit(weight->scales.format) || weight->scales.in_blocks) continue;
    QF_EACH (reader, &weight->readers) {
      MlirOperation op = copy_of(&stand_in, reader->op);
      read_source(op, 1);
      if (reader->is_integer) compute_in_float(op);
    }
  }
  return stand_in;
}

const QfWeightReader *qf_stand_in_readers(QfArena *arena, const QfStandIn *stand_in, const QfRoundedWeight *weight) {
  QfWeightReader *readers = qf_arena_copy(arena, weight->readers.items, weight->readers.count * sizeof *readers);
  for (QfWeightReader *reader = readers; reader < readers + weight->readers.count; reader++) {
    reader->op = copy_of(stand_in, reader->op);
    reader->input = qf_operand(reader->op, qf_op_row(reader->op)->input);
  }
  return readers;
}
