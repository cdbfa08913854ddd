// Measures one layer: the values of its tensor, and its error.
#ifndef QF_COMPARE_LAYER_METER_H
#define QF_COMPARE_LAYER_METER_H

#include "compare/layer_list.h"

// Values far below zero are summed apart, since only the whole data set tells whether they are a mask's. Clipping a
// mask is harmless, and would drown out every real error.
enum { QF_ORDINARY_VALUES, QF_MASK_VALUES, QF_VALUE_CLASSES };

typedef enum { QF_TOTAL_ERROR, QF_OWN_ERROR, QF_INHERITED_ERROR, QF_CLIPPING_ERROR, QF_ERROR_MEASURES } QfErrorMeasure;

// What one run showed.
typedef struct {
  QfInterval needed;
  QfDifference errors[QF_ERROR_MEASURES][QF_VALUE_CLASSES];
} QfLayerReading;

// `original` holds the float model's values, which tell where a mask is.
void qf_layer_read_error(QfLayerReading *reading, QfErrorMeasure measure, const float *original, const float *expected,
                         const float *actual, size_t count);
// Sets the float model's values against the range of the layer's integers, if it has any.
void qf_layer_read_clipping(QfLayerReading *reading, const QfLayerComparison *layer, const float *values, size_t count);

// `{0}` but for `values`, which the meter takes over, and an empty interval.
typedef struct {
  QfAccumulator *values;
  QfInterval needed;
  QfDifferenceSum errors[QF_ERROR_MEASURES][QF_VALUE_CLASSES];
} QfLayerMeter;

void qf_layer_meter_add(QfLayerMeter *meter, const QfLayerReading *reading);
// Fills in the measured fields of the layer and its site, and releases the meter.
void qf_layer_meter_finish(QfLayerMeter *meter, QfLayerComparison *layer, QfLayerSite *site);

#endif
