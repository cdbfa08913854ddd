// Finds the values that enter in their own units, and that the model itself brings to one size: with constants, or with
// the columns of its first layer.
#include "passes/accuracy/column_noise.h"
#include "passes/accuracy/fragile.h"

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

static QfStatus judge_reader(const QfNetwork *network, const QfNode *node, const QfTensor *input, QfFineness *own) {
  QfChannelStats features = qf_channel_stats(network, input->value);
  QfColumns columns;
  if (!qf_columns_of(node->op, features.count, &columns)) return QF_OK;
  QF_TRY(qf_scan_ranges(network->run->job, network->arena, &columns.scan, 1));
  double coarse = qf_affine_step(input->measured.range, 8), fine = qf_affine_step(input->measured.range, 16);
  if (qf_rounding_spoils_weights(features, &columns) || qf_rounding_spoils_input(features, &columns, fine))
    own->needed_step = 0;
  else if (qf_rounding_spoils_input(features, &columns, coarse))
    own->needed_step = fmin(own->needed_step, coarse / sqrt(QF_MAX_EXCESS_NOISE));
  else
    return QF_OK;
  own->is_unscaled = true;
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
  QF_EACH (node, &network->graph.nodes) {
    const QfTensor *input = qf_weighted_input(*node);
    if (input && is_raw[input->id] && qf_wanted_bits(*node) && qf_tensor_width(input) > 0)
      QF_TRY(judge_reader(network, *node, input, &tensors[input->id]));
  }
  for (size_t i = network->graph.nodes.count; i-- > 0;) {
    const QfNode *node = network->graph.nodes.items[i];
    QF_EACH_OPERAND (operand, node) {
      QfFineness *own = &tensors[operand->id];
      if (is_raw[operand->id]) own->needed_step = fmin(own->needed_step, step_needed_by(node, tensors));
    }
  }
  return QF_OK;
}
