// Builds the ops of `tensor`, and the arithmetic on sizes that they need.
#include "lowering/emit_tensor.h"

#include <stdlib.h>

MlirValue qf_extent_value(const QfBuilder *b, QfExtent extent) {
  return qf_extent_is_fixed(extent) ? qf_index(b, extent.count) : extent.value;
}

static QfExtent combine_at_run_time(const QfBuilder *b, const char *name, QfExtent left, QfExtent right) {
  MlirValue first = qf_extent_value(b, left);
  return qf_run_time_extent(qf_arith(b, name, first, qf_extent_value(b, right)));
}

QfExtent qf_extent_sum(const QfBuilder *b, QfExtent left, QfExtent right) {
  if (qf_extent_is_fixed(left) && qf_extent_is_fixed(right)) return qf_fixed_extent(left.count + right.count);
  return right.count == 0 ? left : combine_at_run_time(b, "addi", left, right);
}

QfExtent qf_extent_quotient(const QfBuilder *b, QfExtent dividend, int64_t divisor) {
  if (qf_extent_is_fixed(dividend)) return qf_fixed_extent(dividend.count / divisor);
  return divisor == 1 ? dividend : combine_at_run_time(b, "divui", dividend, qf_fixed_extent(divisor));
}

QfExtent qf_extent_product(const QfBuilder *b, const QfExtents *shape, int rank) {
  QfExtent product = qf_fixed_extent(1);
  for (int i = 0; i < rank; i++) {
    QfExtent factor = shape->axes[i];
    if (product.count == 1) {
      product = factor;
    } else if (qf_extent_is_fixed(product) && qf_extent_is_fixed(factor)) {
      product.count *= factor.count;
    } else if (factor.count != 1) {
      product = combine_at_run_time(b, "muli", product, factor);
    }
  }
  return product;
}

QfExtents qf_extents_of(const QfBuilder *b, MlirValue tensor) {
  MlirType type = mlirValueGetType(tensor);
  QfExtents shape = {.rank = (int)mlirShapedTypeGetRank(type)};
  for (int i = 0; i < shape.rank; i++) {
    shape.axes[i].count = mlirShapedTypeGetDimSize(type, i);
    if (qf_extent_is_fixed(shape.axes[i])) continue;
    MlirValue operands[] = {tensor, qf_index(b, i)};
    shape.axes[i].value = qf_emit(b, "tensor.dim", operands, 2, mlirIndexTypeGet(b->context));
  }
  return shape;
}

// A shape as ops take it: a list of static sizes, and operands for the gaps in that list.
typedef struct {
  int64_t sizes[QF_MAX_LOWERED_RANK];
  MlirValue operands[2 + QF_MAX_LOWERED_RANK];  // After the op's own.
  int operand_count;
} MixedSizes;

static MixedSizes mix(const QfExtents *shape, const MlirValue *leading, int leading_count) {
  MixedSizes mixed = {0};
  for (int i = 0; i < leading_count; i++) mixed.operands[mixed.operand_count++] = leading[i];
  for (int i = 0; i < shape->rank; i++) {
    mixed.sizes[i] = shape->axes[i].count;
    if (!qf_extent_is_fixed(shape->axes[i])) mixed.operands[mixed.operand_count++] = shape->axes[i].value;
  }
  return mixed;
}

MlirType qf_element_of(MlirValue tensor) { return mlirShapedTypeGetElementType(mlirValueGetType(tensor)); }

MlirType qf_tensor_of(const QfExtents *shape, MlirType element) {
  MixedSizes mixed = mix(shape, NULL, 0);
  return mlirRankedTensorTypeGet(shape->rank, mixed.sizes, element, mlirAttributeGetNull());
}

static void set_sizes(MlirValue result, const char *name, const int64_t *sizes, int count) {
  MlirOperation op = qf_producer(result);
  qf_set_attr(op, name, mlirDenseI64ArrayGet(mlirOperationGetContext(op), count, sizes));
}

MlirValue qf_empty(const QfBuilder *b, const QfExtents *shape, MlirType element) {
  MixedSizes mixed = mix(shape, NULL, 0);
  return qf_emit(b, "tensor.empty", mixed.operands, mixed.operand_count, qf_tensor_of(shape, element));
}

MlirValue qf_cast_shape(const QfBuilder *b, MlirValue tensor, MlirType type) {
  return mlirTypeEqual(mlirValueGetType(tensor), type) ? tensor : qf_emit(b, "tensor.cast", &tensor, 1, type);
}

// The reassociation between a vector and a tensor of this rank.
static MlirAttribute one_group(const QfBuilder *b, int rank) {
  MlirAttribute axes[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < rank; i++) axes[i] = qf_int_attr(b->context, 64, i);
  MlirAttribute group = mlirArrayAttrGet(b->context, rank, axes);
  return mlirArrayAttrGet(b->context, rank ? 1 : 0, &group);
}

// From a vector to any shape or back. Whichever has the higher rank is the expanded one.
static MlirValue regroup(const QfBuilder *b, MlirValue tensor, const QfExtents *shape) {
  int rank = (int)mlirShapedTypeGetRank(mlirValueGetType(tensor));
  if (rank == shape->rank) return tensor;
  MixedSizes mixed = mix(shape, &tensor, 1);
  MlirType type = qf_tensor_of(shape, qf_element_of(tensor));
  MlirValue result = rank < shape->rank ? qf_emit(b, "tensor.expand_shape", mixed.operands, mixed.operand_count, type)
                                        : qf_emit(b, "tensor.collapse_shape", &tensor, 1, type);
  qf_set_attr(qf_producer(result), "reassociation", one_group(b, rank && shape->rank ? QF_MAX(rank, shape->rank) : 0));
  if (rank < shape->rank) set_sizes(result, "static_output_shape", mixed.sizes, shape->rank);
  return result;
}

MlirValue qf_flatten(const QfBuilder *b, MlirValue tensor) {
  QfExtents shape = qf_extents_of(b, tensor);
  return regroup(b, tensor, &(QfExtents){1, {qf_extent_product(b, &shape, shape.rank)}});
}

MlirValue qf_unflatten(const QfBuilder *b, MlirValue vector, const QfExtents *shape) {
  QfExtents flat = {1, {qf_extent_product(b, shape, shape->rank)}};
  return regroup(b, qf_cast_shape(b, vector, qf_tensor_of(&flat, qf_element_of(vector))), shape);
}

MlirValue qf_extract(const QfBuilder *b, MlirValue tensor, const MlirValue *indices, int count) {
  MlirValue operands[1 + QF_MAX_LOWERED_RANK] = {tensor};
  for (int i = 0; i < count; i++) operands[1 + i] = indices[i];
  return qf_emit(b, "tensor.extract", operands, 1 + count, qf_element_of(tensor));
}

MlirValue qf_extents_vector(const QfBuilder *b, const QfExtents *shape, MlirType element) {
  MlirValue sizes[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < shape->rank; i++)
    sizes[i] = qf_convert(b, "index_cast", qf_extent_value(b, shape->axes[i]), element);
  QfExtents vector = {1, {qf_fixed_extent(shape->rank)}};
  return qf_emit(b, "tensor.from_elements", sizes, shape->rank, qf_tensor_of(&vector, element));
}

MlirValue qf_int_vector(const QfBuilder *b, int bits, const int64_t *values, int64_t count) {
  size_t width = (size_t)bits / 8;
  uint8_t *bytes = qf_alloc((size_t)count, width);
  for (size_t i = 0; i < (size_t)count * width; i++)
    bytes[i] = (uint8_t)((uint64_t)values[i / width] >> (i % width * 8));
  MlirType type = qf_tensor_of(&(QfExtents){1, {qf_fixed_extent(count)}}, qf_integer_type(b, bits));
  MlirAttribute elements = mlirDenseElementsAttrRawBufferGet(type, (size_t)count * width, bytes);
  free(bytes);
  return qf_constant(b, elements);
}

MlirValue qf_pad(const QfBuilder *b, MlirValue tensor, const int64_t *before, const int64_t *after, MlirValue fill) {
  QfExtents shape = qf_extents_of(b, tensor);
  bool grows = false;
  for (int i = 0; i < shape.rank; i++) {
    shape.axes[i] = qf_extent_sum(b, shape.axes[i], qf_fixed_extent(before[i] + after[i]));
    grows |= before[i] || after[i];
  }
  if (!grows) return tensor;

  MlirAttribute segments = mlirDenseI32ArrayGet(b->context, 3, (int32_t[]){1, 0, 0});
  MlirValue result = qf_build_value(b, (QfOpSpec){.name = "tensor.pad",
                                                  .operands = QF_VALUES(tensor),
                                                  .results = QF_TYPES(qf_tensor_of(&shape, qf_element_of(tensor))),
                                                  .attributes = QF_ATTRS(qf_named("operandSegmentSizes", segments)),
                                                  .regions = 1});
  set_sizes(result, "static_low", before, shape.rank);
  set_sizes(result, "static_high", after, shape.rank);
  QfBuilder body = qf_body_begin(b);
  for (int i = 0; i < shape.rank; i++) mlirBlockAddArgument(body.block, mlirIndexTypeGet(b->context), b->location);
  return qf_body_end(&body, "tensor.yield", fill, result);
}

MlirValue qf_concatenate(const QfBuilder *b, const MlirValue *tensors, int count, int axis, const QfExtents *shape) {
  MlirValue result = qf_emit(b, "tensor.concat", tensors, count, qf_tensor_of(shape, qf_element_of(tensors[0])));
  qf_set_attr(qf_producer(result), "dim", qf_int_attr(b->context, 64, axis));
  return result;
}

MlirValue qf_extract_slice(const QfBuilder *b, MlirValue tensor, const QfSlice *slice) {
  MixedSizes mixed = mix(&slice->shape, &tensor, 1);
  int32_t segments[] = {1, 0, mixed.operand_count - 1, 0};  // The tensor, then dynamic offsets, sizes and strides.
  MlirValue result = qf_emit(b, "tensor.extract_slice", mixed.operands, mixed.operand_count,
                             qf_tensor_of(&slice->shape, qf_element_of(tensor)));
  qf_set_attr(qf_producer(result), "operandSegmentSizes", mlirDenseI32ArrayGet(b->context, 4, segments));
  set_sizes(result, "static_offsets", slice->offsets, slice->shape.rank);
  set_sizes(result, "static_sizes", mixed.sizes, slice->shape.rank);
  set_sizes(result, "static_strides", slice->strides, slice->shape.rank);
  return result;
}
