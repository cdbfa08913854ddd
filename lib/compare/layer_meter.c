// Measures one layer: the values of its tensor, and its error.
#include "compare/layer_meter.h"

#include <math.h>
#include <stdlib.h>

#include "stats/ranges.h"

#define MASK_BELOW (-512.0f)

static int class_of(float original) { return original < MASK_BELOW ? QF_MASK_VALUES : QF_ORDINARY_VALUES; }

void qf_layer_read_error(QfLayerReading *reading, QfErrorMeasure measure, const float *original, const float *expected,
                         const float *actual, size_t count) {
  for (size_t first = 0, end = 0; first < count; first = end + (end < count && original[end] == -INFINITY)) {
    int class = class_of(original[first]);
    for (end = first; end < count && original[end] != -INFINITY && class_of(original[end]) == class;) end++;
    qf_difference_add(&reading->errors[measure][class], expected + first, actual + first, end - first);
  }
}

void qf_layer_read_clipping(QfLayerReading *reading, const QfLayerComparison *layer, const float *values,
                            size_t count) {
  if (isnan(layer->scale)) return;
  // Within half a step of an end, a value is only rounded.
  float low = (float)(layer->least - layer->scale / 2), high = (float)(layer->greatest + layer->scale / 2);
  for (size_t i = 0; i < count; i++) {
    if (!(values[i] < low || values[i] > high) || isinf(values[i])) continue;
    float kept = (float)(values[i] < low ? layer->least : layer->greatest);
    qf_difference_add(&reading->errors[QF_CLIPPING_ERROR][class_of(values[i])], &values[i], &kept, 1);
  }
}

void qf_layer_meter_add(QfLayerMeter *meter, const QfLayerReading *reading) {
  meter->needed = qf_interval_hull(meter->needed, reading->needed);
  for (int class = 0; class < QF_VALUE_CLASSES; class++) {
    for (int measure = 0; measure < QF_ERROR_MEASURES; measure++) {
      const QfDifference *error = &reading->errors[measure][class];
      if (error->count || error->lost) qf_difference_sum_add(&meter->errors[measure][class], error);
    }
  }
}

static QfDifference take_error(QfDifferenceSum sums[QF_VALUE_CLASSES], bool has_mask) {
  QfDifference far = qf_difference_sum_total(&sums[QF_MASK_VALUES]);
  if (!has_mask) qf_difference_sum_add(&sums[QF_ORDINARY_VALUES], &far);
  QfDifference total = qf_difference_sum_total(&sums[QF_ORDINARY_VALUES]);
  for (int class = 0; class < QF_VALUE_CLASSES; class++) qf_difference_sum_release(&sums[class]);
  return total;
}

// Spreads the accumulator's logarithmic bins over equal ones.
static void fill_histogram(const QfAccumulator *values, QfLayerComparison *layer) {
  double start = layer->values.min, width = ((double)layer->values.max - start) / QF_HISTOGRAM_BINS;
  size_t count;
  QfBin *bins = qf_accumulator_bins(values, &count);
  for (const QfBin *bin = bins; bin < bins + count; bin++) {
    if (bin->range.max < start) continue;
    double from = width ? fmax((bin->range.min - start) / width, 0) : 0;
    double to = width ? fmin((bin->range.max - start) / width, QF_HISTOGRAM_BINS) : 0;
    int first = (int)fmin(from, QF_HISTOGRAM_BINS - 1);
    if (to <= from) layer->histogram[first] += (double)bin->count;
    for (int i = first; i < to && to > from; i++) {
      layer->histogram[i] += (double)bin->count * (fmin(to, i + 1) - fmax(from, i)) / (to - from);
    }
  }
  free(bins);
}

void qf_layer_meter_finish(QfLayerMeter *meter, QfLayerComparison *layer, QfLayerSite *site) {
  bool has_mask = qf_range_without_mask(meter->values, &layer->values);
  QfDifference errors[QF_ERROR_MEASURES];
  for (int i = 0; i < QF_ERROR_MEASURES; i++) errors[i] = take_error(meter->errors[i], has_mask);
  const QfDifference *total = &errors[QF_TOTAL_ERROR];
  site->total = *total;
  site->own = errors[QF_OWN_ERROR];
  site->inherited = errors[QF_INHERITED_ERROR];
  QfInterval needed = {layer->values.min, layer->values.max};
  if (!qf_interval_is_empty(meter->needed)) needed = qf_interval_clamp(needed, meter->needed);
  layer->needed = (QfRange){(float)needed.min, (float)needed.max};
  layer->total_sqnr = qf_difference_sqnr(total);
  if (isnan(layer->own_sqnr)) layer->own_sqnr = qf_difference_sqnr(&errors[QF_OWN_ERROR]);
  layer->has_values = qf_accumulator_counts(meter->values).finite > 0;
  if (layer->has_values) fill_histogram(meter->values, layer);
  qf_accumulator_destroy(meter->values);

  layer->clipped = layer->range_used = layer->clipping_sqnr = layer->rounding_sqnr = NAN;
  if (isnan(layer->scale) || !total->count) return;
  double covered = fmin(needed.max, layer->greatest) - fmax(needed.min, layer->least);
  layer->range_used = fmax(covered, 0) / (layer->greatest - layer->least);
  layer->clipped = errors[QF_CLIPPING_ERROR].count / total->count;
  layer->clipping_sqnr = 10 * log10(total->signal / errors[QF_CLIPPING_ERROR].noise);
  layer->rounding_sqnr = 10 * log10(total->signal / (total->count * layer->scale * layer->scale / 12));
}
