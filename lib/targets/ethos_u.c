// Arm's Ethos-U: LiteRT Micro, and the ops that Vela puts on an Ethos-U55 or U65. The U85 takes all of those too.
#include "constants/constant.h"
#include "targets/stored_type.h"
#include "targets/support.h"

#define INTEGER (I8 | U8 | I16)
#define OP(name) {name, .types = INTEGER}
#define FIXED(name, operands) {name, .types = INTEGER, .constants = (operands)}

// From `vela --supported-ops-report`. Sorted by name.
// clang-format off
static const QfOpSupport ops[] = {
    OP("tfl.abs"),
    OP("tfl.add"),
    {"tfl.arg_max", .types = I8 | U8},
    OP("tfl.average_pool_2d"),
    {"tfl.batch_matmul", .types = I8},
    OP("tfl.concatenation"),
    FIXED("tfl.conv_2d", QF_OPERANDS(1, 2)),
    OP("tfl.custom"),
    FIXED("tfl.depthwise_conv_2d", QF_OPERANDS(1, 2)),
    {"tfl.elu", .types = I8},
    OP("tfl.expand_dims"),
    FIXED("tfl.fully_connected", QF_OPERAND(2)),
    OP("tfl.hard_swish"),
    OP("tfl.leaky_relu"),
    OP("tfl.logistic"),
    OP("tfl.max_pool_2d"),
    OP("tfl.maximum"),
    FIXED("tfl.mean", QF_OPERAND(1)),
    OP("tfl.minimum"),
    FIXED("tfl.mirror_pad", QF_OPERAND(1)),
    OP("tfl.mul"),
    OP("tfl.pack"),
    OP("tfl.pad"),
    FIXED("tfl.padv2", QF_OPERAND(2)),
    OP("tfl.prelu"),
    OP("tfl.quantize"),
    OP("tfl.reduce_max"),
    OP("tfl.reduce_min"),
    OP("tfl.relu"),
    OP("tfl.relu6"),
    OP("tfl.reshape"),
    OP("tfl.resize_bilinear"),
    OP("tfl.resize_nearest_neighbor"),
    OP("tfl.rsqrt"),
    FIXED("tfl.slice", QF_OPERANDS(1, 2)),
    OP("tfl.softmax"),
    {"tfl.split", .types = INTEGER, .data = 1},
    OP("tfl.split_v"),
    OP("tfl.squared_difference"),
    OP("tfl.squeeze"),
    OP("tfl.strided_slice"),
    OP("tfl.sub"),
    OP("tfl.sum"),
    OP("tfl.tanh"),
    OP("tfl.transpose"),
    {"tfl.transpose_conv", .types = INTEGER, .data = 2, .constants = QF_OPERAND(1) | QF_OPERAND(3)},
    OP("tfl.unidirectional_sequence_lstm"),
    OP("tfl.unpack"),
};
// clang-format on

enum { MAX_STRIDE = 3, MAX_PADDED_WINDOW = 8, MAX_WINDOW_HEIGHT = 256, MAX_DEPTH = 127, MAX_AVERAGED = 4096 };
enum { MAX_AREA = 1 << 16 };
enum { BATCH, HEIGHT, WIDTH, DEPTH, IMAGE_RANK };

static int64_t option(const QfKernelCall *call, const char *name) { return qf_as_int(qf_attr(call->op, name), 1); }
static bool strides_far(const QfKernelCall *call) { return qf_call_stride(call) > MAX_STRIDE; }

// Vela takes the last four axes for those of an image.
static int64_t size_of(QfTensorType type, int image_axis) {
  int axis = image_axis + type.rank - IMAGE_RANK;
  return axis < 0 ? 1 : type.shape[axis];
}

// SAME adds nothing where the windows end with the image.
static bool is_padded(const QfKernelCall *call) {
  static const char *const names[][2] = {{"stride_h", "filter_height"}, {"stride_w", "filter_width"}};
  QfTensorType input = qf_call_type(call, 0), filter = qf_call_type(call, 1),
               result = qf_type_of(qf_result(call->op, 0));
  for (int axis = HEIGHT; axis <= WIDTH && qf_call_option_is(call, "padding", "SAME"); axis++) {
    double window = (double)(filter.element.ptr ? size_of(filter, axis) : option(call, names[axis - HEIGHT][1]));
    double reach = (double)(size_of(result, axis) - 1) * (double)option(call, names[axis - HEIGHT][0]) + window;
    if (reach > (double)size_of(input, axis)) return true;
  }
  return false;
}

// The axes that operand 1 lists, as a set of an image's.
static unsigned listed_axes(const QfKernelCall *call) {
  int64_t axes[QF_MAX_TENSOR_RANK];
  size_t count = 0;
  unsigned set = 0;
  if (!qf_constant_ints(qf_operand(call->op, 1), axes, QF_COUNT(axes), &count)) return 0;
  for (size_t i = 0; i < count; i++) {
    int64_t from_end = axes[i] < 0 ? axes[i] : axes[i] - qf_call_type(call, 0).rank;
    if (from_end < 0 && from_end >= -IMAGE_RANK) set |= 1U << (IMAGE_RANK + from_end);
  }
  return set;
}

static bool strides_far_with_gaps(const QfKernelCall *call) {
  return strides_far(call) &&
         (is_padded(call) || option(call, "dilation_h_factor") > 1 || option(call, "dilation_w_factor") > 1);
}

static bool has_large_padded_window(const QfKernelCall *call) {
  return is_padded(call) && QF_MAX(option(call, "filter_height"), option(call, "filter_width")) > MAX_PADDED_WINDOW;
}

static bool has_huge_window(const QfKernelCall *call) {
  int64_t height = option(call, "filter_height");
  return height > MAX_WINDOW_HEIGHT || (double)height * (double)option(call, "filter_width") > MAX_AREA;
}

static bool searches_far(const QfKernelCall *call) {
  return listed_axes(call) != 1U << DEPTH || size_of(qf_call_type(call, 0), DEPTH) > MAX_DEPTH;
}

static bool has_batch(const QfKernelCall *call) { return size_of(qf_call_type(call, 0), BATCH) > 1; }

static bool averages_depth_of_image(const QfKernelCall *call) {
  QfTensorType type = qf_call_type(call, 0);
  return listed_axes(call) >> DEPTH & 1 && size_of(type, HEIGHT) > 1 && size_of(type, WIDTH) > 1 &&
         size_of(type, DEPTH) > 1;
}

static bool averages_long_axis(const QfKernelCall *call) {
  for (int axis = 0; axis < IMAGE_RANK; axis++)
    if (listed_axes(call) >> axis & 1 && size_of(qf_call_type(call, 0), axis) > MAX_AVERAGED) return true;
  return false;
}

static bool resizes_unevenly(const QfKernelCall *call) {
  QfTensorType from = qf_call_type(call, 0), to = qf_type_of(qf_result(call->op, 0));
  if (size_of(from, HEIGHT) == 1 && size_of(from, WIDTH) == 1) return false;
  int64_t corner = qf_as_bool(qf_attr(call->op, "align_corners"), false);
  for (int64_t factor = 1; factor <= 8; factor *= 2) {
    bool fits = true;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
      bool is_line = size_of(from, axis) == 1 && size_of(to, axis) == 1;
      fits &=
          is_line || (double)(size_of(from, axis) - corner) * (double)factor == (double)(size_of(to, axis) - corner);
    }
    if (fits) return false;
  }
  return true;
}

static bool centres_pixels_past_double(const QfKernelCall *call) {
  QfTensorType from = qf_call_type(call, 0), to = qf_type_of(qf_result(call->op, 0));
  int axis = size_of(from, HEIGHT) > 1 ? HEIGHT : WIDTH;
  return qf_as_bool(qf_attr(call->op, "half_pixel_centers"), false) && size_of(from, axis) > 1 &&
         size_of(to, axis) / size_of(from, axis) > 2;
}

static bool has_many_rows(const QfKernelCall *call) {
  QfTensorType type = qf_call_type(call, 0);
  return (double)size_of(type, HEIGHT) * (double)size_of(type, WIDTH) > MAX_AREA;
}

static bool skips_channels(const QfKernelCall *call) {
  int64_t steps[IMAGE_RANK];
  size_t count;
  if (!qf_constant_ints(qf_operand(call->op, 3), steps, QF_COUNT(steps), &count) || !count) return false;
  return steps[count - 1] > 1 || (count == IMAGE_RANK && steps[BATCH] > 1);
}

static bool has_odd_upward_strides(const QfKernelCall *call) {
  if (qf_call_stride(call) > 2) return true;
  int unit = option(call, "stride_h") == 1 ? HEIGHT : WIDTH;
  return option(call, "stride_h") != option(call, "stride_w") &&
         (size_of(qf_call_type(call, 1), unit) > 1 || size_of(qf_call_type(call, 2), unit) > 1);
}

static bool has_odd_upward_size(const QfKernelCall *call) {
  QfTensorType filter = qf_call_type(call, 1), input = qf_call_type(call, 2),
               result = qf_type_of(qf_result(call->op, 0));
  if (filter.rank != IMAGE_RANK || input.count < 1 || input.rank != IMAGE_RANK || result.rank != IMAGE_RANK)
    return false;
  for (int axis = HEIGHT; axis <= WIDTH; axis++) {
    int64_t stride = option(call, axis == HEIGHT ? "stride_h" : "stride_w");
    if (stride < 1 || stride > MAX_STRIDE || result.shape[axis] < 0) return false;
    int64_t margin = qf_call_option_is(call, "padding", "SAME") ? 0 : QF_MAX(filter.shape[axis] - stride, 0);
    if (result.shape[axis] - margin != input.shape[axis] * stride) return true;
  }
  return false;
}

static bool has_computed_weights(const QfKernelCall *call) { return qf_is_computed(qf_operand(call->op, 1)); }

static bool is_not_from_vela(const QfKernelCall *call) { return !qf_call_option_is(call, "custom_code", "ethos-u"); }

static const char far_with_gaps[] = "the NPU takes a stride above 3 only with no padding or dilation";
static const char huge[] = "the NPU's window is at most 256 high, and has at most 65,536 values" QF_UNTRIED;

// clang-format off
static const QfKernelFault refusals[] = {
    {"tfl.arg_max", 0, QF_WRONG, searches_far, "the NPU searches only the last axis, of at most 127 values"},
    {"tfl.average_pool_2d", 0, QF_WRONG, strides_far_with_gaps, far_with_gaps},
    {"tfl.average_pool_2d", 0, QF_WRONG, has_large_padded_window, "with padding, the NPU's window is at most 8 by 8"},
    {"tfl.average_pool_2d", 0, QF_WRONG, has_huge_window, huge},
    {"tfl.conv_2d", 0, QF_WRONG, strides_far_with_gaps, far_with_gaps},
    {"tfl.custom", 0, QF_WRONG, is_not_from_vela, "the NPU runs no custom op but Vela's own" QF_UNTRIED},
    {"tfl.depthwise_conv_2d", 0, QF_WRONG, strides_far, "the NPU's depthwise stride is at most 3"},
    {"tfl.fully_connected", QF_INT16, QF_WRONG, has_computed_weights, "beside int16, the NPU needs constant weights" QF_UNTRIED},
    {"tfl.max_pool_2d", 0, QF_WRONG, strides_far_with_gaps, far_with_gaps},
    {"tfl.max_pool_2d", 0, QF_WRONG, has_huge_window, huge},
    {"tfl.mean", 0, QF_WRONG, has_batch, "the NPU averages only a batch of 1"},
    {"tfl.mean", 0, QF_WRONG, averages_depth_of_image, "the NPU does not average the channels of an image"},
    {"tfl.mean", 0, QF_WRONG, averages_long_axis, "the NPU averages at most 4,096 values along an axis"},
    {"tfl.resize_*", 0, QF_WRONG, resizes_unevenly, "the NPU enlarges only 2, 4 or 8 times"},
    {"tfl.resize_bilinear", 0, QF_WRONG, centres_pixels_past_double, "with half_pixel_centers, the NPU only doubles"},
    {"tfl.softmax", 0, QF_WRONG, has_many_rows, "the NPU takes at most 65,536 rows" QF_UNTRIED},
    {"tfl.strided_slice", 0, QF_WRONG, qf_call_steps_back, "the NPU's slice does not step backwards"},
    {"tfl.strided_slice", 0, QF_WRONG, skips_channels, "the NPU's slice skips only rows and columns"},
    {"tfl.transpose_conv", 0, QF_WRONG, has_odd_upward_strides, "the NPU needs a stride of 1 or 2 in both directions"},
    {"tfl.transpose_conv", 0, QF_WRONG, has_odd_upward_size, "the NPU needs a result of the input's size times the stride"},
};
// clang-format on

static const QfTarget npu = {"npu", .title = "the NPU", QF_TARGET_LIST(ops, ops), QF_TARGET_LIST(faults, refusals)};

static bool feeds_far_convolution(MlirValue value) {
  if (!value.ptr) return false;
  QF_EACH_USE (use, value) {
    MlirOperation reader = mlirOpOperandGetOwner(use);
    if (qf_op_is(reader, "tfl.conv_2d") && strides_far(&(QfKernelCall){.op = reader})) return true;
    if (qf_op_is(reader, "quantfork.stats") && feeds_far_convolution(qf_result(reader, 0))) return true;
  }
  return false;
}

static bool pads_far_convolution(const QfKernelCall *call) { return feeds_far_convolution(qf_result(call->op, 0)); }

#define STOPS(name) {name, 0, QF_WRONG, NULL, "Vela 5.2 stops on this op; for an Ethos-U85, use --target micro"}

// clang-format off
static const QfKernelFault faults[] = {
    STOPS("tfl.equal"), STOPS("tfl.greater*"), STOPS("tfl.less*"), STOPS("tfl.not_equal"), STOPS("tfl.select_v2"),
    {"tfl.pad*", 0, QF_WRONG, pads_far_convolution, "Vela 5.2 stops on a pad before a convolution with a stride above 3"},
    {"tfl.prelu", QF_INT16, QF_WRONG, NULL, "Vela stops on an int16 PRELU, whose slopes are int8"},
};
// clang-format on

static const char *scheme_fault(int weight_bits, int activation_bits, bool is_hybrid) {
  (void)is_hybrid;
  if (activation_bits && weight_bits == 8) return NULL;
  return "its NPU takes only integer activations with int8 weights; use --scheme int8 or int16x8";
}

const QfTarget qf_target_ethos_u = {
    "ethos-u",
    .title = "Ethos-U",
    .base = &qf_target_micro,
    .accelerator = &npu,
    .runtime = QF_RUNTIME_MICRO,
    .scheme_fault = scheme_fault,
    // By Vela's estimates for an Ethos-U55-128, a mean takes 0.75 cycles more for each value than a pool, and small
    // networks get about 30 multiply-adds done in a cycle.
    .mean_cost = 22,
    QF_TARGET_LIST(faults, faults),
};
