// Finds the sets of tensors whose channels can be rescaled without a new op.
#include <string.h>

#include "passes/accuracy/rescaling.h"

// The fused activations that a positive factor passes through, as long as the values stay within the limit.
static const struct {
  const char *name;
  double limit;
} activations[] = {{"NONE", INFINITY}, {"RELU", INFINITY}, {"RELU6", 6}, {"RELU_N1_TO_1", 1}};

typedef struct {
  QfChannelRescaling *rescaling;
  QfArena *arena;
  QfRegion **owners;  // By tensor: the region that reached it, whether or not that proved valid.
  QfRegion *region;
  bool is_valid;
} Search;

static uint64_t memory_key(const QfTensor *constant) { return (uintptr_t)constant->constant.data; }

static bool has_channels(const QfTensor *tensor, size_t count) {
  QfTensorType type = qf_type_of(tensor->value);
  return type.rank > 0 && type.shape[type.rank - 1] == (int64_t)count;
}

// A large splat takes a few bytes now, and would have to be spelled out.
static bool is_rewritable(const QfTensor *tensor) {
  return tensor && tensor->origin == QF_CONSTANT && (!tensor->constant.splat || tensor->constant.type.count <= 1 << 16);
}

static QfScalableLayer *scalable_layer(QfArena *arena, const QfNode *node, const QfMap *shared, bool with_floats) {
  QfLayer shape;
  bool takes_part = qf_wanted_bits(node) || (with_floats && !qf_is_low_bit(qf_scheme_format(node->choice.scheme)));
  if (!takes_part || !qf_float_layer_of(node, &shape)) return NULL;
  const QfTensor *weights = node->operands[shape.weights.index];
  if (!is_rewritable(weights) || qf_map_get(shared, memory_key(weights))) return NULL;
  if (shape.bias.read.ptr) {
    const QfTensor *bias = node->operands[shape.bias.index];
    if (!is_rewritable(bias) || !has_channels(bias, shape.outputs)) return NULL;
  }
  QfScalableLayer *layer = QF_NEW(arena, QfScalableLayer, 1);
  *layer = (QfScalableLayer){.node = node, .shape = shape, .weights = &weights->constant};
  return layer;
}

static void join(Search *s, QfTensor *tensor) {
  if (!tensor || (s->owners[tensor->id] && s->owners[tensor->id] != s->region)) {
    s->is_valid = false;
  } else if (!s->owners[tensor->id]) {
    s->owners[tensor->id] = s->region;
    QF_PUSH(s->arena, &s->region->tensors, (QfRegionTensor){.tensor = tensor});
  }
}

static void join_operand(Search *s, const QfNode *node, size_t at) {
  QfTensor *tensor = node->operands[at];
  if (is_rewritable(tensor) && has_channels(tensor, s->region->channels))
    QF_PUSH(s->arena, &s->region->constants, (QfUse){node, at});
  else
    join(s, tensor);
}

static bool is_binary(const QfNode *node) {
  return node->operand_count == 2 && node->result_count == 1 && node->operands[0] && node->operands[1];
}

// The operands that get the factors of the op's result; none if it cannot hand factors on.
static uint64_t carriers(const Search *s, const QfNode *node) {
  QfArithmetic arithmetic = node->row->arithmetic;
  if (!qf_wanted_bits(node) || node->result_count != 1 || !node->operand_count) return 0;
  if (node->row->traits & QF_CHANNELWISE) return QF_OPERAND(0);
  if (!is_binary(node)) return 0;
  if (arithmetic == QF_PLUS || arithmetic == QF_MINUS) return QF_OPERANDS(0, 1);
  for (size_t i = 2; arithmetic == QF_TIMES && i-- > 0;) {
    const QfTensor *operand = node->operands[i];
    bool from_layer = operand->producer && s->rescaling->layers[operand->producer->id] && operand->use_count == 1;
    if ((operand->origin == QF_CONSTANT || from_layer) && has_channels(operand, s->region->channels))
      return QF_OPERAND(i);
  }
  return 0;
}

static void follow_producer(Search *s, const QfNode *node) {
  QfScalableLayer *layer = s->rescaling->layers[node->id];
  uint64_t operands = carriers(s, node);
  if (layer) QF_PUSH(s->arena, &s->region->sources, layer);
  if (!layer && !operands) s->is_valid = false;
  for (size_t i = 0; i < node->operand_count; i++)
    if (qf_operands_have(operands, (intptr_t)i)) join_operand(s, node, i);
}

static void follow_use(Search *s, QfUse use) {
  QfScalableLayer *layer = s->rescaling->layers[use.node->id];
  if (layer && layer->shape.inputs == s->region->channels)
    QF_PUSH(s->arena, &s->region->readers, layer);
  else if (qf_operands_have(carriers(s, use.node), (intptr_t)use.operand))
    join(s, use.node->results[0]);
  else
    s->is_valid = false;
}

static bool respect_activation(const QfNetwork *network, QfRegion *region, const QfTensor *tensor) {
  const char *name = qf_as_string(qf_attr(tensor->producer->op, "fused_activation_function"), "NONE");
  size_t at = 0;
  while (at < QF_COUNT(activations) && strcmp(name, activations[at].name) != 0) at++;
  if (at == QF_COUNT(activations)) return false;
  if (isinf(activations[at].limit)) return true;
  QfChannelStats channels = qf_channel_stats(network, tensor->value);
  for (size_t i = 0; i < channels.count; i++) {
    double room = activations[at].limit / fabs(qf_channel_magnitude(channels.items[i]));
    region->ceilings[i] = fminf(region->ceilings[i], room > 1 ? (float)room : 0);
  }
  return true;
}

static bool measure(const QfNetwork *network, QfRegion *region) {
  QF_EACH (member, &region->tensors) {
    member->channels = qf_scalable_channels(network, member->tensor);
    if (member->channels.count != region->channels) return false;
  }
  region->ceilings = QF_NEW(network->arena, float, region->channels);
  region->factors = QF_NEW(network->arena, float, region->channels);
  for (size_t i = 0; i < region->channels; i++) region->ceilings[i] = INFINITY, region->factors[i] = 1;
  QF_EACH (member, &region->tensors) {
    if (!respect_activation(network, region, member->tensor)) return false;
  }
  return true;
}

// An invalid region is explored to its end too, so that no tensor is visited twice.
static void explore(Search *s, QfTensor *start, size_t channels) {
  QfRegion *region = s->region = QF_NEW(s->arena, QfRegion, 1);
  region->channels = channels;
  s->is_valid = true;
  join(s, start);
  for (size_t i = 0; i < region->tensors.count; i++) {
    const QfTensor *tensor = region->tensors.items[i].tensor;
    if (!tensor->producer || !has_channels(tensor, channels)) {
      s->is_valid = false;
      continue;
    }
    follow_producer(s, tensor->producer);
    QF_EACH (use, &s->rescaling->network->uses[tensor->id]) follow_use(s, *use);
  }
  if (!s->is_valid || !measure(s->rescaling->network, region)) return;
  QF_PUSH(s->arena, &s->rescaling->regions, region);
  QF_EACH (member, &region->tensors) s->rescaling->region_of[member->tensor->id] = region;
}

QfChannelRescaling qf_find_regions(QfNetwork *network, bool with_floats) {
  const QfGraph *graph = &network->graph;
  QfChannelRescaling rescaling = {.network = network,
                                  .layers = QF_NEW(network->arena, QfScalableLayer *, graph->nodes.count),
                                  .region_of = QF_NEW(network->arena, QfRegion *, graph->tensors.count)};
  QfMap shared = qf_shared_constants(network->arena, graph);
  QF_EACH (node, &graph->nodes)
    rescaling.layers[(*node)->id] = scalable_layer(network->arena, *node, &shared, with_floats);
  Search search = {&rescaling, network->arena, .owners = QF_NEW(network->arena, QfRegion *, graph->tensors.count)};
  QF_EACH (node, &graph->nodes) {
    const QfScalableLayer *layer = rescaling.layers[(*node)->id];
    QfTensor *input = layer ? (*node)->operands[(*node)->row->input] : NULL;
    bool is_rounded = input && (qf_wanted_bits(*node) || (input->producer && qf_wanted_bits(input->producer)));
    if (is_rounded && !search.owners[input->id]) explore(&search, input, layer->shape.inputs);
  }
  return rescaling;
}

float qf_allowed_factor(const QfRegion *region, size_t channel, double factor) {
  float ceiling = region->ceilings[channel];
  return ceiling > 0 ? fminf((float)factor, ceiling) : 1;
}
