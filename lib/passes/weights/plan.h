// The planner: which weights to quantize, in what form, and why the others stay float. It changes no IR.
#ifndef QF_PASSES_WEIGHTS_PLAN_H
#define QF_PASSES_WEIGHTS_PLAN_H

#include "constants/deferred.h"
#include "numerics/format.h"
#include "passes/weights/policy.h"
#include "targets/hybrid.h"

typedef enum {
  QF_USE_QUANTIZED,
  // Why a weight stays as it is.
  QF_USE_ALREADY_QUANTIZED,
  QF_USE_NOT_CONSTANT,
  QF_USE_SKIPPED,
  QF_USE_TOO_SMALL,
  QF_USE_NOT_FINITE,
  QF_USE_OVERFLOWS,
  QF_USE_FLUSHES,
  QF_USE_IN_FLOAT_GROUP,
  QF_USE_UNFIT,  // The target reads it in no smaller form; `fallback` says why.
} QfUseVerdict;

// One operand that holds weights.
typedef struct {
  MlirOperation op;
  intptr_t operand;
  const QfOpRow *row;  // NULL for an op that the table does not have.
  QfKernel kernel;
  QfChoice choice;
  MlirValue value;   // The constant, if there is one; or else the operand.
  const void *data;  // Equal for tied weights.
  int axis;          // The constant's channel axis, or -1.
  QfUseVerdict verdict;
  QfWeightForm form;
  const char *fallback;      // Why the form is not the scheme's, or NULL.
  const QfRangeScan *range;  // NULL if its values were not read.
  bool has_late_scales;
} QfWeightUse;

typedef struct {
  const QfPolicy *policy;
  const QfRecipe *recipe;
  bool dense_per_tensor;      // For ops with QF_DENSE.
  QfStrings custom_operands;  // See custom_ops.h.
  // The result: ops in order, and each op's uses together.
  QF_VEC(QfWeightUse) uses;
} QfWeightPlan;

// Of a use whose verdict is QF_USE_QUANTIZED.
static inline const QfNumberFormat *qf_format_of_use(const QfWeightUse *use) {
  return qf_weight_format(use->form.bits);
}

// Fills in the uses, and records each decision.
QfStatus qf_plan_weights(QfPassRun *run, QfWeightPlan *plan);
// The element type of a use's quantized weight. Late scales, and those of a low-bit format, are placeholders.
QfStatus qf_planned_type(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, MlirType *out_element);

// Between the planner's own files.
void qf_find_weight_uses(QfPassRun *run, QfWeightPlan *plan);
void qf_report_weight_plan(QfPassRun *run, const QfWeightPlan *plan);
// The one warning of an op that `culprit` keeps float as a whole.
void qf_warn_float_group(QfPassRun *run, const QfWeightUse *culprit);

#endif
