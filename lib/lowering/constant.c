// Lowers constants to `arith.constant` of their storage type.
#include "constants/deferred.h"
#include "lowering/families.h"

static MlirAttribute booleans(QfArena *arena, const QfConstant *constant, MlirType type) {
  int64_t count = constant->splat ? 1 : constant->type.count;
  int *values = QF_NEW(arena, int, (size_t)count);
  for (int64_t i = 0; i < count; i++) values[i] = qf_constant_int(constant, i) != 0;
  return mlirDenseElementsAttrBoolGet(type, count, values);
}

QfStatus qf_lower_constant(QfLowering *l) {
  QfConstant constant;
  if (qf_has_attr(l->op, QF_VARIABLE)) return qf_error("it is a variable, whose value outlives a call");
  if (qf_has_attr(l->op, QF_BLOCK_SIZE)) return qf_error("it has a scale for each block; quantize with --block-size 0");
  if (!qf_constant_of(qf_result(l->op, 0), &constant)) return qf_error("its data is elided, or does not fit its type");
  MlirType element = l->format.is_float ? l->format.storage : qf_integer_type(l->b, constant.type.bits);
  MlirType type = qf_tensor_type_get(constant.type.rank, constant.type.shape, element);
  MlirAttribute elements = qf_attr(l->op, "value");
  if (constant.type.bits == 1) {
    elements = booleans(l->arena, &constant, type);
  } else if (constant.type.bits < 8) {
    elements = qf_unpacked_elements(l->arena, &constant, element);
  } else if (!mlirTypeEqual(mlirAttributeGetType(elements), type)) {
    const char *name = qf_resource_name(l->arena, qf_result(l->op, 0), "signless");
    elements = qf_elements_copy(type, constant.data, constant.size, name);
  }
  l->result = qf_constant(l->b, elements);
  return QF_OK;
}
