// Finds the tensors whose small parts matter as much as their large ones, as a detector's scores do beside its boxes.
#include <stdlib.h>

#include "passes/accuracy/fragile.h"

// With fewer values than this, the size of a channel is chance.
enum { MIN_CHANNEL_VALUES = 16 };
// A channel under this share of its tensor is one that training left unused.
#define DEAD_SHARE 0x1p-16
// Channels are in different units if no other lies between them, and one is this many times the other.
#define UNIT_GAP 8

typedef enum {
  MIXED,      // Its readers weigh its parts by their size, or make up for that themselves.
  SEPARATED,  // A split or an op with no integer kernel takes each part by itself.
  SHOWN,      // It is returned.
} Exposure;

// Whether each part of an operand is still a part of the result.
static bool hands_parts_on(const QfNode *node) {
  QfLinearStep step;
  return node->row->traits & QF_COPIES || node->row->arithmetic == QF_TIMES || qf_linear_step_of(node, &step);
}

static Exposure exposure_by(const QfNode *node, const Exposure *exposures) {
  if (node->row->link == QF_LINK_RETURN) return SHOWN;
  bool separates = node->row->traits & QF_SPLITS || !(node->kernel.traits & (QF_ANY_INTEGER | QF_QUANTIZES));
  Exposure exposure = separates && !node->row->link ? SEPARATED : MIXED;
  QF_EACH_RESULT (result, node) {
    if (exposures[result->id] > exposure && hands_parts_on(node)) exposure = exposures[result->id];
  }
  return exposure;
}

static Exposure *find_exposures(const QfNetwork *network) {
  Exposure *exposures = QF_NEW(network->arena, Exposure, network->graph.tensors.count);
  for (size_t i = network->graph.nodes.count; i-- > 0;) {
    const QfNode *node = network->graph.nodes.items[i];
    Exposure exposure = exposure_by(node, exposures);
    QF_EACH_OPERAND (operand, node) exposures[operand->id] = QF_MAX(exposures[operand->id], exposure);
  }
  return exposures;
}

static int by_size(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

typedef QF_VEC(double) Widths;

// In ascending order. A channel that a ReLU cuts off may be small because it is seldom on, and not by its unit.
static Widths channel_widths(const QfNetwork *network, const QfTensor *tensor, bool with_cut_ones) {
  const QfAccumulator *values = qf_histogram_of(network, tensor->value);
  QfChannelStats channels = values ? qf_channel_stats(network, tensor->value) : (QfChannelStats){0};
  Widths widths = {0};
  if (!channels.count || qf_accumulator_counts(values).finite < MIN_CHANNEL_VALUES * channels.count) return widths;
  QF_EACH (channel, &channels) {
    double width = 255 * qf_affine_step((QfInterval){channel->range.min, channel->range.max}, 8);
    if ((with_cut_ones || channel->range.min != 0) && width > DEAD_SHARE * qf_tensor_width(tensor))
      QF_PUSH(network->arena, &widths, width);
  }
  if (widths.items) qsort(widths.items, widths.count, sizeof *widths.items, by_size);
  return widths;
}

// Of the largest channel below the first gap, or infinity. Sizes that only spread widely are all of one unit.
static double smallest_unit(Widths widths) {
  for (size_t i = 1; i < widths.count; i++)
    if (widths.items[i] >= UNIT_GAP * widths.items[i - 1]) return widths.items[i - 1];
  return INFINITY;
}

// Only weights and constants give channels their units.
static bool sets_units(const QfNode *node) {
  QfLinearStep step;
  return node->row->traits & (QF_FILTERS | QF_MATRIX) ||
         (qf_linear_step_of(node, &step) && step.factor.min != step.factor.max);
}

static double part_step_of(const QfNode *node, const QfTensor *result, const QfFineness *tensors) {
  double step = INFINITY;
  QF_EACH_OPERAND (operand, node) {
    double width = qf_tensor_width(operand);
    if (operand->origin == QF_CONSTANT || width == 0 || !hands_parts_on(node)) continue;
    double growth = node->row->traits & QF_COPIES ? 1 : qf_tensor_width(result) / width;
    step = fmin(step, tensors[operand->id].part_step * growth);
    if (node->row->traits & QF_JOINS) step = fmin(step, width / QF_PART_STEPS);
  }
  return step;
}

// By tensor: the width of the smallest part that is split off it, through ops that only move it; or infinity.
static double *find_smallest_splits(const QfNetwork *network) {
  double *widths = QF_NEW(network->arena, double, network->graph.tensors.count);
  for (size_t i = 0; i < network->graph.tensors.count; i++) widths[i] = INFINITY;
  for (size_t i = network->graph.nodes.count; i-- > 0;) {
    const QfNode *node = network->graph.nodes.items[i];
    double smallest = INFINITY;
    if (!(node->row->traits & QF_COPIES)) continue;
    QF_EACH_RESULT (result, node) {
      double width = network->uses[result->id].count ? qf_tensor_width(result) : 0;
      smallest = fmin(smallest, node->row->traits & QF_SPLITS && width > 0 ? width : INFINITY);
      smallest = fmin(smallest, widths[result->id]);
    }
    QF_EACH_OPERAND (operand, node) widths[operand->id] = fmin(widths[operand->id], smallest);
  }
  return widths;
}

// A small split may be a quiet time step, which matters no more than its size says. It counts if channels are as small.
static double channel_step(const QfNetwork *network, const QfTensor *tensor, Exposure exposure, double split) {
  if (tensor->producer && !sets_units(tensor->producer)) return INFINITY;
  double width = INFINITY;
  Widths all = isfinite(split) ? channel_widths(network, tensor, true) : (Widths){0};
  if (all.count) width = fmax(split, all.items[0]);
  if (exposure == SHOWN) width = fmin(width, smallest_unit(channel_widths(network, tensor, false)));
  return width / (tensor->producer && tensor->producer->row->weights ? QF_LAYER_PART_STEPS : QF_PART_STEPS);
}

void qf_find_uneven_parts(const QfNetwork *network, QfFineness *tensors) {
  const double *splits = find_smallest_splits(network);
  const Exposure *exposures = find_exposures(network);
  QF_EACH (item, &network->graph.tensors) {
    const QfTensor *tensor = *item;
    QfFineness *own = &tensors[tensor->id];
    if (qf_tensor_width(tensor) == 0) continue;
    own->part_step = channel_step(network, tensor, exposures[tensor->id], splits[tensor->id]);
    if (tensor->producer) own->part_step = fmin(own->part_step, part_step_of(tensor->producer, tensor, tensors));
    if (exposures[tensor->id] != MIXED) own->needed_step = own->part_step;
  }
}
