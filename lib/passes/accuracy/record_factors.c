// qf-record-factors: writes the factors of rescaled tensors into the model's metadata.
#include "ir/factors.h"
#include "ir/tensors.h"
#include "ir/types.h"
#include "passes/accuracy/passes.h"

static QfStatus run(QfPassRun *run) {
  QfFactorList list = {0};
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    MlirValue value = qf_result(*op, 0);
    if (!value.ptr || !qf_has_factors(value) || qf_measured_index(value) < 0) continue;
    QfTensorType type = qf_type_of(value);
    size_t count = type.rank > 0 ? (size_t)QF_MAX(type.shape[type.rank - 1], 0) : 0;
    const float *factors = count ? qf_tensor_factors(&run->arena, value, count) : NULL;
    if (factors)
      QF_PUSH(&run->arena, &list, (QfFactors){qf_pass_subgraph(run, *op), qf_measured_index(value), count, factors});
  }
  qf_factors_write(run->root, &list);
  return QF_OK;
}

const QfPass qf_record_factors = {
    .name = "qf-record-factors",
    .summary = "Write the factors of rescaled tensors into the model's metadata",
    .description = "`quantfold compare` reads the entry `quantfold_factors` to match `NAME/scaled` with `NAME`.",
    .run = run,
};
