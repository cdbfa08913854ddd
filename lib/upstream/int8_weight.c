// Rounds a planned weight to int8, in memory.
#include <stdlib.h>

#include "upstream/forms.h"

QfStatus qf_int8_weight_of(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, QfInt8Weight *out_weight) {
  MlirType element;
  QfQuant quant;
  QF_TRY(qf_planned_type(run, plan, use, &element));
  qf_quant_of(&run->arena, element, &quant);
  QfTensorType type = qf_type_of(use->value);
  size_t count = (size_t)type.count;
  *out_weight = (QfInt8Weight){type,
                               quant.axis,
                               QF_NEW(&run->arena, float, quant.count),
                               quant.count,
                               qf_resource_name(&run->arena, use->value, "int8"),
                               qf_resource_name(&run->arena, use->value, "scales"),
                               qf_alloc(count, 1)};
  for (size_t i = 0; i < quant.count; i++) out_weight->scales[i] = (float)quant.scales[i];
  QfWeight weight = {
      .source = use->range->constant, .conversion = QF_TO_GRID, .bits = 8, .count = count, .size = count};
  weight.grid = (QfGrid){quant.count, 1, quant.scales, .min = quant.min, .max = quant.max, .bits = 8};
  for (int i = quant.axis + 1; i < type.rank; i++) weight.grid.inner *= (size_t)type.shape[i];
  QfStatus status = qf_weight_read(run->job, &weight, out_weight->integers);
  if (status) free(out_weight->integers);
  return status;
}

MlirAttribute qf_int8_weight_scales(const QfInt8Weight *weight, int rank, const int64_t *shape) {
  MlirType type = qf_tensor_type_get(rank, shape, weight->type.element);
  return qf_elements_copy(type, weight->scales, weight->count * sizeof(float), weight->scales_name);
}
