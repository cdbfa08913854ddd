// Makes expressions, with the identities of integer arithmetic applied, and walks them.
#include "codegen/expr.h"

#include <string.h>

#include "support/map.h"

const char *qf_binary_name(QfExprKind kind) {
  static const char *const names[] = {"addi", "subi",  "muli",  "divsi", "andi",  "ori",   "xori",
                                      "shli", "shrsi", "shrui", "minsi", "maxsi", "minui", "maxui"};
  return kind >= QF_EXPR_ADD && kind <= QF_EXPR_MAX_UNSIGNED ? names[kind - QF_EXPR_ADD] : NULL;
}

static bool commutes(QfExprKind kind) {
  return kind == QF_EXPR_ADD || kind == QF_EXPR_MULTIPLY || (kind >= QF_EXPR_AND && kind <= QF_EXPR_XOR) ||
         (kind >= QF_EXPR_MIN && kind <= QF_EXPR_MAX_UNSIGNED);
}

static const QfExpr *simplify_sum(QfNest *nest, const QfExpr *left, const QfExpr *right) {
  if (qf_is_int(right, 0)) return left;
  if (left->kind != QF_EXPR_ADD || !qf_is_known(left->operands[1]) || !qf_is_known(right)) return NULL;
  return qf_expr_binary(nest, QF_EXPR_ADD, left->operands[0],
                        qf_expr_binary(nest, QF_EXPR_ADD, left->operands[1], right));
}

static const QfExpr *simplify_binary(QfNest *nest, const QfExpr *expr) {
  const QfExpr *left = expr->operands[0], *right = expr->operands[1];
  switch (expr->kind) {
    case QF_EXPR_ADD:
      return simplify_sum(nest, left, right);
    case QF_EXPR_SUBTRACT:
      if (!qf_is_known(right) || qf_is_known(left)) return qf_is_int(right, 0) ? left : NULL;
      return qf_expr_binary(nest, QF_EXPR_ADD, left, qf_expr_by(nest, QF_EXPR_MULTIPLY, right, -1));
    case QF_EXPR_MULTIPLY:
    case QF_EXPR_DIVIDE:
      return qf_is_int(right, 1) ? left : NULL;
    case QF_EXPR_SHIFT_RIGHT:
      if (right->kind == QF_EXPR_CONSTANT && right->integer > 31 && qf_range_fits(left->range, 32))
        return qf_expr_by(nest, QF_EXPR_SHIFT_RIGHT, left, 31);
      return qf_is_int(right, 0) ? left : NULL;
    case QF_EXPR_MIN:
      return left->range.max <= right->range.min ? left : NULL;
    case QF_EXPR_MAX:
      return left->range.min >= right->range.max ? left : NULL;
    default:
      return qf_is_int(right, 0) && expr->kind != QF_EXPR_AND && expr->kind != QF_EXPR_MIN_UNSIGNED ? left : NULL;
  }
}

static const QfExpr *simplify_resize(QfNest *nest, const QfExpr *expr) {
  const QfExpr *source = expr->operands[0];
  if (source->type.bits == expr->type.bits) return source;
  if (qf_is_table(source) && qf_range_fits(source->range, expr->type.bits)) {
    QfExpr retyped = *source;
    retyped.type = expr->type;
    return qf_expr(nest, retyped);
  }
  bool loses_nothing = source->kind == QF_EXPR_RESIZE && qf_range_fits(source->operands[0]->range, source->type.bits);
  return loses_nothing ? qf_expr_resize(nest, source->operands[0], expr->type.bits) : NULL;
}

static const QfExpr *simplify(QfNest *nest, const QfExpr *expr) {
  if (expr->kind == QF_EXPR_CONSTANT || expr->kind == QF_EXPR_TOTAL || expr->kind == QF_EXPR_DOT) return NULL;
  if (!expr->type.is_float && expr->range.min == expr->range.max && !expr->packing)
    return qf_expr_int(nest, expr->type, expr->range.min);
  const QfExpr *simpler = NULL;
  if (qf_binary_name(expr->kind)) simpler = simplify_binary(nest, expr);
  if (expr->kind == QF_EXPR_RESIZE) simpler = simplify_resize(nest, expr);
  // A float16 constant is stored wider, so extending it is reading it.
  if (expr->kind == QF_EXPR_FLOAT && !strcmp(expr->name, "arith.extf") && qf_is_known(expr->operands[0])) {
    QfExpr retyped = *expr->operands[0];
    retyped.type = expr->type;
    simpler = qf_expr(nest, retyped);
  }
  return simpler ? simpler : qf_expr_fold(nest, expr);
}

const QfExpr *qf_expr(QfNest *nest, QfExpr model) {
  const QfExpr **operands = model.operands;
  if (commutes(model.kind) && qf_is_known(operands[0]) && operands[1]->kind != QF_EXPR_CONSTANT) {
    const QfExpr *known = operands[0];
    operands[0] = operands[1];
    operands[1] = known;
  }
  model.axes = model.kind == QF_EXPR_TOTAL ? qf_axes_between(0, nest->parallel_count) : 0;
  for (int i = 0; i < nest->axis_count; i++) model.axes |= (unsigned)(model.address.strides[i] != 0) << i;
  for (int i = 0; i < QF_MAX_EXPR_OPERANDS && operands[i]; i++) model.axes |= operands[i]->axes;
  model.range = qf_expr_range(nest, &model);
  const QfExpr *simpler = simplify(nest, &model);
  return simpler ? simpler : qf_arena_copy(nest->arena, &model, sizeof model);
}

const QfExpr *qf_expr_int(QfNest *nest, QfElement type, int64_t value) {
  uint64_t sign = UINT64_C(1) << (type.bits - 1), kept = (uint64_t)value & (2 * sign - 1);
  return qf_expr(nest,
                 (QfExpr){QF_EXPR_CONSTANT, type, .integer = (int64_t)(type.bits > 1 ? (kept ^ sign) - sign : kept)});
}

const QfExpr *qf_expr_axis(QfNest *nest, int axis) {
  QfExpr index = {QF_EXPR_INDEX, .type = qf_integer_element(64)};
  index.address.strides[axis] = 1;
  return qf_expr(nest, index);
}

const QfExpr *qf_expr_binary(QfNest *nest, QfExprKind kind, const QfExpr *left, const QfExpr *right) {
  return qf_expr(nest, (QfExpr){kind, left->type, .operands = {left, right}});
}

const QfExpr *qf_expr_by(QfNest *nest, QfExprKind kind, const QfExpr *left, int64_t right) {
  return qf_expr_binary(nest, kind, left, qf_expr_int(nest, left->type, right));
}

const QfExpr *qf_expr_resize(QfNest *nest, const QfExpr *value, int bits) {
  return qf_expr(nest, (QfExpr){QF_EXPR_RESIZE, qf_integer_element(bits), .operands = {value}});
}

const QfExpr *qf_expr_table(QfNest *nest, QfElement type, unsigned axes, const int64_t *values) {
  QfStorage *storage = qf_storage_of_ints(nest->arena, values, qf_point_count(nest, axes));
  return qf_expr(nest, (QfExpr){QF_EXPR_READ, type, .storage = storage, .address = qf_dense_address(nest, axes)});
}

bool qf_is_byte_lookup(const QfExpr *expr) {
  return expr->kind == QF_EXPR_READ && expr->operands[0] && expr->storage->data && expr->storage->count == 256 &&
         expr->storage->element.bits == 8 && qf_range_within(expr->operands[0]->range, 0, 255) &&
         !memcmp(&expr->address, &(QfAddress){0}, sizeof(QfAddress));
}

int qf_expr_width(const QfExpr *expr) {
  if (expr->type.is_float || expr->type.bits < 64 || !qf_range_fits(expr->range, 32)) return expr->type.bits;
  const QfExpr *left = expr->operands[0], *right = expr->operands[1];
  bool is_narrow = true;  // Where the low bits of the result depend on nothing but those of the operands.
  switch (expr->kind) {
    case QF_EXPR_SHIFT_LEFT:
      is_narrow = right->range.max < 32;
      break;
    case QF_EXPR_SHIFT_RIGHT:
    case QF_EXPR_SHIFT_RIGHT_UNSIGNED:
      is_narrow = right->range.max < 32 && qf_range_fits(left->range, 32) &&
                  (expr->kind == QF_EXPR_SHIFT_RIGHT || left->range.min >= 0);
      break;
    case QF_EXPR_DIVIDE:
    case QF_EXPR_MIN:
    case QF_EXPR_MAX:
    case QF_EXPR_MIN_UNSIGNED:
    case QF_EXPR_MAX_UNSIGNED:
      is_narrow = qf_range_fits(left->range, 32) && qf_range_fits(right->range, 32);
      break;
    default:
      break;
  }
  return is_narrow ? 32 : 64;
}

static void list(QfArena *arena, QfMap *seen, const QfExpr *expr, QfExprs *all) {
  if (!expr || !qf_map_add(arena, seen, (uintptr_t)expr)) return;
  for (int i = 0; i < QF_MAX_EXPR_OPERANDS; i++) list(arena, seen, expr->operands[i], all);
  QF_PUSH(arena, all, expr);
}

QfExprs qf_exprs_within(QfArena *arena, const QfExpr *root) {
  QfExprs all = {0};
  list(arena, &(QfMap){0}, root, &all);
  return all;
}

QfExprs qf_nest_exprs(const QfNest *nest) {
  QfExprs all = {0};
  QfMap seen = {0};
  list(nest->arena, &seen, nest->term, &all);
  list(nest->arena, &seen, nest->value, &all);
  list(nest->arena, &seen, nest->destination, &all);
  return all;
}

const QfExpr *qf_rewrite(QfNest *nest, const QfExpr *root, QfRewriteRule *rule, const void *context) {
  QfExprs all = qf_exprs_within(nest->arena, root);
  QfMap rewritten = {0};
  const QfExpr *result = NULL;
  QF_EACH (old, &all) {
    QfExpr model = **old;
    for (int i = 0; i < QF_MAX_EXPR_OPERANDS && model.operands[i]; i++)
      model.operands[i] = qf_map_get(&rewritten, (uintptr_t)model.operands[i]);
    bool has_changed = memcmp(model.operands, (*old)->operands, sizeof model.operands) != 0;
    result = rule(nest, has_changed ? qf_expr(nest, model) : *old, context);
    qf_map_put(nest->arena, &rewritten, (uintptr_t)*old, result);
  }
  return result;
}

void qf_rewrite_nest(QfNest *nest, QfRewriteRule *rule, const void *context) {
  nest->term = qf_rewrite(nest, nest->term, rule, context);
  nest->total = qf_rewrite(nest, nest->total, rule, context);
  nest->value = qf_rewrite(nest, nest->value, rule, context);
  nest->destination = qf_rewrite(nest, nest->destination, rule, context);
}
