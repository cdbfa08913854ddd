// qf-choose-ranges: trades the rarest values of each tensor for a finer scale.
#include "passes/accuracy/attention.h"
#include "passes/accuracy/passes.h"
#include "stats/ranges.h"

const char *const qf_range_method_names[] = {"min-max", "percentile", "least-squares", NULL};

// The best range for 8 bits clips about one value in 10,000. With fewer values than this, that tail is chance.
enum { MIN_VALUES = 1 << 16 };
// A transformer's rare large values mark the tokens that all others attend to, so clipping them spreads. This gains
// 2 to 3 dB on DINOv2 and DistilBERT, and moves MiniLM and Whisper by 0.3 dB at most. Convolutional networks lose by
// it.
#define CLIPPING_WEIGHT_WITH_ATTENTION 4.0

typedef struct {
  QfNetworkOptions network;
  QfRangeMethod method;
  double percentile;
} Options;

// Whether the op's result hangs on the extremes of its operands: an output, a softmax, a comparison, a state.
static bool needs_extremes(const QfNode *node) {
  const QfOpRow *row = node->row;
  return row->link || row->state || row->poles || row->arithmetic == QF_EXPONENTIALS || row->traits & QF_DISCRETE;
}

// By tensor. The need goes up through the ops that compute nothing, and an input's goes down through them.
static bool *find_whole_ranges(const QfNetwork *network) {
  const QfGraph *graph = &network->graph;
  bool *whole = QF_NEW(network->arena, bool, graph->tensors.count);
  QF_EACH (tensor, &graph->tensors) whole[(*tensor)->id] = (*tensor)->origin == QF_ARGUMENT;
  QF_EACH (item, &graph->nodes) {
    const QfNode *node = *item;
    bool keeps = node->row->link || node->row->state;
    QF_EACH_OPERAND (operand, node) keeps |= whole[operand->id] && node->row->traits & QF_COPIES;
    QF_EACH_RESULT (result, node) whole[result->id] = keeps;
  }
  for (size_t i = graph->nodes.count; i-- > 0;) {
    const QfNode *node = graph->nodes.items[i];
    bool needs = needs_extremes(node);
    QF_EACH_RESULT (result, node)
      needs |= whole[result->id] && (node->kernel.traits & QF_SAME_SCALE || node->row->traits & QF_COPIES);
    QF_EACH_OPERAND (operand, node) whole[operand->id] |= needs;
  }
  return whole;
}

// The widest integers that the tensor is made or read in; 0 if it stays float.
static unsigned width_of(const QfNetwork *network, const QfTensor *tensor) {
  unsigned bits = qf_wanted_bits(tensor->producer);
  QF_EACH (use, &network->uses[tensor->id]) bits = QF_MAX(bits, qf_wanted_bits(use->node));
  return bits;
}

static void choose_range(const QfNetwork *network, QfTensor *tensor, double clipping_weight) {
  const Options *options = network->run->options;
  const QfAccumulator *values = qf_histogram_of(network, tensor->value);
  QfMeasured measured = tensor->measured;
  unsigned bits = width_of(network, tensor);
  QfRange range;
  if (!values || !bits || measured.by_hand || measured.masked || qf_range_without_mask(values, &range)) return;
  if (options->method == QF_RANGE_LEAST_SQUARES && qf_accumulator_counts(values).finite < MIN_VALUES) return;
  range = options->method == QF_RANGE_PERCENTILE
              ? qf_range_percentile(values, range, options->percentile)
              : qf_range_least_squares(values, range, (int)bits, bits == 16, clipping_weight);
  measured.range = qf_interval_clamp(measured.range, (QfInterval){range.min, range.max});
  qf_tensor_remeasure(tensor, measured);
}

static QfStatus choose_ranges(QfNetwork *network) {
  const bool *whole = find_whole_ranges(network);
  double clipping_weight = qf_has_attention(network) ? CLIPPING_WEIGHT_WITH_ATTENTION : 1;
  QF_EACH (tensor, &network->graph.tensors) {
    if ((*tensor)->producer && (*tensor)->stats.ptr && !whole[(*tensor)->id])
      choose_range(network, *tensor, clipping_weight);
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *options = run->options;
  if (!(options->percentile > 50 && options->percentile <= 100))
    return qf_usage_error("the percentile must be above 50 and at most 100");
  return options->method == QF_RANGE_MIN_MAX ? QF_OK : qf_with_network(run, &options->network, choose_ranges);
}

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, network, qf_network_options),
    QF_CHOICE_OPTION(Options, method, "method", "least-squares", qf_range_method_names, "How a range is chosen"),
    QF_FLOAT_OPTION(Options, percentile, "percentile", "99.999", "The share of values that each end keeps, in percent"),
    {0},
};

const QfPass qf_choose_ranges = {
    .name = "qf-choose-ranges",
    .summary = "Choose each tensor's range from its histogram",
    .description =
        "Narrows the `quantfork.stats` ops to a percentile, or to the range with the least squared error of rounding "
        "and clipping; in a model with attention, clipping counts four times. Inputs, outputs, logits, state, masks "
        "and ranges set by hand stay whole.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
