// Works out where a window lies, by LiteRT's rules for SAME and VALID padding.
#include "lowering/window.h"

#include <string.h>

static int64_t span_of(const QfKernelWindow *window, int axis) {
  return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

QfStatus qf_place_window(QfLowering *l, const QfExtents *image, QfKernelWindow *window) {
  QF_TRY(qf_read_int(l, "stride_h", 1, &window->stride[0]));
  QF_TRY(qf_read_int(l, "stride_w", 1, &window->stride[1]));
  const char *padding = qf_as_string(qf_attr(l->op, "padding"), "");
  bool same = !strcmp(padding, "SAME");
  if (!same && strcmp(padding, "VALID") != 0) return qf_error("'padding' must be SAME or VALID");
  for (int i = 0; i < 2; i++) {
    if (!qf_extent_is_fixed(image->axes[1 + i]) || window->size[i] < 1)
      return qf_error("the height and width of the image and of the window must be static");
    int64_t length = image->axes[1 + i].count, span = span_of(window, i);
    if (span > (same ? INT32_MAX : length))
      return qf_error("the window does not fit the image, so the result is empty");
    window->image[i] = length;
    window->output[i] = (length - (same ? 1 : span)) / window->stride[i] + 1;
    int64_t total = QF_MAX((window->output[i] - 1) * window->stride[i] + span - length, 0);
    window->before[i] = total / 2;
    window->after[i] = total - total / 2;
  }
  return QF_OK;
}

QfExtents qf_window_output(const QfKernelWindow *window, const QfExtents *image) {
  QfExtents shape = *image;
  for (int i = 0; i < 2; i++) shape.axes[1 + i] = qf_fixed_extent(window->output[i]);
  return shape;
}

// Cuts off the rows and columns that no window reaches. IREE miscompiles a pool whose image has them.
static MlirValue crop(const QfBuilder *b, const QfKernelWindow *window, MlirValue image) {
  QfSlice reached = {.shape = qf_extents_of(b, image), .strides = {1, 1, 1, 1}};
  bool shrinks = false;
  for (int i = 0; i < 2; i++) {
    int64_t end = (window->output[i] - 1) * window->stride[i] + span_of(window, i) - window->before[i];
    reached.shape.axes[1 + i].count = QF_MIN(end, window->image[i]);
    shrinks |= end < window->image[i];
  }
  return shrinks ? qf_extract_slice(b, image, &reached) : image;
}

MlirValue qf_pad_for_window(const QfBuilder *b, const QfKernelWindow *window, MlirValue image, int64_t fill) {
  image = crop(b, window, image);
  int64_t before[] = {0, window->before[0], window->before[1], 0}, after[] = {0, window->after[0], window->after[1], 0};
  return qf_pad(b, image, before, after, qf_int(b, qf_element_of(image), fill));
}
