// The axes of a nest.
#include "codegen/expr.h"

int64_t qf_point_count(const QfNest *nest, unsigned axes) {
  const int64_t most = INT64_C(1) << 62;
  int64_t count = 1;
  for (int i = 0; i < nest->axis_count; i++)
    if (axes >> i & 1) count = count > most / nest->sizes[i] ? most : count * nest->sizes[i];
  return count;
}

QfAddress qf_dense_address(const QfNest *nest, unsigned axes) {
  QfAddress address = {0};
  for (int i = 0; i < nest->axis_count; i++)
    if (axes >> i & 1) address.strides[i] = qf_point_count(nest, axes & qf_axes_between(i + 1, nest->axis_count));
  return address;
}

QfIntRange qf_address_range(const QfNest *nest, const QfAddress *address) {
  QfIntRange range = {address->offset, address->offset};
  for (int i = 0; i < nest->axis_count; i++)
    *(address->strides[i] < 0 ? &range.min : &range.max) += address->strides[i] * (nest->sizes[i] - 1);
  return range;
}

int64_t qf_address_at(const QfNest *nest, const QfAddress *address, unsigned axes, int64_t point) {
  int64_t at = address->offset;
  for (int i = nest->axis_count; point && i-- > 0;) {
    if (!(axes >> i & 1)) continue;
    at += point % nest->sizes[i] * address->strides[i];
    point /= nest->sizes[i];
  }
  return at;
}

static bool has_address(const QfExpr *expr) { return expr->kind == QF_EXPR_READ || expr->kind == QF_EXPR_INDEX; }

static const QfExpr *reorder_address(QfNest *nest, const QfExpr *expr, const void *context) {
  const int *order = context;
  if (expr->kind == QF_EXPR_TOTAL) return qf_expr(nest, *expr);
  if (!has_address(expr)) return expr;
  QfExpr moved = *expr;
  for (int i = 0; i < QF_MAX_AXES; i++)
    moved.address.strides[i] = i < nest->axis_count && order[i] >= 0 ? expr->address.strides[order[i]] : 0;
  return qf_expr(nest, moved);
}

void qf_reorder_axes(QfNest *nest, const int *order, int parallel_count, int axis_count) {
  QfNest old = *nest;
  nest->parallel_count = parallel_count;
  nest->axis_count = axis_count;
  for (int i = 0; i < axis_count; i++) nest->sizes[i] = order[i] < 0 ? 1 : old.sizes[order[i]];
  qf_rewrite_nest(nest, reorder_address, order);
}

static bool runs_evenly(const QfNest *nest, const QfExprs *all, int outer, int inner) {
  QF_EACH (expr, all) {
    const int64_t *strides = (*expr)->address.strides;
    if (has_address(*expr) && strides[outer] != strides[inner] * nest->sizes[inner]) return false;
  }
  return true;
}

// Lists the axes from `first` up to `end` that remain. One that is joined gives its size to its inner neighbour.
static int join_between(QfNest *nest, const QfExprs *all, int first, int end, int *out_order) {
  int count = 0;
  for (int axis = first; axis < end; axis++) {
    if (nest->sizes[axis] == 1) continue;
    if (count && runs_evenly(nest, all, out_order[count - 1], axis))
      nest->sizes[axis] *= nest->sizes[out_order[--count]];
    out_order[count++] = axis;
  }
  return count;
}

void qf_join_axes(QfNest *nest) {
  QfExprs all = qf_nest_exprs(nest);
  int order[2 + QF_MAX_AXES] = {-1, -1};
  int parallel = join_between(nest, &all, 0, nest->parallel_count, order + 2);
  int reduced = join_between(nest, &all, nest->parallel_count, nest->axis_count, order + 2 + parallel);
  int added = QF_MAX(2 - parallel, 0);
  qf_reorder_axes(nest, order + 2 - added, added + parallel, added + parallel + reduced);
}
