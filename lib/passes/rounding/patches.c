// Finds the inputs under a layer's window.
#include "passes/rounding/patches.h"

#include <math.h>

bool qf_patch_shape_of(const QfLayer *layer, QfPatchShape *out_shape) {
  *out_shape = (QfPatchShape){layer->inputs / layer->width, layer->width, .is_matrix = layer->is_matrix};
  QfTensorType result = qf_type_of(qf_result(layer->op, 0));
  for (int i = 0; i < 2 && !layer->is_matrix; i++) {
    if (!qf_layer_slide(layer, i + 1, &out_shape->slides[i])) return false;
    out_shape->result[i] = result.rank == 4 ? result.shape[i + 1] : -1;
  }
  return true;
}

static bool same_slide(const QfSlide *a, const QfSlide *b) {
  return a->taps == b->taps && a->stride == b->stride && a->dilation == b->dilation && a->pads == b->pads &&
         a->is_transposed == b->is_transposed;
}

bool qf_same_patch_shape(const QfPatchShape *a, const QfPatchShape *b) {
  return a->groups == b->groups && a->width == b->width && a->is_matrix == b->is_matrix &&
         same_slide(&a->slides[0], &b->slides[0]) && same_slide(&a->slides[1], &b->slides[1]) &&
         a->result[0] == b->result[0] && a->result[1] == b->result[1];
}

static int64_t result_size(const QfSlide *slide, int64_t input) {
  int64_t reach = slide->pads ? 1 : (slide->taps - 1) * slide->dilation + 1;
  if (slide->is_transposed) return slide->pads ? input * slide->stride : (input - 1) * slide->stride + reach;
  return input < reach ? 0 : (input - reach) / slide->stride + 1;
}

QfPatches qf_patches_in(const QfPatchShape *shape, const float *values, int rank, const int64_t *sizes) {
  QfPatches patches = {.shape = shape, .values = values};
  size_t elements = 1;
  for (int i = 0; i < rank; i++) elements *= (size_t)sizes[i];
  if (shape->is_matrix) patches.count = elements % shape->width ? 0 : elements / shape->width;
  if (shape->is_matrix || !elements || rank != 4 || (size_t)sizes[3] != shape->groups * shape->width) return patches;
  for (int i = 0; i < 2; i++) {
    const QfSlide *slide = &shape->slides[i];
    patches.input[i] = sizes[i + 1];
    // An operand gives a transposed convolution the size of its result.
    patches.result[i] =
        slide->is_transposed && shape->result[i] > 0 ? shape->result[i] : result_size(slide, sizes[i + 1]);
    patches.padding[i] = qf_slide_padding(slide, patches.input[i], patches.result[i]);
  }
  patches.count = (size_t)(sizes[0] * patches.result[0] * patches.result[1]);
  return patches;
}

// The index in the input that a tap meets at an index of the result, or -1.
static int64_t input_index(const QfPatches *patches, int axis, int64_t at, int64_t tap) {
  const QfSlide *slide = &patches->shape->slides[axis];
  int64_t offset = tap * slide->dilation - patches->padding[axis], index = at * slide->stride + offset;
  if (slide->is_transposed) index = (at - offset) % slide->stride ? -1 : (at - offset) / slide->stride;
  return index >= 0 && index < patches->input[axis] ? index : -1;
}

static float finite_or_zero(float value) { return fabsf(value) < INFINITY ? value : 0; }

// `pixel` is NULL for padding.
static void read_tap(const QfPatchShape *shape, const float *pixel, size_t columns, float *out) {
  for (size_t group = 0; group < shape->groups; group++)
    for (size_t i = 0; i < shape->width; i++)
      out[group * columns + i] = pixel ? finite_or_zero(pixel[group * shape->width + i]) : 0;
}

void qf_patch_read(const QfPatches *patches, size_t position, float *out_row) {
  const QfPatchShape *shape = patches->shape;
  if (shape->is_matrix) {
    read_tap(shape, patches->values + position * shape->width, shape->width, out_row);
    return;
  }
  int64_t x = (int64_t)position % patches->result[1], y = (int64_t)position / patches->result[1] % patches->result[0];
  int64_t image = (int64_t)position / patches->result[1] / patches->result[0];
  int64_t across = shape->slides[1].taps, taps = shape->slides[0].taps * across;
  for (int64_t tap = 0; tap < taps; tap++) {
    int64_t row = input_index(patches, 0, y, tap / across), column = input_index(patches, 1, x, tap % across);
    size_t pixel = (size_t)((image * patches->input[0] + row) * patches->input[1] + column);
    read_tap(shape, row < 0 || column < 0 ? NULL : patches->values + pixel * shape->groups * shape->width,
             (size_t)taps * shape->width, out_row + (size_t)tap * shape->width);
  }
}
