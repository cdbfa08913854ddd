// The type in which a file stores a tensor.
#include "targets/stored_type.h"

#include <mlir-c/Dialect/Quant.h>

#include "constants/deferred.h"

uint32_t qf_stored_type(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  if (type.element.ptr && mlirTypeIsACalibratedQuantizedType(type.element))
    type = qf_tensor_type(qf_with_element(mlirValueGetType(value), mlirQuantizedTypeGetExpressedType(type.element)));
  switch (type.kind) {
    case QF_ELEMENT_FLOAT:
      return type.bits == 32 ? F32 : type.bits == 16 ? F16 : 0;
    case QF_ELEMENT_INT:
      if (type.bits == 32 && qf_is_wide_bias(value)) return I64;
      return type.bits <= 64 && __builtin_popcount((unsigned)type.bits) == 1 ? (uint32_t)type.bits : 0;
    case QF_ELEMENT_UINT:
      return type.bits == 8 ? U8 : 0;
    default:
      return type.kind == QF_ELEMENT_BOOL ? BOOL : 0;
  }
}
