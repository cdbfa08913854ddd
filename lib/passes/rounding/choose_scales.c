// Chooses the scales of low-bit weights, weighted by the job's statistics if it has any.
#include "passes/rounding/choose_scales.h"

#include <stdlib.h>

#include "ir/tensors.h"
#include "passes/rounding/low_bit_weights.h"
#include "stats/stats.h"

static const QfAccumulator *statistics_of(QfPassRun *run, MlirValue value) {
  MlirOperation owner = qf_producer(value);
  if (!owner.ptr) owner = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
  if (qf_has_factors(value)) return NULL;
  return qf_stats_find(run->job->stats, (QfTensorKey){qf_pass_subgraph(run, owner), qf_measured_index(value), 0});
}

// NULL if no input has statistics for each column.
static const float *importance_of(QfPassRun *run, const QfLowBitWeight *weight) {
  if (!run->job->stats) return NULL;
  double *squares = NULL;
  QF_EACH (input, &weight->inputs) {
    const QfAccumulator *seen = statistics_of(run, *input);
    size_t channels = seen ? qf_accumulator_channel_count(seen) : 0;
    if (!channels || weight->columns % channels) continue;
    if (!squares) squares = QF_NEW(&run->arena, double, weight->columns);
    // A fully connected op flattens its input, so the channels may repeat along the columns.
    double count = (double)qf_accumulator_counts(seen).finite;
    for (size_t i = 0; i < weight->columns; i++)
      squares[i] += count * qf_accumulator_channel(seen, i % channels).mean_square;
  }
  if (!squares) return NULL;
  float *importance = QF_NEW(&run->arena, float, weight->columns);
  qf_column_importance(weight, squares, importance);
  return importance;
}

QfStatus qf_choose_low_bit_scales(QfPassRun *run, const MlirOperation *ops, size_t count) {
  QfLowBitWeights weights;
  QF_TRY(qf_group_low_bit_weights(&run->arena, ops, count, &weights));
  const float **importance = QF_NEW(&run->arena, const float *, weights.count);
  void **scales = QF_NEW(&run->arena, void *, weights.count);
  for (size_t i = 0; i < weights.count; i++) {
    importance[i] = importance_of(run, &weights.items[i]);
    scales[i] = qf_low_bit_alloc_scales(&weights.items[i]);
  }
  QfStatus status =
      qf_low_bit_search_scales(run->job, weights.items, importance, scales, weights.count, "Choosing scales");
  for (size_t i = 0; i < weights.count; i++) {
    if (status) {
      free(scales[i]);
    } else {
      status = qf_low_bit_set_scales(&weights.items[i], scales[i]);
    }
  }
  return status;
}
