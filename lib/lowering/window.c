// Works out where a window lies, by LiteRT's rules for SAME and VALID padding.
#include "lowering/window.h"

#include <stdlib.h>
#include <string.h>

static int64_t span_of(const QfKernelWindow *window, int axis) {
  return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

// MediaPipe's custom ops hold the runtime's struct: the padding (1 is SAME, 2 VALID), then the strides across and down.
static QfStatus read_custom_placing(QfLowering *l, QfKernelWindow *window, bool *out_is_same) {
  uint32_t fields[3];
  const char *hex = strstr(qf_read_text(l, "custom_option"), "0x");
  if (!hex || strspn(hex + 2, "0123456789abcdefABCDEF") < 24) return qf_error("its options are too short");
  for (int i = 0; i < 3; i++)
    fields[i] = __builtin_bswap32((uint32_t)strtoul(qf_arena_copy(l->arena, hex + 2 + 8 * i, 8), NULL, 16));
  if ((fields[0] != 1 && fields[0] != 2) || !fields[1] || !fields[2] || (fields[1] | fields[2]) > INT32_MAX)
    return qf_error("its options hold no padding and strides");
  *out_is_same = fields[0] == 1;
  window->stride[0] = fields[2];
  window->stride[1] = fields[1];
  return QF_OK;
}

static QfStatus read_placing(QfLowering *l, QfKernelWindow *window, bool *out_is_same) {
  if (qf_is_custom(l->op)) return read_custom_placing(l, window, out_is_same);
  QF_TRY(qf_read_int(l, "stride_h", 1, &window->stride[0]));
  QF_TRY(qf_read_int(l, "stride_w", 1, &window->stride[1]));
  const char *padding = qf_as_string(qf_attr(l->op, "padding"), "");
  *out_is_same = !strcmp(padding, "SAME");
  return *out_is_same || !strcmp(padding, "VALID") ? QF_OK : qf_error("'padding' must be SAME or VALID");
}

QfStatus qf_place_window(QfLowering *l, const QfExtents *image, QfKernelWindow *window) {
  bool same = false;
  QF_TRY(read_placing(l, window, &same));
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

MlirValue qf_pad_for_window(const QfBuilder *b, const QfKernelWindow *window, MlirValue image, double fill) {
  image = crop(b, window, image);
  int64_t before[] = {0, window->before[0], window->before[1], 0}, after[] = {0, window->after[0], window->after[1], 0};
  return qf_pad(b, image, before, after, qf_number(b, qf_element_of(image), fill));
}
