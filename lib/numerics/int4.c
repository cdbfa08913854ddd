// The scales that the int4 search tries.
#include "numerics/int4.h"

#include "numerics/kernels.h"

static QfScaleCandidates spread(float largest, float smallest, bool block_precision) {
  QfScaleCandidates candidates = {.block_precision = block_precision};
  for (int i = 0; i < QF_SCALE_CANDIDATES; i++) {
    candidates.factors[i] = largest + (smallest - largest) * ((float)i / (QF_SCALE_CANDIDATES - 1));
  }
  return candidates;
}

void qf_search_block_scales(const float *values, const float *importance, size_t blocks, size_t block_size,
                            QfFloat16 *out_scales) {
  // A few values gain more from a grid that happens to pass near them, even a coarser one, than from clipping.
  QfScaleCandidates candidates = spread(1.1875f, 0.703125f, true);
  const QfKernelTable *kernels = qf_kernels();
  for (size_t block = 0, at = 0; block < blocks; block++, at += block_size) {
    float scale = kernels->best_int4_scale(values + at, importance ? importance + at : NULL, block_size, &candidates);
    out_scales[block] = qf_float16_from_float(scale);
  }
}

float qf_search_channel_scale(const float *values, const float *importance, size_t count) {
  // Many values gain from clipping their few largest.
  QfScaleCandidates candidates = spread(1.046875f, 0.3203125f, false);
  return qf_kernels()->best_int4_scale(values, importance, count, &candidates);
}

bool qf_fits_block_scales(float magnitude) {
  const float least_scale = 16 * QF_FLOAT16_STEP;
  return magnitude == 0 || (magnitude >= QF_INT4_MAX * least_scale && magnitude <= QF_INT4_MAX * QF_BLOCK_SCALE_MAX);
}
