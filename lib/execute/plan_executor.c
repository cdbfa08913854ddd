// Carries out a probe plan's routines on a model that a worker has loaded.
#include "execute/plan_executor.h"

#include <string.h>

enum { MAX_TURNS = 1000000, SCAN_STATES = 2 };

// One run of a routine.
typedef struct {
  QfPlanExecutor *executor;
  const QfRoutine *routine;
  QfArena *arena;
  QfArray *values;  // By slot.
  bool *kept;       // By slot: it is needed after its probes have seen it.
  const QfProbeStep *step;
} Frame;

QfArray qf_array_copy(QfArena *arena, const QfArray *array) {
  size_t size = qf_array_size(array);
  return (QfArray){array->type, array->dims, size ? qf_arena_copy(arena, array->data, size) : ""};
}

QfArray qf_array_zeros(QfArena *arena, QfDtype type, QfDims dims) {
  return (QfArray){type, dims, qf_arena_alloc(arena, qf_dims_count(&dims), qf_dtype(type)->size)};
}

static QfStatus observe(const Frame *frame, size_t slot, const QfArray *array) {
  const QfObserver *observer = frame->executor->observer;
  if (!observer) return QF_OK;
  QF_EACH (probe, &frame->routine->slots.items[slot].probes)
    QF_TRY(observer->observe(observer->context, *probe, array));
  return QF_OK;
}

static bool is_needed(const Frame *frame, size_t slot) {
  return frame->kept[slot] || (frame->executor->observer && frame->routine->slots.items[slot].probes.count);
}

static QfStatus take_output(void *context, size_t output, const QfArray *array) {
  Frame *frame = context;
  size_t slot = frame->step->outputs.items[output];
  if (frame->kept[slot]) frame->values[slot] = qf_array_copy(frame->arena, array);
  return observe(frame, slot, array);
}

// Asks for the first `leading` outputs, and those of the step's own, which follow, that are needed.
static QfInvocation invocation_of(Frame *frame, const QfArray *inputs, size_t leading, QfOutputSink *sink) {
  const QfProbeStep *step = frame->step;
  int32_t *outputs = QF_NEW(frame->arena, int32_t, leading + step->outputs.count);
  size_t count = 0;
  for (size_t i = 0; i < leading + step->outputs.count; i++) {
    if (i < leading || is_needed(frame, step->outputs.items[i - leading])) outputs[count++] = (int32_t)i;
  }
  return (QfInvocation){
      frame->executor->model, step->subgraph, inputs, leading + step->inputs.count, outputs, count, sink, frame};
}

static QfStatus run_invoke(Frame *frame, QfArray *inputs) {
  QfInvocation invocation = invocation_of(frame, inputs, 0, take_output);
  return qf_worker_invoke(frame->executor->worker, &invocation, &frame->executor->seconds);
}

static QfStatus take_scan_output(void *context, size_t output, const QfArray *array) {
  Frame *frame = context;
  if (output >= SCAN_STATES) return take_output(frame, output - SCAN_STATES, array);
  QfArray *state = &frame->executor->scan_states[frame->step->scan.number][output];
  if (qf_array_size(array) != qf_array_size(state)) return qf_error("an LSTM's state does not fit its weights");
  memcpy((void *)state->data, array->data, qf_array_size(state));
  return QF_OK;
}

static QfStatus run_scan(Frame *frame, QfArray *inputs) {
  QfPlanExecutor *executor = frame->executor;
  const QfScan *scan = &frame->step->scan;
  const QfDims *dims = &inputs[0].dims;
  if (inputs[0].type != QF_DTYPE_FLOAT32 || dims->rank < 2 || dims->rank > 3)
    return qf_error("an LSTM's input has no usable shape");
  int64_t width = dims->sizes[dims->rank - 1], time = dims->rank == 2 ? 1 : dims->sizes[!scan->time_major];
  int64_t batch = dims->sizes[dims->rank == 3 && scan->time_major];
  if (time % scan->span) return qf_error("an LSTM's input has another length than the model declares");
  QfArray *states = executor->scan_states[scan->number],
          *arguments = QF_NEW(frame->arena, QfArray, SCAN_STATES + frame->step->inputs.count);
  arguments[0] = qf_array_zeros(frame->arena, QF_DTYPE_FLOAT32, (QfDims){3, {scan->span, batch, width}});
  for (size_t i = 0; i < SCAN_STATES; i++) {
    if (!states[i].data || states[i].dims.sizes[0] != batch) {
      states[i] = qf_array_zeros(&executor->state, QF_DTYPE_FLOAT32, (QfDims){2, {batch, scan->widths[i]}});
    }
    arguments[1 + i] = states[i];
  }
  memcpy(arguments + 1 + SCAN_STATES, inputs + 1, (frame->step->inputs.count - 1) * sizeof *inputs);
  QfInvocation invocation = invocation_of(frame, arguments, SCAN_STATES, take_scan_output);
  for (int64_t t = 0; t < time; t++) {
    for (int64_t b = 0; b < batch; b++) {
      int64_t row = scan->time_major ? t * batch + b : b * time + t;
      memcpy((float *)arguments[0].data + (t % scan->span * batch + b) * width,
             (const float *)inputs[0].data + row * width, (size_t)width * sizeof(float));
    }
    if ((t + 1) % scan->span == 0) QF_TRY(qf_worker_invoke(executor->worker, &invocation, &executor->seconds));
  }
  return QF_OK;
}

static QfStatus check_arity(const QfRoutine *routine, size_t arguments, size_t results) {
  if (routine->argument_count == arguments && routine->results.count == results) return QF_OK;
  return qf_error("a control-flow op and its subgraph differ in their number of inputs or outputs");
}

static QfStatus define_outputs(Frame *frame, const QfArray *arrays) {
  for (size_t i = 0; i < frame->step->outputs.count; i++) QF_TRY(take_output(frame, i, &arrays[i]));
  return QF_OK;
}

static QfStatus call(Frame *frame, const QfRoutine *routine, const QfArray *arguments, size_t count) {
  QF_TRY(check_arity(routine, count, frame->step->outputs.count));
  QfArena arena = {0};
  QfArray *results = QF_NEW(&arena, QfArray, routine->results.count);
  QfStatus status = qf_executor_run(frame->executor, routine, arguments, NULL, &arena, results);
  if (!status) status = define_outputs(frame, results);
  qf_arena_free(&arena);
  return status;
}

static QfStatus run_call(Frame *frame, QfArray *inputs) {
  return call(frame, frame->step->routines[0], inputs, frame->step->inputs.count);
}

static QfStatus read_condition(const QfArray *array, bool *out_holds) {
  if (array->type != QF_DTYPE_BOOL || qf_dims_count(&array->dims) != 1)
    return qf_error("a condition is not one boolean");
  *out_holds = *(const uint8_t *)array->data;
  return QF_OK;
}

static QfStatus run_if(Frame *frame, QfArray *inputs) {
  bool holds;
  if (!frame->step->inputs.count) return qf_error("an IF has no condition");
  QF_TRY(read_condition(&inputs[0], &holds));
  return call(frame, frame->step->routines[!holds], inputs + 1, frame->step->inputs.count - 1);
}

// Replaces the carried values with copies in `next`, unless the loop is over.
static QfStatus take_turn(Frame *frame, QfArray *carried, QfArena *scratch, QfArena *next, bool *out_goes_on) {
  const QfProbeStep *step = frame->step;
  QfArray condition, *results = QF_NEW(scratch, QfArray, step->outputs.count);
  QF_TRY(qf_executor_run(frame->executor, step->routines[0], carried, NULL, scratch, &condition));
  QF_TRY(read_condition(&condition, out_goes_on));
  if (!*out_goes_on) return define_outputs(frame, carried);
  QF_TRY(qf_executor_run(frame->executor, step->routines[1], carried, NULL, scratch, results));
  for (size_t i = 0; i < step->outputs.count; i++) carried[i] = qf_array_copy(next, &results[i]);
  return QF_OK;
}

static QfStatus run_while(Frame *frame, QfArray *carried) {
  const QfProbeStep *step = frame->step;
  QF_TRY(check_arity(step->routines[0], step->inputs.count, 1));
  QF_TRY(check_arity(step->routines[1], step->inputs.count, step->inputs.count));
  QF_TRY(check_arity(step->routines[1], step->outputs.count, step->outputs.count));
  QfArena arenas[2] = {0};
  QfStatus status = QF_OK;
  bool goes_on = true;
  for (size_t turn = 0; goes_on && !status; turn++) {
    status = turn < MAX_TURNS ? take_turn(frame, carried, &arenas[turn % 2], &arenas[1 - turn % 2], &goes_on)
                              : qf_error("a WHILE loop has not ended after %d turns", MAX_TURNS);
    qf_arena_free(&arenas[turn % 2]);
  }
  for (size_t i = 0; i < QF_COUNT(arenas); i++) qf_arena_free(&arenas[i]);
  return status;
}

static QfStatus (*const step_runners[])(Frame *frame, QfArray *inputs) = {
    [QF_STEP_INVOKE] = run_invoke, [QF_STEP_CALL] = run_call, [QF_STEP_IF] = run_if,
    [QF_STEP_WHILE] = run_while,   [QF_STEP_SCAN] = run_scan,
};

QfStatus qf_executor_run(QfPlanExecutor *executor, const QfRoutine *routine, const QfArray *arguments,
                         const bool *unwanted, QfArena *arena, QfArray *out_results) {
  size_t slots = routine->slots.count;
  Frame frame = {executor, routine, arena, QF_NEW(arena, QfArray, slots), QF_NEW(arena, bool, slots), NULL};
  executor->has_run = true;
  for (size_t i = 0; i < slots; i++) {
    frame.values[i] = (QfArray){QF_DTYPE_FLOAT32, {.rank = 1}, ""};
    frame.kept[i] = routine->slots.items[i].is_read;
  }
  for (size_t i = 0; i < routine->results.count; i++)
    frame.kept[routine->results.items[i]] |= !unwanted || !unwanted[i];
  for (size_t i = 0; i < routine->argument_count; i++) {
    frame.values[i] = arguments[i];
    QF_TRY(observe(&frame, i, &arguments[i]));
  }
  QF_EACH (step, &routine->steps) {
    QfArray *inputs = QF_NEW(arena, QfArray, step->inputs.count);
    for (size_t i = 0; i < step->inputs.count; i++) inputs[i] = frame.values[step->inputs.items[i]];
    frame.step = step;
    QF_TRY(step_runners[step->kind](&frame, inputs));
  }
  for (size_t i = 0; i < routine->results.count; i++) out_results[i] = frame.values[routine->results.items[i]];
  return QF_OK;
}

QfStatus qf_executor_reset(QfPlanExecutor *executor, bool model_has_state) {
  qf_arena_free(&executor->state);
  executor->scan_states = qf_arena_alloc(&executor->state, executor->plan->scan_count, sizeof *executor->scan_states);
  if (!model_has_state || !executor->has_run) return QF_OK;
  QF_TRY(qf_worker_reset(executor->worker, executor->model));
  QF_EACH (subgraph, &executor->plan->initializers) {
    QF_TRY(qf_worker_invoke(executor->worker, &(QfInvocation){.model = executor->model, .subgraph = *subgraph},
                            &executor->seconds));
  }
  return QF_OK;
}

void qf_executor_release(QfPlanExecutor *executor) { qf_arena_free(&executor->state); }
