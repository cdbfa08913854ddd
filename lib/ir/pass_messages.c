// What a running pass says: errors at ops, and decisions for the report.
#include "ir/pass.h"

#include <mlir-c/Diagnostics.h>

#include "ir/bridge.h"
#include "ir/tensors.h"
#include "ir/types.h"

static void emit(QfPassRun *run, MlirOperation op, const char *message) {
  run->failed = true;
  const char *line = qf_arena_format(&run->arena, "'%s' op %s", qf_op_name(op), message);
  mlirEmitError(mlirOperationGetLocation(op), qf_printable(&run->arena, line));
}

void qf_pass_fail(QfPassRun *run, MlirOperation op, const char *format, ...) {
  QfText message = {0};
  QF_TEXT_ADD_ARGUMENTS(&message, format);
  emit(run, op, qf_text_move_to(&message, &run->arena));
}

QfStatus qf_pass_error(QfPassRun *run, MlirOperation op, const char *format, ...) {
  QfText text = {0};
  QF_TEXT_ADD_ARGUMENTS(&text, format);
  const char *message = qf_text_move_to(&text, &run->arena);
  emit(run, op, message);
  return qf_error("%s", message);
}

QfStatus qf_pass_at(QfPassRun *run, MlirOperation op, QfStatus status) {
  if (status && status->kind != QF_ERROR_INTERRUPTED) emit(run, op, status->message);
  return status;
}

int32_t qf_pass_subgraph(QfPassRun *run, MlirOperation op) {
  MlirOperation function = qf_function_of(op);
  if (!function.ptr) return -1;
  if (!qf_map_get(&run->subgraphs, QF_KEY(function))) {
    MlirOperation module = mlirOperationGetParentOperation(function);
    QfOps functions = qf_functions(&run->arena, module.ptr ? module : function);
    int32_t *positions = QF_NEW(&run->arena, int32_t, functions.count);
    for (size_t i = 0; i < functions.count; i++) {
      positions[i] = (int32_t)i;
      qf_map_put(&run->arena, &run->subgraphs, QF_KEY(functions.items[i]), &positions[i]);
    }
  }
  const int32_t *position = qf_map_get(&run->subgraphs, QF_KEY(function));
  return position ? *position : -1;
}

void qf_pass_note(QfPassRun *run, bool warns, const char *reason, const char *detail) {
  if (run->job->report) {
    qf_report_note(run->job->report, warns, reason, detail);
  } else if (warns) {
    const char *text = qf_decision_text(&run->arena, &(QfDecision){.reason = reason, .detail = detail});
    qf_bridge_emit_warning(mlirOperationGetLocation(run->root), qf_printable(&run->arena, text));
  }
}

void qf_pass_decide(QfPassRun *run, MlirOperation op, MlirValue value, QfDecision decision) {
  MlirOperation place = op.ptr ? op : qf_producer(value);
  decision.op = op.ptr ? qf_op_name(op) : NULL;
  decision.tensor = value.ptr ? qf_tensor_name(value) : NULL;
  decision.index = qf_tensor_index(value);
  decision.elements = qf_type_of(value).count;
  if (run->job->report) {
    decision.subgraph = qf_pass_subgraph(run, place);
    qf_report_add(run->job->report, decision);
  } else if (decision.warns) {
    MlirLocation location = mlirOperationGetLocation(place.ptr ? place : run->root);
    qf_bridge_emit_warning(location, qf_printable(&run->arena, qf_decision_text(&run->arena, &decision)));
  }
}
