// Finds the float work that the planner of integer ops does not see: on float16, on complex numbers, and on constants.
#include "passes/verify/float_ops.h"
#include "passes/verify/strict_failure.h"

#include "constants/deferred.h"
#include "ops/table.h"
#include "ops/views.h"
#include "recipe/recipe.h"

static bool holds_floats(MlirValue value) {
  MlirType element = qf_type_of(value).element;
  return element.ptr && (mlirTypeIsAFloat(element) || mlirTypeIsAComplex(element));
}

static bool touches_floats(MlirOperation op) {
  bool found = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) found |= holds_floats(qf_operand(op, i));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) found |= holds_floats(qf_result(op, i));
  return found;
}

// An op that unpacks a constant goes with its readers.
static bool is_left_float(QfPassRun *run, MlirOperation op) {
  QfChoice choice = qf_recipe_choose(run->job->recipe, op, qf_pass_subgraph(run, op));
  if (!qf_schemes[choice.scheme].activation_bits) return true;
  if (!qf_is_view(op, QF_VIEW_DEQUANTIZE | QF_VIEW_DENSIFY) || !qf_result(op, 0).ptr) return false;
  QF_EACH_USE (use, qf_result(op, 0)) {
    if (!is_left_float(run, mlirOpOperandGetOwner(use))) return false;
  }
  return true;
}

// Links hand values on, or convert them between floats and integers.
static bool computes(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  if (!mlirOperationGetNumOperands(op) && !qf_is_custom(op)) return false;
  if (qf_has_attr(op, QF_FOLD) || !touches_floats(op)) return false;
  return !row || !row->link || (row->link == QF_LINK_DEQUANTIZE && holds_floats(qf_operand(op, 0)));
}

void qf_refuse_float_ops(QfPassRun *run) {
  QfRefusedOps refused = {0};
  QfOps functions = qf_functions(&run->arena, run->root);
  QF_EACH (function, &functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      if (computes(op) && !is_left_float(run, op))
        QF_PUSH(&run->arena, &refused, (QfRefusedOp){op, "it has no integer form"});
    }
  }
  qf_fail_strictly(run, &refused);
}
