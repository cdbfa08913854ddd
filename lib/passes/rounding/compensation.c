// Rounds weights by GPTQ on the threads, a few weights at a time.
#include "passes/rounding/compensation.h"

#include <stdlib.h>

#include "numerics/gptq.h"
#include "passes/rounding/scales.h"

// A round has enough weights to keep the threads busy, unless their factors would take too much memory.
enum { ROUND_WEIGHTS = 16, FACTOR_ENTRIES_PER_THREAD = 1 << 24 };

typedef struct {
  const QfRoundedWeight *weight;
  const QfGram *gram;
  QfGptqUse use;
  QfGptqPlan *plans;  // For each group; an empty one if it has no moments to go by.
  bool has_plan;
  float *importance;
  QfCompensated *result;
} Task;

typedef struct {
  const QfBlas *blas;
  size_t count;
  Task tasks[ROUND_WEIGHTS];
} Round;

static float *importance_of(const Task *task) {
  QfMoments moments = qf_gram_moments(task->gram, 0);
  double *squares = qf_alloc(moments.columns, sizeof *squares);
  float *importance = qf_alloc(moments.columns, sizeof *importance);
  for (size_t i = 0; i < moments.columns; i++) squares[i] = qf_mean_product(&moments, i, i);
  qf_column_importance(task->weight, squares, importance);
  free(squares);
  return importance;
}

static QfStatus plan_weight(void *context, size_t item, size_t thread) {
  (void)thread;
  Round *round = context;
  Task *task = &round->tasks[item];
  for (size_t group = 0; group < task->weight->matrix.groups; group++) {
    QfMoments moments = qf_gram_moments(task->gram, group);
    task->has_plan |= qf_gptq_plan(round->blas, &moments, task->use, &task->plans[group]);
  }
  if (task->has_plan && qf_gets_new_scales(task->weight) && qf_takes_importance(task->weight))
    task->importance = importance_of(task);
  return QF_OK;
}

// Makes room for the result, and gives the search for its scales, if it needs one.
static QfScaleSearch start_result(const Task *task) {
  const QfRoundedWeight *weight = task->weight;
  QfScaleSearch search = qf_gets_new_scales(weight) ? qf_scale_search_of(weight) : (QfScaleSearch){0};
  search.importance = task->importance;
  *task->result =
      (QfCompensated){search.source ? search.out_scales : qf_read_channel_scales(weight),
                      qf_alloc(qf_rounded_size(weight), 1), qf_alloc(weight->matrix.outputs, sizeof(double))};
  return search;
}

static void spread_scales(QfScaleLayout layout, const void *scales, size_t first, size_t count, float *out) {
  for (size_t done = 0, run = first / layout.span; done < count; run++) {
    size_t index = run % layout.count, end = QF_MIN((run + 1) * layout.span - first, count);
    float scale =
        layout.in_blocks ? qf_float16_to_float(((const QfFloat16 *)scales)[index]) : ((const float *)scales)[index];
    while (done < end) out[done++] = scale;
  }
}

// For a group whose inputs were silent.
static void round_to_nearest(const QfRoundedWeight *weight, const QfGptqTile *tile) {
  float min = (float)weight->scales.format->min, max = (float)weight->scales.format->max;
  for (size_t row = 0; row < tile->rows; row++)
    for (size_t k = 0, at = row * tile->row_stride; k < weight->matrix.columns; k++, at += tile->column_stride)
      tile->out_levels[at] = (int8_t)qf_nearest_level(tile->values[at] / tile->scales[at], min, max);
}

// The piece holds whole outputs. A tile is within one group.
static QfStatus round_piece(void *context, const QfConstantPiece *piece) {
  const Round *round = context;
  const Task *task = &round->tasks[piece->source];
  const QfRoundedWeight *weight = task->weight;
  const QfWeightMatrix *matrix = &weight->matrix;
  const float *values = qf_piece_floats(piece);
  float *scales = qf_piece_scratch(piece, piece->count * (sizeof(float) + sizeof(int8_t)));
  int8_t *levels = (int8_t *)(scales + piece->count);
  spread_scales(weight->scales, task->result->scales, piece->first, piece->count, scales);
  size_t row_stride = matrix->is_column_major ? 1 : matrix->columns, in_group = matrix->outputs / matrix->groups;
  size_t first = piece->first / matrix->columns, end = first + piece->count / matrix->columns;
  for (size_t output = first, rows; output < end; output += rows) {
    rows = QF_MIN(QF_MIN(end - output, QF_GPTQ_TILE_ROWS), in_group - output % in_group);
    size_t at = (output - first) * row_stride;
    QfGptqTile tile = {rows,
                       row_stride,
                       matrix->is_column_major ? matrix->outputs : 1,
                       values + at,
                       scales + at,
                       levels + at,
                       task->result->shifts + output};
    const QfGptqPlan *plan = &task->plans[output / in_group];
    if (plan->columns)
      qf_gptq_round(round->blas, plan, weight->scales.format, &tile);
    else
      round_to_nearest(weight, &tile);
  }
  unsigned bits = (unsigned)weight->scales.format->bits;
  qf_pack(levels, piece->count, bits, task->result->bytes + qf_packed_size(piece->first, bits));
  return QF_OK;
}

static QfStatus run_round(const QfJob *job, Round *round) {
  QF_TRY(qf_parallel_for(job->threads, round->count, plan_weight, round));
  QfScaleSearch searches[ROUND_WEIGHTS] = {0};
  QfPieceSource sources[ROUND_WEIGHTS] = {0};
  for (size_t i = 0; i < round->count; i++) {
    if (!round->tasks[i].has_plan) continue;
    const QfRoundedWeight *weight = round->tasks[i].weight;
    searches[i] = start_result(&round->tasks[i]);
    size_t rows = weight->matrix.is_column_major ? weight->matrix.outputs : QF_GPTQ_TILE_ROWS;
    sources[i] = (QfPieceSource){&weight->source, rows * weight->matrix.columns};
  }
  QF_TRY(qf_search_scales(job, searches, round->count, NULL));
  return qf_for_each_piece(job, &(QfPieceLoop){NULL, sources, round->count, round_piece, round});
}

static void free_round(Round *round) {
  for (Task *task = round->tasks; task < round->tasks + round->count; task++) {
    for (size_t group = 0; group < task->weight->matrix.groups; group++) qf_gptq_plan_free(&task->plans[group]);
    free(task->plans);
    free(task->importance);
  }
}

QfStatus qf_compensate_weights(const QfJob *job, const QfBlas *blas, const QfRoundedWeight *weights,
                               const QfGram *const *grams, size_t count, QfCompensated *out_results) {
  size_t most_entries = FACTOR_ENTRIES_PER_THREAD * qf_threads_count(job->threads);
  for (size_t done = 0; done < count;) {
    Round round = {.blas = blas};
    for (size_t entries = 0; done < count && round.count < ROUND_WEIGHTS && entries < most_entries; done++) {
      const QfRoundedWeight *weight = &weights[done];
      entries += weight->matrix.groups * weight->matrix.columns * weight->matrix.columns;
      QfGptqUse use = {qf_can_shift_biases(weight), weight->has_other_use, weight->matrix.width, false};
      QF_EACH (reader, &weight->readers) use.has_sequences |= qf_reads_sequence(reader);
      round.tasks[round.count++] = (Task){weight, grams[done], use, qf_alloc(weight->matrix.groups, sizeof(QfGptqPlan)),
                                          .result = &out_results[done]};
    }
    QfStatus status = run_round(job, &round);
    free_round(&round);
    QF_TRY(status);
    QF_TRY(qf_progress(job->console, "Compensating rounding errors", (int64_t)done, (int64_t)count));
  }
  return QF_OK;
}

void qf_compensated_free(QfCompensated *result) {
  free(result->scales);
  free(result->bytes);
  free(result->shifts);
  *result = (QfCompensated){0};
}
