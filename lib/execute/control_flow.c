// The control-flow ops that we can run ourselves, and where a function can be cut to do so.
#include "execute/control_flow.h"

#include "constants/constant.h"
#include "execute/function_piece.h"
#include "ops/table.h"

// By the link in the op's row. A NULL attribute stands for the call in the op's region of that number.
typedef struct {
  QfStepKind kind;
  size_t callee_count;
  const char *callees[2];
} ControlForm;

static ControlForm form_of(MlirOperation op) {
  if (qf_is_call(op)) return (ControlForm){QF_STEP_CALL, 1, {"callee"}};
  const QfOpRow *row = qf_op_row(op);
  switch (row ? row->link : QF_LINK_NONE) {
    case QF_LINK_LOOP:
      return (ControlForm){QF_STEP_WHILE, 2, {NULL, NULL}};
    case QF_LINK_BRANCH:
      return (ControlForm){QF_STEP_IF, 2, {"then_branch", "else_branch"}};
    case QF_LINK_CALL:
      return (ControlForm){QF_STEP_CALL, 1, {"decomposition"}};
    default:
      return (ControlForm){0};
  }
}

bool qf_control_of(const QfCallGraph *graph, MlirOperation op, QfControl *out_control) {
  ControlForm form = form_of(op);
  *out_control = (QfControl){.kind = form.kind, .callee_count = form.callee_count};
  for (size_t i = 0; i < form.callee_count; i++) {
    const char *attribute = form.callees[i];
    MlirOperation caller = attribute ? op : qf_first_op(qf_op_block(op, (intptr_t)i));
    if (!qf_callee(graph, caller, attribute ? attribute : "callee", &out_control->callees[i])) return false;
  }
  return form.callee_count > 0;
}

static bool is_array(MlirValue value) { return qf_port_of_type(mlirValueGetType(value)).is_supported; }

static bool is_variable(MlirValue value) { return qf_has_attr(qf_producer(value), QF_VARIABLE); }

MlirValue qf_handle_origin(const QfHandles *handles, MlirValue value) {
  if (is_array(value)) return (MlirValue){0};
  return qf_is_repeatable(qf_producer(value)) ? value : (MlirValue){qf_map_get(&handles->origins, QF_KEY(value))};
}

static MlirValue argument_of(const QfCallGraph *graph, size_t function, intptr_t index) {
  MlirBlock body = qf_op_block(graph->functions.items[function], 0);
  return index >= 0 && index < mlirBlockGetNumArguments(body) ? mlirBlockGetArgument(body, index) : (MlirValue){0};
}

// Whether the op is a loop that hands one of its values on unchanged, perhaps through loops inside it.
static bool passes_through(const QfCallGraph *graph, MlirOperation op, intptr_t index) {
  QfControl control;
  if (!qf_control_of(graph, op, &control) || control.kind != QF_STEP_WHILE) return false;
  MlirValue value = qf_operand(qf_function_return(graph->functions.items[control.callees[1]]), index);
  while (qf_producer(value).ptr) {
    intptr_t inner = mlirOpResultGetResultNumber(value);
    if (!passes_through(graph, qf_producer(value), inner)) return false;
    value = qf_operand(qf_producer(value), inner);
  }
  return value.ptr && value.ptr == argument_of(graph, control.callees[1], index).ptr && qf_operand(op, index).ptr;
}

// Records nothing unless `commit`. A function has one routine, so all its callers must agree on its handles.
static bool bind_operand(QfHandles *handles, MlirOperation op, const QfControl *control, intptr_t index, bool commit) {
  MlirValue operand = mlirOperationGetOperand(op, index), origin = qf_handle_origin(handles, operand);
  if (!origin.ptr) return is_array(operand) && !is_variable(operand);
  for (size_t i = 0; i < control->callee_count; i++) {
    MlirValue argument = argument_of(handles->graph, control->callees[i], index - (control->kind == QF_STEP_IF));
    const void *bound = qf_map_get(&handles->origins, QF_KEY(argument));
    if (!argument.ptr || is_array(argument) || (bound && bound != origin.ptr)) return false;
    if (commit) qf_map_put(handles->arena, &handles->origins, QF_KEY(argument), origin.ptr);
  }
  if (control->kind != QF_STEP_WHILE) return true;
  if (commit) qf_map_put(handles->arena, &handles->origins, QF_KEY(qf_result(op, index)), origin.ptr);
  return qf_result(op, index).ptr && passes_through(handles->graph, op, index);
}

bool qf_bind_handles(QfHandles *handles, MlirOperation op, const QfControl *control) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op) && control->kind != QF_STEP_WHILE; i++) {
    if (!is_array(qf_result(op, i))) return false;
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    if (!bind_operand(handles, op, control, i, false)) return false;
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) bind_operand(handles, op, control, i, true);
  return true;
}

static void pin(QfPinned *pinned, QfArena *arena, MlirValue value) {
  if (!qf_map_add(arena, &pinned->values, QF_KEY(value))) return;
  QF_EACH_USE (use, value) pinned->uses++;
}

void qf_pinned_pass(QfPinned *pinned, const QfHandles *handles, MlirOperation op) {
  if (qf_is_repeatable(op)) return;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    MlirValue result = qf_result(op, i);
    if (!is_array(result) && !qf_handle_origin(handles, result).ptr) pin(pinned, handles->arena, result);
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = mlirOperationGetOperand(op, i);
    if (is_variable(operand)) pin(pinned, handles->arena, operand);
    if (qf_map_get(&pinned->values, QF_KEY(operand))) pinned->uses--;
  }
}
