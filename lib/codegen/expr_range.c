// The least and the greatest value that an integer expression can take.
#include "codegen/expr.h"

__extension__ typedef __int128 Wide;

typedef struct {
  Wide min, max;
} WideRange;

static const WideRange unknown = {(Wide)INT64_MIN - 1, 0};

static WideRange widened(QfIntRange range) { return (WideRange){range.min, range.max}; }

static WideRange hull(Wide a, Wide b, Wide c, Wide d) {
  return (WideRange){QF_MIN(QF_MIN(a, b), QF_MIN(c, d)), QF_MAX(QF_MAX(a, b), QF_MAX(c, d))};
}

static WideRange product(WideRange a, WideRange b) {
  return hull(a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max);
}

static WideRange shifted_right(WideRange a, WideRange count) {
  return hull(a.min >> count.min, a.min >> count.max, a.max >> count.min, a.max >> count.max);
}

static WideRange of_shift(const QfExpr *expr, WideRange a, WideRange count) {
  if (count.min < 0 || count.max >= expr->type.bits) return unknown;
  if (expr->kind == QF_EXPR_SHIFT_LEFT) return product(a, (WideRange){(Wide)1 << count.min, (Wide)1 << count.max});
  return expr->kind == QF_EXPR_SHIFT_RIGHT || a.min >= 0 ? shifted_right(a, count) : unknown;
}

static WideRange of_binary(const QfExpr *expr, WideRange a, WideRange b) {
  switch (expr->kind) {
    case QF_EXPR_ADD:
      return (WideRange){a.min + b.min, a.max + b.max};
    case QF_EXPR_SUBTRACT:
      return (WideRange){a.min - b.max, a.max - b.min};
    case QF_EXPR_MULTIPLY:
      return product(a, b);
    case QF_EXPR_DIVIDE:
      return b.min > 0 ? hull(a.min / b.min, a.min / b.max, a.max / b.min, a.max / b.max)
                       : hull(a.min, -a.min, a.max, -a.max);
    case QF_EXPR_AND:
      return b.min >= 0 ? (WideRange){0, b.max} : unknown;
    case QF_EXPR_SHIFT_LEFT:
    case QF_EXPR_SHIFT_RIGHT:
    case QF_EXPR_SHIFT_RIGHT_UNSIGNED:
      return of_shift(expr, a, b);
    case QF_EXPR_MIN:
      return (WideRange){QF_MIN(a.min, b.min), QF_MIN(a.max, b.max)};
    case QF_EXPR_MAX:
      return (WideRange){QF_MAX(a.min, b.min), QF_MAX(a.max, b.max)};
    default:
      return unknown;
  }
}

static WideRange of_any(const QfNest *nest, const QfExpr *expr) {
  WideRange of[QF_MAX_EXPR_OPERANDS] = {0};
  for (int i = 0; i < QF_MAX_EXPR_OPERANDS && expr->operands[i]; i++) of[i] = widened(expr->operands[i]->range);
  switch (expr->kind) {
    case QF_EXPR_CONSTANT:
      return (WideRange){expr->integer, expr->integer};
    case QF_EXPR_INDEX:
      return widened(qf_address_range(nest, &expr->address));
    case QF_EXPR_READ:
      return expr->group ? unknown : widened(expr->storage->range);
    case QF_EXPR_TOTAL:
      return widened(expr->range);
    case QF_EXPR_RESIZE:
      return of[0];
    case QF_EXPR_EXTEND_UNSIGNED:
      return of[0].min >= 0 ? of[0] : (WideRange){0, ((Wide)1 << expr->operands[0]->type.bits) - 1};
    case QF_EXPR_SELECT:
      return hull(of[1].min, of[1].max, of[2].min, of[2].max);
    case QF_EXPR_MULTIPLY_SHIFT: {
      WideRange products = product(of[0], of[1]);
      return shifted_right((WideRange){products.min + of[2].min, products.max + of[2].max}, of[3]);
    }
    default:
      return of_binary(expr, of[0], of[1]);
  }
}

QfIntRange qf_expr_range(const QfNest *nest, const QfExpr *expr) {
  QfIntRange whole = qf_range_of_bits(expr->type.bits);
  if (expr->type.is_float) return whole;
  WideRange range = of_any(nest, expr);
  bool may_wrap = range.min < whole.min || range.max > whole.max;
  return may_wrap ? whole : (QfIntRange){(int64_t)range.min, (int64_t)range.max};
}
