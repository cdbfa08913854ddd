// qf-compensate: finds the int4 weights, measures their inputs in as many passes as memory demands, and rounds them.
#include "passes/rounding/compensate.h"

#include <stdlib.h>
#include <string.h>

#include "passes/rounding/compensation.h"

// One pass over the samples fills sums of about this many bytes.
#define PASS_BYTES ((size_t)1 << 30)
// Beyond this, one weight's sum and factor take over 5 GB.
enum { MOST_COLUMNS = 16384 };

typedef struct {
  QfPassRun *run;
  QfBlas *blas;
  QfLowBitWeights weights;  // Those that can be compensated.
  size_t total, replaced;
  size_t undersampled;  // Their inputs had fewer rows than columns, so the errors move to where no sample looks.
} Gptq;

static QfStatus find_weights(Gptq *gptq) {
  QfOps all = qf_ops_within(&gptq->run->arena, gptq->run->root), deferred = {0};
  QF_EACH (op, &all) {
    QfTensorType type = qf_type_of(qf_result(*op, 0));
    if (type.quantized && qf_is_low_bit(qf_weight_format((int)type.bits)) && qf_has_attr(*op, QF_FOLD))
      QF_PUSH(&gptq->run->arena, &deferred, *op);
  }
  QfLowBitWeights weights;
  QF_TRY(qf_group_low_bit_weights(&gptq->run->arena, deferred.items, deferred.count, &weights));
  gptq->total = weights.count;
  QF_EACH (weight, &weights) {
    if (weight->inputs.count && weight->columns <= MOST_COLUMNS) QF_PUSH(&gptq->run->arena, &gptq->weights, *weight);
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
  QfGramRequest *requests = QF_NEW(&gptq->run->arena, QfGramRequest, left);
  const QfGram **grams = QF_NEW(&gptq->run->arena, const QfGram *, left);
  QfMap by_input = {0};
  for (size_t bytes = 0; count < left; count++) {
    const QfLowBitWeight *weight = &weights[count];
    QfGramRequest *request = qf_map_get(&by_input, QF_KEY(weight->inputs.items[0]));
    if (!request || !serves(request, weight)) {
      bytes += qf_gram_bytes(weight->columns);
      if (count && bytes > PASS_BYTES) break;
      request = &requests[request_count++];
      *request = (QfGramRequest){weight->inputs, qf_gram_create(weight->columns)};
      qf_map_put(&gptq->run->arena, &by_input, QF_KEY(weight->inputs.items[0]), request);
    }
    grams[count] = request->gram;
  }
  *next += count;
  const QfSampler *sampler = gptq->run->job->sampler;
  MlirModule module = mlirModuleFromOperation(gptq->run->root);
  QfStatus status = sampler->measure_grams(sampler->context, module, gptq->blas, requests, request_count);
  if (!status) status = qf_compensate_weights(gptq->run->job, gptq->blas, weights, grams, count, &gptq->replaced);
  for (size_t i = 0; i < count; i++) {
    size_t rows = qf_gram_rows(grams[i]);
    gptq->undersampled += rows && rows < weights[i].columns;
  }
  for (size_t i = 0; i < request_count; i++) qf_gram_destroy(requests[i].gram);
  return status;
}

static QfStatus compensate(Gptq *gptq) {
  QF_TRY(find_weights(gptq));
  if (gptq->weights.count) QF_TRY(qf_blas_open(&gptq->blas));
  for (size_t next = 0; next < gptq->weights.count;) QF_TRY(run_pass(gptq, &next));
  if (!gptq->total) return QF_OK;
  const char *note =
      qf_arena_format(&gptq->run->arena, "%zu of %zu int4 weights were rounded against the samples (GPTQ)",
                      gptq->replaced, gptq->total);
  qf_pass_note(gptq->run, false, note, NULL);
  if (!gptq->undersampled) return QF_OK;
  note = qf_arena_format(&gptq->run->arena, "%zu of %zu int4 weights saw fewer input vectors than they have columns",
                         gptq->undersampled, gptq->total);
  qf_pass_note(gptq->run, 2 * gptq->undersampled > gptq->total, note,
               "they fit these samples better than other data; give more, and `compare` on others");
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  if (!run->job->sampler) {
    if (run->job->stats)
      qf_pass_note(run, !run->job->report, "the int4 scales are weighted by the statistics",
                   "compensating the rounding errors too needs the samples themselves, through --calibration");
    return QF_OK;
  }
  Gptq gptq = {.run = run};
  QfStatus status = compensate(&gptq);
  qf_blas_close(gptq.blas);
  return status;
}

const QfPass qf_compensate = {
    .name = "qf-compensate",
    .summary = "Round int4 weights so that the results on the samples change least (GPTQ)",
    .description =
        "Runs the samples to see what each int4 weight marked `qf.fold` is multiplied with. Then chooses its scales "
        "again, and rounds each column so that it makes up for the error of those before it. A weight that no sample "
        "reaches stays as it is.\n\n"
        "Only the commands have samples, from `--calibration`. Elsewhere the pass changes nothing.",
    .run = run,
};
