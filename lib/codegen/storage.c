// Element types, and arrays of them.
#include "codegen/storage.h"

#include <string.h>

bool qf_element_from_type(MlirType type, QfElement *out_element) {
  *out_element = qf_integer_element(64);
  if (mlirTypeIsAIndex(type)) return true;
  if (mlirTypeIsAF16(type) || mlirTypeIsAF32(type) || mlirTypeIsAF64(type)) {
    *out_element = (QfElement){(int)mlirFloatTypeGetWidth(type), true};
    return true;
  }
  if (!mlirTypeIsAInteger(type) || !mlirIntegerTypeIsSignless(type)) return false;
  unsigned bits = mlirIntegerTypeGetWidth(type);
  if (bits != 1 && bits != 8 && bits != 16 && bits != 32 && bits != 64) return false;
  out_element->bits = (int)bits;
  return true;
}

MlirType qf_element_type(MlirContext context, QfElement element) {
  if (!element.is_float) return mlirIntegerTypeGet(context, (unsigned)element.bits);
  return (element.bits == 16 ? mlirF16TypeGet : element.bits == 32 ? mlirF32TypeGet : mlirF64TypeGet)(context);
}

QfIntRange qf_range_of_bits(int bits) {
  if (bits == 1) return (QfIntRange){0, 1};
  int64_t max = INT64_MAX >> (64 - bits);
  return (QfIntRange){-max - 1, max};
}

bool qf_range_fits(QfIntRange range, int bits) {
  QfIntRange limits = qf_range_of_bits(bits);
  return qf_range_within(range, limits.min, limits.max);
}

QfStorage *qf_storage_create(QfArena *arena, QfElement element, int64_t count) {
  QfStorage *storage = QF_NEW(arena, QfStorage, 1);
  *storage = (QfStorage){{QF_MAX(element.bits, 8), element.is_float}, count, .range = qf_range_of_bits(element.bits)};
  return storage;
}

QfStorage *qf_storage_create_constant(QfArena *arena, QfElement element, int64_t count) {
  QfStorage *storage = qf_storage_create(arena, element, count);
  storage->data = qf_arena_alloc(arena, (size_t)count, (size_t)storage->element.bits / 8);
  return storage;
}

static QfIntRange including(QfIntRange range, int64_t value) {
  return (QfIntRange){QF_MIN(range.min, value), QF_MAX(range.max, value)};
}

QfStorage *qf_storage_of_ints(QfArena *arena, const int64_t *values, int64_t count) {
  QfIntRange range = {values[0], values[0]};
  for (int64_t i = 0; i < count; i++) range = including(range, values[i]);
  int bits = 8;
  while (!qf_range_fits(range, bits)) bits *= 2;
  QfStorage *storage = qf_storage_create_constant(arena, qf_integer_element(bits), count);
  for (int64_t i = 0; i < count; i++) qf_storage_set(storage, i, values[i]);
  storage->range = range;
  return storage;
}

QfStorage *qf_storage_of_constant(QfArena *arena, const QfConstant *constant, QfElement element) {
  int64_t count = constant->splat ? 1 : constant->type.count;
  bool is_copied = element.bits == (element.is_float ? 16 : 1);
  if (element.is_float) element.bits = QF_MAX(element.bits, 32);  // Few CPUs convert float16 themselves.
  QfStorage *storage = (is_copied ? qf_storage_create_constant : qf_storage_create)(arena, element, count);
  if (!is_copied) storage->data = (uint8_t *)constant->data;
  for (int64_t i = 0; is_copied && i < count; i++) {
    float real = (float)qf_constant_float(constant, i);
    if (element.is_float)
      memcpy(storage->data + (size_t)i * sizeof real, &real, sizeof real);
    else
      storage->data[i] = real != 0;
  }
  qf_storage_measure(storage);
  return storage;
}

void qf_storage_measure(QfStorage *storage) {
  if (storage->element.is_float) return;
  storage->range = (QfIntRange){INT64_MAX, INT64_MIN};
  for (int64_t i = 0; i < storage->count; i++) storage->range = including(storage->range, qf_storage_get(storage, i));
}

int64_t qf_storage_get(const QfStorage *storage, int64_t index) {
  if (storage->element.bits == 8) return (int8_t)storage->data[index];
  size_t size = (size_t)storage->element.bits / 8;
  uint64_t raw = 0, sign = UINT64_C(1) << (storage->element.bits - 1);
  memcpy(&raw, storage->data + (size_t)index * size, size);
  return (int64_t)((raw ^ sign) - sign);
}

void qf_storage_set(QfStorage *storage, int64_t index, int64_t value) {
  size_t size = (size_t)storage->element.bits / 8;
  if (size == 1)
    storage->data[index] = (uint8_t)value;
  else
    memcpy(storage->data + (size_t)index * size, &value, size);
}

double qf_storage_float(const QfStorage *storage, int64_t index) {
  union {
    int64_t raw;
    float f32;
    double f64;
  } element = {qf_storage_get(storage, index)};
  return storage->element.bits == 32 ? element.f32 : element.f64;
}

QfElement qf_storage_kept_element(const QfStorage *storage) {
  return storage->keeping == QF_KEPT_WIDE ? qf_integer_element(16) : storage->element;
}
