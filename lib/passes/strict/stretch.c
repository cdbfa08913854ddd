// Reads and replaces stretches of float ops.
#include "passes/strict/stretch.h"

#include "targets/support.h"

MlirValue qf_value_after(MlirOperation op) {
  MlirValue result = qf_result(op, 0);
  MlirOperation reader = qf_has_one_use(result) ? mlirOpOperandGetOwner(mlirValueGetFirstUse(result)) : op;
  return qf_is_stats_op(reader) ? qf_result(reader, 0) : result;
}

static void add_producers(QfArena *arena, MlirOperation op, QfLeftovers *leftovers) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirOperation producer = qf_producer(mlirOperationGetOperand(op, i));
    if (producer.ptr) qf_map_add(arena, &leftovers->ops, QF_KEY(producer));
  }
}

void qf_replace_stretch(QfReplacement *r, MlirValue value, QfLeftovers *leftovers) {
  add_producers(r->arena, r->op, leftovers);
  qf_replacement_finish(r, value);
}

static bool only_computes(MlirOperation op) {
  MlirValue result = qf_result(op, 0);
  return result.ptr && (qf_is_stats_op(op) || qf_formula_of(op).kind || !qf_is_computed(result));
}

void qf_erase_leftovers(QfArena *arena, MlirOperation root, QfLeftovers *leftovers) {
  QfOps ops = qf_ops_within(arena, root);
  for (size_t i = ops.count; i-- > 0;) {
    MlirOperation op = ops.items[i];
    if (!qf_map_get(&leftovers->ops, QF_KEY(op)) || !only_computes(op) || qf_is_used(qf_result(op, 0))) continue;
    add_producers(arena, op, leftovers);
    qf_erase_if_unused(op);
  }
}

MlirValue qf_emit_ranged(QfReplacement *r, QfOpSpec spec, QfTensorType type, QfMeasured measured) {
  MlirValue value = qf_emit_op(r, spec, type, measured);
  if (measured.by_hand && qf_is_stats_op(qf_producer(value))) qf_stats_op_write(qf_producer(value), measured);
  return value;
}

MlirValue qf_emit_arithmetic(QfReplacement *r, const char *name, MlirValue a, MlirValue b, QfMeasured measured) {
  QfOpSpec spec = {.name = name, .operands = QF_VALUES(a, b), .attributes = QF_ATTRS(qf_no_activation(r))};
  return qf_emit_ranged(r, spec, qf_type_of(a), measured);
}

MlirValue qf_emit_function(QfReplacement *r, const char *name, MlirValue a, QfMeasured measured) {
  return qf_emit_ranged(r, (QfOpSpec){.name = name, .operands = QF_VALUES(a)}, qf_type_of(a), measured);
}

MlirValue qf_emit_reduction(QfReplacement *r, const char *name, MlirValue rows, unsigned axes, QfMeasured measured) {
  QfTensorType type = qf_type_of(rows);
  int64_t list[QF_MAX_TENSOR_RANK];
  int count = 0;
  for (int i = 0; i < type.rank; i++) {
    if (!(axes >> i & 1)) continue;
    list[count++] = i;
    type.shape[i] = 1;
  }
  QfOpSpec spec = {.name = name,
                   .operands = QF_VALUES(rows, qf_emit_ints(r, list, count, 0)),
                   .attributes = QF_ATTRS(qf_named("keep_dims", mlirBoolAttrGet(r->builder.context, true)))};
  return qf_emit_ranged(r, spec, type, measured);
}
