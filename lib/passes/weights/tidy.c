// The housekeeping around the weight passes.
#include "passes/weights/tidy.h"

#include <string.h>

#include "constants/constant.h"
#include "ir/bridge.h"
#include "passes/static/stats_op.h"

void qf_normalize_attributes(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (!strncmp(qf_op_name(*op), "tfl.", 4)) qf_move_attrs_to_properties(*op);
  }
}

void qf_remove_stats(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (!qf_is_stats_op(*op)) continue;
    MlirValue input = qf_operand(*op, 0), result = qf_result(*op, 0);
    if (!input.ptr || mlirValueEqual(input, result) ||
        !mlirTypeEqual(mlirValueGetType(input), mlirValueGetType(result))) {
      qf_pass_fail(run, *op, "needs a result of its operand's type");
      continue;
    }
    qf_stats_op_erase(*op);
  }
}

static bool is_hoistable(MlirOperation op) { return qf_is_constant_op(op) || qf_is_no_value(op); }

// A constant with attributes of ours is a tensor of its own: a variable, or one with a name.
static bool is_anonymous(MlirOperation op) { return !mlirOperationGetNumDiscardableAttributes(op); }

static bool are_equal(MlirOperation a, MlirOperation b) {
  return mlirIdentifierEqual(mlirOperationGetName(a), mlirOperationGetName(b)) &&
         qf_bridge_properties(a).ptr == qf_bridge_properties(b).ptr &&
         mlirTypeEqual(mlirValueGetType(qf_result(a, 0)), mlirValueGetType(qf_result(b, 0)));
}

// Replaces the op by an earlier equal one, if there is one.
static bool merge(QfArena *arena, QfMap *seen, MlirOperation op) {
  uint64_t key = QF_KEY(qf_bridge_properties(op)) * 31 + QF_KEY(mlirOperationGetName(op));
  MlirOperation earlier = {qf_map_get(seen, key)};
  if (!earlier.ptr) qf_map_put(arena, seen, key, op.ptr);
  if (!earlier.ptr || !are_equal(earlier, op)) return false;
  mlirValueReplaceAllUsesOfWith(qf_result(op, 0), qf_result(earlier, 0));
  mlirOperationDestroy(op);
  return true;
}

MlirOperation qf_after_constants(MlirOperation function) {
  MlirOperation op = qf_first_op(qf_op_block(function, 0));
  while (op.ptr && is_hoistable(op)) op = qf_next_op(op);
  return op;
}

void qf_hoist_constants(QfPassRun *run) {
  QfOps functions = qf_functions(&run->arena, run->root);
  QF_EACH (function, &functions) {
    MlirOperation anchor = {0};
    QfMap seen = {0};
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      if (!is_hoistable(op)) {
        if (!anchor.ptr) anchor = op;
      } else if (!(is_anonymous(op) && merge(&run->arena, &seen, op)) && anchor.ptr) {
        mlirOperationMoveBefore(op, anchor);
      }
    }
  }
}
