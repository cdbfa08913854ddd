// Lowers plain, grouped, depthwise and transposed convolutions to linalg's named ones.
#include <string.h>

#include "lowering/families.h"
#include "lowering/products.h"
#include "lowering/window.h"

// Sets the window's size from the weights, which are laid out as [outputs, height, width, inputs].
static QfStatus read_convolution(QfLowering *l, QfProductOperands operands, QfProducts *layer, QfKernelWindow *window) {
  operands.input_rank = operands.weights_rank = 4;
  *window = (QfKernelWindow){.dilation = {1, 1}};
  QF_TRY(qf_read_products(l, operands, layer));
  if (!l->format.is_float && layer->weights.format.bits != 8) return qf_error("the weights must have at most 8 bits");
  if (l->format.is_signed && layer->weights.format.zero_point)
    return qf_error("int8 weights must have a zero point of 0");
  if (!mlirShapedTypeHasStaticShape(mlirValueGetType(layer->weights.value)) ||
      !qf_extent_is_fixed(layer->input.shape.axes[3]))
    return qf_error("the weights' shape and the input's channels must be static");
  for (int i = 0; i < 2; i++) window->size[i] = layer->weights.shape.axes[1 + i].count;
  return QF_OK;
}

// Places the window, and pads the input with its real zero.
static QfStatus pad_input(QfLowering *l, QfProducts *layer, QfKernelWindow *window) {
  QF_TRY(qf_read_int(l, "dilation_h_factor", 1, &window->dilation[0]));
  QF_TRY(qf_read_int(l, "dilation_w_factor", 1, &window->dilation[1]));
  QF_TRY(qf_place_window(l, &layer->input.shape, window));
  layer->input.value = qf_pad_for_window(l->b, window, layer->input.value, (double)layer->input.format.zero_point);
  QfExtents padded = qf_extents_of(l->b, layer->input.value);
  return qf_check_extents(&padded);
}

static QfStatus output_shape(const QfProducts *layer, const QfKernelWindow *window, int channel_axis,
                             QfExtents *out_shape) {
  *out_shape = qf_window_output(window, &layer->input.shape);
  out_shape->axes[3] = layer->weights.shape.axes[channel_axis];
  return qf_check_extents(out_shape);
}

// The shape with one axis split in two, the first of which has `groups` elements.
static QfExtents split_axis(QfExtents shape, int axis, int64_t groups) {
  for (int i = shape.rank++; i > axis; i--) shape.axes[i] = shape.axes[i - 1];
  shape.axes[axis].count = groups;
  shape.axes[axis + 1].count /= groups;
  return shape;
}

static void split_operand(const QfBuilder *b, QfOperand *operand, int axis, int64_t groups) {
  operand->shape = split_axis(qf_extents_of(b, operand->value), axis, groups);
  operand->value = qf_reshape(b, operand->value, &operand->shape);
}

static MlirValue convolve(const QfBuilder *b, const QfProducts *layer, const int64_t *strides, const int64_t *dilations,
                          const QfExtents *shape) {
  return qf_contract(
      b, layer, (QfContraction){"linalg.conv_2d_nhwc_fhwc", "linalg.conv_2d_nhwc_fhwc_q", strides, dilations}, shape);
}

static MlirValue convolve_groups(const QfBuilder *b, QfProducts *layer, const QfKernelWindow *window,
                                 const QfExtents *shape, int64_t groups) {
  split_operand(b, &layer->input, 3, groups);
  split_operand(b, &layer->weights, 0, groups);
  QfExtents grouped = split_axis(*shape, 3, groups);
  QfContraction op = {"linalg.conv_2d_nhwgc_gfhwc", "linalg.conv_2d_nhwgc_gfhwc_q", window->stride, window->dilation};
  return qf_reshape(b, qf_contract(b, layer, op, &grouped), shape);
}

static QfStatus finish(QfLowering *l, const QfProducts *layer, MlirValue sums) {
  qf_finish_products(l, layer, sums, l->format.is_signed ? QF_REQUANTIZE_FIXED : QF_REQUANTIZE_FIXED_FROM_FLOAT32);
  return QF_OK;
}

QfStatus qf_lower_conv(QfLowering *l) {
  QfProducts layer;
  QfKernelWindow window;
  QfExtents shape;
  QF_TRY(read_convolution(l, (QfProductOperands){.input = 0, .weights = 1, .bias = 2}, &layer, &window));
  QF_TRY(pad_input(l, &layer, &window));
  QF_TRY(output_shape(&layer, &window, 0, &shape));
  int64_t channels = layer.input.shape.axes[3].count, per_group = layer.weights.shape.axes[3].count;
  int64_t groups = channels / per_group;
  if (channels % per_group || shape.axes[3].count % groups)
    return qf_error("the weights' channels do not fit the input's");
  if (groups > 1) return finish(l, &layer, convolve_groups(l->b, &layer, &window, &shape, groups));
  return finish(l, &layer, convolve(l->b, &layer, window.stride, window.dilation, &shape));
}

QfStatus qf_lower_depthwise_conv(QfLowering *l) {
  QfProducts layer;
  QfKernelWindow window;
  QfExtents shape;
  QF_TRY(read_convolution(l, (QfProductOperands){.input = 0, .weights = 1, .bias = 2, .channel_axis = 3}, &layer,
                          &window));
  QF_TRY(pad_input(l, &layer, &window));
  QF_TRY(output_shape(&layer, &window, 3, &shape));
  const QfExtent *sizes = layer.weights.shape.axes;
  int64_t channels = layer.input.shape.axes[3].count;
  if (sizes[0].count != 1 || sizes[3].count % channels) return qf_error("the weights' channels do not fit the input's");

  QfContraction op = {"linalg.depthwise_conv_2d_nhwc_hwc", "linalg.depthwise_conv_2d_nhwc_hwc_q", window.stride,
                      window.dilation};
  QfExtents filter = {3, {sizes[1], sizes[2], sizes[3]}}, sums = shape;
  if (sizes[3].count > channels) {
    op.plain = "linalg.depthwise_conv_2d_nhwc_hwcm";
    op.with_zero_points = "linalg.depthwise_conv_2d_nhwc_hwcm_q";
    filter = split_axis(filter, 2, channels);
    sums = split_axis(sums, 3, channels);
  }
  layer.weights.value = qf_reshape(l->b, layer.weights.value, &filter);
  return finish(l, &layer, qf_reshape(l->b, qf_contract(l->b, &layer, op, &sums), &shape));
}

// From operand 0, or from the result's type where the model computes that operand.
static QfStatus read_transposed_shape(QfLowering *l, const QfProducts *layer, QfExtents *out_shape) {
  *out_shape = layer->input.shape;
  out_shape->axes[3] = layer->weights.shape.axes[0];
  QfTensorType declared = qf_type_of(qf_result(l->op, 0));
  size_t count = 0;
  bool is_constant = qf_constant_ints(qf_operand(l->op, 0), declared.shape, 4, &count);
  if ((is_constant ? (int)count : declared.rank) != 4 || declared.shape[1] < 1 || declared.shape[2] < 1)
    return qf_error("the result must have rank 4, and a static height and width");
  for (int i = 1; i < 3; i++) out_shape->axes[i] = qf_fixed_extent(declared.shape[i]);
  return qf_check_extents(out_shape);
}

// Linalg has no transposed convolution. It equals a plain one, with the weights turned about, over an image in which
// the input's cells lie a stride apart among real zeros.
static QfStatus convolve_transposed(QfLowering *l, QfProductOperands operands) {
  QfProducts layer;
  QfKernelWindow window;
  QfExtents shape;
  QF_TRY(read_convolution(l, operands, &layer, &window));
  QF_TRY(read_transposed_shape(l, &layer, &shape));
  QF_TRY(qf_place_window(l, &shape, &window));
  QfOperand *input = &layer.input;
  if (input->shape.axes[3].count != layer.weights.shape.axes[3].count)
    return qf_error("the weights' channels do not fit the input's");

  QfExtents spread = input->shape;
  QfSlice cells = {.shape = input->shape, .strides = {1, window.stride[0], window.stride[1], 1}};
  for (int i = 0; i < 2; i++) {
    if (window.output[i] != input->shape.axes[1 + i].count)
      return qf_error("the result's height or width does not fit the input's");
    spread.axes[1 + i].count = window.image[i] + window.size[i] - 1;
    cells.offsets[1 + i] = window.size[i] - 1 - window.before[i];
  }
  QF_TRY(qf_check_extents(&spread));
  MlirValue zeros = qf_filled(l->b, &spread, input->format.storage, (double)input->format.zero_point);
  input->value = qf_insert_slice(l->b, input->value, zeros, &cells);
  QfSlice turned = {layer.weights.shape, {0, window.size[0] - 1, window.size[1] - 1, 0}, {1, -1, -1, 1}};
  layer.weights.value = qf_gather_slice(l->b, layer.weights.value, &turned);
  return finish(l, &layer, convolve(l->b, &layer, (int64_t[]){1, 1}, window.dilation, &shape));
}

QfStatus qf_lower_transpose_conv(QfLowering *l) {
  return convolve_transposed(l, (QfProductOperands){.input = 2, .weights = 1, .bias = 3});
}

// XNNPACK has a kernel for this one custom op, so models that use it run in LiteRT.
QfStatus qf_lower_custom(QfLowering *l) {
  const char *code = qf_as_string(qf_attr(l->op, "custom_code"), "");
  if (strcmp(code, "Convolution2DTransposeBias") != 0) return qf_error("there is no lowering for this op, '%s'", code);
  return convolve_transposed(l, (QfProductOperands){.input = 0, .weights = 1, .bias = 2});
}
