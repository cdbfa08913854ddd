// Rewrites the reference kernels' 64-bit rescaling into 32-bit lanes. Each rule checks the ranges that make it exact.
#include "codegen/optimize.h"

#define BINARY(kind, left, right) qf_expr_binary(nest, QF_EXPR_##kind, left, right)
#define BY(kind, left, right) qf_expr_by(nest, QF_EXPR_##kind, left, right)

// base + addend, where the addend is known, and may be 0.
typedef struct {
  const QfExpr *base, *addend;
} Offset;

static Offset offset_of(QfNest *nest, const QfExpr *expr) {
  if (expr->kind == QF_EXPR_ADD && qf_is_known(expr->operands[1]))
    return (Offset){expr->operands[0], expr->operands[1]};
  return (Offset){expr, qf_expr_int(nest, expr->type, 0)};
}

// Then no step on the way to it has wrapped around.
static bool is_bounded(const QfExpr *expr) { return expr->range.min > INT64_MIN && expr->type.bits == 64; }

static bool is_known_shift(const QfExpr *expr) {
  return expr->kind == QF_EXPR_SHIFT_RIGHT && qf_is_known(expr->operands[1]) &&
         qf_range_within(expr->operands[1]->range, 0, 63) && is_bounded(expr->operands[0]);
}

// Whether `nudge` is 0 or -1 for a negative `value`, and else 0.
static bool is_nudge(const QfExpr *nudge, const QfExpr *value) {
  if (nudge->kind == QF_EXPR_MULTIPLY && qf_range_within(nudge->operands[1]->range, 0, 1)) nudge = nudge->operands[0];
  return nudge->kind == QF_EXPR_SHIFT_RIGHT && nudge->operands[0] == value && qf_range_within(nudge->range, -1, 0);
}

// Rounding ties away from zero takes a nudge for negative values. They come out as 0 or less with or without it, so
// behind a ReLU it can go: max(((x + nudge + half) >> s) + z, least), where least >= z.
static const QfExpr *drop_nudge(QfNest *nest, const QfExpr *expr, const void *context) {
  (void)context;
  if (expr->kind != QF_EXPR_MAX || !is_bounded(expr->operands[0])) return expr;
  Offset stored = offset_of(nest, expr->operands[0]);
  if (!is_known_shift(stored.base) || expr->operands[1]->range.min < stored.addend->range.max) return expr;
  Offset rounded = offset_of(nest, stored.base->operands[0]);
  const QfExpr *shift = stored.base->operands[1], *nudged = rounded.base;
  if (nudged->kind != QF_EXPR_ADD || !is_nudge(nudged->operands[1], nudged->operands[0]) ||
      !qf_is_int(BINARY(SHIFT_RIGHT, rounded.addend, shift), 0))
    return expr;
  const QfExpr *steps = BINARY(SHIFT_RIGHT, BINARY(ADD, nudged->operands[0], rounded.addend), shift);
  return BINARY(MAX, BINARY(ADD, steps, stored.addend), expr->operands[1]);
}

static bool is_wide_shift(const QfExpr *expr) { return is_known_shift(expr) && qf_expr_width(expr) == 64; }

// (x >> s) + c = (x + (c << s)) >> s, and (x >> s) >> t = x >> (s + t).
static const QfExpr *join_shifts(QfNest *nest, const QfExpr *expr, const void *context) {
  (void)context;
  const QfExpr *inner = expr->operands[0], *known = expr->operands[1];
  if (!known || !qf_is_known(known) || !is_known_shift(inner) || qf_range_fits(inner->operands[0]->range, 32))
    return expr;
  const QfExpr *value = inner->operands[0], *shift = inner->operands[1];
  if (expr->kind == QF_EXPR_ADD) {
    if (!is_bounded(BINARY(SHIFT_LEFT, known, shift)) ||
        !qf_is_int(BINARY(XOR, BINARY(SHIFT_RIGHT, BINARY(SHIFT_LEFT, known, shift), shift), known), 0))
      return expr;
    const QfExpr *sum = BINARY(ADD, value, BINARY(SHIFT_LEFT, known, shift));
    return is_bounded(sum) ? BINARY(SHIFT_RIGHT, sum, shift) : expr;
  }
  if (!is_known_shift(expr)) return expr;
  const QfExpr *both = BINARY(ADD, shift, known);
  return both->range.max < 64 ? BINARY(SHIFT_RIGHT, value, both) : expr;
}

// The low bits of the product that are sure to be zero.
static int trailing_zeros(const QfExpr *value, const QfExpr *factor) {
  bool is_shifted = value->kind == QF_EXPR_SHIFT_LEFT && value->operands[1]->kind == QF_EXPR_CONSTANT;
  if (!is_shifted || factor->kind != QF_EXPR_CONSTANT || !factor->integer) return 0;
  return (int)value->operands[1]->integer + __builtin_ctzll((uint64_t)factor->integer);
}

// (x + bias) * b + c = x * b + (bias * b + c), where the bias is added without wrapping around.
static void take_in_bias(QfNest *nest, const QfExpr **value, const QfExpr *factor, Offset *sum) {
  if ((*value)->kind != QF_EXPR_RESIZE || !qf_is_known(factor)) return;
  const QfExpr *biased = (*value)->operands[0];
  if (biased->type.bits != 32 || biased->range.min == INT32_MIN) return;
  Offset parts = offset_of(nest, biased);
  const QfExpr *addend = BINARY(ADD, sum->addend, BINARY(MULTIPLY, qf_expr_resize(nest, parts.addend, 64), factor));
  if (!qf_is_known(addend) || !qf_range_fits(BY(SHIFT_RIGHT, addend, 31)->range, 32)) return;
  *value = qf_expr_resize(nest, parts.base, 64);
  sum->addend = addend;
}

// (a * b + c) >> s
static const QfExpr *narrow_product(QfNest *nest, const QfExpr *expr) {
  Offset sum = offset_of(nest, expr->operands[0]);
  if (sum.base->kind != QF_EXPR_MULTIPLY) return expr;
  const QfExpr *value = sum.base->operands[0], *factor = sum.base->operands[1], *shift = expr->operands[1];
  if (!qf_range_fits(value->range, 32) || !qf_range_fits(factor->range, 32) || !qf_range_fits(expr->range, 32))
    return expr;
  if (shift->kind == QF_EXPR_CONSTANT && trailing_zeros(value, factor) >= shift->integer) {
    const QfExpr *whole = BINARY(SHIFT_RIGHT, BINARY(SHIFT_LEFT, factor, value->operands[1]), shift);
    return BINARY(ADD, BINARY(MULTIPLY, value->operands[0], whole), BINARY(SHIFT_RIGHT, sum.addend, shift));
  }
  take_in_bias(nest, &value, factor, &sum);
  // The high half of a product is the cheapest part to take.
  int64_t gap = 32 - shift->range.min;
  if (gap > 0 && shift->range.max + gap < 64 && qf_range_fits(BY(SHIFT_LEFT, value, gap)->range, 32) &&
      qf_range_within(sum.addend->range, INT64_MIN >> (gap + 2), INT64_MAX >> (gap + 2))) {
    value = BY(SHIFT_LEFT, value, gap);
    sum.addend = BY(SHIFT_LEFT, sum.addend, gap);
    shift = BY(ADD, shift, gap);
  }
  const QfExpr *first = BY(MIN, shift, 32);
  const QfExpr *high =
      qf_expr(nest, (QfExpr){QF_EXPR_MULTIPLY_SHIFT, expr->type, .operands = {value, factor, sum.addend, first}});
  return qf_range_fits(high->range, 32) ? BINARY(SHIFT_RIGHT, high, BINARY(SUBTRACT, shift, first)) : expr;
}

// No vector instruction divides integers. Below 2^24, a float32 quotient never rounds up to a whole number.
static const QfExpr *divide_as_floats(QfNest *nest, const QfExpr *expr) {
  const QfElement f32 = {32, true};
  const QfExpr *reals[2];
  for (int i = 0; i < 2; i++) {
    if (!qf_range_fits(expr->operands[i]->range, 24)) return expr;
    reals[i] = qf_expr(nest, (QfExpr){QF_EXPR_FLOAT, f32, {expr->operands[i]}, .name = "arith.sitofp"});
  }
  const QfExpr *quotient = qf_expr(nest, (QfExpr){QF_EXPR_FLOAT, f32, {reals[0], reals[1]}, .name = "arith.divf"});
  return qf_expr(nest, (QfExpr){QF_EXPR_FLOAT, expr->type, {quotient}, .name = "arith.fptosi"});
}

static const QfExpr *narrow(QfNest *nest, const QfExpr *expr, const void *isa) {
  if (expr->kind == QF_EXPR_DIVIDE && !qf_isa_is_scalar(isa) && expr->type.bits == 32)
    return divide_as_floats(nest, expr);
  return is_wide_shift(expr) ? narrow_product(nest, expr) : expr;
}

void qf_narrow_arithmetic(QfNest *nest, const QfIsa *isa) {
  qf_rewrite_nest(nest, drop_nudge, NULL);
  qf_rewrite_nest(nest, join_shifts, NULL);
  qf_rewrite_nest(nest, narrow, isa);
}
