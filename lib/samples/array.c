// Element types and shapes of the arrays that hold samples, and the conversions between them.
#include "samples/array.h"

#include <math.h>
#include <string.h>

static const QfDtypeTraits traits[QF_DTYPE_COUNT] = {
    [QF_DTYPE_BOOL] = {"bool", 'b', 1},       [QF_DTYPE_INT8] = {"int8", 'i', 1},
    [QF_DTYPE_INT16] = {"int16", 'i', 2},     [QF_DTYPE_INT32] = {"int32", 'i', 4},
    [QF_DTYPE_INT64] = {"int64", 'i', 8},     [QF_DTYPE_UINT8] = {"uint8", 'u', 1},
    [QF_DTYPE_UINT16] = {"uint16", 'u', 2},   [QF_DTYPE_UINT32] = {"uint32", 'u', 4},
    [QF_DTYPE_UINT64] = {"uint64", 'u', 8},   [QF_DTYPE_FLOAT16] = {"float16", 'f', 2},
    [QF_DTYPE_FLOAT32] = {"float32", 'f', 4}, [QF_DTYPE_FLOAT64] = {"float64", 'f', 8},
};

const QfDtypeTraits *qf_dtype(QfDtype type) { return &traits[type]; }

size_t qf_dims_count(const QfDims *dims) {
  size_t count = 1;
  for (int i = 0; i < dims->rank; i++) {
    if (dims->sizes[i] < 0 || __builtin_mul_overflow(count, dims->sizes[i], &count)) return SIZE_MAX;
  }
  return count < SIZE_MAX / 16 ? count : SIZE_MAX;
}

__extension__ typedef _Float16 Half;
// Holds every value of every type exactly.
typedef long double Wide;

#define NUMBER_TYPES(X) \
  X(INT8, int8_t)       \
  X(INT16, int16_t)     \
  X(INT32, int32_t)     \
  X(INT64, int64_t)     \
  X(UINT8, uint8_t)     \
  X(UINT16, uint16_t)   \
  X(UINT32, uint32_t)   \
  X(UINT64, uint64_t)   \
  X(FLOAT16, Half)      \
  X(FLOAT32, float)     \
  X(FLOAT64, double)

static Wide load(QfDtype type, const void *data, size_t index) {
  switch (type) {
#define LOAD(NAME, Type) \
  case QF_DTYPE_##NAME:  \
    return ((const Type *)data)[index];
    NUMBER_TYPES(LOAD)
    default:
      return ((const uint8_t *)data)[index] != 0;
  }
}

static void store(QfDtype type, void *data, size_t index, Wide value) {
  switch (type) {
#define STORE(NAME, Type)                \
  case QF_DTYPE_##NAME:                  \
    ((Type *)data)[index] = (Type)value; \
    break;
    NUMBER_TYPES(STORE)
    default:
      ((uint8_t *)data)[index] = value != 0;
  }
}

bool qf_dtype_convert(QfDtype from, const void *source, QfDtype to, void *target, size_t count, double *out_misfit) {
  if (from == to && to != QF_DTYPE_BOOL) {
    if (count) memcpy(target, source, count * traits[to].size);
    return true;
  }
  char kind = traits[to].kind;
  Wide end = kind == 'b' ? 2 : ldexpl(1, (int)traits[to].size * 8 - (kind == 'i'));
  Wide least = kind == 'i' ? -end : 0;
  for (size_t i = 0; i < count; i++) {
    Wide value = load(from, source, i);
    if (kind != 'f' && !(value >= least && value < end && value == truncl(value))) {
      *out_misfit = (double)value;
      return false;
    }
    store(to, target, i, value);
  }
  return true;
}
