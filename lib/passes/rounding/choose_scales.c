// Chooses the scales of low-bit weights, weighted by the job's statistics if it has any.
#include "passes/rounding/choose_scales.h"

#include <stdlib.h>

#include "ir/tensors.h"
#include "passes/rounding/scales.h"
#include "stats/stats.h"

static const QfAccumulator *statistics_of(QfPassRun *run, MlirValue value) {
  MlirOperation owner = qf_producer(value);
  if (!owner.ptr) owner = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
  if (qf_has_factors(value)) return NULL;
  return qf_stats_find(run->job->stats, (QfTensorKey){qf_pass_subgraph(run, owner), qf_measured_index(value), 0});
}

// NULL if no input has statistics for each column.
static const float *importance_of(QfPassRun *run, const QfRoundedWeight *weight) {
  if (!run->job->stats || !qf_takes_importance(weight)) return NULL;
  size_t columns = weight->matrix.columns;
  double *squares = NULL;
  QF_EACH (reader, &weight->readers) {
    const QfAccumulator *seen = statistics_of(run, reader->input);
    size_t channels = seen ? qf_accumulator_channel_count(seen) : 0;
    if (!channels || columns % channels) continue;
    if (!squares) squares = QF_NEW(&run->arena, double, columns);
    // The channels repeat along the columns: with each tap, or because a fully connected op flattens its input.
    double count = (double)qf_accumulator_counts(seen).finite;
    for (size_t i = 0; i < columns; i++) squares[i] += count * qf_accumulator_channel(seen, i % channels).mean_square;
  }
  if (!squares) return NULL;
  float *importance = QF_NEW(&run->arena, float, columns);
  qf_column_importance(weight, squares, importance);
  return importance;
}

QfStatus qf_choose_low_bit_scales(QfPassRun *run, const MlirOperation *ops, size_t count) {
  QfRoundedWeights weights = qf_group_rounded_weights(&run->arena, ops, count);
  QF_EACH (weight, &weights) QF_TRY(qf_check_expandable(&weight->source));
  QfScaleSearch *searches = QF_NEW(&run->arena, QfScaleSearch, weights.count);
  for (size_t i = 0; i < weights.count; i++) {
    searches[i] = qf_scale_search_of(&weights.items[i]);
    searches[i].importance = importance_of(run, &weights.items[i]);
  }
  QfStatus status = qf_search_scales(run->job, searches, weights.count, "Choosing scales");
  for (size_t i = 0; i < weights.count; i++) {
    if (!status) status = qf_set_scales(&weights.items[i], searches[i].out_scales);
    free(searches[i].out_scales);
  }
  return status;
}
