// Writes a nest's loops around its tiles, whose totals stay in registers.
#include <math.h>
#include <string.h>

#include "codegen/emit_vector.h"
#include "codegen/emitter.h"

enum { MAX_ROWS = 16, MAX_TOTALS = 32 };

// An `scf.for` from 0 that is being written. One that runs once is left out.
typedef struct {
  MlirOperation op;
  MlirValue index;  // Null if it is left out.
  QfBuilder outer;
} Loop;

// `carried` becomes the values within the loop, and at its end those after it.
static Loop begin_loop(QfEmitter *e, int64_t end, int64_t step, MlirValue *carried, int count) {
  Loop loop = {.outer = e->b};
  if (end <= step) return loop;
  MlirValue operands[3 + MAX_TOTALS];
  MlirType types[1 + MAX_TOTALS] = {qf_counter_type(e)};
  for (int i = 0; i < 3; i++) operands[i] = qf_int(&e->b, types[0], (int64_t[]){0, end, step}[i]);
  for (int i = 0; i < count; i++) types[1 + i] = mlirValueGetType(operands[3 + i] = carried[i]);
  loop.op =
      qf_build(&e->b, (QfOpSpec){"scf.for", {operands, 3 + (size_t)count}, {types + 1, (size_t)count}, .regions = 1});
  MlirBlock body = qf_add_block(loop.op, 0, types, 1 + (size_t)count);
  loop.index = mlirBlockGetArgument(body, 0);
  for (int i = 0; i < count; i++) carried[i] = mlirBlockGetArgument(body, 1 + i);
  e->b = qf_builder_at_end(body, e->b.location);
  return loop;
}

static void end_loop(QfEmitter *e, const Loop *loop, MlirValue *carried, int count) {
  if (!loop->op.ptr) return;
  qf_build(&e->b, (QfOpSpec){"scf.yield", .operands = {carried, (size_t)count}});
  for (int i = 0; i < count; i++) carried[i] = qf_result(loop->op, i);
  e->b = loop->outer;
}

typedef struct {
  QfEmitter *e;
  const QfNest *nest;
  MlirValue row_indices[MAX_ROWS][QF_MAX_AXES];
  bool rows_are_even;  // They lie along one axis, so the first one's indices serve for all.
  int columns, chunks;
  MlirValue totals[MAX_TOTALS];
} Tile;

// The narrowest vector that holds them. No instruction set has less than four.
static void set_lanes(QfPoint *point, int most, int64_t remaining) {
  point->valid = (int)QF_MIN(most, remaining);
  for (point->lanes = most; point->lanes > 4 && point->lanes >= 2 * point->valid;) point->lanes /= 2;
}

// Totals are numbered chunk by chunk, so that one chunk's weights and scales are live at a time.
static void move_to(Tile *tile, int total) {
  const QfTile *shape = &tile->nest->tile;
  QfPoint *point = &tile->e->point;
  int lane = qf_lane_axis(tile->nest);
  point->row = total % shape->rows;
  point->chunk = total / shape->rows;
  for (int axis = shape->first_row_axis; axis < lane; axis++)
    point->index[axis] = tile->row_indices[tile->rows_are_even ? 0 : point->row][axis];
  point->plus[lane - 1] = tile->rows_are_even ? point->row : 0;
  point->plus[lane] = point->chunk * shape->lanes;
  point->lane_axis = lane;
  set_lanes(point, shape->lanes_reduce ? 1 : shape->lanes, tile->columns - point->plus[lane]);
}

static int total_count(const Tile *tile) { return tile->nest->tile.rows * tile->chunks; }

static MlirValue neutral(QfEmitter *e, int lanes) {
  const QfExpr *combine = e->nest->combine;
  if (combine->kind == QF_EXPR_FLOAT) {
    double real = strstr(combine->name, "max") ? -INFINITY : strstr(combine->name, "min") ? INFINITY : 0;
    return qf_spread(&e->b, qf_float(&e->b, qf_element_type(e->b.context, combine->type), real), lanes);
  }
  int bits = qf_expr_width(e->nest->total);
  int64_t value = combine->kind == QF_EXPR_MIN_UNSIGNED ? -1 : 0;
  if (combine->kind == QF_EXPR_MIN) value = qf_range_of_bits(bits).max;
  if (combine->kind == QF_EXPR_MAX) value = qf_range_of_bits(bits).min;
  return qf_spread(&e->b, qf_int(&e->b, qf_integer_type(&e->b, bits), value), lanes);
}

static MlirValue accumulate(QfEmitter *e, MlirValue total) {
  const QfExpr *term = e->nest->term;
  if (term->kind != QF_EXPR_DOT)
    return qf_emit_binary(&e->b, e->nest->combine, total,
                          qf_emit_as(e, term, qf_expr_width(e->nest->total), e->point.lanes));
  MlirValue left = qf_emit_as(e, term->operands[0], 32, 1), right = qf_emit_as(e, term->operands[1], 32, 1);
  // A word that holds one number has its sign in the high half, which must add nothing.
  return qf_emit_dot(e, total, left, term->operands[0]->group ? right : qf_lanes_by(&e->b, "andi", right, UINT16_MAX));
}

// Row by row, so that the weights stay in registers and each row's input passes through one.
static void step(Tile *tile) {
  int rows = tile->nest->tile.rows;
  tile->e->emitted = (QfMap){0};
  for (int i = 0; i < total_count(tile); i++) {
    int total = i % tile->chunks * rows + i / tile->chunks;
    move_to(tile, total);
    tile->totals[total] = accumulate(tile->e, tile->totals[total]);
  }
}

// The steps along the last axis, with a lane for each.
static void step_in_lanes(Tile *tile) {
  QfEmitter *e = tile->e;
  int axis = tile->nest->axis_count - 1, lanes = tile->nest->tile.lanes;
  int64_t rest = tile->nest->sizes[axis] % lanes, whole = tile->nest->sizes[axis] - rest;
  e->point.lane_axis = axis;
  e->point.lanes = e->point.valid = lanes;
  if (whole) {
    Loop loop = begin_loop(e, whole, lanes, tile->totals, 1);
    e->point.index[axis] = loop.index;
    e->emitted = (QfMap){0};
    tile->totals[0] = accumulate(e, tile->totals[0]);
    end_loop(e, &loop, tile->totals, 1);
  }
  e->point.index[axis] = (MlirValue){0};
  if (!rest) return;
  int64_t mask[QF_MAX_LANES];
  for (int i = 0; i < lanes; i++) mask[i] = i < rest ? i : lanes + i;
  e->point.plus[axis] = whole;
  e->point.valid = (int)rest;
  e->emitted = (QfMap){0};
  tile->totals[0] = qf_shuffle(&e->b, accumulate(e, tile->totals[0]), tile->totals[0], mask, lanes);
  e->point.plus[axis] = 0;
}

static void reduce(Tile *tile, int axis) {
  const QfNest *nest = tile->nest;
  QfPoint *point = &tile->e->point;
  if (nest->tile.lanes_reduce && axis == nest->axis_count - 1) {
    step_in_lanes(tile);
  } else if (axis == nest->axis_count) {
    step(tile);
  } else if (axis >= nest->tile.first_unrolled_axis) {
    for (; point->plus[axis] < nest->sizes[axis]; point->plus[axis]++) reduce(tile, axis + 1);
    point->plus[axis] = 0;
  } else {
    Loop loop = begin_loop(tile->e, nest->sizes[axis], 1, tile->totals, total_count(tile));
    point->index[axis] = loop.index;
    reduce(tile, axis + 1);
    end_loop(tile->e, &loop, tile->totals, total_count(tile));
    point->index[axis] = (MlirValue){0};
  }
}

static MlirValue combine_lanes(QfEmitter *e, MlirValue totals) {
  for (int half = qf_lanes_of(totals) / 2; half; half /= 2) {
    MlirValue low = qf_take_lanes(&e->b, totals, 0, 1, half);
    totals = qf_emit_binary(&e->b, e->nest->combine, low, qf_take_lanes(&e->b, totals, half, 1, half));
  }
  return qf_lane(&e->b, totals, 0);
}

static void emit_tile(Tile *tile) {
  QfEmitter *e = tile->e;
  const QfNest *nest = tile->nest;
  for (int i = 0; nest->term && i < total_count(tile); i++) {
    move_to(tile, i);
    tile->totals[i] = neutral(e, nest->tile.lanes_reduce ? nest->tile.lanes : e->point.lanes);
  }
  if (nest->term) reduce(tile, nest->parallel_count);
  if (nest->tile.lanes_reduce) tile->totals[0] = combine_lanes(e, tile->totals[0]);
  e->emitted = (QfMap){0};
  for (int i = 0; i < total_count(tile); i++) {
    move_to(tile, i);
    e->point.total = tile->totals[i];
    qf_emit_store(e, nest->destination, nest->value);
  }
}

static void set_row(Tile *tile, int row, MlirValue position) {
  int lane = qf_lane_axis(tile->nest);
  for (int axis = tile->nest->tile.first_row_axis; axis < lane; axis++) {
    int64_t inner = qf_point_count(tile->nest, qf_axes_between(axis + 1, lane));
    tile->row_indices[row][axis] =
        position.ptr && inner > 1 ? qf_arith_by(&tile->e->b, "divui", position, inner) : position;
  }
}

typedef void Inside(Tile *tile);

// Where the rows do not come out even, the last tile steps back and computes some again.
static void over_rows(Tile *tile, Inside *inside) {
  QfEmitter *e = tile->e;
  const QfTile *shape = &tile->nest->tile;
  int lane = qf_lane_axis(tile->nest);
  int64_t height = qf_point_count(tile->nest, qf_axes_between(shape->first_row_axis, lane));
  Loop loop = begin_loop(e, height, shape->rows, NULL, 0);
  MlirValue first = height % shape->rows ? qf_arith_by(&e->b, "minui", loop.index, height - shape->rows) : loop.index;
  tile->rows_are_even = shape->first_row_axis >= lane - 1 || tile->nest->sizes[lane - 1] % shape->rows == 0;
  for (int row = 0; row < (tile->rows_are_even ? 1 : shape->rows); row++)
    set_row(tile, row, first.ptr ? qf_offset(&e->b, first, row) : qf_int(&e->b, qf_counter_type(e), row));
  inside(tile);
  end_loop(e, &loop, NULL, 0);
}

static void emit_panel(Tile *tile, MlirValue start, int columns, Inside *inside) {
  tile->e->point.index[qf_lane_axis(tile->nest)] = start;
  tile->columns = columns;
  tile->chunks = (columns + tile->nest->tile.lanes - 1) / tile->nest->tile.lanes;
  inside(tile);
}

// Columns that fill no panel get code of their own.
static void over_panels(Tile *tile, Inside *inside) {
  const QfTile *shape = &tile->nest->tile;
  int columns = shape->lanes_reduce ? 1 : shape->lanes * shape->chunks;
  int64_t width = tile->nest->sizes[qf_lane_axis(tile->nest)], whole = width / columns * columns;
  if (whole) {
    Loop loop = begin_loop(tile->e, whole, columns, NULL, 0);
    emit_panel(tile, loop.index, columns, inside);
    end_loop(tile->e, &loop, NULL, 0);
  }
  if (whole < width)
    emit_panel(tile, qf_int(&tile->e->b, qf_counter_type(tile->e), whole), (int)(width - whole), inside);
}

static void emit_rows(Tile *tile) { over_rows(tile, emit_tile); }

static void emit_panels(Tile *tile) { over_panels(tile, emit_tile); }

static void over_outer_axes(Tile *tile, int axis) {
  if (axis < tile->nest->tile.first_row_axis) {
    Loop loop = begin_loop(tile->e, tile->nest->sizes[axis], 1, NULL, 0);
    tile->e->point.index[axis] = loop.index;
    over_outer_axes(tile, axis + 1);
    end_loop(tile->e, &loop, NULL, 0);
  } else if (tile->nest->tile.panels_outside) {
    over_panels(tile, emit_rows);
  } else {
    over_rows(tile, emit_panels);
  }
}

void qf_emit_nest(QfEmitter *e, const QfNest *nest) {
  e->nest = nest;
  e->point = (QfPoint){0};
  over_outer_axes(&(Tile){.e = e, .nest = nest}, 0);
}
