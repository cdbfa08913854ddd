// qf-equalize: evens out the channels between layers, where one scale must serve them all.
#include "passes/accuracy/passes.h"
#include "passes/accuracy/rescaling.h"

// A channel counts as at least this share of the largest: the samples say little of one that is nearly silent.
#define MIN_SHARE (1 / 256.0)
// A layer's rows belong to one region and its columns to another, so the regions are balanced in turn.
enum { ROUNDS = 8 };

typedef struct {
  QfArena *arena;
  float **magnitudes;  // By node: the largest weight between each output and each of its inputs, if that matters.
} Equalizing;

static bool has_one_scale(const QfScalableLayer *layer) { return layer->node->choice.per_tensor; }

// Whether each input channel has weight scales of its own, which take any factor at no cost.
static bool absorbs(const QfScalableLayer *reader) { return reader->shape.width == 1 && !has_one_scale(reader); }

static bool is_per_tensor(const QfRegion *region) {
  bool found = false;
  QF_EACH (layer, &region->sources) found |= has_one_scale(*layer);
  QF_EACH (layer, &region->readers) found |= has_one_scale(*layer);
  return found;
}

static bool gains(const QfRegion *region) {
  bool is_free = true;
  QF_EACH (layer, &region->readers) is_free &= absorbs(*layer);
  return region->channels > 1 && region->sources.count && (is_free || is_per_tensor(region));
}

typedef struct {
  const QfLayer *shape;
  float *magnitudes;
} Measuring;

static QfStatus measure_piece(void *context, const QfConstantPiece *piece) {
  const Measuring *m = context;
  const float *weights = qf_piece_floats(piece);
  QfOutputSpan outputs = qf_layer_outputs_in(m->shape, piece);
  for (size_t output = outputs.first; output < outputs.end; output++)
    for (size_t tap = 0; tap < m->shape->taps; tap++) {
      const float *row = weights + qf_layer_offset_in(m->shape, piece, output, tap);
      float *magnitudes = m->magnitudes + output * m->shape->width;
      for (size_t i = 0; i < m->shape->width; i++)
        if (isfinite(row[i])) magnitudes[i] = QF_MAX(magnitudes[i], fabsf(row[i]));
    }
  return QF_OK;
}

static QfStatus measure_layers(const QfNetwork *network, const Equalizing *e, const QfScalableLayers *layers) {
  QF_EACH (item, layers) {
    const QfLayer *shape = &(*item)->shape;
    if (e->magnitudes[(*item)->node->id]) continue;
    Measuring m = {shape, QF_NEW(e->arena, float, shape->outputs * shape->width)};
    e->magnitudes[(*item)->node->id] = m.magnitudes;
    QfPieceSource source = qf_layer_pieces(shape, (*item)->weights);
    QF_TRY(qf_for_each_piece(network->run->job, &(QfPieceLoop){NULL, &source, 1, measure_piece, &m}));
  }
  return QF_OK;
}

// Raises each of `shares` to its channel's share of the largest of `sizes`, and clears those.
static void raise_shares(double *shares, double *sizes, size_t count) {
  double largest = 0;
  for (size_t i = 0; i < count; i++) largest = fmax(largest, sizes[i]);
  for (size_t i = 0; i < count; i++) {
    shares[i] = fmax(shares[i], largest > 0 ? fmax(sizes[i] / largest, MIN_SHARE) : 1);
    sizes[i] = 0;
  }
}

// The largest weight of each output or each input, with the factors on the layer's other side.
static void weight_sizes(const Equalizing *e, const QfScalableLayer *layer, bool of_outputs, double *out_sizes) {
  const QfLayer *shape = &layer->shape;
  const float *magnitudes = e->magnitudes[layer->node->id];
  for (size_t output = 0; output < shape->outputs; output++) {
    size_t first = qf_layer_first_input(shape, output);
    for (size_t input = first; input < first + shape->width; input++) {
      double size = *magnitudes++, *largest = &out_sizes[of_outputs ? output : input];
      if (of_outputs && layer->input_factors) size /= layer->input_factors[input];
      if (!of_outputs && layer->output_factors) size *= layer->output_factors[output];
      *largest = QF_MAX(*largest, size);
    }
  }
}

// Only the ratios of the wanted factors matter. The one that becomes 1 is the mean over the channels that must stay
// as they are; without such, it keeps the largest value's size.
static double unit_of(const QfRegion *region, const double *wanted, const double *values) {
  double reach = 0, sum = 0, fixed = 0;
  for (size_t i = 0; i < region->channels; i++) {
    reach = fmax(reach, wanted[i] * values[i]);
    if (region->ceilings[i] == 0) sum += wanted[i], fixed++;
  }
  return fixed > 0 ? sum / fixed : reach;
}

// A factor multiplies a channel's values and the weights that make it, and divides those that read it. The two sides
// meet half-way; where the readers have nothing to lose, the other half is headroom for values that no sample showed.
static void balance(const Equalizing *e, QfRegion *region) {
  size_t count = region->channels;
  double *sizes = QF_NEW(e->arena, double, 4 * count), *values = sizes + count, *made = values + count,
         *read = made + count;
  QF_EACH (member, &region->tensors) {
    for (size_t i = 0; i < count; i++) sizes[i] = qf_channel_magnitude(member->channels.items[i]);
    raise_shares(values, sizes, count);
  }
  QF_EACH (layer, &region->sources) {
    if (!has_one_scale(*layer)) continue;
    weight_sizes(e, *layer, true, sizes);
    raise_shares(made, sizes, count);
  }
  QF_EACH (layer, &region->readers) {
    if (!absorbs(*layer)) weight_sizes(e, *layer, false, sizes);
    raise_shares(read, sizes, count);
  }
  for (size_t i = 0; i < count; i++) sizes[i] = sqrt(read[i] / (made[i] > 0 ? sqrt(made[i] * values[i]) : values[i]));
  double unit = unit_of(region, sizes, values);
  for (size_t i = 0; i < count; i++) region->factors[i] = qf_allowed_factor(region, i, sizes[i] / unit);
  QF_EACH (layer, &region->sources) (*layer)->output_factors = region->factors;
  QF_EACH (layer, &region->readers) (*layer)->input_factors = region->factors;
}

static QfStatus equalize(QfNetwork *network) {
  QfChannelRescaling rescaling = qf_find_regions(network, false);
  Equalizing e = {network->arena, QF_NEW(network->arena, float *, network->graph.nodes.count)};
  QF_VEC(QfRegion *) regions = {0};
  int rounds = 1;
  QF_EACH (region, &rescaling.regions) {
    if (!gains(*region)) continue;
    QF_PUSH(e.arena, &regions, *region);
    if (!is_per_tensor(*region)) continue;
    QF_TRY(measure_layers(network, &e, &(*region)->sources));
    QF_TRY(measure_layers(network, &e, &(*region)->readers));
    rounds = ROUNDS;
  }
  while (rounds--)
    QF_EACH (region, &regions) balance(&e, *region);
  QF_EACH (region, &regions) qf_rescale_region(&rescaling, *region);
  return qf_rescale_layers(&rescaling);
}

static QfStatus run(QfPassRun *run) { return qf_with_network(run, run->options, equalize); }

const QfPass qf_equalize = {
    .name = "qf-equalize",
    .summary = "Even out the channels between layers, where one scale must serve them all",
    .description =
        "Multiplies a layer's output channels by factors, and divides the next layer's weights by them. With a scale "
        "for each channel, it takes the tensors that only depthwise convolutions read; with one scale for each weight, "
        "all that lie between layers.",
    .options = qf_network_options,
    .options_size = sizeof(QfNetworkOptions),
    .run = run,
};
