// The geometry of a window that slides over the height and width of an NHWC image.
#ifndef QF_LOWERING_WINDOW_H
#define QF_LOWERING_WINDOW_H

#include "lowering/lowering.h"

// Each array holds the height, then the width.
typedef struct {
  int64_t size[2], dilation[2];  // Set by the caller.
  int64_t stride[2];
  int64_t image[2], output[2];
  int64_t before[2], after[2];  // Padding. There is never less of it after than before.
} QfKernelWindow;

// Completes the window from the op's strides and padding.
QfStatus qf_place_window(QfLowering *l, const QfExtents *image, QfKernelWindow *window);
// `image`'s shape with the window's output height and width.
QfExtents qf_window_output(const QfKernelWindow *window, const QfExtents *image);
// Pads or crops an image to exactly what the windows cover.
MlirValue qf_pad_for_window(const QfBuilder *b, const QfKernelWindow *window, MlirValue image, double fill);

#endif
