// Joins a graph with its statistics, and keeps those in step with rescaled channels.
#include "passes/accuracy/network.h"

#include "ir/tensors.h"
#include "stats/file.h"
#include "stats/ranges.h"

// In the dictionary of a new tensor that was measured as a part of another: that one's index, and the QfPart.
#define PART_OF "part_of"
#define PART "part"

const QfOption qf_network_options[] = {
    QF_OPTION_GROUP_OF(QfNetworkOptions, graph, qf_graph_options),
    QF_BOOL_OPTION(QfNetworkOptions, per_tensor, "per-tensor", false, "Weights will have one scale each"),
    QF_STRING_OPTION(QfNetworkOptions, stats, "stats", NULL, "Statistics from `quantfold calibrate`",
                     .metavar = "FILE"),
    {0},
};

static QfStatus read_network(QfPassRun *run, const QfNetworkOptions *options, QfNetwork *network) {
  if (!network->stats) return qf_error("needs statistics: give stats=FILE");
  QF_TRY(qf_graph_read(run, &options->graph, &network->graph));
  network->uses = QF_NEW(network->arena, QfUses, network->graph.tensors.count);
  QF_EACH (node, &network->graph.nodes) {
    (*node)->choice.per_tensor |= options->per_tensor;
    QF_EACH_OPERAND (operand, *node) QF_PUSH(network->arena, &network->uses[operand->id], (QfUse){*node, operand_at});
  }
  return QF_OK;
}

QfStatus qf_with_network(QfPassRun *run, const QfNetworkOptions *options, QfStatus (*work)(QfNetwork *network)) {
  QfStats *loaded = NULL;
  if (options->stats) QF_TRY(qf_stats_load(options->stats, &loaded));
  QfNetwork network = {.run = run, .arena = &run->arena, .stats = loaded ? loaded : run->job->stats};
  QfStatus status = read_network(run, options, &network);
  if (!status) status = work(&network);
  qf_stats_destroy(loaded);
  return status;
}

bool qf_float_layer_of(const QfNode *node, QfLayer *out_layer) {
  return qf_layer_of(node->op, out_layer) && node->results[0] && node->operands[out_layer->input.index] &&
         node->operands[out_layer->weights.index];
}

static QfTensorKey key_of(const QfNetwork *network, MlirValue value) {
  MlirOperation op = qf_producer(value);
  if (!op.ptr) op = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
  QfTensorKey key = {qf_pass_subgraph(network->run, op), qf_measured_index(value), QF_PART_TENSOR};
  int64_t part = qf_as_int(qf_entry(qf_tensor_info(value), PART), QF_PART_TENSOR);
  if (part <= QF_PART_TENSOR || part >= QF_PART_COUNT) return key;
  return (QfTensorKey){key.subgraph, (int32_t)qf_as_int(qf_entry(qf_tensor_info(value), PART_OF), -1), (QfPart)part};
}

void qf_measure_as_part(MlirValue value, QfTensorKey key) {
  MlirContext context = mlirValueGetContext(value);
  MlirAttribute info = qf_with_entry(context, qf_tensor_info(value), PART_OF, qf_int_attr(context, 32, key.index));
  qf_tensor_set_info(value, qf_with_entry(context, info, PART, qf_int_attr(context, 32, key.part)));
}

const QfAccumulator *qf_histogram_of(const QfNetwork *network, MlirValue value) {
  return qf_has_factors(value) ? NULL : qf_stats_find(network->stats, key_of(network, value));
}

static bool is_ordinary(const QfAccumulator *values) {
  QfValueCounts counts = qf_accumulator_counts(values);
  QfRange unmasked;
  return counts.finite && !counts.nan && !counts.positive_infinity && !qf_range_without_mask(values, &unmasked);
}

QfChannelStats qf_channel_stats(const QfNetwork *network, MlirValue value) {
  QfTensorKey key = key_of(network, value);
  const QfAccumulator *values = qf_stats_find(network->stats, key);
  QfTensorType type = qf_type_of(value);
  size_t count = values && is_ordinary(values) ? qf_accumulator_channel_count(values) : 0;
  if (!count || type.rank < 1 || type.shape[type.rank - 1] != (int64_t)count) return (QfChannelStats){0};
  const float *factors = qf_tensor_factors(network->arena, value, count);
  if (!factors) return (QfChannelStats){0};

  QfStats *overlay = qf_stats_overlay(network->stats);
  if (!qf_histogram_of(network, value)) qf_stats_rescale(overlay, key, factors);
  values = qf_stats_find(overlay, key);
  QfChannelStats channels = {QF_NEW(network->arena, QfChannel, count), count};
  for (size_t i = 0; i < count; i++) channels.items[i] = qf_accumulator_channel(values, i);
  qf_stats_destroy(overlay);
  return channels;
}

QfChannelStats qf_scalable_channels(const QfNetwork *network, const QfTensor *tensor) {
  if (!tensor->stats.ptr || tensor->measured.by_hand || tensor->measured.masked) return (QfChannelStats){0};
  QfChannelStats channels = qf_channel_stats(network, tensor->value);
  QF_EACH (channel, &channels) {
    QfInterval range = qf_interval_clamp((QfInterval){channel->range.min, channel->range.max}, tensor->measured.range);
    channel->range = (QfRange){(float)range.min, (float)range.max};
  }
  return channels;
}

QfInterval qf_scaled_range(QfChannelStats channels, const float *factors) {
  QfInterval range = QF_NO_INTERVAL;
  for (size_t i = 0; i < channels.count; i++) {
    QfInterval own = {channels.items[i].range.min, channels.items[i].range.max};
    range = qf_interval_hull(range, qf_interval_times(own, factors[i]));
  }
  return range;
}
