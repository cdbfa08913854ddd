// qf-smooth: moves the outlying channels of fully connected ops' inputs into their weights (SmoothQuant).
#include "constants/deferred.h"
#include "ir/tensors.h"
#include "passes/accuracy/passes.h"
#include "passes/accuracy/rescaling.h"
#include "passes/static/scale_plan.h"
#include "recipe/pin.h"

// Smoothing must at least halve the estimated noise: the estimate is rough, and may cost an op.
#define MIN_GAIN 2
// No channel is raised by more than this over the one that is lowered most. The samples say little of a quiet channel.
#define MAX_SPREAD 256.0
// The shares of the spread that are tried, in quarters: SmoothQuant's alpha.
enum { MIN_QUARTERS = 1, MAX_QUARTERS = 3 };

typedef struct {
  QfNetworkOptions network;
  bool strict, for_speed;
} Options;

typedef struct {
  QfTensor *input;
  QfChannelStats channels;
  QfScalableLayers readers;
  QfRegion *region;   // NULL if the factors need a multiplication of their own,
  QfSchemeId scheme;  // which has this scheme.
  size_t first_scan;  // Of the readers' columns, one for each.
} Site;

static bool has_only_matrices(const QfRegion *region) {
  QF_EACH (layer, &region->readers) {
    if (!(*layer)->shape.is_matrix) return false;
  }
  QF_EACH (layer, &region->sources) {
    if ((*layer)->node->choice.per_tensor) return false;  // Its one scale would pay for the factors.
  }
  return true;
}

// The op that computed the values, before any that only move them; NULL for an input.
static const QfNode *computing_node(const QfScalePlan *plan, const QfTensor *tensor) {
  const QfNode *node = tensor->producer;
  while (node && qf_node_plan(plan, node)->bits && node->kernel.traits & QF_SAME_SCALE &&
         !(node->row->traits & QF_LOOKS_UP) && node->operand_count && node->operands[0])
    node = node->operands[0]->producer;
  return node;
}

// Smoothing removes the outliers of a layer's input. Those of its result would still keep it float.
static bool could_take_int8(const QfScalePlan *plan, const QfNode *layer) {
  const QfTensor *result = qf_first_result(layer);
  if (qf_wanted_bits(layer) != 8 || qf_node_plan(plan, layer)->reason == qf_before_logarithm) return false;
  return plan->strict || !result || !result->measured.outliers;
}

// A multiplication only helps if it sees the values before they are rounded to 8 bits.
static bool find_multiplied_site(const QfChannelRescaling *rescaling, const QfScalePlan *plan, QfTensor *input,
                                 Site *out_site) {
  const QfNetwork *network = rescaling->network;
  const QfNode *producer = computing_node(plan, input);
  if (!producer || producer->row->link) return false;
  unsigned bits = qf_node_plan(plan, producer)->bits;
  if (bits == 8) return false;
  *out_site = (Site){.input = input, .scheme = bits ? QF_SCHEME_INT16X8 : QF_SCHEME_FLOAT};
  QF_EACH (use, &network->uses[input->id]) {
    QfScalableLayer *layer = rescaling->layers[use->node->id];
    if (!layer || !layer->shape.is_matrix || !could_take_int8(plan, use->node)) continue;
    if (!out_site->channels.count) out_site->channels = qf_scalable_channels(network, input);
    if (layer->shape.inputs == out_site->channels.count) QF_PUSH(network->arena, &out_site->readers, layer);
  }
  return out_site->readers.count;
}

// A region is smoothed for the one tensor that its readers take.
static bool find_site(const QfChannelRescaling *rescaling, const QfScalePlan *plan, QfTensor *input, Site *out_site) {
  QfRegion *region = rescaling->region_of[input->id];
  bool fits = region && has_only_matrices(region);
  for (size_t i = 0; fits && i < region->readers.count; i++) {
    const QfNode *reader = region->readers.items[i]->node;
    fits = reader->operands[reader->row->input] == input;
  }
  if (!fits) return !region && find_multiplied_site(rescaling, plan, input, out_site);
  *out_site = (Site){
      .input = input, .channels = region->tensors.items[0].channels, .readers = region->readers, .region = region};
  return true;
}

// The power of the noise that rounding the input and the weights adds to the readers' results, up to a constant. It
// takes each weight to be as large as the largest of its column.
static double noise(const Site *site, const QfRangeScan *scans, const float *factors, bool rounds_input) {
  QfInterval range = qf_scaled_range(site->channels, factors);
  double total = 0;
  for (size_t r = 0; r < site->readers.count; r++) {
    const QfNode *node = site->readers.items[r]->node;
    const QfLayer *shape = &site->readers.items[r]->shape;
    double step = qf_affine_step(range, QF_MAX(qf_wanted_bits(node), 8)), largest = 0, weights = 0, inputs = 0;
    for (size_t i = 0; i < shape->inputs; i++) {
      double column = (double)scans[r].magnitudes[i] / factors[i];
      largest = fmax(largest, column);
      weights += column * column;
      inputs += site->channels.items[i].mean_square * factors[i] * factors[i];
    }
    const QfNumberFormat *format = qf_scheme_format(node->choice.scheme);
    double weight_step = format->is_float ? 0 : largest / format->max;
    total += (double)shape->outputs * ((rounds_input ? step * step * weights : 0) + weight_step * weight_step * inputs);
  }
  return total;
}

// column^(1 - alpha) / magnitude^alpha, scaled so that the largest input keeps its size.
static float *candidate(QfArena *arena, const Site *site, const QfRangeScan *scans, int quarters) {
  size_t count = site->channels.count;
  float *factors = QF_NEW(arena, float, count);
  double least = INFINITY, before = 0, after = 0;
  for (size_t i = 0; i < count; i++) {
    double magnitude = qf_channel_magnitude(site->channels.items[i]), column = 0, power = 1;
    for (size_t r = 0; r < site->readers.count; r++) column = fmax(column, scans[r].magnitudes[i]);
    for (int q = 0; q < 4; q++) power *= q < quarters ? 1 / magnitude : column;
    factors[i] = magnitude > 0 && column > 0 ? (float)sqrt(sqrt(power)) : 0;
    if (factors[i] > 0) least = fmin(least, factors[i]);
  }
  for (size_t i = 0; i < count; i++) {
    double magnitude = qf_channel_magnitude(site->channels.items[i]);
    factors[i] = (float)fmin(fmax(factors[i] / least, 1), MAX_SPREAD);
    before = fmax(before, magnitude);
    after = fmax(after, magnitude * factors[i]);
  }
  for (size_t i = 0; i < count; i++) {
    factors[i] *= after > 0 ? (float)(before / after) : 1;
    if (site->region) factors[i] = qf_allowed_factor(site->region, i, factors[i]);
  }
  return factors;
}

// NULL if none are worth it. An input whose outliers would keep it float must do better than that.
static float *choose_factors(const QfScalePlan *plan, const Site *site, const QfRangeScan *scans) {
  QfArena *arena = plan->arena;
  bool stays_float = site->input->measured.outliers && !plan->strict;
  float *ones = QF_NEW(arena, float, site->channels.count), *best = NULL;
  for (size_t i = 0; i < site->channels.count; i++) ones[i] = 1;
  double least = noise(site, scans, ones, !stays_float) / MIN_GAIN;
  for (int quarters = MIN_QUARTERS; quarters <= MAX_QUARTERS && isfinite(least); quarters++) {
    float *factors = candidate(arena, site, scans, quarters);
    double estimate = noise(site, scans, factors, true);
    if (estimate < least) least = estimate, best = factors;
  }
  return best;
}

static void insert_multiplication(const QfNetwork *network, const Site *site, const float *factors) {
  MlirContext context = network->run->context;
  MlirValue input = site->input->value;
  size_t count = site->channels.count;
  QfBuilder builder = qf_builder_after(site->input->stats);
  MlirType type = qf_tensor_type_get(1, (int64_t[]){(int64_t)count}, mlirF32TypeGet(context));
  const char *resource = qf_resource_name(network->arena, input, "factors");
  MlirValue constant =
      qf_build_constant(&builder, type, qf_elements_copy(type, factors, count * sizeof *factors, resource));
  qf_tensor_set_name(constant, qf_arena_format(network->arena, "%s/factors", qf_tensor_name(input)), -1);
  MlirValue product = qf_build_value(
      &builder,
      (QfOpSpec){.name = "tfl.mul",
                 .operands = QF_VALUES(qf_result(site->input->stats, 0), constant),
                 .results = QF_TYPES(mlirValueGetType(input)),
                 .attributes = QF_ATTRS(qf_named("fused_activation_function", qf_string_attr(context, "NONE")))});
  qf_pin_choice(qf_producer(product), qf_default_choice(site->scheme));
  qf_mark_scaled(network->arena, product, input, factors, count);
  MlirOperation stats = qf_stats_op_insert(product, (QfMeasured){.range = qf_scaled_range(site->channels, factors)});
  QF_EACH (layer, &site->readers) {
    const QfNode *reader = (*layer)->node;
    mlirOperationSetOperand(reader->op, reader->row->input, qf_result(stats, 0));
    (*layer)->input_factors = factors;
  }
}

// The widths that qf-choose-params will give the ops. Under `strict` it fails rather than leave one float.
static QfStatus foresee_widths(const QfNetwork *network, QfScalePlan *out_plan) {
  const Options *options = network->run->options;
  *out_plan = (QfScalePlan){.run = network->run,
                            .arena = network->arena,
                            .strict = options->strict,
                            .for_speed = options->for_speed,
                            .only_foresees = true,
                            .headroom = 1,
                            .graph = network->graph};
  QF_TRY(qf_plan_kernels(out_plan));
  if (options->strict) return QF_OK;
  qf_plan_hazards(out_plan);
  qf_plan_borders(out_plan);
  return QF_OK;
}

static QfStatus smooth(QfNetwork *network) {
  QfScalePlan plan;
  QF_TRY(foresee_widths(network, &plan));
  QfChannelRescaling rescaling = qf_find_regions(network, true);
  QF_VEC(Site) sites = {0};
  QF_VEC(QfRangeScan) scans = {0};
  QF_EACH (tensor, &network->graph.tensors) {
    Site site;
    if (!find_site(&rescaling, &plan, *tensor, &site)) continue;
    site.first_scan = scans.count;
    QF_PUSH(network->arena, &sites, site);
    QF_EACH (layer, &site.readers) QF_PUSH(network->arena, &scans, (QfRangeScan){*(*layer)->weights, .axis = 1});
  }
  if (!scans.items) return QF_OK;
  QF_TRY(qf_scan_ranges(network->run->job, network->arena, scans.items, scans.count));
  QF_EACH (site, &sites) {
    float *factors = choose_factors(&plan, site, scans.items + site->first_scan);
    if (!factors) continue;
    if (site->region) {
      site->region->factors = factors;
      qf_rescale_region(&rescaling, site->region);
    } else {
      insert_multiplication(network, site, factors);
    }
  }
  return qf_rescale_layers(&rescaling);
}

static QfStatus run(QfPassRun *run) { return qf_with_network(run, &((const Options *)run->options)->network, smooth); }

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, network, qf_network_options),
    QF_BOOL_OPTION(Options, strict, "strict", false, "As for `qf-choose-params`: no op will stay float for its values"),
    QF_BOOL_OPTION(Options, for_speed, "for-speed", false, "As for `qf-choose-params`: slow kernels will not be used"),
    {0},
};

const QfPass qf_smooth = {
    .name = "qf-smooth",
    .summary = "Move the outlying channels of fully connected ops' inputs into their weights",
    .description =
        "SmoothQuant. The factors go into the constant or the layer that the input comes from. Where there is none, "
        "and the input is computed in float or int16, they get a `tfl.mul` of their own at that width. An input is "
        "left alone unless the estimated noise halves.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
