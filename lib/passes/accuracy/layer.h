// One view of the convolutions and the fully connected op: which weight joins which input and output channel.
#ifndef QF_PASSES_ACCURACY_LAYER_H
#define QF_PASSES_ACCURACY_LAYER_H

#include "constants/pieces.h"
#include "passes/static/graph.h"

// Each output sums, at each tap of its window, `width` neighbouring input channels.
typedef struct {
  const QfNode *node;
  size_t weights;  // The operand.
  size_t inputs, outputs, taps, width;
  bool is_matrix;
  size_t output_stride, tap_stride;  // Between weights; those of one output and tap are adjacent.
} QfLayerShape;

// False for any other op, and for one whose types do not fit together.
bool qf_layer_shape(const QfNode *node, QfLayerShape *out_shape);

static inline size_t qf_first_input(const QfLayerShape *shape, size_t output) {
  return output / (shape->outputs / (shape->inputs / shape->width)) * shape->width;
}

// For `qf_for_each_piece`: pieces that hold whole outputs.
QfPieceSource qf_layer_pieces(const QfLayerShape *shape, const QfConstant *weights);

typedef struct {
  size_t first, end;
} QfOutputSpan;

// The outputs in such a piece.
static inline QfOutputSpan qf_piece_outputs(const QfLayerShape *shape, const QfConstantPiece *piece) {
  size_t size = shape->taps * shape->width;
  return (QfOutputSpan){piece->first / size, (piece->first + piece->count) / size};
}
// Where in the piece the weights of an output and a tap start.
static inline size_t qf_piece_offset(const QfLayerShape *shape, const QfConstantPiece *piece, size_t output,
                                     size_t tap) {
  return output * shape->output_stride + tap * shape->tap_stride - piece->first;
}

// For each tap, the share of the result's positions at which it meets an input and not padding. In the arena.
const double *qf_tap_shares(QfArena *arena, const QfLayerShape *shape);

#endif
