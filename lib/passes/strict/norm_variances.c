// The variances of a norm's rows, worked out from what the samples showed of its root.
#include <stdlib.h>

#include "ir/tensors.h"
#include "passes/strict/norm.h"

QfTensorKey qf_norm_key(const QfNetwork *network, const QfNorm *norm, QfPart part) {
  return (QfTensorKey){qf_pass_subgraph(network->run, qf_emitted_op(norm->root)),
                       qf_tensor_index(qf_through_stats(norm->root)), part};
}

static QfInterval variances_of(const QfNorm *norm, double low, double high) {
  double outer = norm->epsilon - norm->inner_epsilon;
  double a = pow(fmax(low, 0), 1 / norm->root_exponent), b = pow(fmax(high, 0), 1 / norm->root_exponent);
  return (QfInterval){fmin(a, b) / norm->root_unit + outer, fmax(a, b) / norm->root_unit + outer};
}

QfInterval qf_norm_variances(const QfNetwork *network, const QfNorm *norm, double floor) {
  QfPart part = norm->is_one_op ? QF_PART_INVERSE_RMS : QF_PART_TENSOR;
  const QfAccumulator *roots = qf_stats_find(network->stats, qf_norm_key(network, norm, part));
  QfInterval root = qf_measured_of(norm->root).range;
  if (roots) root = (QfInterval){qf_accumulator_range(roots).min, qf_accumulator_range(roots).max};
  QfInterval all = variances_of(norm, root.min, root.max);
  if (all.min >= floor || !roots) return (QfInterval){fmin(fmax(all.min, floor), all.max), all.max};
  size_t count;
  double least = all.max;
  QfBin *bins = qf_accumulator_bins(roots, &count);
  for (size_t i = 0; i < count; i++) {
    QfInterval variances = variances_of(norm, bins[i].range.min, bins[i].range.max);
    if (variances.max >= floor) least = fmin(least, fmax(variances.min, floor));
  }
  free(bins);
  return (QfInterval){least, all.max};
}

double qf_quietest_row(const QfNetwork *network, const QfNorm *norm) {
  double step = qf_affine_step(qf_measured_of(norm->input).range, 16);
  return sqrt(qf_norm_variances(network, norm, fmax(2 * norm->epsilon, step * step / 64)).min);
}
