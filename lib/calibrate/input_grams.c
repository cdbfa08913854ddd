// Measures XᵀX of the activations that weights are multiplied with.
//
// Float sums depend on their order. So the samples run in the order of their hashes, and their rows are added in it.
#include "calibrate/input_grams.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

// A language model's decode steps are slow, and only its last few weights depend on them.
enum { DECODE_STRIDE = 4 };
// A loop may turn a million times. One sample gives at most this many times its share of the rows.
enum { MOST_SHARES = 8 };

typedef struct {
  float *values;
  size_t count;
} Rows;

typedef struct {
  size_t request;
  const QfPatchShape *shape;
} ProbedInput;

typedef struct {
  const QfBlas *blas;
  QfThreads *threads;
  const QfGramRequest *requests;
  size_t count, samples;
  const ProbedInput *inputs;  // By probe.
  pthread_mutex_t lock;       // Guards the rest, and the sums.
  Rows **waiting;             // By position: the rows for each request, of a sample that has run and is not yet added.
  size_t next;                // The position to add next.
} Measurement;

typedef struct {
  const Measurement *measurement;
  uint64_t hash;
  Rows *rows;  // For each request.
} Sample;

// Takes one position at random from each of equal stretches, since a fixed stride might see one column of a picture.
static QfStatus observe(void *context, size_t probe, const QfArray *array) {
  const Sample *sample = context;
  const Measurement *measurement = sample->measurement;
  const ProbedInput *input = &measurement->inputs[probe];
  const QfGramRequest *request = &measurement->requests[input->request];
  if (array->type != QF_DTYPE_FLOAT32) return QF_OK;
  QfPatches patches = qf_patches_in(input->shape, array->data, array->dims.rank, array->dims.sizes);
  Rows *rows = &sample->rows[input->request];
  size_t share = request->wanted_rows / measurement->samples + 1, count = QF_MIN(patches.count, share);
  if (!count || rows->count >= MOST_SHARES * share) return QF_OK;
  rows->values = qf_realloc(rows->values, rows->count + count, request->row_size * sizeof(float));
  for (size_t i = 0; i < count; i++, rows->count++) {
    size_t first = i * patches.count / count, end = (i + 1) * patches.count / count;
    uint64_t draw = XXH3_64bits_withSeed((size_t[]){probe, rows->count}, 2 * sizeof(size_t), sample->hash);
    qf_patch_read(&patches, first + draw % (end - first), rows->values + rows->count * request->row_size);
  }
  return QF_OK;
}

static void free_rows(const Measurement *measurement, Rows *rows) {
  for (size_t i = 0; rows && i < measurement->count; i++) free(rows[i].values);
  free(rows);
}

// The last layers are usually the widest, and should not be left to one thread at the end.
static size_t request_at(const Measurement *measurement, size_t item) { return measurement->count - 1 - item; }

static QfStatus add_rows(void *context, size_t item, size_t thread) {
  (void)thread;
  const Measurement *measurement = context;
  size_t request = request_at(measurement, item);
  const Rows *rows = &measurement->waiting[measurement->next][request];
  qf_gram_add(measurement->requests[request].gram, measurement->blas, rows->values, rows->count);
  return QF_OK;
}

static QfStatus finish_gram(void *context, size_t item, size_t thread) {
  (void)thread;
  const Measurement *measurement = context;
  qf_gram_finish(measurement->requests[request_at(measurement, item)].gram, measurement->blas);
  return QF_OK;
}

static QfStatus visit(void *context, const QfSampleVisit *visit) {
  Measurement *measurement = context;
  Sample sample = {measurement, visit->hash, qf_alloc(measurement->count, sizeof(Rows))};
  QfStatus status = qf_session_finish(visit->sessions[0], &(QfObserver){observe, &sample});
  pthread_mutex_lock(&measurement->lock);
  measurement->waiting[visit->position] = sample.rows;
  for (; !status && measurement->waiting[measurement->next]; measurement->next++) {
    status = qf_parallel_for(measurement->threads, measurement->count, add_rows, measurement);
    free_rows(measurement, measurement->waiting[measurement->next]);
  }
  pthread_mutex_unlock(&measurement->lock);
  return status;
}

static QfStatus run_samples(QfRunner *runner, const QfProgram *program, QfSampleSource *samples,
                            Measurement *measurement) {
  measurement->samples = samples->count;
  measurement->waiting = qf_alloc(samples->count + 1, sizeof(Rows *));
  QfSampleLoop loop = {.label = "Measuring activations",
                       .programs = &program,
                       .program_count = 1,
                       .source = samples,
                       .visit = visit,
                       .context = measurement,
                       .decode_stride = DECODE_STRIDE};
  QfStatus status = qf_runner_for_each(runner, &loop);
  for (size_t i = measurement->next; i < samples->count; i++) free_rows(measurement, measurement->waiting[i]);
  free((void *)measurement->waiting);
  return status ? status : qf_parallel_for(measurement->threads, measurement->count, finish_gram, measurement);
}

QfStatus qf_measure_grams(QfRunner *runner, QfThreads *threads, const QfBlas *blas, QfProgramSource model,
                          const QfGramRequest *requests, size_t count) {
  QfArena arena = {0};
  QF_VEC(QfProbe) probes = {0};
  QF_VEC(ProbedInput) inputs = {0};
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < requests[i].reader_count; j++) {
      QF_PUSH(&arena, &probes, (QfProbe){.value = requests[i].readers[j].input});
      QF_PUSH(&arena, &inputs, (ProbedInput){i, &requests[i].readers[j].patches});
    }
  model.probes = probes.items;
  model.probe_count = probes.count;
  QfProgram *program = NULL;
  QfSampleList *samples = NULL;
  Measurement measurement = {blas, threads, requests, count, .inputs = inputs.items, .lock = PTHREAD_MUTEX_INITIALIZER};
  QfStatus status = qf_runner_list_by_hash(runner, &samples);
  if (!status) status = qf_program_create(&model, &program);
  if (!status) status = run_samples(runner, program, &samples->source, &measurement);
  if (samples) samples->source.close(&samples->source);
  qf_program_destroy(program);
  qf_arena_free(&arena);
  return status;
}
