// Tensor types and quantized types as plain structs.
#include "ir/types.h"

#include <inttypes.h>
#include <math.h>
#include <mlir-c/Dialect/Quant.h>
#include <stdlib.h>

#include "ir/bridge.h"

// Leaves room to count the bits of the widest element.
static const int64_t max_count = INT64_C(1) << 54;

static void classify(QfTensorType *tensor) {
  MlirType element = tensor->element;
  if (mlirTypeIsAF32(element)) {  // Most are, and the general questions below are slow.
    tensor->kind = QF_ELEMENT_FLOAT;
    tensor->bits = 32;
    return;
  }
  tensor->quantized = mlirTypeIsAQuantizedType(element) && !mlirTypeIsACalibratedQuantizedType(element);
  if (tensor->quantized) {
    tensor->kind = mlirQuantizedTypeIsSigned(element) ? QF_ELEMENT_INT : QF_ELEMENT_UINT;
    tensor->bits = (int)mlirQuantizedTypeGetStorageTypeIntegralWidth(element);
  } else if (mlirTypeIsAInteger(element)) {
    tensor->bits = (int)mlirIntegerTypeGetWidth(element);
    tensor->kind = mlirIntegerTypeIsUnsigned(element) ? QF_ELEMENT_UINT : QF_ELEMENT_INT;
    if (tensor->bits == 1) tensor->kind = QF_ELEMENT_BOOL;
  } else if (mlirTypeIsAFloat(element)) {
    tensor->bits = (int)mlirFloatTypeGetWidth(element);
    if (mlirTypeIsAF16(element) || mlirTypeIsAF64(element)) tensor->kind = QF_ELEMENT_FLOAT;
  } else if (mlirTypeIsAComplex(element) && mlirTypeIsAFloat(mlirComplexTypeGetElementType(element))) {
    tensor->bits = 2 * (int)mlirFloatTypeGetWidth(mlirComplexTypeGetElementType(element));
  }
  if (tensor->bits > 128 || !tensor->bits) *tensor = (QfTensorType){.element = element, .rank = -1, .count = -1};
}

QfTensorType qf_tensor_type(MlirType type) {
  QfTensorType tensor = {.rank = -1, .count = -1};
  if (!type.ptr || !mlirTypeIsATensor(type)) return tensor;
  size_t rank = SIZE_MAX;
  const int64_t *sizes = NULL;
  tensor.element =
      mlirTypeIsARankedTensor(type) ? qf_bridge_ranked_tensor(type, &rank, &sizes) : mlirShapedTypeGetElementType(type);
  classify(&tensor);
  if (rank > QF_MAX_TENSOR_RANK) return tensor;
  tensor.rank = (int)rank;
  // An empty tensor's other sizes are bounded too, so that no partial product overflows.
  int64_t product = 1;
  bool is_static = true, is_empty = false;
  for (int i = 0; i < tensor.rank; i++) {
    int64_t size = sizes[i];
    tensor.shape[i] = size < 0 ? -1 : size;
    is_empty |= !size;
    is_static = is_static && size >= 0 && size <= max_count / product;
    if (is_static && size) product *= size;
  }
  if (is_static) tensor.count = is_empty ? 0 : product;
  return tensor;
}

QfTensorType qf_type_of(MlirValue value) { return qf_tensor_type(value.ptr ? mlirValueGetType(value) : (MlirType){0}); }

static MlirType element_of(MlirType type) {
  return mlirTypeIsATensor(type) ? mlirShapedTypeGetElementType(type) : type;
}

bool qf_is_f32(MlirValue value) {
  return value.ptr && mlirTypeIsATensor(mlirValueGetType(value)) && mlirTypeIsAF32(element_of(mlirValueGetType(value)));
}

MlirType qf_tensor_type_get(int rank, const int64_t *shape, MlirType element) {
  if (rank < 0 || rank > QF_MAX_TENSOR_RANK) return mlirUnrankedTensorTypeGet(element);
  int64_t sizes[QF_MAX_TENSOR_RANK] = {0};
  for (int i = 0; i < rank; i++) sizes[i] = shape[i] < 0 ? mlirShapedTypeGetDynamicSize() : shape[i];
  return mlirRankedTensorTypeGet(rank, sizes, element, (MlirAttribute){0});
}

MlirType qf_with_element(MlirType tensor, MlirType element) {
  QfTensorType old = qf_tensor_type(tensor);
  return qf_tensor_type_get(old.rank, old.shape, element);
}

static bool fits_shape(MlirType type, int axis, size_t count) {
  if (axis < 0) return false;
  if (!mlirTypeIsARankedTensor(type)) return true;
  if (axis >= mlirShapedTypeGetRank(type)) return false;
  return mlirShapedTypeIsDynamicDim(type, axis) || (size_t)mlirShapedTypeGetDimSize(type, axis) == count;
}

bool qf_quant_of(QfArena *arena, MlirType type, QfQuant *out_quant) {
  *out_quant = (QfQuant){.axis = -1};
  if (!type.ptr) return false;
  MlirType element = element_of(type);
  bool per_axis = mlirTypeIsAUniformQuantizedPerAxisType(element);
  if (!per_axis && !mlirTypeIsAUniformQuantizedType(element)) return false;
  QfQuant quant = {
      .bits = (int)mlirQuantizedTypeGetStorageTypeIntegralWidth(element),
      .is_unsigned = !mlirQuantizedTypeIsSigned(element),
      .axis = per_axis ? mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(element) : -1,
      .count = per_axis ? (size_t)mlirUniformQuantizedPerAxisTypeGetNumDims(element) : 1,
      .min = mlirQuantizedTypeGetStorageTypeMin(element),
      .max = mlirQuantizedTypeGetStorageTypeMax(element),
  };
  if (per_axis && !fits_shape(type, quant.axis, quant.count)) return false;
  quant.narrow = quant.min > mlirQuantizedTypeGetDefaultMinimumForInteger(!quant.is_unsigned, (unsigned)quant.bits);
  if (per_axis) {
    qf_bridge_axis_parameters(element, &quant.scales, &quant.zero_points);
  } else {
    quant.scales = qf_arena_copy(arena, &(double){mlirUniformQuantizedTypeGetScale(element)}, sizeof(double));
    quant.zero_points =
        qf_arena_copy(arena, &(int64_t){mlirUniformQuantizedTypeGetZeroPoint(element)}, sizeof(int64_t));
  }
  *out_quant = quant;
  return true;
}

bool qf_scale_of(MlirValue value, double *out_scale, int64_t *out_zero_point) {
  if (!value.ptr) return false;
  MlirType element = element_of(mlirValueGetType(value));
  if (!mlirTypeIsAUniformQuantizedType(element)) return false;
  *out_scale = mlirUniformQuantizedTypeGetScale(element);
  *out_zero_point = mlirUniformQuantizedTypeGetZeroPoint(element);
  return true;
}

static QfStatus check_parameters(const QfQuant *quant, int64_t least, int64_t most) {
  if (!quant->count || (quant->axis < 0 && quant->count != 1)) return qf_error("%zu scales have no axis", quant->count);
  for (size_t i = 0; i < quant->count; i++) {
    if (!(quant->scales[i] >= 0x1p-149 && quant->scales[i] <= 0x1.fffffep127))
      return qf_error("the scale %g is not a positive float32", quant->scales[i]);
    if (quant->zero_points && (quant->zero_points[i] < least || quant->zero_points[i] > most))
      return qf_error("the zero point %" PRId64 " does not fit %d bits", quant->zero_points[i], quant->bits);
  }
  return QF_OK;
}

QfStatus qf_quant_type(MlirContext context, const QfQuant *quant, MlirType *out_element) {
  *out_element = (MlirType){0};
  if (quant->bits < 2 || quant->bits > 32) return qf_error("a quantized type cannot have %d bits", quant->bits);
  int64_t min = mlirQuantizedTypeGetDefaultMinimumForInteger(!quant->is_unsigned, (unsigned)quant->bits);
  int64_t max = mlirQuantizedTypeGetDefaultMaximumForInteger(!quant->is_unsigned, (unsigned)quant->bits);
  QF_TRY(check_parameters(quant, min, max));
  min += quant->narrow;
  unsigned flags = quant->is_unsigned ? 0 : mlirQuantizedTypeGetSignedFlag();
  MlirType storage = mlirIntegerTypeGet(context, (unsigned)quant->bits), expressed = mlirF32TypeGet(context);
  int64_t *zeros = quant->zero_points ? NULL : qf_alloc(quant->count, sizeof *zeros);
  int64_t *zero_points = zeros ? zeros : (int64_t *)quant->zero_points;
  *out_element =
      quant->axis < 0
          ? mlirUniformQuantizedTypeGet(flags, storage, expressed, quant->scales[0], zero_points[0], min, max)
          : mlirUniformQuantizedPerAxisTypeGet(flags, storage, expressed, (intptr_t)quant->count,
                                               (double *)quant->scales, zero_points, quant->axis, min, max);
  free(zeros);
  return QF_OK;
}

MlirType qf_storage_type(MlirType element) {
  if (!mlirTypeIsAQuantizedType(element) || mlirTypeIsACalibratedQuantizedType(element)) return element;
  MlirContext context = mlirTypeGetContext(element);
  unsigned bits = mlirQuantizedTypeGetStorageTypeIntegralWidth(element);
  return mlirQuantizedTypeIsSigned(element) ? mlirIntegerTypeGet(context, bits)
                                            : mlirIntegerTypeUnsignedGet(context, bits);
}
