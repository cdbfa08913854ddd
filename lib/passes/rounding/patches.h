// The rows that a layer's weights are multiplied with: for each position of its result, the inputs under its window.
#ifndef QF_PASSES_ROUNDING_PATCHES_H
#define QF_PASSES_ROUNDING_PATCHES_H

#include "ops/layer.h"

// A row is `groups` runs, each of all the taps of `width` input channels.
typedef struct {
  size_t groups, width;
  bool is_matrix;     // It has no window, and flattens its input into rows.
  QfSlide slides[2];  // Along the height and the width.
  int64_t result[2];  // The result's height and width; -1 if not known.
} QfPatchShape;

// False if the layer's options are out of range.
bool qf_patch_shape_of(const QfLayer *layer, QfPatchShape *out_shape);
bool qf_same_patch_shape(const QfPatchShape *a, const QfPatchShape *b);

// The rows in one value of a layer's input.
typedef struct {
  const QfPatchShape *shape;
  const float *values;
  size_t count;
  int64_t input[2], result[2], padding[2];
} QfPatches;

// There are none if the sizes do not fit the shape.
QfPatches qf_patches_in(const QfPatchShape *shape, const float *values, int rank, const int64_t *sizes);
// Padding, and values that are not finite, give zeros.
void qf_patch_read(const QfPatches *patches, size_t position, float *out_row);

#endif
