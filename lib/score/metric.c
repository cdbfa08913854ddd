// A measure of the user's own, and the outputs that are kept for it.
#include "score/metric.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

struct QfKeptOutputs {
  pthread_mutex_t lock;
  QfArena arena;
  QF_VEC(QfKeptOutput) outputs;
};

QfKeptOutputs *qf_kept_outputs_create(void) {
  QfKeptOutputs *kept = qf_alloc(1, sizeof *kept);
  *kept = (QfKeptOutputs){.lock = PTHREAD_MUTEX_INITIALIZER};
  return kept;
}

void qf_kept_outputs_destroy(QfKeptOutputs *kept) {
  if (kept) qf_arena_free(&kept->arena);
  free(kept);
}

void qf_kept_outputs_add(QfKeptOutputs *kept, size_t sample, const QfEntry *entry, size_t position,
                         const QfOutputRows *output) {
  if (!kept || !entry->outputs[position].is_supported) return;
  pthread_mutex_lock(&kept->lock);
  float *values = output->count ? qf_arena_copy(&kept->arena, output->values, output->count * sizeof(float)) : NULL;
  QfKeptOutput item = {sample,       kept->outputs.count, entry->name, entry->outputs[position].name,
                       output->dims, output->is_real,     values};
  QF_PUSH(&kept->arena, &kept->outputs, item);
  pthread_mutex_unlock(&kept->lock);
}

static int compare_places(const void *a, const void *b) {
  const QfKeptOutput *first = a, *second = b;
  if (first->sample != second->sample) return first->sample < second->sample ? -1 : 1;
  return (first->order > second->order) - (first->order < second->order);
}

QfStatus qf_metric_measure(const QfMetric *metric, QfKeptOutputs *kept, double *out_value) {
  *out_value = NAN;
  if (!metric) return QF_OK;
  if (kept->outputs.count) qsort(kept->outputs.items, kept->outputs.count, sizeof(QfKeptOutput), compare_places);
  QfStatus status = metric->measure(metric->context, kept->outputs.items, kept->outputs.count, out_value);
  qf_arena_free(&kept->arena);
  kept->outputs = (__typeof__(kept->outputs)){0};
  return status || isfinite(*out_value) ? status : qf_error("the metric gave %g, and not a finite number", *out_value);
}
