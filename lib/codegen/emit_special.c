// Writes the operations that need a form of their own to become the right instructions.
#include "codegen/emit_vector.h"
#include "codegen/emitter.h"

enum { MAX_PIECES = 16 };

MlirValue qf_emit_dot(QfEmitter *e, MlirValue total, MlirValue left, MlirValue right) {
  const QfBuilder *b = &e->b;
  const QfDot *dot = e->nest->dot;
  int lanes = qf_lanes_of(total), native = QF_MIN(lanes, e->isa->register_bits / 32);
  MlirValue sums[MAX_PIECES] = {0};
  for (int i = 0; i < lanes / native; i++) {
    MlirValue operands[] = {total, left, right};
    for (int j = !dot->accumulates; j < 3; j++) operands[j] = qf_take_lanes(b, operands[j], i * native, 1, native);
    for (int j = 1; j < 3; j++) operands[j] = qf_recut(b, qf_spread(b, operands[j], native), 32 / dot->group);
    sums[i] = qf_emit_intrinsic(e, dot->intrinsics[native / 8], operands + !dot->accumulates, 2 + dot->accumulates,
                                qf_vector_type(qf_integer_type(b, 32), native));
  }
  MlirValue sum = qf_join_lanes(b, sums, lanes / native);
  return dot->accumulates ? sum : qf_arith(b, "addi", total, sum);
}

// Every other 32-bit lane, extended where it lies. LLVM takes these two shifts as part of the multiplication.
static MlirValue extend_in_place(QfEmitter *e, const QfExpr *expr, int parity, int lanes) {
  if (!qf_varies(expr, e->point.lane_axis)) return qf_emit_as(e, expr, 64, lanes / 2);
  MlirValue value = qf_emit_as(e, expr, 32, lanes);
  int64_t odd[QF_MAX_LANES];
  for (int i = 0; i < lanes; i++) odd[i] = i | 1;
  MlirValue pairs = qf_recut(&e->b, parity ? qf_shuffle(&e->b, value, value, odd, lanes) : value, 64);
  return qf_lanes_by(&e->b, "shrsi", qf_lanes_by(&e->b, "shli", pairs, 32), 32);
}

static MlirValue every_other(QfEmitter *e, const QfExpr *expr, int parity, int lanes) {
  MlirValue value = qf_take_lanes(&e->b, qf_emit_as(e, expr, 64, 1), parity, 2, lanes / 2);
  return qf_spread(&e->b, value, lanes / 2);
}

static MlirValue multiply_shift_by_halves(QfEmitter *e, const QfExpr *const *operands, int lanes) {
  const QfBuilder *b = &e->b;
  bool takes_high_half = qf_is_int(operands[3], 32);
  MlirValue halves[2];
  for (int parity = 0; parity < 2; parity++) {
    MlirValue value = extend_in_place(e, operands[0], parity, lanes);
    value = qf_arith(b, "muli", value, extend_in_place(e, operands[1], parity, lanes));
    value = qf_arith(b, "addi", value, every_other(e, operands[2], parity, lanes));
    if (!takes_high_half) value = qf_arith(b, "shrui", value, every_other(e, operands[3], parity, lanes));
    halves[parity] = qf_recut(b, value, 32);
  }
  int64_t mask[QF_MAX_LANES];
  for (int i = 0; i < lanes; i++) mask[i] = i % 2 * lanes + i / 2 * 2 + takes_high_half;
  return qf_shuffle(b, halves[0], halves[1], mask, lanes);
}

MlirValue qf_emit_multiply_shift(QfEmitter *e, const QfExpr *expr, int lanes) {
  if (e->isa->multiplies_even_lanes && lanes > 1) return multiply_shift_by_halves(e, expr->operands, lanes);
  static const char *const steps[] = {"muli", "addi", "shrui"};
  MlirValue value = qf_emit_as(e, expr->operands[0], 64, lanes);
  for (int i = 0; i < 3; i++) value = qf_arith(&e->b, steps[i], value, qf_emit_as(e, expr->operands[1 + i], 64, lanes));
  return qf_lanes_resize(&e->b, value, true, 32);
}

// Looks each index up among the entries from `first` on, by its low bits.
static MlirValue shuffle_entries(QfEmitter *e, const QfStorage *table, int first, MlirValue indices) {
  const QfByteShuffle *shuffle = e->isa->shuffle;
  int bytes = qf_lanes_of(indices);
  MlirValue operands[5];
  operands[shuffle->index_position] = indices;
  for (int r = 0; r < shuffle->registers; r++) {
    uint8_t entries[QF_MAX_LANES];
    for (int i = 0; i < bytes; i++) entries[i] = table->data[first + (r * bytes + i) % shuffle->entries];
    MlirAttribute constant = mlirDenseElementsAttrRawBufferGet(mlirValueGetType(indices), (size_t)bytes, entries);
    operands[r + (r >= shuffle->index_position)] = qf_constant(&e->b, constant);
  }
  return qf_emit_intrinsic(e, shuffle->intrinsic, operands, 1 + shuffle->registers, mlirValueGetType(indices));
}

static MlirValue look_up_register(QfEmitter *e, const QfStorage *table, MlirValue indices) {
  const QfBuilder *b = &e->b;
  int entries = e->isa->shuffle->entries, bytes = qf_lanes_of(indices);
  MlirValue low = qf_lanes_by(b, "andi", indices, entries - 1), high = qf_lanes_by(b, "andi", indices, -entries);
  MlirValue result = shuffle_entries(e, table, 0, low);
  for (int first = entries; first < 256; first += entries) {
    MlirValue start = qf_spread(b, qf_int(b, qf_integer_type(b, 8), (int8_t)first), bytes);
    MlirValue is_here =
        qf_emit(b, "arith.cmpi", (MlirValue[]){high, start}, 2, qf_vector_type(qf_integer_type(b, 1), bytes));
    qf_set_attr(qf_producer(is_here), "predicate", qf_int_attr(b->context, 64, 0));
    result = qf_select(b, is_here, shuffle_entries(e, table, first, low), result);
  }
  return result;
}

MlirValue qf_emit_byte_lookup(QfEmitter *e, const QfStorage *table, MlirValue indices) {
  int lanes = qf_lanes_of(indices), bytes = e->isa->register_bits / 8, count = QF_MAX(lanes / bytes, 1);
  MlirValue pieces[MAX_PIECES];
  for (int i = 0; i < count; i++)
    pieces[i] = look_up_register(e, table, qf_take_lanes(&e->b, indices, i * bytes, 1, bytes));
  return qf_take_lanes(&e->b, qf_join_lanes(&e->b, pieces, count), 0, 1, lanes);
}
