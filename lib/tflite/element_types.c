// The table of tensor types.
#include "tflite/element_types.h"

#include <mlir-c/Dialect/Quant.h>
#include <string.h>

#include "constants/deferred.h"

typedef enum { SIGNLESS, UNSIGNED, BOOLEAN, FLOATING, COMPLEX, OPAQUE } Family;

static const struct {
  Family family;
  int bits;
  MlirType (*get_float)(MlirContext context);
  const char *opaque;  // Its name in the dialect `tf_type`.
} rows[QF_TFLITE_COUNT] = {
    [QF_TFLITE_FLOAT32] = {FLOATING, 32, mlirF32TypeGet, NULL},
    [QF_TFLITE_FLOAT16] = {FLOATING, 16, mlirF16TypeGet, NULL},
    [QF_TFLITE_FLOAT64] = {FLOATING, 64, mlirF64TypeGet, NULL},
    [QF_TFLITE_BFLOAT16] = {FLOATING, 16, mlirBF16TypeGet, NULL},
    [QF_TFLITE_FLOAT8_E4M3FN] = {FLOATING, 8, mlirFloat8E4M3FNTypeGet, NULL},
    [QF_TFLITE_FLOAT8_E5M2] = {FLOATING, 8, mlirFloat8E5M2TypeGet, NULL},
    [QF_TFLITE_COMPLEX64] = {COMPLEX, 64, mlirF32TypeGet, NULL},
    [QF_TFLITE_COMPLEX128] = {COMPLEX, 128, mlirF64TypeGet, NULL},
    [QF_TFLITE_INT2] = {SIGNLESS, 2, NULL, NULL},
    [QF_TFLITE_INT4] = {SIGNLESS, 4, NULL, NULL},
    [QF_TFLITE_INT8] = {SIGNLESS, 8, NULL, NULL},
    [QF_TFLITE_INT16] = {SIGNLESS, 16, NULL, NULL},
    [QF_TFLITE_INT32] = {SIGNLESS, 32, NULL, NULL},
    [QF_TFLITE_INT64] = {SIGNLESS, 64, NULL, NULL},
    [QF_TFLITE_UINT4] = {UNSIGNED, 4, NULL, NULL},
    [QF_TFLITE_UINT8] = {UNSIGNED, 8, NULL, NULL},
    [QF_TFLITE_UINT16] = {UNSIGNED, 16, NULL, NULL},
    [QF_TFLITE_UINT32] = {UNSIGNED, 32, NULL, NULL},
    [QF_TFLITE_UINT64] = {UNSIGNED, 64, NULL, NULL},
    [QF_TFLITE_BOOL] = {BOOLEAN, 8, NULL, NULL},
    [QF_TFLITE_STRING] = {OPAQUE, 0, NULL, "string"},
    [QF_TFLITE_RESOURCE] = {OPAQUE, 0, NULL, "resource"},
    [QF_TFLITE_VARIANT] = {OPAQUE, 0, NULL, "variant"},
};

int qf_stored_bits(int type) { return rows[type].bits; }

static MlirType element_type(MlirContext context, int type) {
  switch (rows[type].family) {
    case SIGNLESS:
      return mlirIntegerTypeGet(context, (unsigned)rows[type].bits);
    case UNSIGNED:
      return mlirIntegerTypeUnsignedGet(context, (unsigned)rows[type].bits);
    case BOOLEAN:
      return mlirIntegerTypeGet(context, 1);
    case FLOATING:
      return rows[type].get_float(context);
    case COMPLEX:
      return mlirComplexTypeGet(rows[type].get_float(context));
    default:
      return mlirOpaqueTypeGet(context, qf_ref("tf_type"), qf_ref(rows[type].opaque));
  }
}

QfElementTypes qf_element_types(MlirContext context) {
  QfElementTypes types;
  for (int type = 0; type < QF_TFLITE_COUNT; type++) types.items[type] = element_type(context, type);
  return types;
}

// The converter may give a resource or a variant the type of its content: `!tf_type.resource<tensor<f32>>`.
static bool is_opaque(MlirType element, const char *name) {
  if (!name || !mlirTypeIsAOpaque(element) || !qf_ref_is(mlirOpaqueTypeGetDialectNamespace(element), "tf_type")) {
    return false;
  }
  MlirStringRef data = mlirOpaqueTypeGetData(element);
  return data.length >= strlen(name) && memcmp(data.data, name, strlen(name)) == 0;
}

int qf_tflite_type_of(const QfElementTypes *types, MlirType type) {
  MlirType element = mlirTypeIsATensor(type) ? mlirShapedTypeGetElementType(type) : type;
  element = mlirTypeIsACalibratedQuantizedType(element) ? mlirQuantizedTypeGetExpressedType(element)
                                                        : qf_storage_type(element);
  for (int i = 0; i < QF_TFLITE_COUNT; i++) {
    if (element.ptr == types->items[i].ptr || is_opaque(element, rows[i].opaque)) return i;
  }
  return -1;
}

int qf_tflite_type_of_value(const QfElementTypes *types, MlirValue value) {
  int type = value.ptr ? qf_tflite_type_of(types, mlirValueGetType(value)) : -1;
  return type == QF_TFLITE_INT32 && qf_is_wide_bias(value) ? QF_TFLITE_INT64 : type;
}
