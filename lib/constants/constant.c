// Reading and making constants.
#include "constants/constant.h"

#include <stdlib.h>
#include <string.h>

#include "constants/derived.h"
#include "ir/bridge.h"
#include "ir/tensors.h"
#include "numerics/float16.h"

// Above this, printing and hashing a dense attribute cost more than its readability is worth.
enum { MAX_DENSE_BYTES = 4096 };

static const struct {
  const char *op, *attribute;
} constant_ops[] = {
    {"tfl.pseudo_const", "value"},   {"tfl.pseudo_qconst", "value"}, {"arith.constant", "value"},
    {"stablehlo.constant", "value"}, {"tosa.const", "values"},       {QF_DERIVED_OP, "stored"},
};

static const char *value_name(MlirOperation op) {
  const char *name = qf_op_name(op);
  for (size_t i = 0; i < QF_COUNT(constant_ops); i++)
    if (!strcmp(name, constant_ops[i].op)) return constant_ops[i].attribute;
  return NULL;
}

bool qf_is_constant_op(MlirOperation op) {
  return value_name(op) && mlirOperationGetNumResults(op) == 1 && !mlirOperationGetNumOperands(op);
}

MlirAttribute qf_constant_elements(MlirOperation op) {
  const char *name = value_name(op);
  return name ? qf_attr(op, name) : (MlirAttribute){0};
}

static size_t element_bytes(const QfTensorType *type) { return (size_t)(type->bits + 7) / 8; }

// Bit widths that have a layout in a .tflite file.
static bool is_storable(const QfTensorType *type) { return type->bits && !(type->bits & (type->bits - 1)); }

static bool view_resource(MlirAttribute elements, QfConstant *constant) {
  MlirStringRef blob = qf_bridge_resource_data(elements);
  const QfTensorType *type = &constant->type;
  constant->packed = type->bits > 1 && type->bits < 8;
  constant->size =
      constant->packed ? (size_t)(type->count * type->bits + 7) / 8 : (size_t)type->count * element_bytes(type);
  constant->data = (const uint8_t *)blob.data;
  return blob.data && blob.length >= constant->size;
}

static void view_dense(MlirAttribute elements, QfConstant *constant) {
  const QfTensorType *type = &constant->type;
  constant->splat = mlirDenseElementsAttrIsSplat(elements);
  constant->packed = type->bits == 1 && !constant->splat;
  size_t count = constant->splat ? 1 : (size_t)type->count;
  constant->size = constant->packed ? (count + 7) / 8 : count * element_bytes(type);
  constant->data = mlirDenseElementsAttrGetRawData(elements);
}

bool qf_constant_of(MlirValue value, QfConstant *out_constant) {
  MlirOperation op = qf_producer(value);
  *out_constant = (QfConstant){.op = op};
  if (!qf_is_constant_op(op) || qf_has_attr(op, QF_VARIABLE)) return false;
  if (qf_op_is(op, QF_DERIVED_OP)) return qf_derived_of(op, out_constant);
  MlirAttribute elements = qf_constant_elements(op);
  if (!elements.ptr) return false;
  bool is_resource = mlirAttributeIsADenseResourceElements(elements);
  if (!is_resource && !mlirAttributeIsADenseElements(elements)) return false;
  QfTensorType type = qf_type_of(value), stored = qf_tensor_type(mlirAttributeGetType(elements));
  // MLIR's quantized types stop at 32 bits, so only its value shows that a bias has 64.
  if (type.quantized && type.bits == 32 && stored.bits == 64) type.bits = 64;
  if (type.count < 0 || stored.count != type.count || stored.bits != type.bits || !is_storable(&type)) return false;
  if (stored.quantized || (stored.kind == QF_ELEMENT_FLOAT) != (type.kind == QF_ELEMENT_FLOAT)) return false;
  out_constant->type = type;
  if (is_resource) return view_resource(elements, out_constant);
  view_dense(elements, out_constant);
  return true;
}

static uint64_t raw_element(const QfConstant *constant, int64_t index) {
  size_t bits = (size_t)QF_MIN(constant->type.bits, 64), at = constant->splat ? 0 : (size_t)index;
  uint64_t raw = 0;
  if (constant->packed)
    raw = (uint64_t)constant->data[at * bits / 8] >> at * bits % 8;
  else
    memcpy(&raw, constant->data + at * element_bytes(&constant->type), (bits + 7) / 8);
  return bits < 64 ? raw & ((UINT64_C(1) << bits) - 1) : raw;
}

int64_t qf_constant_int(const QfConstant *constant, int64_t index) {
  uint64_t raw = raw_element(constant, index);
  if (constant->type.kind != QF_ELEMENT_INT) return (int64_t)raw;
  uint64_t sign = UINT64_C(1) << (QF_MIN(constant->type.bits, 64) - 1);
  return (int64_t)((raw ^ sign) - sign);
}

double qf_constant_float(const QfConstant *constant, int64_t index) {
  if (constant->type.kind != QF_ELEMENT_FLOAT) return (double)qf_constant_int(constant, index);
  if (qf_is_derived(constant)) {
    float value;
    qf_derived_read(constant, (size_t)index, 1, &value);
    return value;
  }
  union {
    uint64_t raw;
    float f32;
    double f64;
  } element = {raw_element(constant, index)};
  if (constant->type.bits == 16) return qf_float16_to_float((QfFloat16)element.raw);
  return constant->type.bits == 32 ? element.f32 : element.f64;
}

bool qf_constant_ints(MlirValue value, int64_t *out_items, size_t capacity, size_t *out_count) {
  QfConstant constant;
  *out_count = 0;
  if (!qf_constant_of(value, &constant) || (size_t)constant.type.count > capacity) return false;
  if (constant.type.kind != QF_ELEMENT_INT && constant.type.kind != QF_ELEMENT_UINT) return false;
  *out_count = (size_t)constant.type.count;
  for (int64_t i = 0; i < constant.type.count; i++) out_items[i] = qf_constant_int(&constant, i);
  return true;
}

static void free_blob(void *user, const void *data, size_t size, size_t alignment) {
  (void)user, (void)size, (void)alignment;
  free((void *)data);
}

MlirAttribute qf_elements_take(MlirType type, void *data, size_t size, const char *name) {
  QfTensorType tensor = qf_tensor_type(type);
  size_t width = element_bytes(&tensor);
  // A dense attribute of equal elements keeps only one.
  bool is_splat = size > width && !memcmp(data, (const uint8_t *)data + width, size - width);
  if (tensor.bits < 8 || (size > MAX_DENSE_BYTES && !is_splat))
    return mlirUnmanagedDenseResourceElementsAttrGet(type, qf_ref(name), data, size, 16, false, free_blob, NULL);
  MlirAttribute elements = mlirDenseElementsAttrRawBufferGet(type, is_splat ? width : size, data);
  free(data);
  return elements;
}

MlirAttribute qf_elements_copy(MlirType type, const void *data, size_t size, const char *name) {
  void *copy = qf_alloc(size, 1);
  if (size) memcpy(copy, data, size);
  return qf_elements_take(type, copy, size, name);
}

const char *qf_resource_name(QfArena *arena, MlirValue value, const char *kind) {
  const char *function = qf_as_string(qf_attr(qf_function_of(qf_producer(value)), "sym_name"), "");
  char *name = qf_arena_format(arena, "%s_%.64s_%d", kind, function, qf_tensor_index(value));
  for (char *at = name; *at; at++)
    if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", *at)) *at = '_';
  return name;
}

MlirValue qf_build_constant(const QfBuilder *builder, MlirType type, MlirAttribute elements) {
  bool quantized = qf_tensor_type(type).quantized;
  MlirNamedAttribute attributes[] = {qf_named("value", elements), qf_named("qtype", mlirTypeAttrGet(type))};
  return qf_build_value(builder, (QfOpSpec){.name = quantized ? "tfl.pseudo_qconst" : "tfl.pseudo_const",
                                            .results = QF_TYPES(type),
                                            .attributes = {attributes, quantized ? 2 : 1}});
}
