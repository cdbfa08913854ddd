// Replaces deferred low-bit weights with constants rounded by GPTQ, a few weights at a time.
#include "passes/rounding/compensation.h"

#include <stdlib.h>

#include "constants/pieces.h"
#include "numerics/gptq.h"

// A round has enough weights to keep the threads busy, unless their factors would take too much memory.
enum { ROUND_WEIGHTS = 16, ROUND_FACTOR_ENTRIES = 1 << 25 };

typedef struct {
  const QfBlas *blas;
  size_t count;
  QfLowBitWeight weights[ROUND_WEIGHTS];
  const QfGram *grams[ROUND_WEIGHTS];
  QfGptqPlan plans[ROUND_WEIGHTS];  // Empty for a weight that stays as it is.
  float *importance[ROUND_WEIGHTS];
  void *scales[ROUND_WEIGHTS];
  uint8_t *bytes[ROUND_WEIGHTS];
} Round;

static size_t packed_size(const QfLowBitWeight *weight, size_t count) {
  return qf_packed_size(count, (unsigned)weight->format->bits);
}

static double damping_of(const QfLowBitWeight *weight) { return weight->has_other_use ? 1 : 0.05; }

static QfStatus plan_weight(void *context, size_t item, size_t thread) {
  (void)thread;
  Round *round = context;
  const QfLowBitWeight *weight = &round->weights[item];
  if (!qf_gptq_plan(round->blas, round->grams[item], damping_of(weight), &round->plans[item])) return QF_OK;
  double *squares = qf_alloc(weight->columns, sizeof *squares);
  for (size_t i = 0; i < weight->columns; i++) squares[i] = qf_gram_entry(round->grams[item], i, i);
  round->importance[item] = qf_alloc(weight->columns, sizeof(float));
  qf_column_importance(weight, squares, round->importance[item]);
  free(squares);
  return QF_OK;
}

// Drops the weights that have no plan, and makes room for the others' results.
static void keep_planned(Round *round) {
  size_t kept = 0;
  for (size_t i = 0; i < round->count; i++) {
    if (!round->plans[i].columns) continue;
    round->weights[kept] = round->weights[i];
    round->plans[kept] = round->plans[i];
    round->importance[kept] = round->importance[i];
    round->scales[kept] = qf_low_bit_alloc_scales(&round->weights[kept]);
    round->bytes[kept] =
        qf_alloc(packed_size(&round->weights[kept], (size_t)round->weights[kept].source.type.count), 1);
    kept++;
  }
  round->count = kept;
}

static void spread_scales(const QfLowBitWeight *weight, const void *scales, size_t first, size_t count, float *out) {
  for (size_t done = 0; done < count;) {
    size_t index = (first + done) / weight->span, end = QF_MIN((index + 1) * weight->span - first, count);
    float scale =
        weight->block_size ? qf_float16_to_float(((const QfFloat16 *)scales)[index]) : ((const float *)scales)[index];
    while (done < end) out[done++] = scale;
  }
}

static QfStatus round_piece(void *context, const QfConstantPiece *piece) {
  const Round *round = context;
  const QfLowBitWeight *weight = &round->weights[piece->source];
  const float *values = qf_piece_floats(piece);
  size_t tile = QF_GPTQ_TILE_ROWS * weight->columns;
  float *scales = qf_piece_scratch(piece, tile * (sizeof(float) + sizeof(int8_t)));
  int8_t *levels = (int8_t *)(scales + tile);
  for (size_t done = 0; done < piece->count; done += tile) {
    size_t count = QF_MIN(tile, piece->count - done), first = piece->first + done;
    spread_scales(weight, round->scales[piece->source], first, count, scales);
    qf_gptq_round(round->blas, &round->plans[piece->source], weight->format, values + done, scales,
                  count / weight->columns, levels);
    qf_pack(levels, count, (unsigned)weight->format->bits, round->bytes[piece->source] + packed_size(weight, first));
  }
  return QF_OK;
}

// Takes over the weight's scales and bytes.
static QfStatus replace_weight(Round *round, size_t item) {
  const QfLowBitWeight *weight = &round->weights[item];
  QfWeight stored = {.bits = (unsigned)weight->format->bits,
                     .size = packed_size(weight, (size_t)weight->source.type.count)};
  MlirAttribute elements = qf_weight_elements(weight->ops.items[0], &stored, round->bytes[item]);
  QfStatus status = qf_low_bit_set_scales(weight, round->scales[item]);
  round->scales[item] = round->bytes[item] = NULL;
  QF_TRY(status);
  QF_EACH (op, &weight->ops) {
    MlirOperation source = qf_producer(qf_operand(*op, 0));
    qf_replace_weight(*op, elements);
    qf_erase_if_unused(source);
  }
  return QF_OK;
}

static QfStatus run_round(const QfJob *job, Round *round) {
  QF_TRY(qf_parallel_for(job->threads, round->count, plan_weight, round));
  keep_planned(round);
  const float *const *importance = (const float *const *)round->importance;
  QF_TRY(qf_low_bit_search_scales(job, round->weights, importance, round->scales, round->count, NULL));
  QfPieceSource sources[ROUND_WEIGHTS];
  for (size_t i = 0; i < round->count; i++)
    sources[i] = (QfPieceSource){&round->weights[i].source, QF_GPTQ_TILE_ROWS * round->weights[i].columns};
  QF_TRY(qf_for_each_piece(job, &(QfPieceLoop){NULL, sources, round->count, round_piece, round}));
  for (size_t i = 0; i < round->count; i++) QF_TRY(replace_weight(round, i));
  return QF_OK;
}

static void free_round(Round *round) {
  for (size_t i = 0; i < round->count; i++) {
    qf_gptq_plan_free(&round->plans[i]);
    free(round->importance[i]);
    free(round->scales[i]);
    free(round->bytes[i]);
  }
}

QfStatus qf_compensate_weights(const QfJob *job, const QfBlas *blas, const QfLowBitWeight *weights,
                               const QfGram *const *grams, size_t count, size_t *replaced) {
  for (size_t done = 0; done < count;) {
    Round round = {.blas = blas};
    for (size_t entries = 0; done < count && round.count < ROUND_WEIGHTS && entries < ROUND_FACTOR_ENTRIES; done++) {
      entries += weights[done].columns * weights[done].columns;
      round.weights[round.count] = weights[done];
      round.grams[round.count++] = grams[done];
    }
    QfStatus status = run_round(job, &round);
    *replaced += round.count;
    free_round(&round);
    QF_TRY(status);
    QF_TRY(qf_progress(job->console, "Compensating rounding errors", (int64_t)done, (int64_t)count));
  }
  return QF_OK;
}
