// Writes addresses, loads and stores.
#include "codegen/emit_vector.h"
#include "codegen/emitter.h"

MlirType qf_counter_type(const QfEmitter *e) {
  // MLIR's index has 64 bits, which a 32-bit CPU would count in two registers.
  return qf_isa_is_scalar(e->isa) ? qf_integer_type(&e->b, 32) : mlirIndexTypeGet(e->b.context);
}

static MlirValue cast(const QfBuilder *b, MlirValue value, MlirType type) {
  if (mlirTypeIsAIndex(type) != mlirTypeIsAIndex(mlirValueGetType(value)))
    return qf_convert(b, "index_cast", value, type);
  return mlirTypeIsAIndex(type) ? value : qf_resize(b, value, true, (int)mlirIntegerTypeGetWidth(type));
}

static int64_t stride_of_index(const QfNest *nest, const QfAddress *address, int axis) {
  bool is_outer_row = axis >= nest->tile.first_row_axis && axis + 1 < qf_lane_axis(nest);
  return address->strides[axis] - (is_outer_row ? nest->sizes[axis + 1] * address->strides[axis + 1] : 0);
}

static int64_t fixed_part(const QfEmitter *e, const QfExpr *expr) {
  const QfPoint *point = &e->point;
  int64_t offset = expr->address.offset;
  for (int axis = 0; axis < e->nest->axis_count; axis++)
    if (!expr->packing || axis != point->lane_axis) offset += point->plus[axis] * expr->address.strides[axis];
  if (!expr->packing) return offset;
  int chunk = expr->packing == QF_PACKED_NIBBLES ? point->chunk / 2 : point->chunk;
  return offset + chunk * e->nest->tile.lanes * QF_MAX(expr->group, 1);
}

static MlirValue plus(const QfBuilder *b, MlirValue sum, MlirValue part) {
  return sum.ptr ? qf_arith(b, "addi", sum, part) : part;
}

// That of the first lane, less what operand 0 adds if that differs between lanes.
static MlirValue emit_address(QfEmitter *e, const QfExpr *expr) {
  MlirValue sum = {0};
  for (int axis = 0; axis < e->nest->axis_count; axis++) {
    int64_t stride = stride_of_index(e->nest, &expr->address, axis);
    MlirValue index = e->point.index[axis];
    if (index.ptr && stride) sum = plus(&e->b, sum, stride == 1 ? index : qf_arith_by(&e->b, "muli", index, stride));
  }
  if (expr->operands[0] && qf_lanes_of(qf_emit_expr(e, expr->operands[0])) == 1)
    sum = plus(&e->b, sum, cast(&e->b, qf_emit_expr(e, expr->operands[0]), qf_counter_type(e)));
  return sum.ptr ? qf_offset(&e->b, sum, fixed_part(e, expr)) : qf_int(&e->b, qf_counter_type(e), fixed_part(e, expr));
}

MlirValue qf_emit_index(QfEmitter *e, const QfExpr *index, int lanes) {
  MlirType type = qf_integer_type(&e->b, qf_expr_width(index));
  MlirValue first = qf_spread(&e->b, cast(&e->b, emit_address(e, index), type), lanes);
  if (lanes == 1) return first;
  MlirAttribute steps[QF_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    steps[i] = mlirIntegerAttrGet(type, QF_MIN(i, e->point.valid - 1) * index->address.strides[e->point.lane_axis]);
  return qf_arith(&e->b, "addi", first,
                  qf_constant(&e->b, mlirDenseElementsAttrGet(mlirValueGetType(first), lanes, steps)));
}

static MlirValue memref_of(const QfEmitter *e, const QfStorage *storage) {
  return (MlirValue){qf_map_get(&e->memrefs, (uintptr_t)storage)};
}

// A count of 0 loads a scalar.
static MlirValue load(QfEmitter *e, const QfStorage *storage, MlirValue address, int count) {
  MlirValue operands[] = {memref_of(e, storage), cast(&e->b, address, mlirIndexTypeGet(e->b.context))};
  MlirType element = qf_element_type(e->b.context, qf_storage_kept_element(storage));
  return qf_emit(&e->b, count ? "vector.load" : "memref.load", operands, 2,
                 count ? qf_vector_type(element, count) : element);
}

static MlirValue gather(QfEmitter *e, const QfExpr *read, int lanes) {
  MlirValue first = emit_address(e, read), elements[QF_MAX_LANES] = {0};
  MlirValue offsets = read->operands[0] ? qf_emit_expr(e, read->operands[0]) : (MlirValue){0};
  for (int i = 0; i < e->point.valid; i++) {
    MlirValue address = qf_offset(&e->b, first, i * read->address.strides[e->point.lane_axis]);
    if (offsets.ptr && qf_lanes_of(offsets) > 1)
      address = plus(&e->b, address, cast(&e->b, qf_lane(&e->b, offsets, i), qf_counter_type(e)));
    elements[i] = load(e, read->storage, address, 0);
  }
  for (int i = e->point.valid; i < lanes; i++) elements[i] = elements[0];
  return qf_emit(&e->b, "vector.from_elements", elements, lanes, qf_vector_type(mlirValueGetType(elements[0]), lanes));
}

// Packed weights are padded to whole chunks.
static MlirValue load_packed(QfEmitter *e, const QfExpr *read, int lanes) {
  int count = lanes * QF_MAX(read->group, 1);
  MlirValue value = load(e, read->storage, emit_address(e, read), count > 1 ? count : 0);
  if (read->packing != QF_PACKED_NIBBLES) return value;
  return qf_lanes_by(&e->b, "shrsi", e->point.chunk % 2 ? value : qf_lanes_by(&e->b, "shli", value, 4), 4);
}

static MlirValue load_lanes(QfEmitter *e, const QfExpr *read, int lanes) {
  if (read->packing) return load_packed(e, read, lanes);
  if (lanes == 1) return load(e, read->storage, emit_address(e, read), read->group);
  if (qf_is_byte_lookup(read) && e->isa->shuffle)
    return qf_emit_byte_lookup(e, read->storage, qf_emit_as(e, read->operands[0], 8, lanes));
  int axis = e->point.lane_axis;
  if (read->address.strides[axis] != 1 || (read->operands[0] && qf_varies(read->operands[0], axis)))
    return gather(e, read, lanes);
  return qf_take_lanes(&e->b, load(e, read->storage, emit_address(e, read), e->point.valid), 0, 1, lanes);
}

MlirValue qf_emit_read(QfEmitter *e, const QfExpr *read, int lanes) {
  const QfBuilder *b = &e->b;
  MlirValue value = load_lanes(e, read, lanes);
  if (read->group) {
    MlirValue words = qf_recut(b, qf_lanes_resize(b, value, true, 32 / read->group), 32);
    return lanes == 1 ? qf_lane(b, words, 0) : words;
  }
  if (read->storage->keeping == QF_KEPT_UNSIGNED) value = qf_lanes_by(b, "xori", value, INT8_MIN);
  if (!read->type.is_float) return qf_lanes_resize(b, value, true, qf_expr_width(read));
  if (read->type.bits == read->storage->element.bits) return value;
  const char *conversion = read->type.bits < read->storage->element.bits ? "truncf" : "extf";
  return qf_convert(b, conversion, value, qf_lanes_type(qf_element_type(b->context, read->type), lanes));
}

static void store(QfEmitter *e, const QfStorage *storage, MlirValue address, MlirValue value) {
  MlirValue index = cast(&e->b, address, mlirIndexTypeGet(e->b.context));
  qf_build(&e->b, (QfOpSpec){mlirTypeIsAVector(mlirValueGetType(value)) ? "vector.store" : "memref.store",
                             .operands = QF_VALUES(value, memref_of(e, storage), index)});
}

void qf_emit_store(QfEmitter *e, const QfExpr *destination, const QfExpr *value) {
  const QfPoint *point = &e->point;
  const QfStorage *storage = destination->storage;
  MlirValue kept = qf_emit_as(e, value, value->type.bits, point->lanes);
  if (!value->type.is_float)
    kept = qf_lanes_resize(&e->b, kept, value->type.bits > 1, qf_storage_kept_element(storage).bits);
  if (storage->keeping == QF_KEPT_UNSIGNED) kept = qf_lanes_by(&e->b, "xori", kept, INT8_MIN);
  MlirValue first = emit_address(e, destination);
  int64_t stride = destination->address.strides[point->lane_axis];
  if (stride == 1) {
    store(e, storage, first, qf_take_lanes(&e->b, kept, 0, 1, point->valid));
    return;
  }
  for (int i = 0; i < point->valid; i++) {
    MlirValue address = qf_offset(&e->b, first, i * stride);
    store(e, storage, address, qf_lane(&e->b, kept, i));
  }
}
