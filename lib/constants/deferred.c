// Works out from the IR how a weight's bytes are made, and replaces deferred weights with constants.
#include "constants/deferred.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "constants/balanced.h"
#include "constants/pieces.h"
#include "ir/bridge.h"

bool qf_is_deferred(MlirValue value) { return qf_has_attr(qf_producer(value), QF_FOLD); }

// The elements of a dense or resource attribute as an aligned array; NULL unless they are `count` float16 values.
static const QfFloat16 *float16_elements(QfArena *arena, MlirAttribute elements, int64_t count) {
  bool is_dense = elements.ptr && mlirAttributeIsADenseElements(elements);
  if (!is_dense && !(elements.ptr && mlirAttributeIsADenseResourceElements(elements))) return NULL;
  QfTensorType type = qf_tensor_type(mlirAttributeGetType(elements));
  if (type.count != count || type.kind != QF_ELEMENT_FLOAT || type.bits != 16) return NULL;
  size_t size = (size_t)count * sizeof(QfFloat16);
  if (is_dense && !mlirDenseElementsAttrIsSplat(elements))
    return qf_arena_copy(arena, count ? mlirDenseElementsAttrGetRawData(elements) : "", size);
  if (is_dense) {
    QfFloat16 *scales = QF_NEW(arena, QfFloat16, (size_t)count);
    for (int64_t i = 0; i < count; i++) memcpy(&scales[i], mlirDenseElementsAttrGetRawData(elements), sizeof *scales);
    return scales;
  }
  MlirStringRef blob = qf_bridge_resource_data(elements);
  if (!blob.data || blob.length < size) return NULL;
  return (uintptr_t)blob.data % _Alignof(QfFloat16) ? qf_arena_copy(arena, blob.data, size) : (const void *)blob.data;
}

QfStatus qf_blocks_of(QfArena *arena, MlirValue value, QfBlocks *out_blocks) {
  *out_blocks = (QfBlocks){0};
  MlirOperation op = qf_producer(value);
  if (!qf_has_attr(op, QF_BLOCK_SIZE)) return QF_OK;
  QfTensorType type = qf_type_of(value);
  int64_t size = qf_as_int(qf_attr(op, QF_BLOCK_SIZE), 0);
  if (!type.quantized || type.rank < 1 || type.count < 0) return qf_error("blocks need a quantized, static tensor");
  if (size < 1 || type.shape[type.rank - 1] % size)
    return qf_error("%s does not divide the last axis, of size %" PRId64, QF_BLOCK_SIZE, type.shape[type.rank - 1]);
  int64_t count = type.count / size;
  if (count > INT32_MAX) return qf_error("%" PRId64 " blocks are too many", count);
  const QfFloat16 *scales = float16_elements(arena, qf_attr(op, QF_BLOCK_SCALES), count);
  if (!scales) return qf_error("%s must hold %" PRId64 " float16 scales", QF_BLOCK_SCALES, count);
  *out_blocks = (QfBlocks){(size_t)size, (size_t)count, scales};
  return QF_OK;
}

static void read_grid(QfArena *arena, MlirValue value, QfWeight *weight) {
  QfQuant quant;
  if (!qf_quant_of(arena, mlirValueGetType(value), &quant)) return;
  QfTensorType type = qf_type_of(value);
  weight->grid = (QfGrid){.channels = quant.count,
                          .inner = quant.count > 1 ? qf_inner_size(&type, quant.axis) : 1,
                          .scales = quant.scales,
                          .min = weight->bits == 64 ? INT64_MIN : quant.min,
                          .max = weight->bits == 64 ? INT64_MAX : quant.max,
                          .bits = weight->bits};
  for (size_t i = 0; i < quant.count; i++)
    if (quant.zero_points[i]) weight->grid.zero_points = quant.zero_points;
}

static QfStatus describe(QfArena *arena, MlirValue value, QfWeight *weight) {
  QF_TRY(qf_check_expandable(&weight->source));
  weight->count = (size_t)weight->source.type.count;
  weight->size = qf_packed_size(weight->count, weight->bits);
  read_grid(arena, value, weight);
  return qf_blocks_of(arena, value, &weight->blocks);
}

static bool takes_blocks(const QfNumberFormat *format, size_t size) {
  return format && format->block_size && size % (size_t)qf_elements_per_byte(format) == 0;
}

static bool has_int8_rows(const QfWeight *weight) {
  const QfGrid *grid = &weight->grid;
  return weight->conversion == QF_TO_GRID && weight->bits == 8 && !grid->zero_points && grid->max > 0 &&
         grid->channels > 1 && grid->channels * grid->inner == weight->count &&
         (!grid->balance.taps || grid->inner >= grid->balance.width);
}

static QfStatus converted_weight(QfArena *arena, MlirOperation op, QfWeight *weight) {
  *weight = (QfWeight){0};
  if (!qf_constant_of(qf_operand(op, 0), &weight->source) || weight->source.type.kind != QF_ELEMENT_FLOAT)
    return qf_error("only the conversion of a float constant can be folded");
  MlirValue value = qf_result(op, 0);
  QfTensorType type = qf_type_of(value);
  if (mlirOperationGetNumResults(op) != 1 || type.count != weight->source.type.count)
    return qf_error("a folded weight must have the shape of its constant");
  weight->bits = type.quantized && qf_has_attr(op, QF_INT64) ? 64 : (unsigned)type.bits;
  QF_TRY(describe(arena, value, weight));
  bool is_storable = weight->bits >= 2 && !(weight->bits & (weight->bits - 1));
  if (qf_op_is(op, "tfl.cast") && type.kind == QF_ELEMENT_FLOAT && type.bits == 16) {
    weight->conversion = QF_TO_FLOAT16;
  } else if (!qf_op_is(op, "tfl.quantize") || !weight->grid.channels || !is_storable) {
    return qf_error("only a cast to float16 or a uniform quantization to 2, 4, 8, 16 or 32 bits can be folded");
  } else if (!weight->blocks.size) {
    weight->conversion = QF_TO_GRID;
  } else if (type.kind == QF_ELEMENT_INT && takes_blocks(qf_weight_format((int)weight->bits), weight->blocks.size)) {
    weight->conversion = QF_TO_BLOCKS;
  } else {
    return qf_error("only a signed low-bit format, in blocks of whole bytes, can be folded");
  }
  if (qf_has_attr(op, QF_BALANCE) && !qf_weight_balance(weight, qf_balance_kind(op)))
    return qf_error(QF_BALANCE " must be kernels, rows or channels, and suit the weight's shape and scales");
  weight->has_late_scales = qf_has_attr(op, QF_LATE_SCALES);
  return !weight->has_late_scales || has_int8_rows(weight) ? QF_OK : qf_error(QF_LATE_SCALES " needs int8 rows");
}

QfStatus qf_weight_of(QfArena *arena, MlirValue value, QfWeight *out_weight) {
  if (qf_is_deferred(value)) return converted_weight(arena, qf_producer(value), out_weight);
  *out_weight = (QfWeight){.conversion = QF_AS_STORED};
  if (!qf_constant_of(value, &out_weight->source)) return qf_error("the constant's value does not match its type");
  const QfTensorType *type = &out_weight->source.type;
  out_weight->bits = type->bits == 1 ? 8 : (unsigned)type->bits;  // A file gives each boolean a byte.
  return describe(arena, value, out_weight);
}

static bool same_array(const void *a, const void *b, size_t size) { return a == b || (a && b && !memcmp(a, b, size)); }

static bool same_grid(const QfGrid *a, const QfGrid *b) {
  return a->channels == b->channels && a->inner == b->inner && a->min == b->min && a->max == b->max &&
         same_array(a->scales, b->scales, a->channels * sizeof *a->scales) &&
         same_array(a->zero_points, b->zero_points, a->channels * sizeof *a->zero_points);
}

bool qf_weight_equal(const QfWeight *a, const QfWeight *b) {
  if (!qf_same_elements(&a->source, &b->source) || a->conversion != b->conversion || a->bits != b->bits) return false;
  const QfBalance *x = &a->grid.balance, *y = &b->grid.balance;
  if (x->taps != y->taps || x->width != y->width || x->over_row != y->over_row) return false;
  if (a->has_late_scales != b->has_late_scales) return false;
  if (a->conversion == QF_TO_GRID) return same_grid(&a->grid, &b->grid);
  if (a->conversion != QF_TO_BLOCKS) return true;
  return a->blocks.size == b->blocks.size &&
         same_array(a->blocks.scales, b->blocks.scales, a->blocks.count * sizeof(QfFloat16));
}

uint64_t qf_weight_hash(const QfWeight *weight) {
  uint64_t parts[] = {(uintptr_t)weight->source.data, weight->size, weight->conversion, 0}, hash = 0;
  if (weight->conversion == QF_TO_GRID) memcpy(&parts[3], weight->grid.scales, sizeof parts[3]);
  for (size_t i = 0; i < QF_COUNT(parts); i++) hash = (hash ^ parts[i]) * 0x9e3779b97f4a7c15;
  return hash;
}

MlirAttribute qf_weight_elements(MlirOperation op, const QfWeight *weight, void *data) {
  MlirType type = mlirValueGetType(qf_result(op, 0));
  MlirType element = weight->bits == 64 ? mlirIntegerTypeGet(mlirTypeGetContext(type), 64)
                                        : qf_storage_type(qf_tensor_type(type).element);
  QfArena arena = {0};
  const char *name = qf_resource_name(&arena, qf_result(op, 0), "weight");
  MlirAttribute elements = qf_elements_take(qf_with_element(type, element), data, weight->size, name);
  qf_arena_free(&arena);
  return elements;
}

MlirValue qf_replace_weight(MlirOperation op, MlirAttribute elements) {
  QfBuilder builder = qf_builder_before(op);
  MlirValue old = qf_result(op, 0), constant = qf_build_constant(&builder, mlirValueGetType(old), elements);
  for (intptr_t i = 0; i < mlirOperationGetNumDiscardableAttributes(op); i++) {
    MlirNamedAttribute named = mlirOperationGetDiscardableAttribute(op, i);
    MlirStringRef key = mlirIdentifierStr(named.name);
    bool is_ours = key.length > 3 && !memcmp(key.data, "qf.", 3);
    if (is_ours && !qf_ref_is(key, QF_FOLD) && !qf_ref_is(key, QF_INT64) && !qf_ref_is(key, QF_BALANCE))
      mlirOperationSetDiscardableAttributeByName(qf_producer(constant), key, named.attribute);
  }
  mlirValueReplaceAllUsesOfWith(old, constant);
  mlirOperationDestroy(op);
  return constant;
}

static QfStatus fold(const QfJob *job, QfArena *arena, MlirOperation op, MlirValue *out_constant) {
  QfWeight weight;
  QF_TRY(converted_weight(arena, op, &weight));
  if (weight.has_late_scales) return qf_error("only export finds the scales of a weight with " QF_LATE_SCALES);
  void *data = qf_alloc(weight.size, 1);
  QfStatus status = qf_weight_read(job, &weight, data);
  if (status) {
    free(data);
    return status;
  }
  MlirValue constant = qf_replace_weight(op, qf_weight_elements(op, &weight, data));
  if (out_constant) *out_constant = constant;
  return QF_OK;
}

QfStatus qf_fold_weight(const QfJob *job, MlirOperation op, MlirValue *out_constant) {
  QfArena arena = {0};
  QfStatus status = fold(job, &arena, op, out_constant);
  qf_arena_free(&arena);
  return status;
}

bool qf_is_wide_bias(MlirValue value) {
  QfConstant constant;
  return qf_type_of(value).quantized &&
         (qf_has_attr(qf_producer(value), QF_INT64) || (qf_constant_of(value, &constant) && constant.type.bits == 64));
}
