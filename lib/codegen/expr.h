// Making and rewriting the expressions of a nest. They live in its arena.
#ifndef QF_CODEGEN_EXPR_H
#define QF_CODEGEN_EXPR_H

#include "codegen/nest.h"

// An expression like `model`, or a simpler one that equals it. What depends only on constants becomes a constant or a
// table, and a constant operand goes to the right.
const QfExpr *qf_expr(QfNest *nest, QfExpr model);
const QfExpr *qf_expr_int(QfNest *nest, QfElement type, int64_t value);
// The position along an axis.
const QfExpr *qf_expr_axis(QfNest *nest, int axis);
const QfExpr *qf_expr_binary(QfNest *nest, QfExprKind kind, const QfExpr *left, const QfExpr *right);
const QfExpr *qf_expr_by(QfNest *nest, QfExprKind kind, const QfExpr *left, int64_t right);
// QF_EXPR_RESIZE
const QfExpr *qf_expr_resize(QfNest *nest, const QfExpr *value, int bits);
// A table of integers for the points of these axes.
const QfExpr *qf_expr_table(QfNest *nest, QfElement type, unsigned axes, const int64_t *values);

// A read of a constant, at an address that is known in advance.
static inline bool qf_is_table(const QfExpr *expr) {
  return expr->kind == QF_EXPR_READ && expr->storage->data && !expr->operands[0] && !expr->packing;
}
static inline bool qf_is_known(const QfExpr *expr) { return expr->kind == QF_EXPR_CONSTANT || qf_is_table(expr); }
static inline bool qf_is_int(const QfExpr *expr, int64_t value) {
  return expr->kind == QF_EXPR_CONSTANT && !expr->type.is_float && expr->integer == value;
}
// A read from a table of 256 bytes, at an index that is computed.
bool qf_is_byte_lookup(const QfExpr *expr);
// The bits in which it is computed: 32 for a 64-bit integer that comes out the same in those.
int qf_expr_width(const QfExpr *expr);
// That of the op of `arith` for a kind on two integers, without the dialect.
const char *qf_binary_name(QfExprKind kind);

// From what is known of the operands. expr_range.c
QfIntRange qf_expr_range(const QfNest *nest, const QfExpr *expr);
// The result for known operands, or NULL if it is not worked out in advance. expr_fold.c
const QfExpr *qf_expr_fold(QfNest *nest, const QfExpr *expr);

typedef QF_VEC(const QfExpr *) QfExprs;
// Each once, after its operands.
QfExprs qf_exprs_within(QfArena *arena, const QfExpr *root);
// Those of the term, the value and the destination.
QfExprs qf_nest_exprs(const QfNest *nest);

// Gets an expression whose operands have been rewritten, and gives what takes its place.
typedef const QfExpr *QfRewriteRule(QfNest *nest, const QfExpr *expr, const void *context);
const QfExpr *qf_rewrite(QfNest *nest, const QfExpr *root, QfRewriteRule *rule, const void *context);
void qf_rewrite_nest(QfNest *nest, QfRewriteRule *rule, const void *context);

#endif
