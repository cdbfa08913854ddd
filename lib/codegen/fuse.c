// Decides which tensors are computed where they are read, and never stored.
#include <mlir-c/AffineMap.h>

#include "codegen/tensors.h"

enum { MAX_FUSED_OPS = 24 };

// The linalg op that alone reads the tensor, as an input; or NULL.
static const QfTensorPlan *only_reader(const QfFunctionPlan *plan, const QfTensorPlan *tensor) {
  if (!qf_has_one_use(tensor->value)) return NULL;
  MlirOpOperand use = mlirValueGetFirstUse(tensor->value);
  MlirOperation op = mlirOpOperandGetOwner(use);
  const QfTensorPlan *reader = qf_tensor_plan(plan, qf_result(op, 0));
  bool is_input = (intptr_t)mlirOpOperandGetOperandNumber(use) + 1 < mlirOperationGetNumOperands(op);
  return reader && reader->source == QF_FROM_LINALG && is_input ? reader : NULL;
}

static bool reads_each_once(const QfTensorPlan *reader, const QfTensorPlan *tensor) {
  double points = 1;
  for (int i = 0; i < reader->loops.count; i++) points *= (double)reader->loops.sizes[i];
  return points == (double)tensor->type.count;
}

static bool reads_in_order(const QfTensorPlan *reader, const QfTensorPlan *tensor) {
  MlirAttribute maps = reader->loops.maps;
  unsigned operand = mlirOpOperandGetOperandNumber(mlirValueGetFirstUse(tensor->value));
  return mlirAffineMapIsMinorIdentity(mlirAffineMapAttrGetValue(qf_item(maps, operand))) &&
         mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(qf_item(maps, qf_item_count(maps) - 1)));
}

// One op that makes integers wider, which costs no more than loading them wide.
static bool only_extends(const QfTensorPlan *tensor) {
  MlirOperation first = qf_first_op(qf_op_block(qf_producer(tensor->value), 0));
  return (qf_op_is(first, "arith.extsi") || qf_op_is(first, "arith.extui")) && !qf_next_op(qf_next_op(first)).ptr;
}

// Whether the op widens what it reads for a reduction. The narrow tensor is then the one to store.
static bool widens_for_reduction(const QfFunctionPlan *plan, const QfTensorPlan *tensor, const QfTensorPlan *input) {
  const QfTensorPlan *reader = only_reader(plan, tensor);
  return !tensor->loops.reduces && reader && reader->loops.reduces && tensor->element.bits > input->element.bits;
}

static bool fuses_into(const QfFunctionPlan *plan, const QfTensorPlan *input, const QfTensorPlan *reader) {
  if (input->source != QF_FROM_LINALG || only_reader(plan, input) != reader) return false;
  // A look-up is fastest with a lane for each byte of a register.
  if (input->loops.looks_up || reader->loops.looks_up || widens_for_reduction(plan, reader, input)) return false;
  if (input->holds_reduction)
    return !reader->holds_reduction && reads_each_once(reader, input) && reads_in_order(reader, input);
  return reads_each_once(reader, input) || only_extends(input);
}

static bool is_read_only_by_loops(const QfFunctionPlan *plan, const QfTensorPlan *tensor) {
  QF_EACH_USE (use, tensor->value) {
    const QfTensorPlan *user = qf_tensor_plan(plan, qf_result(mlirOpOperandGetOwner(use), 0));
    if (!user || (user->source != QF_FROM_LINALG && user->source != QF_FROM_PAD)) return false;
  }
  return true;
}

// Whether any number of readers may each compute it for themselves.
static bool is_free(const QfFunctionPlan *plan, const QfTensorPlan *tensor, const QfIsa *isa) {
  if (tensor->source == QF_FROM_LINALG) return tensor->is_constant;
  // Where there are no vectors, memory is scarcer than the time for a comparison.
  if (tensor->source == QF_FROM_PAD) return qf_isa_is_scalar(isa) && is_read_only_by_loops(plan, tensor);
  return tensor->source == QF_FROM_EMPTY || tensor->source == QF_FROM_SLICE;
}

static void take_in_operands(const QfFunctionPlan *plan, QfTensorPlan *tensor) {
  tensor->weight = 1;
  tensor->holds_reduction = tensor->loops.reduces;
  tensor->is_constant = tensor->source != QF_FROM_ARGUMENT && !tensor->loops.reduces;
  QfValues inputs = {0};
  MlirOperation op = qf_producer(tensor->value);
  for (intptr_t i = 0; op.ptr && i < mlirOperationGetNumOperands(op); i++)
    QF_PUSH(plan->arena, &inputs, qf_operand(op, i));
  QF_EACH_OP (inner, qf_op_block(op, 0)) {
    if (qf_op_is(inner, "tensor.extract")) QF_PUSH(plan->arena, &inputs, qf_operand(inner, 0));
  }
  QF_EACH (value, &inputs) {
    QfTensorPlan *input = qf_tensor_plan(plan, *value);
    if (!input) continue;
    tensor->is_constant &= input->is_constant;
    if (tensor->weight + input->weight <= MAX_FUSED_OPS && fuses_into(plan, input, tensor)) input->is_inlined = true;
    if (!input->is_inlined) continue;
    tensor->weight += input->weight;
    tensor->holds_reduction |= input->holds_reduction;
  }
}

void qf_fuse_tensors(QfFunctionPlan *plan, const QfIsa *isa) {
  QF_EACH (item, &plan->tensors) {
    QfTensorPlan *tensor = *item;
    take_in_operands(plan, tensor);
    tensor->is_inlined = !tensor->is_reshaped && tensor->weight <= MAX_FUSED_OPS && is_free(plan, tensor, isa);
  }
}
