// Chooses how many rows and columns of a nest are held in registers.
#include <math.h>
#include <stdlib.h>

#include "codegen/optimize.h"

enum {
  MAX_ROWS = 14,
  MAX_ROW_POINTERS = 8,  // Rows that lie at no fixed distance take a general register each.
  MAX_CHUNKS = 8,
  MAX_WINDOW_ROWS = 8,
  MAX_UNROLLED_STEPS = 9,
  IN_FLIGHT = 8,  // Two multipliers, with a latency of four cycles.
};

static int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

// Byte copies and look-ups fill a register with more lanes than 32-bit arithmetic does.
static int choose_lanes(const QfNest *nest, const QfIsa *isa) {
  if (qf_isa_is_scalar(isa)) return 1;
  QfExprs all = qf_nest_exprs(nest);
  int widest = 8;
  QF_EACH (expr, &all) {
    if (qf_is_byte_lookup(*expr) && isa->shuffle && !nest->term) return isa->register_bits / 8;
    if (qf_varies(*expr, qf_lane_axis(nest))) widest = QF_MAX(widest, qf_expr_width(*expr));
  }
  return QF_MAX(isa->lanes, isa->register_bits / widest);
}

// Whether lanes along the last reduced axis read neighbours, where lanes along the result would not.
static bool prefers_reduced_lanes(const QfNest *nest, const QfIsa *isa) {
  int lane = qf_lane_axis(nest), last = nest->axis_count - 1;
  if (!qf_reduced_axes(nest) || qf_isa_is_scalar(isa) || nest->sizes[last] < 4) return false;
  const QfExpr *weights = qf_product_weights(nest);
  QfExprs all = qf_exprs_within(nest->arena, nest->term);
  bool is_scattered = nest->sizes[lane] == 1;
  QF_EACH (expr, &all) {
    if ((*expr)->kind != QF_EXPR_READ) continue;
    if (weights && qf_is_table(*expr) && qf_varies(*expr, lane)) return false;  // It will be packed.
    if ((*expr)->group || llabs((*expr)->address.strides[last]) > 1) return false;
    is_scattered |= llabs((*expr)->address.strides[lane]) > 1;
  }
  return is_scattered;
}

// The rows of a tile share their weights, so the axes along which those vary go first.
static void put_batches_first(QfNest *nest, unsigned batches) {
  int order[QF_MAX_AXES], count = 0, lane = qf_lane_axis(nest);
  for (int axis = 0; axis < lane; axis++)
    if (batches >> axis & 1) order[count++] = axis;
  nest->tile.first_row_axis = count;
  for (int axis = 0; axis < nest->axis_count; axis++)
    if (axis >= lane || !(batches >> axis & 1)) order[count++] = axis;
  qf_reorder_axes(nest, order, nest->parallel_count, nest->axis_count);
}

// Of one step, in half cycles. The small last part prefers the tile that loads less.
static double step_cost(int rows, int registers) {
  return QF_MAX(QF_MAX(rows * registers, rows + registers), IN_FLIGHT) + 0.2 * (rows + 2 * registers);
}

static double product_cost(int64_t height, int64_t chunks, int chunk_registers, const QfTile *tile) {
  int64_t whole = chunks / tile->chunks;
  double panels = (double)whole * step_cost(tile->rows, tile->chunks * chunk_registers);
  if (chunks % tile->chunks) panels += step_cost(tile->rows, (int)(chunks % tile->chunks) * chunk_registers);
  return (double)divide_up(height, tile->rows) * panels;
}

static void choose_product_tile(QfNest *nest, const QfIsa *isa) {
  put_batches_first(nest, qf_product_weights(nest)->axes);
  const QfExpr *weights = qf_product_weights(nest);
  QfTile *best = &nest->tile, tile = *best;
  int lane = qf_lane_axis(nest),
      chunk_registers = (int)divide_up(tile.lanes * qf_expr_width(nest->total), isa->register_bits);
  int64_t height = qf_point_count(nest, qf_axes_between(tile.first_row_axis, lane));
  int64_t chunks = divide_up(nest->sizes[lane], tile.lanes);
  bool wants_pairs = qf_is_table(weights) && !weights->type.is_float && qf_range_fits(weights->range, 4) && chunks > 1;
  double least = INFINITY;
  for (tile.rows = 1; tile.rows <= QF_MIN(height, qf_isa_is_scalar(isa) ? 1 : MAX_ROWS); tile.rows++) {
    bool is_even = tile.first_row_axis == lane - 1 || nest->sizes[lane - 1] % tile.rows == 0;
    if (!is_even && tile.rows > MAX_ROW_POINTERS) continue;
    for (tile.chunks = 1 + wants_pairs; tile.chunks <= QF_MIN(chunks, MAX_CHUNKS); tile.chunks += 1 + wants_pairs) {
      if ((tile.rows + 1) * tile.chunks * chunk_registers + 2 > isa->registers) break;
      double cost = product_cost(height, chunks, chunk_registers, &tile);
      if (cost >= least) continue;
      least = cost;
      *best = tile;
    }
  }
  best->panels_outside = nest->sizes[lane] * qf_point_count(nest, qf_reduced_axes(nest)) > 32768;
}

// Neighbouring windows overlap, so a tile of them loads less than each would alone.
static void choose_window_tile(QfNest *nest, const QfIsa *isa) {
  QfTile *tile = &nest->tile;
  int lane = qf_lane_axis(nest),
      chunk_registers = (int)divide_up(tile->lanes * qf_expr_width(nest->total), isa->register_bits);
  int64_t width = nest->sizes[lane - 1];
  int most = qf_isa_is_scalar(isa) ? 1 : QF_MIN(QF_MAX(isa->registers / 2 / chunk_registers, 1), MAX_WINDOW_ROWS);
  tile->rows = (int)divide_up(width, divide_up(width, most));
  tile->chunks = (int)QF_MIN(QF_MAX((qf_isa_is_scalar(isa) ? 4 : most / 2) / tile->rows, 1),
                             divide_up(nest->sizes[lane], tile->lanes));
  while (!qf_isa_is_scalar(isa) && tile->first_unrolled_axis > nest->parallel_count &&
         qf_point_count(nest, qf_axes_between(tile->first_unrolled_axis - 1, nest->axis_count)) <= MAX_UNROLLED_STEPS)
    tile->first_unrolled_axis--;
}

void qf_choose_tile(QfNest *nest, const QfIsa *isa) {
  int lane = qf_lane_axis(nest);
  nest->tile = (QfTile){choose_lanes(nest, isa), 1, 1, lane - 1, .first_unrolled_axis = nest->axis_count};
  while (nest->tile.lanes > 4 && nest->tile.lanes >= 2 * nest->sizes[lane]) nest->tile.lanes /= 2;
  if (!nest->term) return;
  if (prefers_reduced_lanes(nest, isa)) {
    nest->tile.lanes = isa->lanes;
    nest->tile.lanes_reduce = true;
  } else if (qf_product_weights(nest)) {
    choose_product_tile(nest, isa);
  } else {
    choose_window_tile(nest, isa);
  }
}
