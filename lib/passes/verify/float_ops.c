// Finds the float work that the planner of integer ops does not see: on float16, on complex numbers, and on constants.
#include "passes/verify/float_ops.h"
#include "passes/verify/strict_failure.h"

#include <string.h>
#include <xxhash.h>

#include "constants/deferred.h"
#include "ir/tensors.h"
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

// An op is known by its kind and the name of its result, which need not be unique.
static size_t *tally_of(QfArena *arena, QfMap *tallies, int32_t subgraph, const char *op, const char *tensor) {
  uint64_t key = XXH3_64bits_withSeed(op, strlen(op), XXH3_64bits_withSeed(tensor, strlen(tensor), (uint64_t)subgraph));
  if (!qf_map_get(tallies, key)) qf_map_put(arena, tallies, key, QF_NEW(arena, size_t, 1));
  return qf_map_get(tallies, key);
}

static const char *reason_for(QfPassRun *run, MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  if (is_left_float(run, op)) return "its scheme leaves its activations float";
  return row && row->traits & QF_LOOKS_UP ? "it turns rows of an integer table into floats" : "it has no integer form";
}

void qf_report_float_ops(QfPassRun *run) {
  QfMap reported = {0};
  QF_EACH (decision, &run->job->report->decisions) {
    if (decision->kind == QF_OP_FLOAT && decision->op)
      ++*tally_of(&run->arena, &reported, decision->subgraph, decision->op, decision->tensor ? decision->tensor : "");
  }
  QfOps functions = qf_functions(&run->arena, run->root);
  QF_EACH (function, &functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      if (!computes(op) || qf_is_view(op, QF_VIEW_DEQUANTIZE)) continue;
      size_t *known =
          tally_of(&run->arena, &reported, qf_pass_subgraph(run, op), qf_op_name(op), qf_tensor_name(qf_result(op, 0)));
      if (*known)
        --*known;
      else
        qf_pass_decide(run, op, qf_result(op, 0), (QfDecision){.kind = QF_OP_FLOAT, .reason = reason_for(run, op)});
    }
  }
}
