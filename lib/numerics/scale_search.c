// The scales that the search tries.
#include "numerics/scale_search.h"

#include <float.h>
#include <math.h>

#include "numerics/kernels.h"

enum { LARGEST_BLOCK = 256, PARTS = 4 };  // Sums are split in fixed parts, which any CPU adds alike.

static QfScaleCandidates spread(QfScaleSpan span, bool block_precision) {
  QfScaleCandidates candidates = {.block_precision = block_precision};
  for (int i = 0; i < QF_SCALE_CANDIDATES; i++) {
    candidates.factors[i] = span.largest + (span.smallest - span.largest) * ((float)i / (QF_SCALE_CANDIDATES - 1));
  }
  return candidates;
}

// Plain least squares clips a block's large values, which carry more of a model's signal than their squares suggest.
// So with nothing known of the activations, a value's error counts by 1 + |value| / RMS. `count` is a multiple of
// PARTS.
static void weigh_by_size(const float *restrict values, size_t count, float *restrict out_importance) {
  float parts[PARTS] = {0}, sum = 0;
  for (size_t i = 0; i < count; i += PARTS)
    for (size_t part = 0; part < PARTS; part++) parts[part] += values[i + part] * values[i + part];
  for (size_t part = 0; part < PARTS; part++) sum += parts[part];
  float inverse = 1 / sqrtf(sum / (float)count + FLT_MIN);
  for (size_t i = 0; i < count; i += PARTS)
    for (size_t part = 0; part < PARTS; part++) out_importance[i + part] = 1 + fabsf(values[i + part]) * inverse;
}

void qf_search_block_scales(const QfNumberFormat *format, const float *values, const float *importance, size_t blocks,
                            size_t block_size, QfFloat16 *out_scales) {
  QfScaleCandidates candidates = spread(format->block_search, true);
  const QfKernelTable *kernels = qf_kernels();
  bool weighs_by_size = !importance && block_size <= LARGEST_BLOCK && block_size % PARTS == 0;
  float sizes[LARGEST_BLOCK];
  for (size_t block = 0, at = 0; block < blocks; block++, at += block_size) {
    if (weighs_by_size) weigh_by_size(values + at, block_size, sizes);
    const float *weights = weighs_by_size ? sizes : importance ? importance + at : NULL;
    out_scales[block] =
        qf_float16_from_float(kernels->best_scale(format, values + at, weights, block_size, &candidates));
  }
}

float qf_search_channel_scale(const QfNumberFormat *format, const float *values, const float *importance,
                              size_t count) {
  QfScaleCandidates candidates = spread(format->channel_search, false);
  return qf_kernels()->best_scale(format, values, importance, count, &candidates);
}

float qf_search_balanced_scale(const QfNumberFormat *format, const float *values, size_t count) {
  QfScaleCandidates candidates = spread(format->balanced_search, false);
  candidates.sum_weight = 16;  // From 12 to 32, the trial networks do about equally well.
  float scale = qf_kernels()->best_scale(format, values, NULL, count, &candidates);
  return scale > QF_CHANNEL_SCALE_MIN ? scale : 0;
}

bool qf_fits_block_scales(const QfNumberFormat *format, float magnitude) {
  const float least_scale = 16 * QF_FLOAT16_STEP, max = (float)format->max;
  return magnitude == 0 || (magnitude >= max * least_scale && magnitude <= max * QF_BLOCK_SCALE_MAX);
}
