// Finds the values that enter in their own units, and that the model itself brings to one size: with constants, or with
// the columns of its first layer.
#include "constants/deferred.h"
#include "passes/accuracy/fragile.h"

// Rounding may add this share of the power of a layer's result, which leaves it 27 dB,
#define MAX_NOISE 0.002
// or else this many times the noise that a scale for each feature would give: 3 bits' worth.
#define MAX_EXCESS 64.0
// The root mean square of a column of weights, over its largest.
#define TYPICAL_WEIGHT 0.4

// By tensor: whether it comes from the inputs by no layer, or joins parts of different sizes.
static bool *find_raw_tensors(const QfNetwork *network, const QfFineness *tensors) {
  bool *is_raw = QF_NEW(network->arena, bool, network->graph.tensors.count);
  QF_EACH (tensor, &network->graph.tensors) is_raw[(*tensor)->id] = (*tensor)->origin == QF_ARGUMENT;
  QF_EACH (item, &network->graph.nodes) {
    const QfNode *node = *item;
    bool keeps = !node->row->weights, has_raw = false;
    QF_EACH_OPERAND (operand, node) has_raw |= is_raw[operand->id];
    QfLinearStep step;
    if (!(node->row->traits & QF_COPIES) && !qf_linear_step_of(node, &step))
      QF_EACH_OPERAND (operand, node) keeps &= is_raw[operand->id] || operand->origin == QF_CONSTANT;
    QF_EACH_RESULT (result, node) {
      bool is_uneven = qf_tensor_width(result) / 255 > tensors[result->id].part_step;
      is_raw[result->id] = (keeps && has_raw) || is_uneven;
    }
  }
  return is_raw;
}

typedef struct {
  const QfTensor *input;
  QfLayer shape;
  QfChannelStats channels;
} Reader;

// Rounding errs by step^2 / 12 on average, but a value close to zero by no more than its own size.
static double rounding_noise(double step, double mean_square) { return fmin(step * step / 12, mean_square); }

// Powers in a layer's result, up to a constant.
typedef struct {
  double signal, noise;
  double even_noise;  // If each feature had a scale of its own.
} Powers;

static bool is_excessive(Powers powers) {
  return powers.noise > MAX_NOISE * powers.signal && powers.noise > MAX_EXCESS * powers.even_noise;
}

// With the input rounded to `step`; or, if that is 0, with the weights rounded. `columns` has the largest weight that
// meets each input channel.
static Powers powers_of(const Reader *reader, const QfRangeScan *columns, double step) {
  Powers powers = {0};
  for (size_t i = 0; i < columns->channels; i++) {
    QfChannel channel = reader->channels.items[i % reader->channels.count];
    double largest = columns->magnitudes[i], gain = TYPICAL_WEIGHT * largest * TYPICAL_WEIGHT * largest;
    double variance = channel.mean_square - channel.mean * channel.mean;
    double width = (double)channel.range.max - channel.range.min;
    if (variance <= 0 || width == 0) continue;
    powers.signal += gain * variance;
    powers.noise += step > 0 ? gain * rounding_noise(step, channel.mean_square)
                             : variance * rounding_noise(columns->largest / 127.0, gain);
    powers.even_noise +=
        step > 0 ? gain * rounding_noise(width / 255, INFINITY) : variance * rounding_noise(largest / 127, INFINITY);
  }
  return powers;
}

static void judge_reader(const Reader *reader, const QfRangeScan *columns, QfFineness *input) {
  QfInterval range = reader->input->measured.range;
  double coarse = qf_affine_step(range, 8), fine = qf_affine_step(range, 16);
  bool spoils_weights = reader->shape.width > 1 && is_excessive(powers_of(reader, columns, 0));
  if (!spoils_weights && !is_excessive(powers_of(reader, columns, coarse))) return;
  input->is_unscaled = true;
  input->needed_step =
      fmin(input->needed_step,
           spoils_weights || is_excessive(powers_of(reader, columns, fine)) ? 0 : coarse / sqrt(MAX_EXCESS));
}

static QfStatus judge_layers(const QfNetwork *network, const bool *is_raw, QfFineness *tensors) {
  QF_VEC(Reader) readers = {0};
  QF_VEC(QfRangeScan) scans = {0};
  QF_EACH (node, &network->graph.nodes) {
    Reader reader;
    if (!qf_wanted_bits(*node) || !qf_float_layer_of(*node, &reader.shape)) continue;
    const QfTensor *weights = (*node)->operands[reader.shape.weights.index];
    reader.input = (*node)->operands[reader.shape.input.index];
    if (!is_raw[reader.input->id] || weights->origin != QF_CONSTANT || qf_tensor_width(reader.input) == 0) continue;
    reader.channels = qf_channel_stats(network, reader.input->value);
    int last = weights->constant.type.rank - 1;
    bool has_column_each = weights->constant.type.shape[last] == (int64_t)reader.shape.inputs;
    if (!has_column_each || !reader.channels.count || reader.shape.inputs % reader.channels.count) continue;
    QF_PUSH(network->arena, &readers, reader);
    QF_PUSH(network->arena, &scans, (QfRangeScan){weights->constant, .axis = last});
  }
  if (!scans.items) return QF_OK;
  QF_TRY(qf_scan_ranges(network->run->job, network->arena, scans.items, scans.count));
  QF_EACH (reader, &readers) judge_reader(reader, &scans.items[reader - readers.items], &tensors[reader->input->id]);
  return QF_OK;
}

// A constant that cancels an offset, or raises a small feature, leaves the step of the operand as it was, or raises it.
static double step_needed_by(const QfNode *node, const QfFineness *tensors) {
  const QfTensor *result = qf_first_result(node);
  QfLinearStep step;
  if (!result || node->row->traits & QF_JOINS) return INFINITY;
  if (node->row->traits & QF_COPIES) return tensors[result->id].needed_step;
  if (!qf_linear_step_of(node, &step) || qf_tensor_width(result) == 0) return INFINITY;
  double needed = fmin(tensors[result->id].needed_step, qf_tensor_width(result) / QF_PART_STEPS);
  return qf_interval_magnitude(step.factor) > 0 ? needed / qf_interval_magnitude(step.factor) : INFINITY;
}

QfStatus qf_find_raw_features(const QfNetwork *network, QfFineness *tensors) {
  const bool *is_raw = find_raw_tensors(network, tensors);
  QF_TRY(judge_layers(network, is_raw, tensors));
  for (size_t i = network->graph.nodes.count; i-- > 0;) {
    const QfNode *node = network->graph.nodes.items[i];
    QF_EACH_OPERAND (operand, node) {
      QfFineness *own = &tensors[operand->id];
      if (is_raw[operand->id]) own->needed_step = fmin(own->needed_step, step_needed_by(node, tensors));
    }
  }
  return QF_OK;
}
