// A float weight of linalg or TOSA in int8, and the two forms in which an op can read it.
#ifndef QF_UPSTREAM_FORMS_H
#define QF_UPSTREAM_FORMS_H

#include "passes/weights/plan.h"

// It points into the run's arena.
typedef struct {
  QfTensorType type;  // Of the float weight.
  int axis;           // Of the scales, or -1 for one.
  float *scales;
  size_t count;  // Of scales.
  const char *integers_name, *scales_name;
  int8_t *integers;  // From `qf_alloc`, for the caller to free or hand on.
} QfInt8Weight;

QfStatus qf_int8_weight_of(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, QfInt8Weight *out_weight);
// The scales as a tensor of this shape.
MlirAttribute qf_int8_weight_scales(const QfInt8Weight *weight, int rank, const int64_t *shape);

// Floats in place of the use's constant, made by ops of its op's dialect. It takes the integers.
MlirValue qf_build_dequantized_weight(const QfInt8Weight *weight, const QfWeightUse *use);

// Replaces a linalg op with one that multiplies floats by the integers themselves, if it has such a form. `layouts`
// keeps the constants, so that ops with the same weight share one.
QfStatus qf_replace_with_mixed_product(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, QfMap *layouts,
                                       bool *out_replaced);

#endif
