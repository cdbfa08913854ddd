// Prepares sums of integer products for dot product instructions.
#include <stdlib.h>
#include <string.h>

#include "codegen/optimize.h"

const QfExpr *qf_product_weights(const QfNest *nest) {
  const QfExpr *term = nest->term;
  if (!term || !(term->kind == QF_EXPR_MULTIPLY || term->kind == QF_EXPR_DOT ||
                 (term->kind == QF_EXPR_FLOAT && !strcmp(term->name, "arith.mulf"))))
    return NULL;
  int lane = qf_lane_axis(nest);
  if (qf_varies(term->operands[0], lane) == qf_varies(term->operands[1], lane)) return NULL;
  return term->operands[qf_varies(term->operands[1], lane)];
}

typedef struct {
  const QfExpr *sums;  // For each output.
  int64_t magnitude;   // The largest sum of absolute values.
} WeightSums;

static WeightSums sum_weights(QfNest *nest, const QfExpr *weights) {
  unsigned reduced = qf_reduced_axes(nest), outputs = weights->axes & ~reduced;
  int64_t count = qf_point_count(nest, outputs), depth = qf_point_count(nest, reduced);
  int64_t *sums = qf_alloc((size_t)(count + depth), sizeof *sums), *steps = sums + count;
  for (int64_t k = 0; k < depth; k++)
    steps[k] = qf_address_at(nest, &weights->address, reduced, k) - weights->address.offset;
  WeightSums result = {0};
  for (int64_t i = 0; i < count; i++) {
    int64_t start = qf_address_at(nest, &weights->address, outputs, i), magnitude = 0;
    for (int64_t k = 0; k < depth; k++) {
      int64_t weight = qf_storage_get(weights->storage, start + steps[k]);
      sums[i] += weight;
      magnitude += llabs(weight);
    }
    result.magnitude = QF_MAX(result.magnitude, magnitude);
  }
  result.sums = qf_expr_resize(nest, qf_expr_table(nest, qf_integer_element(64), outputs, sums), weights->type.bits);
  free(sums);
  return result;
}

// The instruction for the input's bytes or 16-bit integers, if it can read a run of them where they lie.
static const QfDot *choose_dot(const QfNest *nest, const QfIsa *isa, const QfExpr *input, const QfExpr *weights) {
  unsigned reduced = qf_reduced_axes(nest);
  if (input->kind != QF_EXPR_RESIZE || qf_product_weights(nest) != weights || !reduced || reduced & ~weights->axes)
    return NULL;
  const QfExpr *read = input->operands[0];
  if (read->kind != QF_EXPR_READ || read->operands[0] || read->storage->data ||
      read->address.strides[nest->axis_count - 1] != 1)
    return NULL;
  if (isa->byte_dot && read->type.bits == 8 && qf_range_fits(weights->range, 8)) return isa->byte_dot;
  return read->type.bits == 8 || read->type.bits == 16 ? isa->pair_dot : NULL;
}

static QfKeeping keeping_for(const QfDot *dot, const QfStorage *storage) {
  if (dot->first_is_unsigned) return QF_KEPT_UNSIGNED;
  return storage->element.bits * dot->group < 32 ? QF_KEPT_WIDE : QF_KEPT_PLAIN;
}

static QfNest *copy_of(const QfNest *user, QfStorage *from, QfStorage *to) {
  QfNest *copy = QF_NEW(user->arena, QfNest, 1);
  *copy = (QfNest){
      .arena = user->arena, .origin = user->origin, .parallel_count = 2, .axis_count = 2, .sizes = {1, from->count}};
  QfExpr read = {QF_EXPR_READ, from->element, .storage = from, .address.strides = {0, 1}};
  copy->value = qf_expr(copy, read);
  read.storage = to;
  copy->destination = qf_expr(copy, read);
  return copy;
}

// The caller's arrays can be neither changed nor read past their end, so they are copied.
static QfNest *keep_for_dot(const QfNest *nest, QfExpr *read) {
  int group = nest->dot->group, slack = (int)(-nest->sizes[nest->axis_count - 1] & (group - 1));
  QfStorage *source = read->storage;
  QfKeeping keeping = keeping_for(nest->dot, source);
  QfNest *copy = NULL;
  if (source->port ? keeping || slack : source->keeping && source->keeping != keeping) {
    read->storage = qf_storage_create(nest->arena, source->element, source->count);
    copy = copy_of(nest, source, read->storage);
  }
  read->storage->keeping = keeping;
  read->storage->slack = QF_MAX(read->storage->slack, slack);
  return copy;
}

static const QfExpr *replace_total(QfNest *nest, const QfExpr *expr, const void *replacement) {
  (void)nest;
  return expr->kind == QF_EXPR_TOTAL ? replacement : expr;
}

static void set_total(QfNest *nest, int64_t magnitude, const QfExpr *correction) {
  nest->total = qf_expr(nest, (QfExpr){QF_EXPR_TOTAL, nest->total->type, .range = {-magnitude, magnitude}});
  nest->value =
      qf_rewrite(nest, nest->value, replace_total, qf_expr_binary(nest, QF_EXPR_ADD, nest->total, correction));
}

static bool is_weights(const QfNest *nest, const QfExpr *expr) {
  return qf_is_table(expr) && qf_range_fits(expr->range, 16) &&
         qf_point_count(nest, expr->axes | qf_reduced_axes(nest)) <= expr->storage->count;
}

// sum((x + c) w) = sum(x w) + c sum(w), also where the sums wrap around.
static QfNest *prepare_layer(QfNest *nest, const QfIsa *isa) {
  const QfExpr *input = nest->term->operands[0], *weights = nest->term->operands[1];
  int64_t offset = 0;
  if (input->kind == QF_EXPR_ADD && input->operands[1]->kind == QF_EXPR_CONSTANT &&
      qf_range_fits(input->operands[1]->range, 32)) {
    offset = input->operands[1]->integer;
    input = input->operands[0];
  }
  if (!qf_range_fits(input->range, 16)) return NULL;
  WeightSums sums = sum_weights(nest, weights);
  int64_t magnitude = sums.magnitude * QF_MAX(QF_MAX(-input->range.min, input->range.max), UINT8_MAX);
  if (input->type.bits == 32 || (input->type.bits == 64 && magnitude <= INT32_MAX))
    nest->dot = choose_dot(nest, isa, input, weights);
  QfNest *copy = NULL;
  if (nest->dot) {
    QfExpr word = *input->operands[0];
    copy = keep_for_dot(nest, &word);
    word.type = qf_integer_element(32);
    word.group = nest->dot->group;
    if (nest->dot->first_is_unsigned) offset += INT8_MIN;
    nest->term = qf_expr(nest, (QfExpr){QF_EXPR_DOT, word.type, .operands = {qf_expr(nest, word), weights}});
  } else {
    nest->term = qf_expr_binary(nest, QF_EXPR_MULTIPLY, input, weights);
  }
  set_total(nest, magnitude, qf_expr_by(nest, QF_EXPR_MULTIPLY, sums.sums, offset));
  return copy;
}

// A 32-bit multiplication is slower than a dot product of pairs, one of which is zero.
static void multiply_as_pairs(QfNest *nest, const QfIsa *isa) {
  const QfExpr *const *factors = nest->term->operands;
  if (!isa->pair_dot || nest->term->kind != QF_EXPR_MULTIPLY || qf_expr_width(nest->total) != 32 ||
      !qf_range_fits(factors[0]->range, 16) || !qf_range_fits(factors[1]->range, 16))
    return;
  nest->dot = isa->pair_dot;
  nest->term = qf_expr(nest, (QfExpr){QF_EXPR_DOT, qf_integer_element(32), .operands = {factors[0], factors[1]}});
}

QfNest *qf_prepare_products(QfNest *nest, const QfIsa *isa) {
  if (!nest->term || nest->combine->kind != QF_EXPR_ADD || nest->term->kind != QF_EXPR_MULTIPLY) return NULL;
  QfNest *copy = is_weights(nest, nest->term->operands[1]) ? prepare_layer(nest, isa) : NULL;
  multiply_as_pairs(nest, isa);
  return copy;
}
