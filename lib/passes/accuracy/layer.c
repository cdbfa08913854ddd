// Reads the geometry of a convolution or a fully connected op from its row, its types and its options.
#include "passes/accuracy/layer.h"

#include <string.h>

enum { MAX_SIDE = 1 << 20 };

static int64_t last_size(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  return type.rank > 0 ? type.shape[type.rank - 1] : -1;
}

bool qf_layer_shape(const QfNode *node, QfLayerShape *out_shape) {
  const QfOpRow *row = node->row;
  if (!(row->integer & QF_FILTERS) || node->result_count != 1 || !node->results[0]) return false;
  size_t at = (size_t)__builtin_ctzll(row->weights);
  if (node->operand_count <= QF_MAX(at, (size_t)row->input) || !node->operands[at] || !node->operands[row->input])
    return false;
  QfTensorType weights = qf_type_of(node->operands[at]->value);
  bool is_matrix = row->runtime & QF_MATRIX, is_depthwise = row->channel_axis > 0;
  if (weights.rank != (is_matrix ? 2 : 4) || weights.count <= 0) return false;
  int64_t outputs = weights.shape[row->channel_axis], width = is_depthwise ? 1 : weights.shape[weights.rank - 1];
  int64_t inputs = is_matrix ? width : last_size(node->operands[row->input]->value);
  int64_t taps = is_matrix ? 1 : weights.shape[1] * weights.shape[2];
  if (inputs <= 0 || inputs % width || outputs % (inputs / width) || outputs * taps * width != weights.count ||
      last_size(node->results[0]->value) != outputs)
    return false;
  *out_shape = (QfLayerShape){.node = node,
                              .weights = at,
                              .inputs = (size_t)inputs,
                              .outputs = (size_t)outputs,
                              .taps = (size_t)taps,
                              .width = (size_t)width,
                              .is_matrix = is_matrix,
                              .output_stride = (size_t)(is_depthwise ? 1 : taps * width),
                              .tap_stride = (size_t)(is_depthwise ? outputs : width)};
  return true;
}

QfPieceSource qf_layer_pieces(const QfLayerShape *shape, const QfConstant *weights) {
  size_t size = shape->taps * shape->width;
  return (QfPieceSource){weights, shape->output_stride == size ? size : size * shape->outputs};
}

static bool is_size(int64_t size) { return size > 0 && size <= MAX_SIDE; }

// Along the height (1) or the width (2).
static double axis_share(const QfLayerShape *shape, int axis, int64_t tap) {
  static const char *const strides[] = {"stride_h", "stride_w"};
  static const char *const dilations[] = {"dilation_h_factor", "dilation_w_factor"};
  const QfNode *node = shape->node;
  QfTensorType input = qf_type_of(node->operands[node->row->input]->value),
               result = qf_type_of(node->results[0]->value);
  int64_t stride = qf_as_int(qf_attr(node->op, strides[axis - 1]), 1);
  int64_t dilation = qf_as_int(qf_attr(node->op, dilations[axis - 1]), 1);
  int64_t taps = qf_type_of(node->operands[shape->weights]->value).shape[axis];
  if (!is_size(stride) || !is_size(dilation) || !is_size(taps)) return 1;
  // A transposed convolution, whose first operand is a shape, slides its window over the result.
  bool is_transposed = node->row->input != 0;
  if (input.rank != 4 || result.rank != 4 || !is_size(input.shape[axis]) || !is_size(result.shape[axis]))
    return is_transposed ? 1 / (double)stride : 1;
  int64_t windows = (is_transposed ? input : result).shape[axis], size = (is_transposed ? result : input).shape[axis];
  bool pads = strcmp(qf_as_string(qf_attr(node->op, "padding"), ""), "SAME") == 0;
  int64_t before = pads ? QF_MAX((windows - 1) * stride + (taps - 1) * dilation + 1 - size, 0) / 2 : 0;
  int64_t start = tap * dilation - before;
  int64_t first = start < 0 ? (stride - 1 - start) / stride : 0;
  int64_t end = start < size ? QF_MIN((size - 1 - start) / stride + 1, windows) : 0;
  return (double)QF_MAX(end - first, 0) / (double)result.shape[axis];
}

const double *qf_tap_shares(QfArena *arena, const QfLayerShape *shape) {
  double *shares = QF_NEW(arena, double, shape->taps);
  int64_t columns = qf_type_of(shape->node->operands[shape->weights]->value).shape[2];
  for (int64_t i = 0; i < (int64_t)shape->taps; i++)
    shares[i] = shape->is_matrix ? 1 : axis_share(shape, 1, i / columns) * axis_share(shape, 2, i % columns);
  return shares;
}
