// Builds the ops of `linalg`.
#include "lowering/emit_linalg.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/Dialect/Linalg.h>
#include <stdlib.h>

// An op whose last operand is the tensor that it writes, with a region yet to fill.
static MlirValue emit_structured(const QfBuilder *b, const char *name, const MlirValue *operands, int count) {
  MlirType type = mlirValueGetType(operands[count - 1]);
  return qf_build_value(
      b, (QfOpSpec){.name = name, .operands = {operands, (size_t)count}, .results = QF_TYPES(type), .regions = 1});
}

static void set_input_count(MlirOperation op, int count) {
  qf_set_attr(op, "operandSegmentSizes", mlirDenseI32ArrayGet(mlirOperationGetContext(op), 2, (int32_t[]){count, 1}));
}

static MlirAttribute pair(const QfBuilder *b, const int64_t *values) {
  MlirType type = qf_tensor_of(&(QfExtents){1, {qf_fixed_extent(2)}}, qf_integer_type(b, 64));
  return mlirDenseElementsAttrInt64Get(type, 2, values);
}

MlirValue qf_named_linalg(const QfBuilder *b, const QfNamedLinalgOp *named) {
  MlirValue operands[QF_COUNT(named->inputs) + 1];
  for (int i = 0; i < named->input_count; i++) operands[i] = named->inputs[i];
  operands[named->input_count] = named->initial;
  MlirValue result = emit_structured(b, named->name, operands, named->input_count + 1);
  MlirOperation op = qf_producer(result);
  set_input_count(op, named->input_count);
  if (named->strides) qf_set_attr(op, "strides", pair(b, named->strides));
  if (named->dilations) qf_set_attr(op, "dilations", pair(b, named->dilations));
  mlirLinalgFillBuiltinNamedOpRegion(op);
  return result;
}

MlirValue qf_filled(const QfBuilder *b, const QfExtents *shape, MlirType element, double value) {
  QfNamedLinalgOp fill = {.name = "linalg.fill", .inputs = {qf_number(b, element, value)}, .input_count = 1};
  fill.initial = qf_empty(b, shape, element);
  return qf_named_linalg(b, &fill);
}

static MlirValue add_element_argument(const QfBuilder *body, MlirValue tensor) {
  return mlirBlockAddArgument(body->block, qf_element_of(tensor), body->location);
}

static MlirValue copy_into_shape(const QfBuilder *b, MlirValue vector, const QfExtents *shape) {
  QfLoop loop = qf_loop_begin(b, shape);
  MlirValue position = qf_loop_index(&loop, 0);
  for (int i = 1; i < shape->rank; i++) {
    position = qf_arith(&loop.body, "muli", position, qf_extent_value(b, shape->axes[i]));
    position = qf_arith(&loop.body, "addi", position, qf_loop_index(&loop, i));
  }
  return qf_loop_end(&loop, qf_extract(&loop.body, vector, &position, 1));
}

MlirValue qf_reshape(const QfBuilder *b, MlirValue tensor, const QfExtents *shape) {
  int dynamic = 0;
  for (int i = 0; i < shape->rank; i++) dynamic += !qf_extent_is_fixed(shape->axes[i]);
  if (dynamic > 1) return copy_into_shape(b, qf_flatten(b, tensor), shape);
  if (mlirTypeEqual(mlirValueGetType(tensor), qf_tensor_of(shape, qf_element_of(tensor)))) return tensor;
  return qf_unflatten(b, qf_flatten(b, tensor), shape);
}

MlirValue qf_transpose(const QfBuilder *b, MlirValue tensor, const int64_t *order) {
  QfExtents source = qf_extents_of(b, tensor), shape = {0};
  for (int i = 0; i < source.rank; i++) qf_extents_add(&shape, source.axes[order[i]]);
  MlirValue initial = qf_empty(b, &shape, qf_element_of(tensor));
  QfBuilder body = qf_body_begin(b);
  MlirValue element = add_element_argument(&body, tensor);
  add_element_argument(&body, initial);
  MlirValue result = emit_structured(b, "linalg.transpose", (MlirValue[]){tensor, initial}, 2);
  qf_set_attr(qf_producer(result), "permutation", mlirDenseI64ArrayGet(b->context, shape.rank, order));
  return qf_body_end(&body, "linalg.yield", element, result);
}

MlirValue qf_gather_slice(const QfBuilder *b, MlirValue tensor, const QfSlice *slice) {
  QfLoop loop = qf_loop_begin(b, &slice->shape);
  MlirValue indices[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < slice->shape.rank; i++) {
    indices[i] = qf_loop_index(&loop, i);
    if (slice->strides[i] != 1) indices[i] = qf_arith_by(&loop.body, "muli", indices[i], slice->strides[i]);
    indices[i] = qf_offset(&loop.body, indices[i], slice->offsets[i]);
  }
  return qf_loop_end(&loop, qf_extract(&loop.body, tensor, indices, slice->shape.rank));
}

MlirValue qf_reduce(const QfBuilder *b, MlirValue tensor, unsigned axes, const char *name, double initial) {
  if (!axes) return tensor;
  QfExtents source = qf_extents_of(b, tensor), shape = {0};
  int64_t dimensions[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < source.rank; i++) {
    if (axes >> i & 1) {
      dimensions[i - shape.rank] = i;
    } else {
      qf_extents_add(&shape, source.axes[i]);
    }
  }
  MlirValue start = qf_filled(b, &shape, qf_element_of(tensor), initial);
  QfBuilder body = qf_body_begin(b);
  MlirValue element = add_element_argument(&body, tensor), total = add_element_argument(&body, start);
  MlirValue result = emit_structured(b, "linalg.reduce", (MlirValue[]){tensor, start}, 2);
  qf_set_attr(qf_producer(result), "dimensions",
              mlirDenseI64ArrayGet(b->context, source.rank - shape.rank, dimensions));
  return qf_body_end(&body, "linalg.yield", qf_arith(&body, name, element, total), result);
}

MlirValue qf_widen(const QfBuilder *b, MlirValue tensor, bool is_signed, int bits) {
  QfExtents shape = qf_extents_of(b, tensor);
  QfLoop loop = qf_loop_begin(b, &shape);
  return qf_loop_end(&loop, qf_resize(&loop.body, qf_loop_read(&loop, tensor), is_signed, bits));
}

QfLoop qf_loop_begin(const QfBuilder *b, const QfExtents *shape) {
  return (QfLoop){.outer = b, .body = qf_body_begin(b), .shape = *shape};
}

static int rank_of(MlirValue tensor) { return (int)mlirShapedTypeGetRank(mlirValueGetType(tensor)); }

MlirValue qf_loop_read_by(QfLoop *loop, MlirValue tensor, MlirAffineExpr *indices) {
  MlirAffineMap map = mlirAffineMapGet(loop->body.context, loop->shape.rank, 0, rank_of(tensor), indices);
  loop->maps[loop->operand_count] = mlirAffineMapAttrGet(map);
  loop->operands[loop->operand_count++] = tensor;
  return add_element_argument(&loop->body, tensor);
}

MlirValue qf_loop_read_at(QfLoop *loop, MlirValue tensor, int first_axis) {
  MlirContext context = loop->body.context;
  MlirAffineExpr indices[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < rank_of(tensor); i++) {
    bool repeats =
        mlirShapedTypeGetDimSize(mlirValueGetType(tensor), i) == 1 && loop->shape.axes[first_axis + i].count != 1;
    indices[i] = repeats ? mlirAffineConstantExprGet(context, 0) : mlirAffineDimExprGet(context, first_axis + i);
  }
  return qf_loop_read_by(loop, tensor, indices);
}

MlirValue qf_loop_read(QfLoop *loop, MlirValue tensor) {
  return qf_loop_read_at(loop, tensor, loop->shape.rank - rank_of(tensor));
}

MlirValue qf_loop_ints(QfLoop *loop, int bits, const int64_t *values, int64_t count, int axis) {
  bool varies = false;
  for (int64_t i = 1; i < count; i++) varies |= values[i] != values[0];
  if (!varies) return qf_int(&loop->body, qf_integer_type(&loop->body, bits), values[0]);
  return qf_loop_read_at(loop, qf_int_vector(loop->outer, bits, values, count), axis);
}

MlirValue qf_loop_floats(QfLoop *loop, MlirType type, const double *values, int64_t count, int axis) {
  bool varies = false;
  for (int64_t i = 1; i < count; i++) varies |= values[i] != values[0];
  if (!varies) return qf_float(&loop->body, type, values[0]);
  MlirAttribute *elements = qf_alloc((size_t)count, sizeof *elements);
  for (int64_t i = 0; i < count; i++) elements[i] = mlirFloatAttrDoubleGet(loop->body.context, type, values[i]);
  MlirAttribute vector =
      mlirDenseElementsAttrGet(qf_tensor_of(&(QfExtents){1, {qf_fixed_extent(count)}}, type), count, elements);
  free(elements);
  return qf_loop_read_at(loop, qf_constant(loop->outer, vector), axis);
}

MlirValue qf_loop_index(QfLoop *loop, int axis) {
  MlirValue index = qf_emit(&loop->body, "linalg.index", NULL, 0, mlirIndexTypeGet(loop->body.context));
  qf_set_attr(qf_producer(index), "dim", qf_int_attr(loop->body.context, 64, axis));
  return index;
}

MlirValue qf_loop_position(QfLoop *loop, const int64_t *values, int64_t count, int axis) {
  return qf_convert(&loop->body, "index_cast", qf_loop_ints(loop, 32, values, count, axis),
                    mlirIndexTypeGet(loop->body.context));
}

MlirValue qf_loop_look_up(QfLoop *loop, MlirValue table, MlirValue integer) {
  const QfBuilder *b = &loop->body;
  MlirValue index = qf_convert(b, "index_cast", qf_resize(b, integer, false, 32), mlirIndexTypeGet(b->context));
  return qf_extract(b, table, &index, 1);
}

// Makes the op, once the tensor that it writes has been read. The axes that this tensor lacks are reduced.
static MlirValue finish_loop(QfLoop *loop, MlirValue element) {
  const QfBuilder *b = loop->outer;
  MlirAttribute parallel = mlirAttributeParseGet(b->context, qf_ref("#linalg.iterator_type<parallel>"));
  MlirAttribute reduction = mlirAttributeParseGet(b->context, qf_ref("#linalg.iterator_type<reduction>"));
  MlirAttribute iterators[QF_MAX_LOWERED_RANK];
  MlirValue result = emit_structured(b, "linalg.generic", loop->operands, loop->operand_count);
  for (int i = 0; i < QF_MAX_LOWERED_RANK; i++) iterators[i] = i < rank_of(result) ? parallel : reduction;
  MlirOperation op = qf_producer(result);
  set_input_count(op, loop->operand_count - 1);
  qf_set_attr(op, "indexing_maps", mlirArrayAttrGet(b->context, loop->operand_count, loop->maps));
  qf_set_attr(op, "iterator_types", mlirArrayAttrGet(b->context, loop->shape.rank, iterators));
  return qf_body_end(&loop->body, "linalg.yield", element, result);
}

MlirValue qf_loop_end(QfLoop *loop, MlirValue element) {
  qf_loop_read(loop, qf_empty(loop->outer, &loop->shape, mlirValueGetType(element)));
  return finish_loop(loop, element);
}

MlirValue qf_loop_end_with_sum(QfLoop *loop, MlirValue term, int rank) {
  QfExtents rows = loop->shape;
  rows.rank = rank;
  MlirValue sum = qf_loop_read_at(loop, qf_filled(loop->outer, &rows, mlirValueGetType(term), 0), 0);
  // MLIR knows a convolution only with the operands in this order.
  return finish_loop(loop,
                     qf_arith(&loop->body, mlirTypeIsAFloat(mlirValueGetType(term)) ? "addf" : "addi", sum, term));
}
