// Reads a layer from its op's row, its operands, its types and its options.
#include "ops/layer.h"

#include <string.h>

#include "ir/attributes.h"

enum { MAX_SIDE = 1 << 20 };

static int64_t last_size(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  return type.rank > 0 ? type.shape[type.rank - 1] : -1;
}

QfLayerOperand qf_layer_operand(MlirOperation op, intptr_t index) {
  MlirValue read = qf_operand(op, index), narrow = qf_viewed(read, QF_VIEW_DEQUANTIZE);
  MlirValue stored = narrow.ptr ? narrow : read, wide = qf_viewed(stored, QF_VIEW_NARROWING);
  return (QfLayerOperand){index, read, stored, wide.ptr ? wide : stored, narrow.ptr != NULL};
}

bool qf_layer_of(MlirOperation op, QfLayer *out_layer) {
  const QfOpRow *row = qf_op_row(op);
  if (!row || !(row->traits & QF_FILTERS) || mlirOperationGetNumResults(op) != 1) return false;
  intptr_t at = __builtin_ctzll(row->weights);
  if (!qf_operand(op, row->input).ptr) return false;
  QfTensorType weights = qf_type_of(qf_operand(op, at));
  bool is_matrix = row->traits & QF_MATRIX, is_depthwise = row->channel_axis > 0;
  if (weights.rank != (is_matrix ? 2 : 4) || weights.count <= 0) return false;
  int64_t outputs = weights.shape[row->channel_axis], width = is_depthwise ? 1 : weights.shape[weights.rank - 1];
  int64_t inputs = is_matrix ? width : last_size(qf_operand(op, row->input));
  int64_t taps = is_matrix ? 1 : weights.shape[1] * weights.shape[2];
  if (inputs <= 0 || inputs % width || outputs % (inputs / width) || outputs * taps * width != weights.count ||
      last_size(qf_result(op, 0)) != outputs)
    return false;
  *out_layer = (QfLayer){.op = op,
                         .row = row,
                         .input = qf_layer_operand(op, row->input),
                         .weights = qf_layer_operand(op, at),
                         .bias = qf_layer_operand(op, row->bias),
                         .inputs = (size_t)inputs,
                         .outputs = (size_t)outputs,
                         .taps = (size_t)taps,
                         .width = (size_t)width,
                         .is_matrix = is_matrix,
                         .is_depthwise = is_depthwise,
                         .output_stride = (size_t)(is_depthwise ? 1 : taps * width),
                         .tap_stride = (size_t)(is_depthwise ? outputs : width)};
  return true;
}

QfPieceSource qf_layer_pieces(const QfLayer *layer, const QfConstant *weights) {
  size_t size = qf_layer_columns(layer);
  return (QfPieceSource){weights, layer->output_stride == size ? size : size * layer->outputs};
}

static bool is_size(int64_t size) { return size > 0 && size <= MAX_SIDE; }

bool qf_layer_slide(const QfLayer *layer, int axis, QfSlide *out_slide) {
  static const char *const strides[] = {"stride_h", "stride_w"};
  static const char *const dilations[] = {"dilation_h_factor", "dilation_w_factor"};
  *out_slide = (QfSlide){.taps = qf_type_of(layer->weights.read).shape[axis],
                         .stride = qf_as_int(qf_attr(layer->op, strides[axis - 1]), 1),
                         .dilation = qf_as_int(qf_attr(layer->op, dilations[axis - 1]), 1),
                         .pads = strcmp(qf_as_string(qf_attr(layer->op, "padding"), ""), "SAME") == 0,
                         .is_transposed = layer->row->input != 0};  // Its first operand is its result's shape.
  return is_size(out_slide->taps) && is_size(out_slide->stride) && is_size(out_slide->dilation);
}

int64_t qf_slide_padding(const QfSlide *slide, int64_t input, int64_t result) {
  int64_t windows = slide->is_transposed ? input : result, size = slide->is_transposed ? result : input;
  return slide->pads ? QF_MAX((windows - 1) * slide->stride + (slide->taps - 1) * slide->dilation + 1 - size, 0) / 2
                     : 0;
}

static double axis_share(const QfLayer *layer, int axis, int64_t tap) {
  QfTensorType input = qf_type_of(layer->input.read), result = qf_type_of(qf_result(layer->op, 0));
  QfSlide slide;
  if (!qf_layer_slide(layer, axis, &slide)) return 1;
  int64_t stride = slide.stride;
  if (input.rank != 4 || result.rank != 4 || !is_size(input.shape[axis]) || !is_size(result.shape[axis]))
    return slide.is_transposed ? 1 / (double)stride : 1;
  int64_t windows = (slide.is_transposed ? input : result).shape[axis],
          size = (slide.is_transposed ? result : input).shape[axis];
  int64_t start = tap * slide.dilation - qf_slide_padding(&slide, input.shape[axis], result.shape[axis]);
  int64_t first = start < 0 ? (stride - 1 - start) / stride : 0;
  int64_t end = start < size ? QF_MIN((size - 1 - start) / stride + 1, windows) : 0;
  return (double)QF_MAX(end - first, 0) / (double)result.shape[axis];
}

const double *qf_layer_tap_shares(QfArena *arena, const QfLayer *layer) {
  double *shares = QF_NEW(arena, double, layer->taps);
  int64_t columns = qf_type_of(layer->weights.read).shape[2];
  for (int64_t i = 0; i < (int64_t)layer->taps; i++)
    shares[i] = layer->is_matrix ? 1 : axis_share(layer, 1, i / columns) * axis_share(layer, 2, i % columns);
  return shares;
}
