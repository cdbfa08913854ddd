// A program that is loaded in a worker, and turns each sample into runs.
#include "execute/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "execute/plan_executor.h"
#include "execute/program_state.h"
#include "support/threads.h"

struct QfSession {
  const QfProgram *program;
  QfPace pace;
  QfPlanExecutor executor;
  bool is_loaded;

  QfArena sample_arena;
  const QfSample *sample;
  QfTokenWindow window;  // If its model is not NULL, the fields below are unused.
  size_t entry;
  size_t *sources;  // For each of the entry's inputs, its number among the sample's.
  size_t step, steps;

  QfArena run_arena;
  QfRun run;
};

static void unload(QfSession *session) {
  if (session->is_loaded) qf_worker_unload(session->executor.worker, session->executor.model);
  session->is_loaded = session->executor.has_run = false;
}

static QfStatus load(QfSession *session) {
  const QfProgram *program = session->program;
  QfPlanExecutor *executor = &session->executor;
  unload(session);
  if (program->output && !qf_output_size(program->output)) return QF_OK;
  QF_TRY(
      qf_worker_load(executor->worker, program->descriptor, program->backend, !program->has_probes, &executor->model));
  session->is_loaded = true;
  return QF_OK;
}

QfStatus qf_session_open(QfWorker *worker, const QfProgram *program, QfPace pace, QfSession **out_session) {
  QfSession *session = qf_alloc(1, sizeof *session);
  *session = (QfSession){.program = program, .pace = pace, .executor = {.worker = worker, .plan = &program->plan}};
  QfStatus status = load(session);
  if (status) qf_session_close(session);
  *out_session = status ? NULL : session;
  return qf_status_within(status, "%s", program->name);
}

void qf_session_close(QfSession *session) {
  if (!session) return;
  unload(session);
  qf_executor_release(&session->executor);
  qf_arena_free(&session->sample_arena);
  qf_arena_free(&session->run_arena);
  free(session);
}

static QfStatus at_sample(const QfSession *session, QfStatus status) {
  return qf_status_within(status, "%s, on %s", session->program->name, session->sample->name);
}

// Where there is only one of something, its name need not match.
static QfStatus match_inputs(QfSession *session, const QfModelInputs *inputs) {
  const QfInterface *interface = &session->program->interface;
  const QfSignatureSpec *signature = &inputs->signatures[session->sample->signature];
  size_t *number = &session->entry;
  for (*number = 0; *number < interface->entry_count; ++*number) {
    if ((interface->entry_count == 1 && inputs->signature_count == 1) ||
        !strcmp(interface->entries[*number].name, signature->name))
      break;
  }
  if (*number == interface->entry_count) return qf_error("the model has no signature '%s'", signature->name);
  const QfEntry *entry = &interface->entries[*number];
  if (entry->input_count != signature->input_count) {
    return qf_error("the model takes %zu inputs, not %zu", entry->input_count, signature->input_count);
  }
  session->sources = QF_NEW(&session->sample_arena, size_t, entry->input_count);
  for (size_t i = 0; i < entry->input_count && entry->input_count > 1; i++) {
    // The search starts at the same position, since names can repeat.
    size_t tried = 0, count = entry->input_count;
    while (tried < count && strcmp(signature->inputs[(i + tried) % count].name, entry->inputs[i].name) != 0) tried++;
    if (tried == count) return qf_error("the samples have nothing for input '%s'", entry->inputs[i].name);
    session->sources[i] = (i + tried) % count;
  }
  return QF_OK;
}

static QfStatus begin(QfSession *session, const QfModelInputs *inputs) {
  const QfProgram *program = session->program;
  const QfSample *sample = session->sample;
  const QfSignatureSpec *signature = &inputs->signatures[sample->signature];
  bool has_state = false;
  for (size_t i = 0; i < program->interface.entry_count; i++)
    has_state |= program->interface.inputs.signatures[i].stateful;
  if (program->loads_for_each_sample && session->executor.has_run) QF_TRY(load(session));
  QF_TRY(qf_executor_reset(&session->executor, has_state));
  if (signature->input_count == 1 && !signature->inputs[0].name) {
    if (!program->language_model) return qf_error("the model has no decode signature that takes tokens");
    QF_TRY(qf_token_window_begin(&session->sample_arena, program->language_model, sample->inputs,
                                 session->pace.decode_stride, &session->window));
    session->window.only_decodes = session->pace.only_decodes;
    return QF_OK;
  }
  QF_TRY(match_inputs(session, inputs));
  session->steps = sample->is_sequence ? sample->steps : signature->stateful ? QF_MAX(session->pace.steps, 1) : 1;
  return QF_OK;
}

QfStatus qf_session_begin(QfSession *session, const QfModelInputs *inputs, const QfSample *sample) {
  qf_arena_free(&session->sample_arena);
  session->sample = sample;
  session->window = (QfTokenWindow){0};
  session->step = session->steps = 0;
  return at_sample(session, begin(session, inputs));
}

static QfArray quantize(QfArena *arena, const QfPort *port, const QfArray *array) {
  const QfDtypeTraits *type = qf_dtype(port->type);
  double levels = ldexp(1, 8 * (int)type->size), min = type->kind == 'u' ? 0 : -levels / 2, max = min + levels - 1;
  QfArray result = qf_array_zeros(arena, QF_DTYPE_FLOAT64, array->dims);
  for (size_t i = 0, count = qf_dims_count(&array->dims); i < count; i++) {
    double level = rint(((const float *)array->data)[i] / port->scale) + (double)port->zero_point;
    ((double *)result.data)[i] = fmin(fmax(level, min), max);
  }
  return result;
}

static QfStatus encode(QfArena *arena, const QfPort *port, QfArray array, QfArray *out_array) {
  if (port->scale != 0 && array.type == QF_DTYPE_FLOAT32) array = quantize(arena, port, &array);
  *out_array = array;
  if (array.type == port->type) return QF_OK;
  *out_array = qf_array_zeros(arena, port->type, array.dims);
  double misfit;
  if (qf_dtype_convert(array.type, array.data, port->type, (void *)out_array->data, qf_dims_count(&array.dims),
                       &misfit))
    return QF_OK;
  return qf_error("input '%s' is %s, which cannot hold %g", port->name, qf_dtype(port->type)->name, misfit);
}

static QfStatus run_entry(QfSession *session, size_t number, const QfArray *inputs, const bool *unwanted,
                          QfArray **out_outputs) {
  const QfEntry *entry = &session->program->interface.entries[number];
  QfArray *outputs = *out_outputs = QF_NEW(&session->run_arena, QfArray, entry->output_count);
  session->executor.seconds = 0;
  QF_TRY(qf_executor_run(&session->executor, session->program->plan.entries[number], inputs, unwanted,
                         &session->run_arena, outputs));
  session->run = (QfRun){entry, outputs, session->executor.seconds, -1};
  return QF_OK;
}

static QfStatus run_step(QfSession *session) {
  if (session->step == session->steps) return QF_OK;
  const QfEntry *entry = &session->program->interface.entries[session->entry];
  const QfArray *arrays =
      session->sample->inputs + (session->sample->is_sequence ? session->step : 0) * entry->input_count;
  QfArray *inputs = QF_NEW(&session->run_arena, QfArray, entry->input_count), *outputs;
  for (size_t i = 0; i < entry->input_count; i++)
    QF_TRY(encode(&session->run_arena, &entry->inputs[i], arrays[session->sources[i]], &inputs[i]));
  session->step++;
  return run_entry(session, session->entry, inputs, NULL, &outputs);
}

static QfStatus run_tokens(QfSession *session) {
  QfWindowRun run;
  QfArray *outputs;
  if (!qf_token_window_next(&session->window, &session->run_arena, &run)) return QF_OK;
  QF_TRY(run_entry(session, run.entry, run.inputs, run.unwanted, &outputs));
  session->run.next_token = run.next_token;
  return qf_token_window_take_outputs(&session->window, &run, outputs);
}

QfStatus qf_session_next(QfSession *session, const QfObserver *observer, const QfRun **out_run) {
  qf_arena_free(&session->run_arena);
  session->run = (QfRun){0};
  session->executor.observer = observer;
  QfStatus status = session->window.model ? run_tokens(session) : run_step(session);
  *out_run = !status && session->run.entry ? &session->run : NULL;
  return at_sample(session, status);
}

typedef struct {
  QfSession *const *sessions;
  const QfObserver *observers;
  const QfRun **runs;
} SessionPair;

static QfStatus run_side(void *context, size_t side, size_t thread) {
  (void)thread;
  const SessionPair *pair = context;
  return qf_session_next(pair->sessions[side], pair->observers ? &pair->observers[side] : NULL, &pair->runs[side]);
}

QfStatus qf_sessions_next_pair(QfSession *const sessions[2], const QfObserver *observers, const QfRun *out_runs[2]) {
  bool at_once = !observers && sessions[0]->executor.worker != sessions[1]->executor.worker;
  QfThreads *threads = at_once ? qf_threads_create(2) : NULL;
  QfStatus status = qf_parallel_for(threads, 2, run_side, &(SessionPair){sessions, observers, out_runs});
  qf_threads_destroy(threads);
  QF_TRY(status);
  if (!out_runs[0] != !out_runs[1]) return qf_error("one of the two models keeps state between runs, and one does not");
  return QF_OK;
}

QfStatus qf_session_finish(QfSession *session, const QfObserver *observer) {
  const QfRun *run;
  do {
    QF_TRY(qf_session_next(session, observer, &run));
  } while (run);
  return QF_OK;
}
