// Cuts a module's functions into the pieces and steps of a plan.
#include "execute/probe_plan.h"

#include "execute/control_flow.h"
#include "execute/function_piece.h"
#include "execute/lstm_step.h"
#include "ir/types.h"

typedef struct {
  QfSlot parts[QF_PART_COUNT];
} ValueProbes;

typedef struct {
  QfArena *arena;  // Of the plan.
  QfArena scratch;
  const QfCallGraph *graph;
  QfHandles handles;
  QfMap probes;          // From a value to its ValueProbes.
  bool *probed;          // By function: it holds a probe itself.
  QfRoutine **routines;  // By function.
  MlirModule pieces;
  size_t piece_count, scan_count;
} Planner;

// The making of one routine.
typedef struct {
  Planner *planner;
  QfRoutine *routine;
  QfMap slots;  // From a value to its slot's number.
} Cutter;

static const ValueProbes *probes_of(const Planner *planner, MlirValue value) {
  return qf_map_get(&planner->probes, QF_KEY(value));
}

static bool has_probe(const Planner *planner, MlirValue value, QfPart part) {
  return probes_of(planner, value) && probes_of(planner, value)->parts[part].probes.count;
}

static size_t add_slot(Cutter *cutter, MlirValue value, QfPart part) {
  Planner *planner = cutter->planner;
  QF_PUSH(planner->arena, &cutter->routine->slots,
          has_probe(planner, value, part) ? probes_of(planner, value)->parts[part] : (QfSlot){0});
  size_t slot = cutter->routine->slots.count - 1;
  if (part == QF_PART_TENSOR)
    qf_map_put(&planner->scratch, &cutter->slots, QF_KEY(value), qf_arena_copy(&planner->scratch, &slot, sizeof slot));
  return slot;
}

static bool has_slot(const Cutter *cutter, MlirValue value) { return qf_map_get(&cutter->slots, QF_KEY(value)); }

static size_t slot_of(const Cutter *cutter, MlirValue value) {
  return *(const size_t *)qf_map_get(&cutter->slots, QF_KEY(value));
}

static void add_input(Cutter *cutter, QfProbeStep *step, MlirValue value) {
  cutter->routine->slots.items[slot_of(cutter, value)].is_read = true;
  QF_PUSH(cutter->planner->arena, &step->inputs, slot_of(cutter, value));
}

static void end_piece(Cutter *cutter, QfFunctionPiece *piece, QfProbeStep step) {
  Planner *planner = cutter->planner;
  QF_EACH (value, &piece->borrowed) add_input(cutter, &step, *value);
  step.subgraph = planner->piece_count++;
  qf_function_piece_end(piece, planner->pieces, qf_arena_format(&planner->scratch, "qf.piece.%zu", step.subgraph));
  QF_PUSH(planner->arena, &cutter->routine->steps, step);
}

static bool is_scanned(const Planner *planner, MlirOperation op) {
  bool scanned = false;
  for (QfPart part = QF_PART_TENSOR + 1; part < QF_PART_COUNT; part++)
    scanned |= has_probe(planner, qf_result(op, 0), part);
  return scanned;
}

static void add_scan(Cutter *cutter, MlirOperation op) {
  Planner *planner = cutter->planner;
  QfProbeStep step = {.kind = QF_STEP_SCAN, .scan.number = planner->scan_count++};
  qf_lstm_describe(op, &step.scan);
  QfFunctionPiece piece =
      qf_function_piece_begin(&planner->scratch, &planner->handles.origins, mlirOperationGetLocation(op));
  QfTensorType input = qf_type_of(qf_operand(op, 0));
  QfLstmStep lstm = {0};
  const int64_t shape[] = {step.scan.span, -1, input.shape[input.rank - 1]};
  lstm.input = qf_function_piece_add_argument(&piece, qf_tensor_type_get(3, shape, input.element));
  MlirValue *states[] = {&lstm.output_state, &lstm.cell_state}, parts[QF_PART_COUNT] = {0};
  for (size_t i = 0; i < QF_COUNT(states); i++) {
    *states[i] = qf_function_piece_add_argument(
        &piece, qf_tensor_type_get(2, (const int64_t[]){-1, step.scan.widths[i]}, input.element));
  }
  for (intptr_t i = 0; i < QF_LSTM_OPERANDS; i++) {
    if (qf_lstm_is_parameter((size_t)i) && qf_operand(op, i).ptr)
      lstm.operands[i] = qf_function_piece_value(&piece, qf_operand(op, i));
  }
  qf_lstm_build_steps(&piece.builder, op, &lstm, parts);
  QF_PUSH(piece.arena, &piece.results, lstm.output_state);
  QF_PUSH(piece.arena, &piece.results, lstm.cell_state);
  for (QfPart part = QF_PART_TENSOR + 1; part < QF_PART_COUNT; part++) {
    if (!has_probe(planner, qf_result(op, 0), part)) continue;
    QF_PUSH(piece.arena, &piece.results, parts[part]);
    QF_PUSH(planner->arena, &step.outputs, add_slot(cutter, qf_result(op, 0), part));
  }
  add_input(cutter, &step, qf_operand(op, 0));
  end_piece(cutter, &piece, step);
}

static void add_output(Cutter *cutter, QfFunctionPiece *piece, QfProbeStep *step, MlirValue value) {
  if (has_slot(cutter, value)) return;
  size_t slot = add_slot(cutter, value, QF_PART_TENSOR);
  if (qf_handle_origin(&cutter->planner->handles, value).ptr)
    return;  // Its slot only keeps its place, and stays empty.
  qf_function_piece_return(piece, value);
  QF_PUSH(cutter->planner->arena, &step->outputs, slot);
}

// Whether something that is no part of the piece reads the value. The scan of an LSTM is not.
static bool is_read_outside(const Planner *planner, MlirValue value, const QfMap *members) {
  QF_EACH_USE (use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (!qf_map_get(members, QF_KEY(user)) || is_scanned(planner, user)) return true;
  }
  return false;
}

// Makes a piece of the ops from `first` to just before `end`, which gives all of `end`'s operands a slot.
static void add_stretch(Cutter *cutter, MlirOperation first, MlirOperation end) {
  Planner *planner = cutter->planner;
  QfFunctionPiece piece =
      qf_function_piece_begin(&planner->scratch, &planner->handles.origins, mlirOperationGetLocation(first));
  QfProbeStep step = {.kind = QF_STEP_INVOKE};
  QfMap members = {0};
  QfOps scanned = {0};
  for (MlirOperation op = first; op.ptr != end.ptr; op = qf_next_op(op)) {
    qf_map_add(piece.arena, &members, QF_KEY(op));
    if (!qf_is_repeatable(op)) qf_function_piece_copy_op(&piece, op);
    if (is_scanned(planner, op)) QF_PUSH(piece.arena, &scanned, op);
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++)
    add_output(cutter, &piece, &step, mlirOperationGetOperand(end, i));
  QF_EACH (op, &scanned) add_output(cutter, &piece, &step, qf_operand(*op, 0));
  for (size_t i = 0; i < piece.defined.count; i++) {
    MlirValue value = piece.defined.items[i];
    if (has_probe(planner, value, QF_PART_TENSOR) ||
        (!qf_is_repeatable(qf_producer(value)) && is_read_outside(planner, value, &members))) {
      add_output(cutter, &piece, &step, value);
    }
  }
  if (qf_first_op(piece.builder.block).ptr) {
    end_piece(cutter, &piece, step);
  } else {
    mlirOperationDestroy(piece.function);
  }
  QF_EACH (op, &scanned) add_scan(cutter, *op);
}

static bool leads_to_probe(Planner *planner, size_t function) {
  if (planner->probed[function]) return true;
  QfFunctionNumbers reached =
      qf_functions_reached(&planner->scratch, planner->graph, planner->graph->functions.items[function], false);
  QF_EACH (number, &reached) {
    if (planner->probed[*number]) return true;
  }
  return false;
}

static bool hides_probe(Planner *planner, const QfControl *control) {
  bool hides = false;
  for (size_t i = 0; i < control->callee_count; i++) hides |= leads_to_probe(planner, control->callees[i]);
  return hides;
}

static const QfRoutine *routine_of(Planner *planner, size_t function);

static void add_control(Cutter *cutter, MlirOperation op, QfControl control) {
  QfArena *arena = cutter->planner->arena;
  QfProbeStep step = {.kind = control.kind};
  for (size_t i = 0; i < control.callee_count; i++) step.routines[i] = routine_of(cutter->planner, control.callees[i]);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    add_input(cutter, &step, mlirOperationGetOperand(op, i));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    QF_PUSH(arena, &step.outputs, add_slot(cutter, qf_result(op, i), QF_PART_TENSOR));
  QF_PUSH(arena, &cutter->routine->steps, step);
}

// The importer refuses cycles of calls and limits their depth.
static const QfRoutine *routine_of(Planner *planner, size_t function) {
  if (planner->routines[function]) return planner->routines[function];
  QfRoutine *routine = planner->routines[function] = QF_NEW(planner->arena, QfRoutine, 1);
  Cutter cutter = {.planner = planner, .routine = routine};
  MlirBlock body = qf_op_block(planner->graph->functions.items[function], 0);
  routine->argument_count = (size_t)mlirBlockGetNumArguments(body);
  for (size_t i = 0; i < routine->argument_count; i++)
    add_slot(&cutter, mlirBlockGetArgument(body, (intptr_t)i), QF_PART_TENSOR);
  MlirOperation first = qf_first_op(body), end = mlirBlockGetTerminator(body);
  QfPinned pinned = {0};
  QF_EACH_OP (op, body) {
    QfControl control;
    if (!pinned.uses && qf_control_of(planner->graph, op, &control) && hides_probe(planner, &control) &&
        qf_bind_handles(&planner->handles, op, &control)) {
      add_stretch(&cutter, first, op);
      add_control(&cutter, op, control);
      first = qf_next_op(op);
    }
    qf_pinned_pass(&pinned, &planner->handles, op);
  }
  add_stretch(&cutter, first, end);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    QF_PUSH(planner->arena, &routine->results, slot_of(&cutter, mlirOperationGetOperand(end, i)));
  }
  return routine;
}

static void index_probes(Planner *planner, const QfProgramSource *source) {
  for (size_t i = 0; i < source->probe_count; i++) {
    QfProbe probe = source->probes[i];
    if (!qf_probe_has_part(probe.value, probe.part)) continue;
    ValueProbes *probes = qf_map_get(&planner->probes, QF_KEY(probe.value));
    if (!probes)
      qf_map_put(&planner->scratch, &planner->probes, QF_KEY(probe.value),
                 probes = QF_NEW(&planner->scratch, ValueProbes, 1));
    QF_PUSH(planner->arena, &probes->parts[probe.part].probes, i);
    MlirOperation owner = qf_producer(probe.value);
    if (!owner.ptr) owner = mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(probe.value));
    size_t function;
    if (qf_callee(planner->graph, qf_function_of(owner), "sym_name", &function)) planner->probed[function] = true;
  }
}

static QfFunctionNumbers find_initializers(QfArena *arena, const QfCallGraph *graph) {
  QfFunctionNumbers initializers = {0};
  QF_EACH (function, &graph->functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      size_t number;
      if (qf_callee(graph, op, QF_INITIALIZER, &number)) QF_PUSH(arena, &initializers, number);
    }
  }
  return initializers;
}

QfProbePlan qf_probe_plan_cut(QfArena *arena, const QfCallGraph *graph, const QfInterface *interface,
                              const QfProgramSource *source, MlirModule *out_pieces) {
  Planner planner = {.arena = arena, .graph = graph};
  planner.handles = (QfHandles){.arena = &planner.scratch, .graph = graph};
  planner.pieces = mlirModuleCreateEmpty(mlirOperationGetLocation(mlirModuleGetOperation(source->module)));
  planner.probed = QF_NEW(&planner.scratch, bool, graph->functions.count);
  planner.routines = QF_NEW(&planner.scratch, QfRoutine *, graph->functions.count);
  index_probes(&planner, source);
  QfProbePlan plan = {.entries = QF_NEW(arena, const QfRoutine *, interface->entry_count)};
  for (size_t i = 0; i < interface->entry_count; i++)
    plan.entries[i] = routine_of(&planner, interface->entries[i].function);
  plan.scan_count = planner.scan_count;

  // What the pieces still call goes along as it is.
  QfFunctionNumbers initializers = find_initializers(&planner.scratch, graph);
  QfFunctionNumbers called =
      qf_functions_reached(&planner.scratch, graph, mlirModuleGetOperation(planner.pieces), true);
  for (size_t i = 0; i < called.count; i++) {
    mlirBlockAppendOwnedOperation(mlirModuleGetBody(planner.pieces),
                                  mlirOperationClone(graph->functions.items[called.items[i]]));
    QF_EACH (initializer, &initializers) {
      if (*initializer == called.items[i]) QF_PUSH(arena, &plan.initializers, planner.piece_count + i);
    }
  }
  qf_arena_free(&planner.scratch);
  *out_pieces = planner.pieces;
  return plan;
}

QfProbePlan qf_probe_plan_whole(QfArena *arena, const QfCallGraph *graph, const QfInterface *interface) {
  QfProbePlan plan = {QF_NEW(arena, const QfRoutine *, interface->entry_count), find_initializers(arena, graph), 0};
  for (size_t i = 0; i < interface->entry_count; i++) {
    const QfEntry *entry = &interface->entries[i];
    QfRoutine *routine = QF_NEW(arena, QfRoutine, 1);
    QfProbeStep step = {.kind = QF_STEP_INVOKE, .subgraph = entry->function};
    for (size_t slot = 0; slot < entry->input_count + entry->output_count; slot++) {
      QF_PUSH(arena, &routine->slots, (QfSlot){0});
      QF_PUSH(arena, slot < entry->input_count ? &step.inputs : &step.outputs, slot);
    }
    routine->argument_count = entry->input_count;
    routine->results = step.outputs;
    QF_PUSH(arena, &routine->steps, step);
    plan.entries[i] = routine;
  }
  return plan;
}
