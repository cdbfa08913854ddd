// Checks, reads and builds derived constants.
#include "constants/derived.h"

#include <stdlib.h>
#include <string.h>

#include "constants/pieces.h"
#include "constants/sparse.h"
#include "ir/bridge.h"
#include "ir/tensors.h"
#include "numerics/float16.h"

static QfTensorType stored_type(const QfDerivation *from) { return qf_tensor_type(mlirAttributeGetType(from->stored)); }

static bool is_permutation(MlirAttribute permutation, int rank) {
  if (!mlirAttributeIsADenseI64Array(permutation) || mlirDenseArrayGetNumElements(permutation) != rank) return false;
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    int64_t axis = mlirDenseI64ArrayGetElement(permutation, i);
    if (axis >= 0 && axis < rank) seen |= 1U << axis;
  }
  return rank > 0 && seen == (1U << rank) - 1;
}

static bool are_factors(MlirAttribute factors) {
  for (intptr_t i = 0; i < qf_item_count(factors); i++) {
    MlirAttribute values = qf_entry(qf_item(factors, i), "values");
    if (!values.ptr || !mlirAttributeIsADenseF32Array(values) || !mlirDenseArrayGetNumElements(values)) return false;
    if (qf_as_int(qf_entry(qf_item(factors, i), "inner"), 0) < 1) return false;
  }
  return true;
}

static const uint8_t *stored_data(MlirAttribute stored, size_t size) {
  if (mlirAttributeIsADenseResourceElements(stored)) {
    MlirStringRef blob = qf_bridge_resource_data(stored);
    return blob.length >= size ? (const uint8_t *)blob.data : NULL;
  }
  return mlirDenseElementsAttrIsSplat(stored) ? NULL : mlirDenseElementsAttrGetRawData(stored);
}

bool qf_derived_of(MlirOperation op, QfConstant *out_constant) {
  QfDerivation from = {
      qf_attr(op, "stored"), qf_attr(op, QF_SPARSITY), qf_attr(op, "permutation"), qf_attr(op, "factors"), 0, 0};
  if (!from.stored.ptr || !qf_is_f32(qf_result(op, 0))) return false;
  if (!mlirAttributeIsADenseResourceElements(from.stored) && !mlirAttributeIsADenseElements(from.stored)) return false;
  QfTensorType type = qf_type_of(qf_result(op, 0)), stored = stored_type(&from);
  if (stored.kind != QF_ELEMENT_FLOAT || stored.bits > 32 || stored.count < 1 || !are_factors(from.factors))
    return false;
  QfSparseLayout layout;
  if (from.sparsity.ptr) {
    if (from.permutation.ptr || type.count > QF_MAX_EXPANDED || !qf_sparse_layout(from.sparsity, &type, &layout))
      return false;
  } else if (stored.count != type.count || (from.permutation.ptr && !is_permutation(from.permutation, stored.rank))) {
    return false;
  }
  from.bits = stored.bits;
  from.size = (size_t)stored.count * (size_t)stored.bits / 8;
  *out_constant = (QfConstant){.op = op, .type = type, .data = stored_data(from.stored, from.size), .derivation = from};
  return out_constant->data;
}

static void read_run(const QfConstant *constant, size_t first, size_t count, float *out) {
  if (constant->derivation.bits == 16)
    qf_float16_to_floats(constant->data + first * sizeof(QfFloat16), count, out);
  else
    memcpy(out, constant->data + first * sizeof(float), count * sizeof(float));
}

static inline float read_one(const QfConstant *constant, size_t at) {
  QfFloat16 half;
  float value;
  if (constant->derivation.bits == 32) return memcpy(&value, constant->data + at * sizeof value, sizeof value), value;
  memcpy(&half, constant->data + at * sizeof half, sizeof half);
  return qf_float16_to_float(half);
}

typedef struct {
  const QfConstant *constant;
  size_t first, stored_count;
  float *out;
} Spreading;

static void spread(void *context, size_t stored, size_t element) {
  const Spreading *s = context;
  if (stored < s->stored_count) s->out[element - s->first] = read_one(s->constant, stored);
}

static void read_sparse(const QfConstant *constant, size_t first, size_t count, float *out) {
  const QfDerivation *from = &constant->derivation;
  QfSparseLayout layout;
  Spreading spreading = {constant, first, from->size * 8 / (size_t)from->bits, memset(out, 0, count * sizeof *out)};
  if (qf_sparse_layout(from->sparsity, &constant->type, &layout))
    qf_sparse_walk(&layout, &(QfSparseWalk){first, first + count, spread, &spreading});
}

static void read_transposed(const QfConstant *constant, size_t first, size_t count, float *out) {
  QfTensorType stored = stored_type(&constant->derivation);
  size_t sizes[QF_MAX_TENSOR_RANK] = {1}, strides[QF_MAX_TENSOR_RANK] = {0};
  for (int i = 0; i < stored.rank; i++) {
    int axis = (int)mlirDenseI64ArrayGetElement(constant->derivation.permutation, i);
    sizes[i] = (size_t)stored.shape[axis];
    strides[i] = qf_inner_size(&stored, axis);
  }
  int last = stored.rank - 1;
  if (last < 0 || last >= QF_MAX_TENSOR_RANK) return;
  for (size_t done = 0; done < count;) {
    size_t rest = first + done, at = 0, run = QF_MIN(sizes[last] - rest % sizes[last], count - done);
    for (int i = last; i >= 0; rest /= sizes[i--]) at += rest % sizes[i] * strides[i];
    for (size_t i = 0; i < run; i++) out[done++] = read_one(constant, at + i * strides[last]);
  }
}

static void multiply(MlirAttribute factors, size_t first, size_t count, float *values) {
  MlirAttribute list = qf_entry(factors, "values");
  size_t inner = (size_t)qf_as_int(qf_entry(factors, "inner"), 1), period = (size_t)mlirDenseArrayGetNumElements(list);
  size_t at = first / inner % period, run = inner - first % inner;
  for (size_t done = 0; done < count; run = inner, at = at + 1 < period ? at + 1 : 0) {
    float factor = mlirDenseF32ArrayGetElement(list, (intptr_t)at);
    for (size_t end = done + QF_MIN(run, count - done); done < end; done++) values[done] *= factor;
  }
}

void qf_derived_read(const QfConstant *constant, size_t first, size_t count, float *out) {
  const QfDerivation *from = &constant->derivation;
  if (from->sparsity.ptr)
    read_sparse(constant, first, count, out);
  else if (from->permutation.ptr)
    read_transposed(constant, first, count, out);
  else
    read_run(constant, first, count, out);
  for (intptr_t i = 0; i < qf_item_count(from->factors); i++) multiply(qf_item(from->factors, i), first, count, out);
}

static MlirValue build(const QfBuilder *builder, QfDerivation from, MlirType type) {
  MlirType result = qf_with_element(type, mlirF32TypeGet(builder->context));
  MlirOperation op = qf_build(builder, (QfOpSpec){.name = QF_DERIVED_OP, .results = QF_TYPES(result)});
  qf_set_attr(op, "stored", from.stored);
  qf_set_attr(op, "permutation", from.permutation);
  qf_set_attr(op, "factors", from.factors);
  qf_set_attr(op, QF_SPARSITY, from.sparsity);
  QfConstant constant;
  if (qf_derived_of(op, &constant)) return qf_result(op, 0);
  mlirOperationDestroy(op);
  return (MlirValue){0};
}

static MlirType type_of(const QfConstant *constant) { return mlirValueGetType(qf_result(constant->op, 0)); }

static QfDerivation derivation_of(const QfConstant *constant) {
  return qf_is_derived(constant) ? constant->derivation : (QfDerivation){.stored = qf_constant_elements(constant->op)};
}

MlirValue qf_build_widened(const QfBuilder *builder, const QfConstant *source) {
  if (!source->splat) return build(builder, derivation_of(source), type_of(source));
  MlirType type = qf_with_element(type_of(source), mlirF32TypeGet(builder->context));
  MlirAttribute element = qf_f32_attr(builder->context, qf_constant_float(source, 0));
  return qf_build_constant(builder, type, mlirDenseElementsAttrSplatGet(type, element));
}

MlirValue qf_build_densified(const QfBuilder *builder, MlirValue sparse) {
  MlirAttribute info = qf_tensor_info(sparse), bytes = qf_entry(info, QF_STORED_BYTES);
  QfDerivation from = {.sparsity = qf_entry(info, QF_SPARSITY)};
  QfTensorType type = qf_type_of(sparse);
  QfSparseLayout layout;
  if (type.kind != QF_ELEMENT_FLOAT || !bytes.ptr || !mlirAttributeIsADenseResourceElements(bytes) ||
      !qf_sparse_layout(from.sparsity, &type, &layout))
    return (MlirValue){0};
  int64_t count = qf_sparse_count(&layout);
  if (count < 1) return (MlirValue){0};
  from.stored = qf_bridge_resource_as(bytes, qf_tensor_type_get(1, &count, type.element));
  return build(builder, from, mlirValueGetType(sparse));
}

// The stored elements in the shape of `type`.
static MlirAttribute reshaped_elements(MlirAttribute stored, MlirType type) {
  type = qf_with_element(type, qf_tensor_type(mlirAttributeGetType(stored)).element);
  return mlirAttributeIsADenseResourceElements(stored) ? qf_bridge_resource_as(stored, type)
                                                       : mlirDenseElementsAttrReshapeGet(stored, type);
}

MlirValue qf_build_reshaped(const QfBuilder *builder, const QfConstant *source, MlirType type) {
  QfDerivation from = derivation_of(source);
  if (from.sparsity.ptr || !mlirTypeIsARankedTensor(mlirAttributeGetType(from.stored))) return (MlirValue){0};
  if (!from.permutation.ptr) from.stored = reshaped_elements(from.stored, type);
  return qf_is_derived(source) ? build(builder, from, type) : qf_build_constant(builder, type, from.stored);
}

MlirValue qf_build_transposed(const QfBuilder *builder, const QfConstant *source, const int64_t *permutation,
                              MlirType type) {
  QfDerivation from = derivation_of(source);
  if (from.sparsity.ptr || from.permutation.ptr || from.factors.ptr) return (MlirValue){0};
  from.stored = reshaped_elements(from.stored, type_of(source));
  from.permutation = mlirDenseI64ArrayGet(builder->context, source->type.rank, permutation);
  return build(builder, from, type);
}

MlirValue qf_build_scaled(const QfBuilder *builder, const QfConstant *source, QfFactors factors) {
  MlirContext context = builder->context;
  QfDerivation from = derivation_of(source);
  MlirNamedAttribute entries[] = {
      qf_named("inner", qf_int_attr(context, 64, (int64_t)factors.inner)),
      qf_named("values", mlirDenseF32ArrayGet(context, (intptr_t)factors.count, factors.values))};
  intptr_t count = qf_item_count(from.factors);
  MlirAttribute *items = qf_alloc((size_t)count + 1, sizeof *items);
  for (intptr_t i = 0; i < count; i++) items[i] = qf_item(from.factors, i);
  items[count] = mlirDictionaryAttrGet(context, QF_COUNT(entries), entries);
  from.factors = mlirArrayAttrGet(context, count + 1, items);
  free(items);
  return build(builder, from, type_of(source));
}
