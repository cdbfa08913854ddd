// Lowers constants to `arith.constant` of their storage type.
#include "lowering/families.h"

QfStatus qf_lower_constant(QfLowering *l) {
  QfConstant constant;
  if (qf_has_attr(l->op, QF_VARIABLE)) return qf_error("it is a variable, whose value outlives a call");
  if (!qf_constant_of(qf_result(l->op, 0), &constant)) return qf_error("its data is elided, or does not fit its type");
  MlirType element = l->format.is_float ? l->format.storage : qf_integer_type(l->b, constant.type.bits);
  MlirType type = qf_tensor_type_get(constant.type.rank, constant.type.shape, element);
  MlirAttribute elements = qf_attr(l->op, "value");
  if (!mlirTypeEqual(mlirAttributeGetType(elements), type)) {
    const char *name = qf_resource_name(l->arena, qf_result(l->op, 0), "signless");
    elements = qf_elements_copy(type, constant.data, constant.size, name);
  }
  l->result = qf_constant(l->b, elements);
  return QF_OK;
}
