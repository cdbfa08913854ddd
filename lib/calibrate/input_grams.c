// Measures XᵀX of the activations that weights are multiplied with.
#include "calibrate/input_grams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Rows are added in batches, since adding costs as much for one row as for a hundred. A batch never spans samples, so
// its float sums are the same in any order of samples.
enum { BATCH_ROWS = 128, MOST_ROWS = 4096 };

// A language model's decode steps are slow, and only its last few weights depend on them.
enum { GRAM_DECODE_STRIDE = 4 };

typedef struct {
  float *values;
  size_t rows;
} Batch;

typedef struct {
  const QfBlas *blas;
  const QfGramRequest *requests;
  size_t count;
  const size_t *request_of_probe;
} Measurement;

typedef struct {
  const Measurement *measurement;
  Batch *batches;  // One for each request.
} SampleBatches;

static void flush(const SampleBatches *sample, size_t request) {
  Batch *batch = &sample->batches[request];
  const Measurement *measurement = sample->measurement;
  if (batch->rows) qf_gram_add(measurement->requests[request].gram, measurement->blas, batch->values, batch->rows);
  free(batch->values);
  *batch = (Batch){0};
}

static QfStatus observe(void *context, size_t probe, const QfArray *array) {
  const SampleBatches *sample = context;
  size_t request = sample->measurement->request_of_probe[probe];
  size_t columns = qf_gram_columns(sample->measurement->requests[request].gram), count = qf_dims_count(&array->dims);
  if (array->type != QF_DTYPE_FLOAT32 || count % columns) return QF_OK;
  Batch *batch = &sample->batches[request];
  const float *values = array->data;
  for (size_t left = count / columns, rows; left > 0; left -= rows, values += rows * columns) {
    // Many rows at once make a batch of their own size.
    size_t room = batch->values ? BATCH_ROWS - batch->rows : QF_MIN(QF_MAX(left, BATCH_ROWS), MOST_ROWS);
    if (!batch->values) batch->values = qf_blas_alloc(room * columns, sizeof(float));
    rows = QF_MIN(left, room);
    float *to = batch->values + batch->rows * columns;
    for (size_t i = 0; i < rows * columns; i++) to[i] = isfinite(values[i]) ? values[i] : 0;
    batch->rows += rows;
    if (batch->rows >= BATCH_ROWS) flush(sample, request);
  }
  return QF_OK;
}

static QfStatus visit(void *context, const QfSampleVisit *visit) {
  const Measurement *measurement = context;
  SampleBatches sample = {measurement, qf_alloc(measurement->count, sizeof(Batch))};
  QfStatus status = qf_session_finish(visit->sessions[0], &(QfObserver){observe, &sample});
  for (size_t i = 0; i < measurement->count; i++) flush(&sample, i);
  free(sample.batches);
  return status;
}

QfStatus qf_measure_grams(QfRunner *runner, const QfBlas *blas, QfProgramSource model, const QfGramRequest *requests,
                          size_t count) {
  QfArena arena = {0};
  QF_VEC(QfProbe) probes = {0};
  QF_VEC(size_t) request_of_probe = {0};
  for (size_t i = 0; i < count; i++) {
    QF_EACH (input, &requests[i].inputs) {
      QF_PUSH(&arena, &probes, (QfProbe){.value = *input});
      QF_PUSH(&arena, &request_of_probe, i);
    }
  }
  model.probes = probes.items;
  model.probe_count = probes.count;
  QfProgram *program = NULL;
  QfStatus status = qf_program_create(&model, &program);
  Measurement measurement = {blas, requests, count, request_of_probe.items};
  QfSampleLoop loop = {.label = "Measuring activations",
                       .programs = (const QfProgram *[]){program},
                       .program_count = 1,
                       .visit = visit,
                       .context = &measurement,
                       .decode_stride = GRAM_DECODE_STRIDE};
  if (!status) status = qf_runner_for_each(runner, &loop);
  qf_program_destroy(program);
  qf_arena_free(&arena);
  return status;
}
