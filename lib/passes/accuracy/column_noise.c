// Estimates what rounding does to a layer whose input features differ in size.
#include "passes/accuracy/column_noise.h"

// Rounding may always add this share of the power of a layer's result, which leaves it 27 dB.
#define MAX_NOISE 0.002
// The root mean square of a column of weights, over its largest.
#define TYPICAL_WEIGHT 0.4

bool qf_columns_of(MlirOperation op, size_t features, QfColumns *out_columns) {
  const QfOpRow *row = qf_op_row(op);
  uint64_t operands = row && !(row->traits & QF_LOOKS_UP) ? row->weights & ~QF_OPERAND(row->input) : 0;
  if (!operands || !features) return false;
  intptr_t at = __builtin_ctzll(operands);
  if (!qf_operand(op, at).ptr) at++;  // An LSTM may lack its input gate.
  QfConstant weights;
  if (!qf_operands_have(operands, at) || !qf_is_f32(qf_operand(op, at)) ||
      !qf_constant_of(qf_operand(op, at), &weights) || weights.type.rank < 2 || weights.type.count < 1)
    return false;
  int last = weights.type.rank - 1, outputs = qf_channel_axis(row, op, at);
  // A depthwise convolution is the only filter with its outputs last, and each has one input.
  int axis = outputs == last && !(row->traits & QF_FILTERS) ? last - 1 : last;
  *out_columns = (QfColumns){{weights, .axis = axis}, .share_scales = axis != outputs};
  size_t count = (size_t)weights.type.shape[axis];
  return out_columns->share_scales ? count % features == 0 : count == features;
}

// Rounding errs by step^2 / 12 on average, but a value close to zero by no more than its own size.
static double rounding_noise(double step, double mean_square) { return fmin(step * step / 12, mean_square); }

// With a `step` of 0 it is the weights that are rounded.
static bool is_spoiled(QfChannelStats features, const QfRangeScan *columns, double step) {
  double signal = 0, noise = 0, even_noise = 0;
  for (size_t i = 0; i < columns->channels; i++) {
    QfChannel feature = features.items[i % features.count];
    double largest = columns->magnitudes[i], gain = TYPICAL_WEIGHT * largest * TYPICAL_WEIGHT * largest;
    double variance = feature.mean_square - feature.mean * feature.mean;
    double width = (double)feature.range.max - feature.range.min;
    if (variance <= 0 || width == 0) continue;
    signal += gain * variance;
    if (step > 0) {
      noise += gain * rounding_noise(step, feature.mean_square);
      even_noise += gain * rounding_noise(width / 255, INFINITY);
    } else {
      noise += variance * rounding_noise(columns->largest / 127.0, gain);
      even_noise += variance * rounding_noise(largest / 127, INFINITY);
    }
  }
  return noise > MAX_NOISE * signal && noise > QF_MAX_EXCESS_NOISE * even_noise;
}

bool qf_rounding_spoils_weights(QfChannelStats features, const QfColumns *columns) {
  return columns->share_scales && is_spoiled(features, &columns->scan, 0);
}

bool qf_rounding_spoils_input(QfChannelStats features, const QfColumns *columns, double step) {
  return step > 0 && is_spoiled(features, &columns->scan, step);
}
