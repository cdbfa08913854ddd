// qf-compensate: finds the weights, measures their inputs in as many passes as memory demands, and rounds them.
#include "passes/rounding/compensation.h"
#include "passes/rounding/passes.h"
#include "passes/rounding/stand_in.h"
#include "recipe/recipe.h"

// One pass over the samples fills sums of about this many bytes.
#define PASS_BYTES ((size_t)1 << 30)
// Beyond this, one weight's sums and factor take over 2 GB.
enum { MOST_COLUMNS = 16384 };

typedef struct {
  QfPassRun *run;
  const QfSampler *sampler;
  QfBlas *blas;
  QfRoundedWeights weights;  // Those that can be compensated.
  uint64_t *keys;            // Of each in the cache, if there is one.
  size_t total, replaced;
  size_t
      undersampled;  // Low-bit ones whose inputs had fewer rows than columns, so errors move to where no sample looks.
} Compensator;

// Beside the noise of integer activations, that of 8-bit weights is too small to be worth the time.
static bool is_wanted(QfPassRun *run, const QfRoundedWeight *weight) {
  if (qf_is_low_bit(weight->scales.format)) return true;
  QF_EACH (reader, &weight->readers) {
    QfChoice choice = qf_recipe_choose(run->job->recipe, reader->op, qf_pass_subgraph(run, reader->op));
    if (reader->is_integer || qf_schemes[choice.scheme].activation_bits) return false;
  }
  return weight->readers.count;
}

static void find_weights(Compensator *c) {
  QfRoundedWeights all = qf_find_rounded_weights(&c->run->arena, c->run->root);
  QF_EACH (weight, &all) {
    if (!is_wanted(c->run, weight)) continue;
    c->total++;
    if (weight->readers.count && weight->matrix.columns <= MOST_COLUMNS) QF_PUSH(&c->run->arena, &c->weights, *weight);
  }
}

// Neighbouring pixels tell much the same, and each costs the square of the columns. Tokens differ more.
static size_t wanted_rows(const QfRoundedWeight *weight) {
  const QfWeightMatrix *matrix = &weight->matrix;
  if (weight->readers.items[0].patches.is_matrix) return QF_MAX(16 * matrix->columns, 8192);
  return QF_MAX(2 * matrix->columns, matrix->groups > 1 ? 2048 : 4096);
}

// Weights with the same inputs, such as attention's three projections, share their sums.
static bool serves(const QfGramRequest *request, const QfWeightReader *readers, size_t count) {
  bool is_same = request && request->reader_count == count;
  for (size_t i = 0; is_same && i < count; i++)
    is_same = mlirValueEqual(request->readers[i].input, readers[i].input) &&
              qf_same_patch_shape(&request->readers[i].patches, &readers[i].patches);
  return is_same;
}

// Consecutive weights whose sums fit in memory together.
typedef struct {
  size_t first, count;
  const QfGram **grams;  // For each weight.
  QF_VEC(QfGramRequest) requests;
} Batch;

static void plan_batch(Compensator *c, const QfStandIn *stand_in, Batch *batch) {
  QfArena *arena = &c->run->arena;
  size_t left = c->weights.count - batch->first;
  batch->grams = QF_NEW(arena, const QfGram *, left);
  batch->requests.items = QF_NEW(arena, QfGramRequest, left);
  QfMap by_input = {0};
  for (size_t bytes = 0; batch->count < left; batch->count++) {
    const QfRoundedWeight *weight = &c->weights.items[batch->first + batch->count];
    const QfWeightReader *readers = qf_stand_in_readers(arena, stand_in, weight);
    size_t groups = weight->matrix.groups, columns = weight->matrix.columns;
    QfGramRequest *request = qf_map_get(&by_input, QF_KEY(readers->input));
    if (!serves(request, readers, weight->readers.count)) {
      bytes += qf_gram_bytes(groups, columns);
      if (batch->count && bytes > PASS_BYTES) break;
      request = &batch->requests.items[batch->requests.count++];
      *request = (QfGramRequest){readers, weight->readers.count, groups * columns, wanted_rows(weight),
                                 qf_gram_create(groups, columns)};
      qf_map_put(arena, &by_input, QF_KEY(readers->input), request);
    }
    batch->grams[batch->count] = request->gram;
  }
}

static QfStatus measure_batch(Compensator *c, Batch *batch) {
  QfStandIn stand_in = qf_stand_in_create(&c->run->arena, c->run->root, c->weights.items + batch->first,
                                          c->weights.count - batch->first);
  plan_batch(c, &stand_in, batch);
  QfStatus status = c->sampler->measure_grams(c->sampler->context, mlirModuleFromOperation(stand_in.module), c->blas,
                                              batch->requests.items, batch->requests.count);
  mlirOperationDestroy(stand_in.module);
  return status;
}

static QfStatus take_result(Compensator *c, size_t item, const QfCompensated *result, size_t rows) {
  const QfRoundedWeight *weight = &c->weights.items[item];
  c->replaced++;
  c->undersampled += qf_is_low_bit(weight->scales.format) && rows < weight->matrix.columns;
  if (c->keys) qf_compensation_cache_add(c->sampler->cache, c->keys[item], weight, result);
  return qf_replace_with_compensated(weight, result);
}

static QfStatus run_batch(Compensator *c, Batch *batch) {
  QfStatus status = measure_batch(c, batch);
  QfCompensated *results = QF_NEW(&c->run->arena, QfCompensated, batch->count);
  if (!status)
    status = qf_compensate_weights(c->run->job, c->blas, c->weights.items + batch->first, batch->grams, batch->count,
                                   results);
  for (size_t i = 0; i < batch->count; i++) {
    if (!status && results[i].bytes)
      status = take_result(c, batch->first + i, &results[i], qf_gram_moments(batch->grams[i], 0).rows);
    qf_compensated_free(&results[i]);
  }
  QF_EACH (request, &batch->requests) qf_gram_destroy(request->gram);
  return status;
}

static void report(const Compensator *c) {
  QfArena *arena = &c->run->arena;
  const char *note =
      qf_arena_format(arena, "%zu of %zu weights were rounded against the samples (GPTQ)", c->replaced, c->total);
  qf_pass_note(c->run, false, note, NULL);
  if (!c->undersampled) return;
  note = qf_arena_format(arena, "%zu of %zu weights saw fewer input vectors than they have columns", c->undersampled,
                         c->total);
  qf_pass_note(c->run, 2 * c->undersampled > c->total, note,
               "they fit these samples better than other data; give more, and `compare` on others");
}

static QfStatus take_from_cache(const Compensator *c) {
  for (size_t i = 0; c->keys && i < c->weights.count; i++) {
    const QfCompensated *result = qf_map_get(&c->sampler->cache->by_content, c->keys[i]);
    if (result) QF_TRY(qf_replace_with_compensated(&c->weights.items[i], result));
  }
  return QF_OK;
}

static QfStatus compensate(Compensator *c) {
  find_weights(c);
  if (c->sampler->cache) {
    c->keys = QF_NEW(&c->run->arena, uint64_t, c->weights.count);
    QF_TRY(qf_compensation_keys(c->run->job, c->weights.items, c->weights.count, c->keys));
  }
  if (!c->sampler->measure_grams) return take_from_cache(c);
  if (c->weights.count) QF_TRY(qf_blas_open(&c->blas));
  for (Batch batch = {0}; batch.first < c->weights.count; batch = (Batch){.first = batch.first + batch.count})
    QF_TRY(run_batch(c, &batch));
  if (c->total) report(c);
  return QF_OK;
}

static bool has_weighted_scales(QfPassRun *run) {
  QfRoundedWeights weights = qf_find_rounded_weights(&run->arena, run->root);
  QF_EACH (weight, &weights) {
    if (qf_gets_new_scales(weight)) return true;
  }
  return false;
}

static QfStatus run(QfPassRun *run) {
  if (!run->job->sampler) {
    if (run->job->stats && has_weighted_scales(run))
      qf_pass_note(run, !run->job->report, "the int4 scales are weighted by the statistics",
                   "compensating the rounding errors too needs the samples themselves, through --calibration");
    return QF_OK;
  }
  Compensator compensator = {.run = run, .sampler = run->job->sampler};
  QfStatus status = compensate(&compensator);
  qf_blas_close(compensator.blas);
  return status;
}

const QfPass qf_compensate = {
    .name = "qf-compensate",
    .summary = "Round weights so that the results on the samples change least (GPTQ)",
    .description =
        "Runs the samples to see what the weights marked `qf.fold` of convolutions and matrix products are multiplied "
        "with. Then rounds each column so that it makes up for the error of those before it, and takes the mean of "
        "what is left out of the bias. It does so for int4 weights, and for the int8 weights of the schemes with float "
        "activations. A weight that no sample reaches stays as it is.\n\n"
        "Only the commands have samples, from `--calibration` or `--self-calibrate`. Elsewhere the pass changes "
        "nothing.",
    .run = run,
};
