// Builds the rounding and rescaling steps of quantized kernels from `arith` alone.
#include "lowering/arithmetic.h"

#include <stdlib.h>

MlirValue qf_loop_centered(QfLoop *loop, const QfOperand *operand, int bits) {
  const QfFormat *format = &operand->format;
  if (format->is_float) return qf_loop_read(loop, operand->value);
  MlirValue wide = qf_resize(&loop->body, qf_loop_read(loop, operand->value), format->is_signed, bits);
  if (format->channels == 1 && !format->zero_point) return wide;
  return qf_arith(&loop->body, "subi", wide,
                  qf_loop_ints(loop, bits, format->zero_points, format->channels, format->axis));
}

MlirValue qf_saturate(const QfBuilder *b, MlirValue stored, QfBounds bounds, const QfFormat *format) {
  if (format->is_float) return qf_clamp_float(b, stored, bounds.min, bounds.max);
  return qf_resize(b, qf_clamp(b, stored, (int64_t)bounds.min, (int64_t)bounds.max), true, format->bits);
}

MlirValue qf_store(const QfBuilder *b, MlirValue steps, QfBounds bounds, const QfFormat *format) {
  return qf_saturate(b, qf_offset(b, steps, format->zero_point), bounds, format);
}

// LiteRT multiplies in float64, but that product is exact, so it rounds once just as this one does.
MlirValue qf_dequantized(const QfBuilder *b, const QfOperand *operand) {
  const QfFormat *format = &operand->format;
  MlirType f32 = mlirF32TypeGet(b->context);
  QfLoop loop = qf_loop_begin(b, &operand->shape);
  MlirValue steps = qf_convert(&loop.body, "sitofp", qf_loop_centered(&loop, operand, 32), f32);
  MlirValue scale = qf_loop_floats(&loop, f32, format->scales, format->channels, format->axis);
  return qf_loop_end(&loop, qf_arith(&loop.body, "mulf", steps, scale));
}

QfStatus qf_read_weights_as_floats(QfLowering *l, int index, int rank, QfOperand *out_weights) {
  QF_TRY(qf_check_number(&l->format, "the result"));
  if (!qf_type_of(qf_operand(l->op, index)).quantized) return qf_read_number(l, index, rank, out_weights);
  QF_TRY(qf_read_operand(l, index, rank, out_weights));
  QF_TRY(qf_check_quantized(&out_weights->format, "the weight operand"));
  out_weights->value = qf_dequantized(l->b, out_weights);
  out_weights->format = l->format;
  return QF_OK;
}

MlirValue qf_absolute(const QfBuilder *b, MlirValue integer) {
  return qf_arith(b, "maxsi", integer, qf_arith(b, "subi", qf_int(b, mlirValueGetType(integer), 0), integer));
}

// By bisection.
MlirValue qf_top_bit(const QfBuilder *b, MlirValue value) {
  MlirValue zero = qf_int(b, mlirValueGetType(value), 0), position = zero;
  for (int step = 32; step; step /= 2) {
    MlirValue higher = qf_offset(b, position, step);
    position = qf_select(b, qf_is(b, qf_arith(b, "shrui", value, higher), QF_IS_GREATER, zero), higher, position);
  }
  return position;
}

MlirValue qf_shift_ties_up(const QfBuilder *b, MlirValue value, int64_t shift) {
  return shift ? qf_arith_by(b, "shrsi", qf_offset(b, value, INT64_C(1) << (shift - 1)), shift) : value;
}

// -1 for a negative i64, and otherwise 0.
static MlirValue sign_mask(const QfBuilder *b, MlirValue value) { return qf_arith_by(b, "shrsi", value, 63); }

MlirValue qf_shift_ties_away(const QfBuilder *b, MlirValue value, int64_t shift) {
  return shift ? qf_shift_ties_up(b, qf_arith(b, "addi", value, sign_mask(b, value)), shift) : value;
}

MlirValue qf_multiply(const QfBuilder *b, MlirValue value, QfMultiplier multiplier) {
  MlirValue high = qf_shift_ties_up(b, qf_arith_by(b, "muli", value, multiplier.factor), multiplier.shift);
  return qf_shift_ties_away(b, high, multiplier.second_shift);
}

MlirValue qf_rescale(const QfBuilder *b, MlirValue value, double real) {
  return qf_multiply(b, value, qf_double_rounding(qf_q31_of(real)));
}

// `qf_shift_ties_up` by a count that is known only at run time, and may be zero.
static MlirValue shift_by_value(const QfBuilder *b, MlirValue value, MlirValue shift) {
  MlirValue unit = qf_arith(b, "shli", qf_int(b, mlirValueGetType(value), 1), shift);
  return qf_arith(b, "shrsi", qf_arith(b, "addi", value, qf_arith_by(b, "shrui", unit, 1)), shift);
}

MlirValue qf_multiply_channels(QfLoop *loop, MlirValue value, const QfMultiplier *multipliers, int64_t count) {
  const QfBuilder *b = &loop->body;
  if (count == 1) return qf_multiply(b, value, multipliers[0]);
  int64_t *factors = qf_alloc(3 * (size_t)count, sizeof *factors), *shifts = factors + count, *seconds = shifts + count;
  bool rounds_twice = false;
  for (int64_t i = 0; i < count; i++) {
    factors[i] = multipliers[i].factor;
    shifts[i] = multipliers[i].shift;
    seconds[i] = multipliers[i].second_shift;
    rounds_twice |= seconds[i] != 0;
  }
  int axis = loop->shape.rank - 1;
  value = qf_arith(b, "muli", value, qf_resize(b, qf_loop_ints(loop, 32, factors, count, axis), true, 64));
  value = shift_by_value(b, value, qf_resize(b, qf_loop_ints(loop, 8, shifts, count, axis), true, 64));
  if (rounds_twice) {
    MlirValue second = qf_resize(b, qf_loop_ints(loop, 8, seconds, count, axis), true, 64);
    MlirValue nudge = sign_mask(b, value);  // Sends a negative tie down, unless nothing is shifted out.
    nudge = qf_arith(b, "muli", nudge, qf_arith_by(b, "minsi", second, 1));
    value = shift_by_value(b, qf_arith(b, "addi", value, nudge), second);
  }
  free(factors);
  return value;
}

MlirValue qf_round_float(const QfBuilder *b, MlirValue real, QfTies ties) {
  MlirType type = mlirValueGetType(real), i32 = qf_integer_type(b, 32);
  MlirValue negated = qf_convert(b, "negf", real, type), limit = qf_float(b, type, 0x1p20);
  MlirValue is_positive = qf_is(b, real, QF_IS_GREATER, negated);
  MlirValue size = qf_select(b, is_positive, real, negated);
  size = qf_select(b, qf_is(b, size, QF_IS_LESS, limit), size, limit);

  MlirValue whole = qf_convert(b, "fptosi", size, i32);
  MlirValue fraction = qf_arith(b, "subf", size, qf_convert(b, "sitofp", whole, type));
  MlirValue half = qf_float(b, type, 0.5);
  MlirValue carry = qf_resize(b, qf_is(b, fraction, QF_IS_AT_LEAST, half), false, 32);
  if (ties == QF_TIES_TO_EVEN) {
    MlirValue is_odd = qf_arith_by(b, "andi", whole, 1);
    carry = qf_select(b, qf_is(b, fraction, QF_IS_EQUAL, half), is_odd, carry);
  }
  MlirValue nearest = qf_arith(b, "addi", whole, carry);
  return qf_select(b, is_positive, nearest, qf_arith(b, "subi", qf_int(b, i32, 0), nearest));
}

MlirValue qf_map_bytes(const QfBuilder *b, const QfOperand *operand, const int64_t *table) {
  int64_t by_byte[256];
  for (int i = 0; i < 256; i++) by_byte[(uint8_t)(operand->format.min + i)] = table[i];
  MlirValue entries = qf_int_vector(b, 8, by_byte, 256);
  QfLoop loop = qf_loop_begin(b, &operand->shape);
  return qf_loop_end(&loop, qf_loop_look_up(&loop, entries, qf_loop_read(&loop, operand->value)));
}
