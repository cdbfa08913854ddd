// Works out integer expressions of constants and tables in advance.
#include <stdlib.h>

#include "codegen/expr.h"

static uint64_t low_bits(int64_t value, int bits) { return (uint64_t)value & (UINT64_MAX >> (64 - bits)); }

// The result's high bits are arbitrary. So is all of one that is undefined.
static uint64_t evaluate(const QfExpr *expr, int64_t a, int64_t b) {
  uint64_t x = low_bits(a, expr->operands[0]->type.bits), y = low_bits(b, expr->type.bits);
  switch (expr->kind) {
    case QF_EXPR_ADD:
      return x + y;
    case QF_EXPR_SUBTRACT:
      return x - y;
    case QF_EXPR_MULTIPLY:
      return x * y;
    case QF_EXPR_DIVIDE:
      return b == 0 || b == -1 ? 0 - x : (uint64_t)(a / b);
    case QF_EXPR_AND:
      return x & y;
    case QF_EXPR_OR:
      return x | y;
    case QF_EXPR_XOR:
      return x ^ y;
    case QF_EXPR_SHIFT_LEFT:
      return x << y % 64;
    case QF_EXPR_SHIFT_RIGHT:
      return (uint64_t)(a >> y % 64);
    case QF_EXPR_SHIFT_RIGHT_UNSIGNED:
      return x >> y % 64;
    case QF_EXPR_MIN:
      return (uint64_t)QF_MIN(a, b);
    case QF_EXPR_MAX:
      return (uint64_t)QF_MAX(a, b);
    case QF_EXPR_MIN_UNSIGNED:
      return QF_MIN(x, y);
    case QF_EXPR_MAX_UNSIGNED:
      return QF_MAX(x, y);
    case QF_EXPR_RESIZE:
      return (uint64_t)a;
    default:
      return x;
  }
}

static int64_t value_at(const QfNest *nest, const QfExpr *known, unsigned axes, int64_t point) {
  if (!known) return 0;
  if (known->kind == QF_EXPR_CONSTANT) return known->integer;
  return qf_storage_get(known->storage, qf_address_at(nest, &known->address, axes, point));
}

static const QfExpr *element_of(QfNest *nest, const QfExpr *table) {
  if (!table->type.is_float) return qf_expr_int(nest, table->type, value_at(nest, table, 0, 0));
  return qf_expr(
      nest, (QfExpr){QF_EXPR_CONSTANT, table->type, .real = qf_storage_float(table->storage, table->address.offset)});
}

// The size of the larger table among the operands, or 0 if one is not known.
static int64_t known_size(const QfExpr *expr) {
  int64_t size = 1;
  for (int i = 0; i < 2 && expr->operands[i]; i++) {
    if (!qf_is_known(expr->operands[i])) return 0;
    if (qf_is_table(expr->operands[i])) size = QF_MAX(size, expr->operands[i]->storage->count);
  }
  return size;
}

const QfExpr *qf_expr_fold(QfNest *nest, const QfExpr *expr) {
  if (qf_is_table(expr)) return expr->axes ? NULL : element_of(nest, expr);
  if (expr->kind < QF_EXPR_ADD || expr->kind > QF_EXPR_EXTEND_UNSIGNED) return NULL;
  int64_t count = qf_point_count(nest, expr->axes);
  if (count > known_size(expr)) return NULL;  // Tables along different axes would make a far larger one.
  uint64_t sign = expr->type.bits > 1 ? UINT64_C(1) << (expr->type.bits - 1) : 0;
  int64_t *values = qf_alloc((size_t)count, sizeof *values);
  for (int64_t i = 0; i < count; i++) {
    uint64_t result = evaluate(expr, value_at(nest, expr->operands[0], expr->axes, i),
                               value_at(nest, expr->operands[1], expr->axes, i));
    values[i] = (int64_t)((low_bits((int64_t)result, expr->type.bits) ^ sign) - sign);
  }
  const QfExpr *folded =
      expr->axes ? qf_expr_table(nest, expr->type, expr->axes, values) : qf_expr_int(nest, expr->type, values[0]);
  free(values);
  return folded;
}
