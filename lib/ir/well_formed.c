// The structure that every pass relies on.
#include "ir/well_formed.h"

#include <string.h>

#include "ir/types.h"

// Each has one result.
static const struct {
  const char *name;
  intptr_t operands;
} simple_ops[] = {
    {"tfl.pseudo_const", 0}, {"tfl.pseudo_qconst", 0}, {"stablehlo.constant", 0}, {"tfl.no_value", 0},
    {"tfl.quantize", 1},     {"tfl.dequantize", 1},    {"tfl.cast", 1},           {"quantfork.stats", 1},
    {"qf.derived", 0},       {QF_OPAQUE_OP, 0},
};
static const char *const ops_with_regions[] = {"tfl.while",     "tfl.if",           "tfl.lstm",
                                               "tfl.custom_tf", "tfl.control_node", "tfl.poly_call"};

static bool may_have_regions(const char *name) {
  for (size_t i = 0; i < QF_COUNT(ops_with_regions); i++)
    if (!strcmp(name, ops_with_regions[i])) return true;
  return false;
}

// The layer's view of a type takes a larger rank for none at all.
static bool has_excess_rank(MlirOperation op) {
  intptr_t operands = mlirOperationGetNumOperands(op), results = mlirOperationGetNumResults(op);
  for (intptr_t i = 0; i < operands + results; i++) {
    MlirType type = mlirValueGetType(i < operands ? mlirOperationGetOperand(op, i) : qf_result(op, i - operands));
    if (mlirTypeIsARankedTensor(type) && mlirShapedTypeGetRank(type) > QF_MAX_TENSOR_RANK) return true;
  }
  return false;
}

static void check(QfPassRun *run, MlirOperation op) {
  const char *name = qf_op_name(op);
  bool is_ours = !strncmp(name, "tfl.", 4);
  for (size_t i = 0; i < QF_COUNT(simple_ops); i++) {
    if (strcmp(name, simple_ops[i].name) != 0) continue;
    is_ours = true;
    if (mlirOperationGetNumOperands(op) != simple_ops[i].operands || mlirOperationGetNumResults(op) != 1)
      qf_pass_fail(run, op, "needs %s operand and one result", simple_ops[i].operands ? "one" : "no");
  }
  if (is_ours && (mlirOperationGetNumSuccessors(op) || (mlirOperationGetNumRegions(op) && !may_have_regions(name))))
    qf_pass_fail(run, op, "cannot have a region or a successor");
  if (is_ours && has_excess_rank(op)) qf_pass_fail(run, op, "has a tensor of more than %d axes", QF_MAX_TENSOR_RANK);
}

static MlirWalkResult visit(MlirOperation op, void *run) {
  check(run, op);
  return MlirWalkResultAdvance;
}

void qf_check_well_formed(QfPassRun *run) { mlirOperationWalk(run->root, visit, run, MlirWalkPreOrder); }
