// Finds a module's int4 weights, measures their inputs in as many passes as memory demands, and has them rounded.
#include "calibrate/gptq.h"

#include <stdlib.h>
#include <string.h>

#include "calibrate/input_grams.h"
#include "passes/rounding/compensation.h"

// One pass over the samples fills sums of about this many bytes.
#define PASS_BYTES ((size_t)1 << 30)
// Beyond this, one weight's sum and factor take over 5 GB.
enum { MOST_COLUMNS = 16384 };

typedef struct {
  QfRunner *runner;
  const QfJob *job;
  QfProgramSource model;
  QfBlas *blas;
  QfArena arena;
  QfLowBitWeights weights;  // Those that can be compensated.
  size_t total, replaced;
  size_t undersampled;  // Their inputs had fewer rows than columns, so the errors move to where no sample looks.
} Gptq;

static QfStatus find_weights(Gptq *gptq) {
  QfOps all = qf_ops_within(&gptq->arena, mlirModuleGetOperation(gptq->model.module)), deferred = {0};
  QF_EACH (op, &all) {
    QfTensorType type = qf_type_of(qf_result(*op, 0));
    if (type.quantized && type.bits == 4 && qf_has_attr(*op, QF_FOLD)) QF_PUSH(&gptq->arena, &deferred, *op);
  }
  QfLowBitWeights weights;
  QF_TRY(qf_group_low_bit_weights(&gptq->arena, deferred.items, deferred.count, &weights));
  gptq->total = weights.count;
  QF_EACH (weight, &weights) {
    if (weight->inputs.count && weight->columns <= MOST_COLUMNS) QF_PUSH(&gptq->arena, &gptq->weights, *weight);
  }
  return QF_OK;
}

// Weights with the same inputs, such as attention's three projections, share a sum.
static bool serves(const QfGramRequest *request, const QfLowBitWeight *weight) {
  return qf_gram_columns(request->gram) == weight->columns && request->inputs.count == weight->inputs.count &&
         !memcmp(request->inputs.items, weight->inputs.items, weight->inputs.count * sizeof(MlirValue));
}

// Does the weights from `*next` on that fit one pass, and moves `*next` past them.
static QfStatus run_pass(Gptq *gptq, size_t *next) {
  const QfLowBitWeight *weights = gptq->weights.items + *next;
  size_t left = gptq->weights.count - *next, count = 0, request_count = 0;
  QfGramRequest *requests = QF_NEW(&gptq->arena, QfGramRequest, left);
  const QfGram **grams = QF_NEW(&gptq->arena, const QfGram *, left);
  QfMap by_input = {0};
  for (size_t bytes = 0; count < left; count++) {
    const QfLowBitWeight *weight = &weights[count];
    QfGramRequest *request = qf_map_get(&by_input, QF_KEY(weight->inputs.items[0]));
    if (!request || !serves(request, weight)) {
      bytes += qf_gram_bytes(weight->columns);
      if (count && bytes > PASS_BYTES) break;
      request = &requests[request_count++];
      *request = (QfGramRequest){weight->inputs, qf_gram_create(weight->columns)};
      qf_map_put(&gptq->arena, &by_input, QF_KEY(weight->inputs.items[0]), request);
    }
    grams[count] = request->gram;
  }
  *next += count;
  QfStatus status = qf_measure_grams(gptq->runner, gptq->blas, gptq->model, requests, request_count);
  if (!status) status = qf_compensate_weights(gptq->job, gptq->blas, weights, grams, count, &gptq->replaced);
  for (size_t i = 0; i < count; i++) {
    size_t rows = qf_gram_rows(grams[i]);
    gptq->undersampled += rows && rows < weights[i].columns;
  }
  for (size_t i = 0; i < request_count; i++) qf_gram_destroy(requests[i].gram);
  return status;
}

static QfStatus run(Gptq *gptq) {
  QF_TRY(find_weights(gptq));
  if (gptq->weights.count) QF_TRY(qf_blas_open(&gptq->blas));
  for (size_t next = 0; next < gptq->weights.count;) QF_TRY(run_pass(gptq, &next));
  if (!gptq->job->report || !gptq->total) return QF_OK;
  const char *note = qf_arena_format(&gptq->arena, "%zu of %zu int4 weights were rounded against the samples (GPTQ)",
                                     gptq->replaced, gptq->total);
  qf_report_note(gptq->job->report, false, note, NULL);
  if (!gptq->undersampled) return QF_OK;
  note = qf_arena_format(&gptq->arena, "%zu of %zu int4 weights saw fewer input vectors than they have columns",
                         gptq->undersampled, gptq->total);
  qf_report_note(gptq->job->report, 2 * gptq->undersampled > gptq->total, note,
                 "they fit these samples better than other data; give more, and `compare` on others");
  return QF_OK;
}

QfStatus qf_compensate_int4(QfRunner *runner, const QfJob *job, MlirModule module, const char *name) {
  Gptq gptq = {.runner = runner, .job = job, .model = {.name = name, .module = module, .file = job->source}};
  QfStatus status = run(&gptq);
  qf_blas_close(gptq.blas);
  qf_arena_free(&gptq.arena);
  return status;
}
