// Writes expressions. What is the same in a tile's lanes, rows or chunks is written once for them.
#include "codegen/emit_vector.h"
#include "codegen/emitter.h"

MlirValue qf_emit_as(QfEmitter *e, const QfExpr *expr, int bits, int lanes) {
  if (expr->kind == QF_EXPR_CONSTANT && !expr->type.is_float) {
    int64_t value = qf_expr_int((QfNest *)e->nest, qf_integer_element(bits), expr->integer)->integer;
    return qf_spread(&e->b, qf_int(&e->b, qf_integer_type(&e->b, bits), value), lanes);
  }
  MlirValue value = qf_emit_expr(e, expr);
  return qf_spread(&e->b, expr->type.is_float ? value : qf_lanes_resize(&e->b, value, true, bits), lanes);
}

MlirValue qf_emit_binary(const QfBuilder *b, const QfExpr *expr, MlirValue left, MlirValue right) {
  if (expr->kind != QF_EXPR_FLOAT) return qf_arith(b, qf_binary_name(expr->kind), left, right);
  return qf_emit(b, expr->name, (MlirValue[]){left, right}, 2, mlirValueGetType(left));
}

// A lane that holds anything might divide by zero.
static MlirValue fill_spare_lanes(QfEmitter *e, MlirValue value) {
  if (qf_lanes_of(value) <= e->point.valid) return value;
  int64_t mask[QF_MAX_LANES];
  for (int i = 0; i < e->point.lanes; i++) mask[i] = QF_MIN(i, e->point.valid - 1);
  return qf_shuffle(&e->b, value, value, mask, e->point.lanes);
}

static MlirValue emit_integer_op(QfEmitter *e, const QfExpr *expr, int lanes) {
  MlirValue left = qf_emit_as(e, expr->operands[0], qf_expr_width(expr), lanes);
  MlirValue right = qf_emit_as(e, expr->operands[1], qf_expr_width(expr), lanes);
  return qf_emit_binary(&e->b, expr, left, expr->kind == QF_EXPR_DIVIDE ? fill_spare_lanes(e, right) : right);
}

static MlirValue emit_compare(QfEmitter *e, const QfExpr *expr, int lanes) {
  int bits = QF_MAX(qf_expr_width(expr->operands[0]), qf_expr_width(expr->operands[1]));
  MlirValue operands[2];
  for (int i = 0; i < 2; i++) operands[i] = qf_emit_as(e, expr->operands[i], bits, lanes);
  MlirValue result = qf_emit(&e->b, expr->name, operands, 2, qf_lanes_type(qf_integer_type(&e->b, 1), lanes));
  qf_set_attr(qf_producer(result), "predicate", qf_int_attr(e->b.context, 64, expr->integer));
  return result;
}

static MlirValue emit_select(QfEmitter *e, const QfExpr *expr, int lanes) {
  MlirValue condition = qf_emit_expr(e, expr->operands[0]);
  MlirValue then = qf_emit_as(e, expr->operands[1], qf_expr_width(expr), lanes);
  return qf_select(&e->b, condition, then, qf_emit_as(e, expr->operands[2], qf_expr_width(expr), lanes));
}

static MlirValue emit_float_op(QfEmitter *e, const QfExpr *expr, int lanes) {
  MlirValue operands[QF_MAX_EXPR_OPERANDS];
  int count = 0;
  for (; count < QF_MAX_EXPR_OPERANDS && expr->operands[count]; count++) {
    const QfExpr *operand = expr->operands[count];
    bool takes_any_width = qf_ref_is(qf_ref(expr->name), "arith.sitofp");
    operands[count] = qf_emit_as(e, operand, takes_any_width ? qf_expr_width(operand) : operand->type.bits, lanes);
  }
  return qf_emit(&e->b, expr->name, operands, count, qf_lanes_type(qf_element_type(e->b.context, expr->type), lanes));
}

static MlirValue emit_new(QfEmitter *e, const QfExpr *expr, int lanes) {
  const QfExpr *first = expr->operands[0];
  switch (expr->kind) {
    case QF_EXPR_CONSTANT:
      if (expr->type.is_float) return qf_float(&e->b, qf_element_type(e->b.context, expr->type), expr->real);
      return qf_emit_as(e, expr, qf_expr_width(expr), 1);
    case QF_EXPR_INDEX:
      return qf_emit_index(e, expr, lanes);
    case QF_EXPR_READ:
      return qf_emit_read(e, expr, lanes);
    case QF_EXPR_TOTAL:
      return e->point.total;
    case QF_EXPR_RESIZE:
      return qf_emit_as(e, first, qf_expr_width(expr), lanes);
    case QF_EXPR_EXTEND_UNSIGNED:
      return qf_lanes_resize(&e->b, qf_emit_as(e, first, first->type.bits, lanes), false, qf_expr_width(expr));
    case QF_EXPR_COMPARE:
      return emit_compare(e, expr, lanes);
    case QF_EXPR_SELECT:
      return emit_select(e, expr, lanes);
    case QF_EXPR_FLOAT:
      return emit_float_op(e, expr, lanes);
    case QF_EXPR_MULTIPLY_SHIFT:
      return qf_emit_multiply_shift(e, expr, lanes);
    default:
      return emit_integer_op(e, expr, lanes);
  }
}

MlirValue qf_emit_expr(QfEmitter *e, const QfExpr *expr) {
  const QfPoint *point = &e->point;
  bool has_lanes = qf_varies(expr, point->lane_axis);
  bool has_rows = expr->axes & qf_axes_between(e->nest->tile.first_row_axis, qf_lane_axis(e->nest));
  // An expression takes more than 256 bytes, so these keys are those of no other.
  _Static_assert(sizeof *expr > 256, "room for 16 rows of 16 chunks");
  uint64_t key =
      (uintptr_t)expr + (has_rows ? 16 * (unsigned)point->row : 0) + (has_lanes ? (unsigned)point->chunk : 0);
  MlirValue value = {qf_map_get(&e->emitted, key)};
  if (value.ptr) return value;
  value = emit_new(e, expr, has_lanes ? point->lanes : 1);
  qf_map_put(e->arena, &e->emitted, key, value.ptr);
  return value;
}
