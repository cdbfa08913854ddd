// A measure of the user's own, and the outputs that are kept for it.
#ifndef QF_SCORE_METRIC_H
#define QF_SCORE_METRIC_H

#include "score/output_rows.h"

// One output of one run, under the float model's names.
typedef struct {
  size_t sample;  // Its position in the data.
  size_t order;   // Of its arrival, which within a sample is that of the runs.
  const char *signature, *name;
  QfDims dims;
  bool is_real;
  float *values;
} QfKeptOutput;

typedef struct QfMetric {
  // Gets the outputs on all samples, in their order, on the thread that started the work. More is better.
  QfStatus (*measure)(void *context, const QfKeptOutput *outputs, size_t count, double *out_value);
  void *context;
  double max_drop;  // The budget; NaN for none.
} QfMetric;

typedef struct QfKeptOutputs QfKeptOutputs;

// The caller destroys them.
QfKeptOutputs *qf_kept_outputs_create(void);
// Takes NULL.
void qf_kept_outputs_destroy(QfKeptOutputs *kept);
// Copies the values. Thread-safe, and does nothing to NULL. `entry` is the float model's, and outlives `kept`.
void qf_kept_outputs_add(QfKeptOutputs *kept, size_t sample, const QfEntry *entry, size_t position,
                         const QfOutputRows *output);
// Leaves `kept` empty. Gives NaN for a NULL metric, and fails if the metric gives no number.
QfStatus qf_metric_measure(const QfMetric *metric, QfKeptOutputs *kept, double *out_value);

#endif
