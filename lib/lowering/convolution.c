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

// Linalg has no transposed convolution. The result's rows that lie a stride apart use the same rows of the weights, and
// so do its columns. So each such phase is a plain convolution of the input, and all are one with more channels.
typedef struct {
  int64_t stride[2], taps[2];  // Of each phase's window.
  int64_t count;
} Phases;

// From [outputs, height, width, inputs] to [phase and output, taps down, taps across, inputs], with the taps reversed.
static QfStatus split_weights(const QfBuilder *b, const Phases *phases, QfOperand *weights) {
  const QfExtent *sizes = weights->shape.axes;
  int64_t before[4] = {0}, after[4] = {0};
  QfExtents split = {6, {[2] = sizes[0], [5] = sizes[3]}};
  for (int i = 0; i < 2; i++) {
    after[1 + i] = phases->taps[i] * phases->stride[i] - sizes[1 + i].count;
    split.axes[i] = qf_fixed_extent(phases->stride[i]);
    split.axes[3 + i] = qf_fixed_extent(phases->taps[i]);
  }
  QF_TRY(qf_check_extents(&split));
  MlirValue padded = qf_pad(b, weights->value, before, after,
                            qf_number(b, qf_element_of(weights->value), (double)weights->format.zero_point));
  QfLoop loop = qf_loop_begin(b, &split);
  MlirValue at[4] = {qf_loop_index(&loop, 2)};
  for (int i = 0; i < 2; i++) {
    MlirValue tap = qf_arith_by(&loop.body, "muli", qf_loop_index(&loop, 3 + i), -phases->stride[i]);
    tap = qf_offset(&loop.body, tap, (phases->taps[i] - 1) * phases->stride[i]);
    at[1 + i] = qf_arith(&loop.body, "addi", tap, qf_loop_index(&loop, i));
  }
  at[3] = qf_loop_index(&loop, 5);
  weights->shape =
      (QfExtents){4, {qf_fixed_extent(phases->count * sizes[0].count), split.axes[3], split.axes[4], sizes[3]}};
  weights->value = qf_reshape(b, qf_loop_end(&loop, qf_extract(&loop.body, padded, at, 4)), &weights->shape);
  return QF_OK;
}

// Each phase has the same bias and scales.
static void repeat_channels(QfLowering *l, QfProducts *layer, int64_t times, QfExtent outputs) {
  QfFormat *format = &layer->weights.format;
  if (format->channels > 1) {
    double *scales = QF_NEW(l->arena, double, (size_t)(times * format->channels));
    for (int64_t i = 0; i < times * format->channels; i++) scales[i] = format->scales[i % format->channels];
    format->scales = scales;
    format->channels *= times;
  }
  if (!layer->bias.value.ptr) return;
  QfLoop loop = qf_loop_begin(l->b, &(QfExtents){2, {qf_fixed_extent(times), outputs}});
  layer->bias.value = qf_flatten(l->b, qf_loop_end(&loop, qf_loop_read(&loop, layer->bias.value)));
}

static MlirValue interleave_phases(const QfBuilder *b, const Phases *phases, MlirValue image) {
  QfExtents shape = qf_extents_of(b, image);
  QfExtents split = split_axis(split_axis(shape, 3, phases->stride[0]), 4, phases->stride[1]);
  for (int i = 0; i < 2; i++) shape.axes[1 + i].count *= phases->stride[i];
  shape.axes[3] = split.axes[5];
  return qf_reshape(b, qf_transpose(b, qf_reshape(b, image, &split), (int64_t[]){0, 1, 3, 2, 4, 5}), &shape);
}

static QfStatus convolve_transposed(QfLowering *l, QfProductOperands operands) {
  QfProducts layer;
  QfKernelWindow window;
  QfSlice wanted = {.strides = {1, 1, 1, 1}};
  QF_TRY(read_convolution(l, operands, &layer, &window));
  QF_TRY(read_transposed_shape(l, &layer, &wanted.shape));
  QF_TRY(qf_place_window(l, &wanted.shape, &window));
  QfOperand *input = &layer.input;
  if (input->shape.axes[3].count != layer.weights.shape.axes[3].count)
    return qf_error("the weights' channels do not fit the input's");

  Phases phases = {.count = 1};
  QfExtents sums = input->shape;
  int64_t before[4] = {0}, after[4] = {0};
  for (int i = 0; i < 2; i++) {
    if (window.output[i] != input->shape.axes[1 + i].count)
      return qf_error("the result's height or width does not fit the input's");
    int64_t end = window.before[i] + window.image[i], stride = phases.stride[i] = QF_MIN(window.stride[i], end);
    phases.taps[i] = (window.size[i] + stride - 1) / stride;
    phases.count *= stride;
    before[1 + i] = phases.taps[i] - 1 - window.before[i] / stride;
    after[1 + i] = (end - 1) / stride + 1 - window.output[i];
    sums.axes[1 + i].count += before[1 + i] + after[1 + i] - (phases.taps[i] - 1);
    wanted.offsets[1 + i] = window.before[i] % stride;
  }
  if (phases.count > 1 << 16) return qf_error("the strides are too long");
  QF_TRY(split_weights(l->b, &phases, &layer.weights));
  sums.axes[3] = layer.weights.shape.axes[0];
  QF_TRY(qf_check_extents(&sums));
  repeat_channels(l, &layer, phases.count, wanted.shape.axes[3]);
  input->value = qf_pad(l->b, input->value, before, after,
                        qf_number(l->b, input->format.storage, (double)input->format.zero_point));
  QF_TRY(finish(l, &layer, convolve(l->b, &layer, (int64_t[]){1, 1}, window.dilation, &sums)));
  l->result = interleave_phases(l->b, &phases, l->result);
  if (!mlirTypeEqual(mlirValueGetType(l->result), qf_tensor_of(&wanted.shape, l->format.storage)))
    l->result = qf_extract_slice(l->b, l->result, &wanted);
  return QF_OK;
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
