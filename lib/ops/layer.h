// The one view of a layer: where an op's input, weights and bias come from, and which weight joins which channels.
#ifndef QF_OPS_LAYER_H
#define QF_OPS_LAYER_H

#include "constants/pieces.h"
#include "ops/table.h"
#include "ops/views.h"

// An operand on its way to its op: source -> quantize or cast -> stored -> dequantize -> read. Where a step is missing,
// its two ends are one value. All are null for an absent operand.
typedef struct {
  intptr_t index;
  MlirValue read;
  MlirValue stored;  // What a file holds, if the source is a constant.
  MlirValue source;
  bool is_dequantized;
} QfLayerOperand;

// Takes any operand of any op.
QfLayerOperand qf_layer_operand(MlirOperation op, intptr_t index);
// Whether its source is a constant op, of any contents.
static inline bool qf_is_from_constant(QfLayerOperand operand) {
  return qf_is_constant_op(qf_producer(operand.source));
}
// What the operand was dequantized from, or null.
static inline MlirValue qf_dequantized_from(QfLayerOperand operand) {
  return operand.is_dequantized ? operand.stored : (MlirValue){0};
}

// A convolution or a fully connected op. Each output channel is a row of weights: at each tap of its window, it sums
// `width` neighbouring input channels. The operands are as they were when the layer was read.
typedef struct {
  MlirOperation op;
  const QfOpRow *row;
  QfLayerOperand input, weights, bias;
  size_t inputs, outputs, taps, width;
  bool is_matrix, is_depthwise;
  size_t output_stride, tap_stride;  // Between weights; those of one output and tap are adjacent.
} QfLayer;

// False for any other op, and for one whose shapes do not fit together. The elements may have any type.
bool qf_layer_of(MlirOperation op, QfLayer *out_layer);

// The weights of one output.
static inline size_t qf_layer_columns(const QfLayer *layer) { return layer->taps * layer->width; }
// The first of the input channels that an output sums.
static inline size_t qf_layer_first_input(const QfLayer *layer, size_t output) {
  return output / (layer->outputs / (layer->inputs / layer->width)) * layer->width;
}

// How a convolution's window slides along one axis. A transposed one slides it over its result.
typedef struct {
  int64_t taps, stride, dilation;
  bool pads, is_transposed;
} QfSlide;

// Along the height (1) or the width (2). False if an option is out of range.
bool qf_layer_slide(const QfLayer *layer, int axis, QfSlide *out_slide);
// The padding before the first element, given the sizes of the input and the result along that axis.
int64_t qf_slide_padding(const QfSlide *slide, int64_t input, int64_t result);
// For each tap, the share of the result's positions at which it meets an input and not padding. In the arena.
const double *qf_layer_tap_shares(QfArena *arena, const QfLayer *layer);

// For `qf_for_each_piece`: pieces of the weights that hold whole outputs.
QfPieceSource qf_layer_pieces(const QfLayer *layer, const QfConstant *weights);

typedef struct {
  size_t first, end;
} QfOutputSpan;

// The outputs in such a piece.
static inline QfOutputSpan qf_layer_outputs_in(const QfLayer *layer, const QfConstantPiece *piece) {
  size_t columns = qf_layer_columns(layer);
  return (QfOutputSpan){piece->first / columns, (piece->first + piece->count) / columns};
}
// Where in the piece the weights of an output and a tap start.
static inline size_t qf_layer_offset_in(const QfLayer *layer, const QfConstantPiece *piece, size_t output, size_t tap) {
  return output * layer->output_stride + tap * layer->tap_stride - piece->first;
}

#endif
