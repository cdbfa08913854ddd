// Gives tensors their places in memory, so that padding, joining, reshaping and returning copy nothing.
#include "codegen/tensors.h"

QfPlace qf_place_of_part(const QfTensorPlan *whole, intptr_t index) {
  MlirOperation op = qf_producer(whole->value);
  QfPlace place = whole->place;
  if (whole->source == QF_FROM_CONCAT) {
    int64_t axis = qf_as_int(qf_attr(op, "dim"), 0);
    for (intptr_t i = 0; i < index; i++)
      place.offset += qf_type_of(qf_operand(op, i)).shape[axis] * place.strides[axis];
    return place;
  }
  for (int i = 0; i < whole->type.rank; i++) place.offset += qf_static_size(op, "static_low", i) * place.strides[i];
  return place;
}

static bool is_dense(const QfPlace *place, const QfTensorType *type) {
  QfPlace dense = qf_dense_place(NULL, 0, type);
  for (int i = 0; i < type->rank; i++)
    if (type->shape[i] > 1 && place->strides[i] != dense.strides[i]) return false;
  return true;
}

// A tensor that does not take the place is copied there.
static void offer(QfTensorPlan *tensor, QfPlace place) {
  if (tensor->place.storage || tensor->is_inlined || tensor->is_constant) return;
  bool needs_dense = tensor->is_reshaped || tensor->source == QF_FROM_RESHAPE;
  if (!needs_dense || is_dense(&place, &tensor->type)) tensor->place = place;
}

static void place_with_operands(const QfFunctionPlan *plan, QfTensorPlan *tensor) {
  if (tensor->source == QF_FROM_RESHAPE) {
    QfTensorPlan *input = qf_operand_plan(plan, tensor, 0);
    // Without a place of its own, it will share its operand's.
    if (tensor->place.storage) offer(input, qf_dense_place(tensor->place.storage, tensor->place.offset, &input->type));
    return;
  }
  if (!tensor->place.storage)
    tensor->place =
        qf_dense_place(qf_storage_create(plan->arena, tensor->element, tensor->type.count), 0, &tensor->type);
  if (tensor->source != QF_FROM_PAD && tensor->source != QF_FROM_CONCAT) return;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(qf_producer(tensor->value)); i++)
    offer(qf_operand_plan(plan, tensor, i), qf_place_of_part(tensor, i));
}

void qf_place_tensors(QfFunctionPlan *plan) {
  for (size_t i = plan->input_count; i < plan->ports.count; i++) {
    QfTensorPlan *result = qf_tensor_plan(plan, qf_operand(plan->terminator, (intptr_t)(i - plan->input_count)));
    offer(result, qf_dense_place(plan->ports.items[i], 0, &result->type));
  }
  for (size_t i = plan->tensors.count; i-- > 0;)
    if (!plan->tensors.items[i]->is_inlined) place_with_operands(plan, plan->tensors.items[i]);
}
