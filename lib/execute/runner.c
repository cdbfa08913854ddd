// The sample loop: runs programs on a data set, in several workers at once.
#include "execute/runner.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "execute/plan_executor.h"
#include "execute/program_state.h"
#include "execute/self_samples.h"
#include "execute/token_source.h"
#include "ir/ports.h"
#include "runtime/python.h"

// Each worker holds its own copy of the weights, so a large model gets fewer.
static const uint64_t memory_for_workers = 1500000000;
// What Python, NumPy and LiteRT take before a model is loaded.
static const uint64_t idle_worker_memory = 30000000;
// The most samples that a list holds: some 200 photos, which is more than a layer's sums need.
static const size_t listed_bytes = (size_t)128 << 20, most_listed = 1 << 15;
// So many start while the model is still being prepared.
enum { EARLY_WORKERS = 2 };

const QfOption qf_runner_options[] = {
    QF_INT_OPTION(QfRunnerOptions, steps, "steps", 8, "Runs of each sample on a model with state", .min = 1,
                  .max = 1000000),
    QF_OPTION_GROUP_OF(QfRunnerOptions, images, qf_image_options),
    QF_INT_OPTION(QfRunnerOptions, windows, "windows", 32, "Windows to take from a language model's text", .min = 1,
                  .max = 100000),
    QF_INT_OPTION(QfRunnerOptions, window_tokens, "window-tokens", 128, "Tokens in each of them", .min = 2,
                  .max = 100000),
    QF_STRING_OPTION(QfRunnerOptions, python, "python", NULL, "The Python that has ai-edge-litert",
                     .metavar = "PROGRAM"),
    {0},
};

struct QfRunner {
  QfArena arena;
  const QfConsole *console;
  const char *python;
  size_t steps;
  QfInterface interface;
  const QfModelInputs *inputs;  // What the source was opened for.
  QfSampleSource *source;
  bool is_rewound;
  QfSurvey survey;  // Of the samples that loops have read in a row from the first.
  bool has_checked_version;
  size_t lanes;
  QfWorker **workers;  // By lane; NULL until needed.
};

static QfStatus start_worker(QfRunner *runner, size_t lane) {
  QfWorker **worker = &runner->workers[lane];
  if (*worker && qf_worker_is_alive(*worker)) return QF_OK;
  qf_worker_stop(*worker);
  return qf_worker_start(runner->python, worker);
}

QfStatus qf_runner_worker(QfRunner *runner, QfWorker **out_worker) {
  QF_TRY(start_worker(runner, 0));
  *out_worker = runner->workers[0];
  return QF_OK;
}

static QfStatus check_input_types(const QfInterface *interface) {
  for (size_t i = 0; i < interface->entry_count; i++) {
    for (size_t j = 0; j < interface->entries[i].input_count; j++) {
      const QfPort *input = &interface->entries[i].inputs[j];
      if (input->is_supported) continue;
      return qf_error("input '%s' is not an array of real numbers or booleans, so no samples can be given for it",
                      input->name);
    }
  }
  return QF_OK;
}

static QfStatus open_files(QfRunner *runner, const QfRunnerSetup *setup) {
  QfOps functions = qf_functions(&runner->arena, mlirModuleGetOperation(setup->module));
  QfPortMetadata input = qf_port_metadata(functions.items[runner->interface.entries[0].function], QF_INPUTS, 0);
  QfImageOptions images = setup->options->images;
  images.stated_channels = qf_is_image(&input) ? input.channels : 0;
  images.stated_means = input.mean;
  images.stated_deviations = input.deviation;
  return qf_samples_open(setup->data, runner->inputs, &images, &runner->source);
}

static QfStatus write_samples(QfRunner *runner, const QfRunnerSetup *setup, bool has_caches, size_t window_tokens) {
  QfAuthor author = {runner, setup->author, setup->module, (size_t)setup->options->windows, window_tokens, -1};
  runner->inputs = has_caches ? &qf_token_inputs : &runner->interface.inputs;
  QfArray ids;
  if (has_caches && setup->tokenizer.kind != QF_TOKENIZER_NONE)
    QF_TRY(qf_worker_tokenize(runner->workers[0], setup->tokenizer, (QfBytes){(const uint8_t *)"a", 1}, &author.start,
                              &ids));
  QF_TRY(qf_status_within(qf_write_samples(&author, &runner->source), "--self-calibrate: %s cannot write text",
                          setup->model_name));
  QF_PUSH(&runner->source->arena, &runner->source->flags, "--self-calibrate");
  return QF_OK;
}

static QfStatus open_samples(QfRunner *runner, const QfRunnerSetup *setup) {
  const QfRunnerOptions *options = setup->options;
  const QfLanguageModel *language_model = qf_language_model_find(&runner->arena, &runner->interface);
  size_t window_tokens = (size_t)options->window_tokens;
  if (language_model) window_tokens = QF_MAX(window_tokens, qf_language_model_shortest_prefill(language_model));
  if (setup->author) return write_samples(runner, setup, language_model, window_tokens);
  runner->inputs = &runner->interface.inputs;
  QfStatus status = open_files(runner, setup);
  if (!status || !language_model) return status;
  // Data that does not fit all of a language model's inputs is tokens.
  runner->source = NULL;
  runner->inputs = &qf_token_inputs;
  QfTokenData data = {setup->data, (size_t)options->windows, window_tokens, setup->tokenizer, runner->workers[0]};
  QfStatus as_tokens = qf_token_source_open(&data, &runner->source);
  // Arrays that fit neither reading may have been meant for either, so both faults are told.
  if (as_tokens && !qf_is_text_path(setup->data) && strcmp(status->message, as_tokens->message) != 0)
    as_tokens = qf_status_within(as_tokens, "%s; nor can it be read as token ids", status->message);
  qf_status_free(status);
  return as_tokens;
}

static QfStatus set_up(QfRunner *runner, const QfRunnerSetup *setup) {
  QF_TRY(
      qf_status_within(qf_interface_read(&runner->arena, setup->module, &runner->interface), "%s", setup->model_name));
  QF_TRY(qf_status_within(check_input_types(&runner->interface), "%s", setup->model_name));
  for (size_t lane = 0; lane < QF_MIN(runner->lanes, EARLY_WORKERS); lane++) QF_TRY(start_worker(runner, lane));
  QF_TRY(open_samples(runner, setup));
  QfSampleSource *source = runner->source;
  QF_EACH (warning, &source->warnings) qf_warn(runner->console, "%s", *warning);
  bool has_state = false;
  for (size_t i = 0; i < runner->inputs->signature_count; i++) has_state |= runner->inputs->signatures[i].stateful;
  if (has_state) QF_PUSH(&source->arena, &source->flags, qf_arena_format(&source->arena, "--steps %zu", runner->steps));
  return QF_OK;
}

QfStatus qf_runner_open(const QfRunnerSetup *setup, QfRunner **out_runner) {
  QfRunner *runner = qf_alloc(1, sizeof *runner);
  const QfRunnerOptions *options = setup->options;
  *runner = (QfRunner){.console = setup->console,
                       .steps = (size_t)options->steps,
                       .is_rewound = true,
                       .lanes = QF_MAX(setup->threads, 1)};
  runner->python =
      options->python ? qf_arena_format(&runner->arena, "%s", options->python) : qf_find_python(&runner->arena);
  runner->workers = QF_NEW(&runner->arena, QfWorker *, runner->lanes);
  QfStatus status = set_up(runner, setup);
  if (status) qf_runner_close(runner);
  *out_runner = status ? NULL : runner;
  return status;
}

void qf_runner_close(QfRunner *runner) {
  if (!runner) return;
  for (size_t lane = 0; lane < runner->lanes; lane++) qf_worker_stop(runner->workers[lane]);
  if (runner->source) runner->source->close(runner->source);
  qf_arena_free(&runner->arena);
  free(runner);
}

size_t qf_runner_lanes(const QfRunner *runner) { return runner->lanes; }

size_t qf_runner_sample_count(const QfRunner *runner) { return runner->source->count; }

const QfModelInputs *qf_runner_inputs(const QfRunner *runner) { return runner->inputs; }

const QfConsole *qf_runner_console(const QfRunner *runner) { return runner->console; }

const char *qf_runner_data(const QfRunner *runner) { return runner->source->name; }

QfStatus qf_runner_read_labels(const QfRunner *runner, QfArena *arena, const char *path, QfLabels *out_labels) {
  QF_TRY(qf_labels_read(arena, path, out_labels));
  return qf_labels_match(arena, out_labels, runner->source);
}

static QfStatus rewind_samples(QfRunner *runner) {
  bool was_rewound = runner->is_rewound;
  runner->is_rewound = false;
  return was_rewound ? QF_OK : runner->source->rewind(runner->source);
}

static QfStatus finish_survey(QfRunner *runner) {
  QfSurvey *survey = &runner->survey;
  if (survey->marks.count && survey->marks.count == runner->source->count) return QF_OK;
  QF_TRY(rewind_samples(runner));
  for (size_t skip = survey->marks.count;; skip = 0) {
    const QfSample *sample;
    QF_TRY(runner->source->next(runner->source, skip, &sample));
    if (!sample) return QF_OK;
    qf_survey_add(&runner->arena, survey, runner->inputs, sample, qf_sample_hash(sample, runner->inputs));
    QF_TRY(qf_progress(runner->console, "reading", (int64_t)survey->marks.count, (int64_t)runner->source->count));
  }
}

QfStatus qf_runner_account(QfRunner *runner, QfSampleAccount *out_account) {
  QF_TRY(finish_survey(runner));
  *out_account = qf_survey_account(&runner->arena, &runner->survey, runner->inputs, runner->source);
  return QF_OK;
}

QfStatus qf_runner_choose(QfRunner *runner, size_t per_signature, QfPositions *out_positions) {
  QF_TRY(finish_survey(runner));
  *out_positions = qf_survey_choose(&runner->arena, &runner->survey, per_signature);
  return QF_OK;
}

// A size that the model leaves open counts as that of a small picture's side.
static size_t usual_sample_bytes(const QfModelInputs *inputs) {
  double bytes = 1;
  for (const QfSignatureSpec *signature = inputs->signatures; signature < inputs->signatures + inputs->signature_count;
       signature++)
    for (const QfInputSpec *input = signature->inputs; input < signature->inputs + signature->input_count; input++) {
      double size = (double)qf_dtype(input->type)->size;
      for (int i = 0; i < input->dims.rank; i++)
        size *= input->dims.sizes[i] >= 0 ? (double)input->dims.sizes[i] : i ? 256 : 1;
      bytes += size;
    }
  return bytes < (double)listed_bytes ? (size_t)bytes : listed_bytes;
}

QfStatus qf_runner_list_by_hash(QfRunner *runner, QfSampleList **out_list) {
  *out_list = NULL;
  QfPositions positions;
  QF_TRY(qf_runner_choose(runner, QF_MIN(listed_bytes / usual_sample_bytes(runner->inputs), most_listed), &positions));
  QF_TRY(rewind_samples(runner));
  return qf_sample_list_by_hash(runner->source, runner->inputs, positions, out_list);
}

// Kernels change from one version to the next, and with them the faults that the passes avoid.
static QfStatus check_version(QfRunner *runner) {
  if (runner->has_checked_version) return QF_OK;
  runner->has_checked_version = true;
  const char *version;
  QF_TRY(start_worker(runner, 0));
  QF_TRY(qf_worker_version(runner->workers[0], &runner->arena, &version));
  if (strcmp(version, QF_LITERT_VERSION) != 0)
    qf_warn(runner->console, "LiteRT %s is installed, but quantfold is tested only with " QF_LITERT_VERSION, version);
  return QF_OK;
}

// One run of a loop. The lock guards the source and the fields after it.
typedef struct {
  QfRunner *runner;
  const QfSampleLoop *loop;
  QfSampleSource *source;
  size_t total;  // 0 if it is not known.
  pthread_t caller;
  pthread_mutex_t lock;
  size_t position, taken, done;
  bool over;
} Sweep;

// Leaves the visit's sample NULL at the end.
static QfStatus take_sample(Sweep *sweep, QfArena *arena, QfSampleVisit *visit) {
  const QfSampleLoop *loop = sweep->loop;
  QfRunner *runner = sweep->runner;
  visit->sample = NULL;
  while (!sweep->over && !visit->sample) {
    size_t skip = loop->positions ? loop->positions[sweep->taken] - sweep->position : 0;
    const QfSample *sample;
    QF_TRY(sweep->source->next(sweep->source, skip, &sample));
    sweep->over = !sample;
    if (!sample) break;
    visit->position = sweep->position + skip;
    visit->hash = qf_sample_hash(sample, runner->inputs);
    sweep->position = visit->position + 1;
    if (!loop->source && visit->position == runner->survey.marks.count)
      qf_survey_add(&runner->arena, &runner->survey, runner->inputs, sample, visit->hash);
    if (loop->wants && !loop->wants(loop->context, visit->position, visit->hash)) continue;
    QfSample copy = qf_sample_copy(arena, sample, runner->inputs);
    visit->sample = qf_arena_copy(arena, &copy, sizeof copy);
    sweep->over = ++sweep->taken == loop->wanted;
  }
  return QF_OK;
}

static QfStatus visit_sample(const Sweep *sweep, const QfSampleVisit *visit, QfSession **sessions) {
  const QfSampleLoop *loop = sweep->loop;
  QfRunner *runner = sweep->runner;
  for (size_t i = 0; i < loop->program_count; i++) {
    if (!sessions[i]) {
      size_t worker = loop->has_one_lane ? i % runner->lanes : visit->lane;
      QF_TRY(start_worker(runner, worker));
      QF_TRY(qf_session_open(runner->workers[worker], loop->programs[i],
                             (QfPace){runner->steps, loop->decode_stride, loop->only_decodes}, &sessions[i]));
    }
    QF_TRY(qf_session_begin(sessions[i], runner->inputs, visit->sample));
  }
  return loop->visit(loop->context, visit);
}

static QfStatus run_lane(void *context, size_t lane, size_t thread) {
  (void)thread;
  Sweep *sweep = context;
  QfSession **sessions = qf_alloc(sweep->loop->program_count + 1, sizeof(QfSession *));
  QfSampleVisit visit = {.lane = lane, .sessions = sessions};
  QfStatus status = QF_OK;
  do {
    QfArena arena = {0};
    pthread_mutex_lock(&sweep->lock);
    size_t done = sweep->done += visit.sample != NULL;
    status = take_sample(sweep, &arena, &visit);
    sweep->over |= status != QF_OK;
    pthread_mutex_unlock(&sweep->lock);
    if (visit.sample && pthread_equal(pthread_self(), sweep->caller)) {
      status = qf_progress(sweep->runner->console, sweep->loop->label, (int64_t)done, (int64_t)sweep->total);
    }
    if (visit.sample && !status) status = visit_sample(sweep, &visit, sessions);
    qf_arena_free(&arena);
  } while (visit.sample && !status);
  pthread_mutex_lock(&sweep->lock);
  sweep->over = true;
  pthread_mutex_unlock(&sweep->lock);
  for (size_t i = 0; i < sweep->loop->program_count; i++) qf_session_close(sessions[i]);
  free(sessions);
  return status;
}

static size_t lanes_for(const Sweep *sweep) {
  const QfSampleLoop *loop = sweep->loop;
  uint64_t footprint = idle_worker_memory;
  for (size_t i = 0; i < loop->program_count; i++) footprint += loop->programs[i]->footprint;
  size_t lanes = QF_MIN(sweep->runner->lanes, QF_MAX(memory_for_workers / footprint, 1));
  if (loop->has_one_lane) return 1;
  return sweep->total ? QF_MIN(lanes, sweep->total) : lanes;
}

QfStatus qf_runner_for_each(QfRunner *runner, const QfSampleLoop *loop) {
  QF_TRY(check_version(runner));
  if (!loop->source) QF_TRY(rewind_samples(runner));
  QfSampleSource *source = loop->source ? loop->source : runner->source;
  size_t total = loop->wanted ? loop->wanted : loop->expected ? loop->expected : source->count;
  Sweep sweep = {.runner = runner,
                 .loop = loop,
                 .source = source,
                 .total = total,
                 .caller = pthread_self(),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
  size_t lanes = lanes_for(&sweep);
  malloc_trim(0);  // What earlier passes freed would otherwise stay resident beside the workers.
  QfThreads *threads = qf_threads_create(lanes);
  QfStatus status = qf_parallel_for(threads, lanes, run_lane, &sweep);
  qf_threads_destroy(threads);
  pthread_mutex_destroy(&sweep.lock);
  QF_TRY(status);
  return qf_progress(runner->console, loop->label, (int64_t)sweep.done, (int64_t)sweep.done);
}
