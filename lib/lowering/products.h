// What convolutions and matrix products share: a sum of products in one named op, then bias, rescaling and clamping.
#ifndef QF_LOWERING_PRODUCTS_H
#define QF_LOWERING_PRODUCTS_H

#include "lowering/lowering.h"

// uint8 operands are shifted to int8 when they are read, since linalg's named ops sign-extend. With a float input,
// quantized weights become floats: the hybrid kernels would round the input too, each in its own way.
typedef struct {
  QfOperand input, weights, bias;
  MlirType sum_type;
  QfBounds bounds;
} QfProducts;

// Which operand is which, and the weights' axis of output channels. -1 is none.
typedef struct {
  int input, weights, bias;
  int input_rank, weights_rank, channel_axis;
} QfProductOperands;

QfStatus qf_read_products(QfLowering *l, QfProductOperands operands, QfProducts *out_layer);

// The named op for zero points of zero, and the one that subtracts them.
typedef struct {
  const char *plain, *with_zero_points;
  const int64_t *strides, *dilations;
} QfContraction;

// The sums of products of the layer's input and weights, once the caller has arranged those for the named op.
MlirValue qf_contract(const QfBuilder *b, const QfProducts *layer, QfContraction contraction, const QfExtents *shape);

typedef enum {
  QF_REQUANTIZE_FIXED,               // Fixed point, from the scales in float64.
  QF_REQUANTIZE_FIXED_FROM_FLOAT32,  // The same, but the input's and weights' scales are multiplied in float32.
  QF_REQUANTIZE_FLOAT64,
} QfRequantization;

// Sets the result from sums whose last axis is the output channels.
void qf_finish_products(QfLowering *l, const QfProducts *layer, MlirValue sums, QfRequantization requantization);

#endif
