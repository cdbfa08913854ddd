// Reads the operands and attributes of an op that nothing has verified.
#include "lowering/lowering.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/context.h"

MlirType qf_lowered_type(MlirType type) {
  QfTensorType tensor = qf_tensor_type(type);
  if (!tensor.quantized) return type;
  return qf_with_element(type, mlirIntegerTypeGet(mlirTypeGetContext(type), (unsigned)tensor.bits));
}

MlirValue qf_lowered_value(const QfBuilder *b, const QfMap *lowered, MlirValue value) {
  const MlirValue *replacement = qf_map_get(lowered, QF_KEY(value));
  if (replacement) return *replacement;
  return qf_type_of(value).quantized ? qf_emit(b, "quant.scast", &value, 1, qf_lowered_type(mlirValueGetType(value)))
                                     : value;
}

static QfStatus read_quantization(QfArena *arena, MlirValue value, QfFormat *format) {
  QfQuant quant;
  if (!qf_quant_of(arena, mlirValueGetType(value), &quant) || !quant.count)
    return qf_error("it has neither one scale nor one for each channel");
  double *scales = QF_NEW(arena, double, quant.count);
  for (size_t i = 0; i < quant.count; i++) {
    scales[i] = (float)quant.scales[i];
    if (!(scales[i] > 0) || isinf(scales[i]))
      return qf_error("it has the scale %g, which is no positive float32", quant.scales[i]);
    if (quant.zero_points[i] < format->min || quant.zero_points[i] > format->max)
      return qf_error("it has the zero point %" PRId64 ", which its storage type cannot hold", quant.zero_points[i]);
  }
  format->channels = (int64_t)quant.count;
  format->axis = quant.axis;
  format->scales = scales;
  format->zero_points = quant.zero_points;
  format->scale = (float)scales[0];
  format->zero_point = quant.zero_points[0];
  return QF_OK;
}

QfStatus qf_read_format(QfArena *arena, MlirValue value, QfFormat *out_format) {
  QfTensorType type = qf_type_of(value);
  *out_format = (QfFormat){.bits = type.bits,
                           .is_float = type.kind == QF_ELEMENT_FLOAT,
                           .is_signed = type.kind == QF_ELEMENT_INT,
                           .is_quantized = type.quantized,
                           .channels = 1};
  if (!type.element.ptr) return qf_error("it is not a tensor");
  out_format->storage = mlirShapedTypeGetElementType(qf_lowered_type(mlirValueGetType(value)));
  if (out_format->is_float) return QF_OK;
  bool has_usual_width = type.bits && type.bits <= 64 && !(type.bits & (type.bits - 1)) &&
                         (type.bits >= 8 || type.quantized == (type.bits > 1));
  if (!has_usual_width || !mlirTypeIsAInteger(out_format->storage) || !mlirIntegerTypeIsSignless(out_format->storage))
    return qf_error("it holds neither floats, booleans, nor quantized or signless integers of up to 64 bits");
  out_format->max = (int64_t)(UINT64_MAX >> (64 - type.bits + out_format->is_signed));
  out_format->min = out_format->is_signed ? -out_format->max - 1 : 0;
  return type.quantized ? read_quantization(arena, value, out_format) : QF_OK;
}

QfStatus qf_check_extents(const QfExtents *shape) {
  double count = 1;
  for (int i = 0; i < shape->rank; i++) {
    if (!qf_extent_is_fixed(shape->axes[i])) continue;
    if (shape->axes[i].count < 1) return qf_error("a tensor is empty");
    count *= (double)shape->axes[i].count;
  }
  return count > INT32_MAX ? qf_error("a tensor has 2^31 elements or more") : QF_OK;
}

QfStatus qf_check_quantized(const QfFormat *format, const char *what) {
  if (format->is_quantized && (format->bits == 8 || (format->bits == 16 && format->is_signed))) return QF_OK;
  return qf_error("%s is not quantized to int8, uint8 or int16", what);
}

QfStatus qf_check_activation(const QfFormat *format, const char *what) {
  QF_TRY(qf_check_quantized(format, what));
  return format->channels == 1 ? QF_OK : qf_error("%s has a scale for each channel", what);
}

QfStatus qf_check_number(const QfFormat *format, const char *what) {
  if (!format->is_float) return qf_check_activation(format, what);
  return format->bits == 32 ? QF_OK : qf_error("%s holds floats that are not float32", what);
}

// Linalg would take narrower integers, but compilers do not agree on how a constant of them is laid out.
static MlirValue read_value(QfLowering *l, MlirValue value) {
  QfConstant constant;
  if (!qf_constant_of(value, &constant) || !constant.type.quantized || constant.type.bits >= 8)
    return qf_lowered_value(l->b, l->lowered, value);
  return qf_constant(l->b, qf_unpacked_elements(l->arena, &constant, qf_integer_type(l->b, 8)));
}

MlirAttribute qf_unpacked_elements(QfArena *arena, const QfConstant *constant, MlirType element) {
  size_t count = constant->splat ? 1 : (size_t)constant->type.count;
  int bits = (int)mlirIntegerTypeGetWidth(element);
  uint8_t *bytes = QF_NEW(arena, uint8_t, count);
  for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)(qf_constant_int(constant, (int64_t)i) & ((1 << bits) - 1));
  MlirType type = qf_tensor_type_get(constant->type.rank, constant->type.shape, element);
  if (bits < 8 || constant->splat) return mlirDenseElementsAttrRawBufferGet(type, count, bytes);
  return qf_elements_copy(type, bytes, count, qf_resource_name(arena, qf_result(constant->op, 0), "unpacked"));
}

QfStatus qf_read_operand(QfLowering *l, int index, int rank, QfOperand *out_operand) {
  *out_operand = (QfOperand){0};
  MlirValue value = qf_operand(l->op, index);
  if (!value.ptr) return qf_error("operand %d is missing", index);
  QF_TRY(qf_status_within(qf_read_format(l->arena, value, &out_operand->format), "operand %d", index));
  out_operand->value = read_value(l, value);
  int found = qf_type_of(out_operand->value).rank;
  if (found < 0 || found > QF_MAX_LOWERED_RANK)
    return qf_error("operand %d has no rank, or one above %d", index, QF_MAX_LOWERED_RANK);
  if (rank != QF_ANY_RANK && found != rank) return qf_error("operand %d has rank %d, not %d", index, found, rank);
  out_operand->shape = qf_extents_of(l->b, out_operand->value);
  // A 64-bit bias says so only in its data: MLIR's quantized types end at 32 bits.
  if (!mlirTypeEqual(qf_element_of(out_operand->value), out_operand->format.storage)) {
    out_operand->format.storage = qf_element_of(out_operand->value);
    out_operand->format.bits = qf_type_of(out_operand->value).bits;
  }
  const QfFormat *format = &out_operand->format;
  if (format->channels > 1 &&
      (format->axis >= found || out_operand->shape.axes[format->axis].count != format->channels))
    return qf_error("the scales of operand %d do not fit its shape", index);
  return qf_check_extents(&out_operand->shape);
}

QfStatus qf_read_like_result(QfLowering *l, int index, int rank, QfOperand *out_operand) {
  QF_TRY(qf_read_operand(l, index, rank, out_operand));
  if (mlirTypeEqual(out_operand->format.storage, l->format.storage) &&
      out_operand->format.is_signed == l->format.is_signed)
    return QF_OK;
  return qf_error("operand %d and the result are stored in different types", index);
}

QfStatus qf_read_activation(QfLowering *l, int index, int rank, QfOperand *out_operand) {
  *out_operand = (QfOperand){0};
  QF_TRY(qf_check_activation(&l->format, "the result"));
  QF_TRY(qf_read_like_result(l, index, rank, out_operand));
  return qf_check_activation(&out_operand->format, qf_arena_format(l->arena, "operand %d", index));
}

QfStatus qf_read_number(QfLowering *l, int index, int rank, QfOperand *out_operand) {
  *out_operand = (QfOperand){0};
  if (!l->format.is_float) return qf_read_activation(l, index, rank, out_operand);
  QF_TRY(qf_check_number(&l->format, "the result"));
  return qf_read_like_result(l, index, rank, out_operand);
}

QfStatus qf_read_indices(QfLowering *l, int index, int count, QfIndices *out_indices) {
  *out_indices = (QfIndices){0};
  size_t found = 0;
  if (!qf_constant_ints(qf_operand(l->op, index), out_indices->items, QF_COUNT(out_indices->items), &found))
    return qf_error("operand %d is not a short constant list of integers", index);
  out_indices->count = (int)found;
  if (count != QF_ANY_RANK && out_indices->count != count)
    return qf_error("operand %d has %zu elements, not %d", index, found, count);
  for (size_t i = 0; i < found; i++)
    if (out_indices->items[i] < INT32_MIN || out_indices->items[i] > INT32_MAX)
      return qf_error("operand %d holds %" PRId64 ", which does not fit 32 bits", index, out_indices->items[i]);
  return QF_OK;
}

QfStatus qf_read_int(QfLowering *l, const char *name, int64_t least, int64_t *out_value) {
  *out_value = qf_as_int(qf_attr(l->op, name), INT64_MIN);
  if (*out_value >= least && *out_value <= INT32_MAX) return QF_OK;
  return qf_error("'%s' must be a 32-bit integer of at least %" PRId64, name, least);
}

QfStatus qf_read_float(QfLowering *l, const char *name, float *out_value) {
  *out_value = (float)qf_as_float(qf_attr(l->op, name), NAN);
  return isfinite(*out_value) ? QF_OK : qf_error("'%s' must be a finite float", name);
}

bool qf_read_flag(QfLowering *l, const char *name) { return qf_as_bool(qf_attr(l->op, name), false); }

const char *qf_read_text(QfLowering *l, const char *name) {
  QfText text = {0};
  if (qf_has_attr(l->op, name)) mlirAttributePrint(qf_attr(l->op, name), qf_append_to_text, &text);
  return qf_text_move_to(&text, l->arena);
}

QfStatus qf_resolve_axis(int64_t axis, int rank, int *out_axis) {
  *out_axis = 0;
  if (axis < -rank || axis >= rank) return qf_error("a tensor of rank %d has no axis %" PRId64, rank, axis);
  *out_axis = (int)(axis < 0 ? axis + rank : axis);
  return QF_OK;
}

QfStatus qf_broadcast_extents(const QfExtents *left, const QfExtents *right, QfExtents *out_shape) {
  const QfExtents *shorter = left->rank < right->rank ? left : right;
  *out_shape = shorter == left ? *right : *left;
  for (int i = 0; i < shorter->rank; i++) {
    QfExtent *merged = &out_shape->axes[out_shape->rank - shorter->rank + i], other = shorter->axes[i];
    if (other.count == 1) continue;
    if (merged->count != 1 && !qf_extents_agree(*merged, other))
      return qf_error("the sizes %" PRId64 " and %" PRId64 " do not broadcast", merged->count, other.count);
    if (merged->count == 1 || qf_extent_is_fixed(other)) *merged = other;
  }
  return qf_check_extents(out_shape);
}

QfBounds qf_whole_range(const QfFormat *format) {
  return format->is_float ? (QfBounds){-INFINITY, INFINITY} : (QfBounds){(double)format->min, (double)format->max};
}

static double stored_bound(const QfFormat *format, float real) {
  if (format->is_float) return real;
  double stored = (double)roundf(real / format->scale) + (double)format->zero_point;
  return fmin(fmax(stored, (double)format->min), (double)format->max);
}

QfBounds qf_bounds_of(const QfFormat *format, float low, float high) {
  return (QfBounds){stored_bound(format, low), stored_bound(format, high)};
}

QfStatus qf_read_fused_bounds(QfLowering *l, QfBounds *out_bounds) {
  static const struct {
    const char *name;
    float low, high;
  } activations[] = {{"NONE", -INFINITY, INFINITY}, {"RELU", 0, INFINITY}, {"RELU6", 0, 6}, {"RELU_N1_TO_1", -1, 1}};
  MlirAttribute attribute = qf_attr(l->op, "fused_activation_function");
  const char *name = attribute.ptr ? qf_as_string(attribute, "") : "NONE";
  *out_bounds = (QfBounds){0};
  for (size_t i = 0; i < QF_COUNT(activations); i++) {
    if (strcmp(name, activations[i].name) != 0) continue;
    *out_bounds = qf_bounds_of(&l->format, activations[i].low, activations[i].high);
    return QF_OK;
  }
  return qf_error("the fused activation must be NONE, RELU, RELU6 or RELU_N1_TO_1");
}

QfStatus qf_insert_axis(QfLowering *l, int64_t position, QfOperand *operand) {
  QfExtents *shape = &operand->shape;
  int axis;
  if (shape->rank == QF_MAX_LOWERED_RANK) return qf_error("the result has a rank above %d", QF_MAX_LOWERED_RANK);
  QF_TRY(qf_resolve_axis(position, shape->rank + 1, &axis));
  for (int i = shape->rank++; i > axis; i--) shape->axes[i] = shape->axes[i - 1];
  shape->axes[axis] = qf_fixed_extent(1);
  operand->value = qf_reshape(l->b, operand->value, shape);
  return QF_OK;
}
