// Lays out constant weights as [batch][panel][step][column][group], so that a tile reads them in one stream.
#include <stdlib.h>

#include "codegen/optimize.h"

typedef struct {
  int group;        // Neighbours along the last reduced axis that a lane takes at once.
  int64_t run;      // That axis's size, before it is counted in groups.
  int64_t columns;  // Of a panel.
  bool has_nibbles;
} Layout;

// Where each weight of a column lies, from the column's start, in the order of the steps; INT64_MIN for padding.
static int64_t *list_steps(const QfNest *nest, const QfExpr *table, const Layout *layout, int64_t *out_count) {
  unsigned axes = table->axes & qf_reduced_axes(nest);
  int64_t run = layout->group > 1 ? layout->run : 1, padded = (run + layout->group - 1) / layout->group * layout->group;
  *out_count = qf_point_count(nest, axes) / run * padded;
  int64_t *steps = qf_alloc((size_t)*out_count, sizeof *steps);
  for (int64_t k = 0; k < *out_count; k++) {
    int64_t at = qf_address_at(nest, &table->address, axes, k / padded * run + QF_MIN(k % padded, run - 1));
    steps[k] = k % padded < run ? at - table->address.offset : INT64_MIN;
  }
  return steps;
}

static void pack_column(const QfStorage *from, int64_t start, const int64_t *steps, int64_t depth, const Layout *layout,
                        QfStorage *to, int64_t at, int nibble) {
  int64_t stride = layout->columns * layout->group >> layout->has_nibbles;
  for (int64_t k = 0; k < depth; k += layout->group, at += stride) {
    for (int i = 0; i < layout->group && steps[k + i] != INT64_MIN; i++) {
      int64_t weight = qf_storage_get(from, start + steps[k + i]);
      if (layout->has_nibbles) weight = qf_storage_get(to, at + i) | (weight & 15) << 4 * nibble;
      qf_storage_set(to, at + i, weight);
    }
  }
}

// `size` is that of a panel.
static QfAddress packed_address(const QfNest *nest, const QfExpr *table, const Layout *layout, int64_t size) {
  int lane = qf_lane_axis(nest);
  int64_t panels = (nest->sizes[lane] + layout->columns - 1) / layout->columns;
  QfNest grouped = *nest;
  grouped.sizes[nest->axis_count - 1] = (layout->run + layout->group - 1) / layout->group;
  QfAddress address = qf_dense_address(&grouped, table->axes & qf_reduced_axes(nest));
  QfAddress batches = qf_dense_address(nest, table->axes & qf_axes_between(0, lane));
  for (int i = 0; i < nest->axis_count; i++)
    address.strides[i] = address.strides[i] * (layout->columns * layout->group >> layout->has_nibbles) +
                         batches.strides[i] * panels * size;
  address.strides[lane] = size / layout->columns;
  return address;
}

static const QfExpr *pack(QfNest *nest, const QfExpr *table, const void *context) {
  (void)context;
  int lane = qf_lane_axis(nest), lanes = nest->tile.lanes;
  if (!qf_is_table(table) || !qf_varies(table, lane) || !(table->axes & qf_reduced_axes(nest)) ||
      qf_point_count(nest, table->axes) > table->storage->count)
    return table;
  int input_group = nest->dot ? nest->term->operands[0]->group : 0;
  Layout layout = {
      .group = QF_MAX(input_group, 1), .run = nest->sizes[nest->axis_count - 1], .columns = lanes * nest->tile.chunks};
  int64_t depth, *steps = list_steps(nest, table, &layout, &depth);
  QfElement element = table->storage->element;
  if (!element.is_float && qf_range_fits(table->range, 8)) element.bits = 8;
  layout.has_nibbles = !element.is_float && qf_range_fits(table->range, 4) && nest->tile.chunks % 2 == 0;

  unsigned batch_axes = table->axes & qf_axes_between(0, lane);
  int64_t batches = qf_point_count(nest, batch_axes), width = nest->sizes[lane];
  int64_t panels = (width + layout.columns - 1) / layout.columns;
  int64_t size = (layout.has_nibbles ? (depth + 1) / 2 : depth) * layout.columns;
  QfStorage *packed = qf_storage_create_constant(nest->arena, element, batches * panels * size);
  packed->range = table->storage->range;
  for (int64_t column = 0; column < batches * width; column++) {
    int64_t panel = column / width * panels + column % width / layout.columns, within = column % width % layout.columns;
    int64_t chunk = within / lanes, slot = (chunk >> layout.has_nibbles) * lanes + within % lanes;
    pack_column(table->storage, qf_address_at(nest, &table->address, batch_axes | 1U << lane, column), steps, depth,
                &layout, packed, panel * size + slot * layout.group, (int)(chunk % 2));
  }
  free(steps);
  return qf_expr(nest, (QfExpr){QF_EXPR_READ, input_group ? qf_integer_element(32) : table->type, .storage = packed,
                                .address = packed_address(nest, table, &layout, size), .group = input_group,
                                .packing = layout.has_nibbles ? QF_PACKED_NIBBLES : QF_PACKED});
}

void qf_pack_weights(QfNest *nest) {
  if (!qf_product_weights(nest) || nest->tile.lanes_reduce) return;
  nest->term = qf_rewrite(nest, nest->term, pack, NULL);
  QfExpr word = *nest->term->operands[0];
  if (!word.group) return;
  int last = nest->axis_count - 1;
  nest->sizes[last] = (nest->sizes[last] + word.group - 1) / word.group;
  word.address.strides[last] = word.group;
  nest->term =
      qf_expr(nest, (QfExpr){QF_EXPR_DOT, word.type, .operands = {qf_expr(nest, word), nest->term->operands[1]}});
}
