// Copies of ops in another place, which may be another model, and the arithmetic that joins them to it.
#include "compare/copies.h"

#include "ir/tensors.h"
#include "ir/types.h"

bool qf_can_copy(MlirOperation op) {
  if (mlirOperationGetNumRegions(op) || !mlirOperationGetNumResults(op)) return false;
  if (qf_has_attr(op, "then_branch") || qf_has_attr(op, "decomposition") || qf_has_attr(op, "seed")) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    QfTensorType type = qf_type_of(qf_result(op, i));
    if (type.element.ptr && type.kind == QF_ELEMENT_OTHER) return false;
  }
  return true;
}

// The rest of the dictionary stays, since a sparse constant has its elements there.
static void make_new_tensor(MlirContext context, MlirValue value) {
  static const char *const places[] = {"index", "buffer", "scales", "alias"};
  MlirAttribute info = qf_with_entry(context, qf_tensor_info(value), "name", qf_string_attr(context, "copy"));
  for (size_t i = 0; i < QF_COUNT(places); i++) info = qf_with_entry(context, info, places[i], (MlirAttribute){0});
  qf_tensor_set_info(value, info);
}

MlirOperation qf_build_copy(const QfBuilder *builder, MlirOperation op, const MlirValue *operands) {
  MlirOperation copy = mlirOperationClone(op);
  mlirOperationSetOperands(copy, mlirOperationGetNumOperands(op), operands);
  mlirBlockInsertOwnedOperationBefore(builder->block, builder->before, copy);
  for (intptr_t i = 0; qf_result(copy, i).ptr; i++) make_new_tensor(builder->context, qf_result(copy, i));
  return copy;
}

MlirValue qf_build_elementwise(const QfBuilder *builder, const char *name, MlirValue first, MlirValue second) {
  MlirNamedAttribute activation = qf_named("fused_activation_function", qf_string_attr(builder->context, "NONE"));
  return qf_build_value(builder, (QfOpSpec){.name = name,
                                            .operands = QF_VALUES(first, second),
                                            .results = QF_TYPES(mlirValueGetType(first)),
                                            .attributes = QF_ATTRS(activation)});
}
