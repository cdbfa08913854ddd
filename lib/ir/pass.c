// Turns a pass's descriptor into an external pass of MLIR's C API.
#include "ir/pass.h"

#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/Quant.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ir/context.h"
#include "ir/well_formed.h"

// A sequence whose steps a pass manager owns. The last of them frees it.
typedef struct {
  QfSequence sequence;
  atomic_size_t owners;
} Shared;

typedef struct {
  const QfPass *pass;
  const QfJob *job;
  QfStatus *out_error;  // If set, takes an error that has no op, in place of a diagnostic.
  Shared *shared;       // NULL unless it is a step.
  bool is_later_step;   // The first step has checked the IR, and passes keep it well formed.
  const char *text;     // If NULL, `options` is borrowed.
  const void *options;
  QfArena arena;
} Instance;

static QfStatus parse(QfArena *arena, const QfPass *pass, const char *text, const void **out_options) {
  void *options = qf_arena_alloc(arena, 1, pass->options_size);
  qf_options_init(arena, pass->options, options);
  *out_options = options;
  return qf_status_within(qf_options_parse(arena, pass->options, options, text), "%s", pass->name);
}

static void free_sequence(QfSequence *sequence) {
  if (sequence->release) sequence->release(sequence->shared);
  qf_arena_free(&sequence->arena);
}

static void disown(Shared *shared) {
  if (!shared || atomic_fetch_sub(&shared->owners, 1) > 1) return;
  free_sequence(&shared->sequence);
  free(shared);
}

static void destroy(void *user) {
  Instance *instance = user;
  disown(instance->shared);
  qf_arena_free(&instance->arena);
  free(instance);
}

static QfStatus instantiate(Instance model, Instance **out_instance) {
  Instance *instance = *out_instance = qf_alloc(1, sizeof *instance);
  *instance = model;
  instance->arena = (QfArena){0};
  if (model.shared) atomic_fetch_add(&model.shared->owners, 1);
  if (!model.text) return QF_OK;
  instance->text = qf_arena_copy(&instance->arena, model.text, strlen(model.text));
  return parse(&instance->arena, model.pass, model.text, &instance->options);
}

static void *clone(void *user) {
  Instance *copy = NULL;
  qf_status_free(instantiate(*(Instance *)user, &copy));  // These options have been parsed before.
  return copy;
}

static QfStatus call(QfPassRun *caller, QfStep step, const QfJob *job, const void *shared) {
  QfPassRun run = {.context = caller->context, .root = caller->root, .job = job, .shared = shared};
  QfStatus status = parse(&run.arena, step.pass, step.options, &run.options);
  if (!status) status = step.pass->run(&run);
  caller->failed |= run.failed;
  qf_arena_free(&run.arena);
  return status;
}

QfStatus qf_pass_call(QfPassRun *run, const QfPass *pass, const QfJob *job, const char *options) {
  return call(run, (QfStep){pass, options}, job, NULL);
}

static QfStatus run_sequence(QfPassRun *run, const QfPass *pass) {
  QfSequence sequence = {.job = *run->job};
  QfStatus status = pass->expand(run->options, &sequence);
  for (size_t i = 0; i < sequence.steps.count && !status && !run->failed; i++)
    status = call(run, sequence.steps.items[i], &sequence.job, sequence.shared);
  free_sequence(&sequence);
  return status;
}

static void construct(void *user) { (void)user; }

static void run_instance(MlirOperation root, MlirExternalPass external, void *user) {
  static const QfJob no_job = {0};
  const Instance *instance = user;
  QfPassRun run = {.context = mlirOperationGetContext(root),
                   .root = root,
                   .options = instance->options,
                   .job = instance->job ? instance->job : &no_job,
                   .shared = instance->shared ? instance->shared->sequence.shared : NULL};
  bool fits = qf_op_is(root, "builtin.module") || (instance->pass->nests && qf_op_is(root, "func.func"));
  QfStatus status = fits ? QF_OK : qf_error("%s runs on builtin.module", instance->pass->name);
  if (!status && !instance->is_later_step) qf_check_well_formed(&run);
  if (!status && !run.failed)
    status = instance->pass->expand ? run_sequence(&run, instance->pass) : instance->pass->run(&run);
  if (status || run.failed) mlirExternalPassSignalFailure(external);
  if (status && !run.failed && instance->out_error) {
    *instance->out_error = status;
  } else if (status) {
    if (!run.failed) mlirEmitError(mlirOperationGetLocation(root), qf_printable(&run.arena, status->message));
    qf_status_free(status);
  }
  qf_arena_free(&run.arena);
}

static QfStatus create(Instance model, MlirPass *out_pass) {
  const QfPass *pass = model.pass;
  Instance *instance = NULL;
  *out_pass = (MlirPass){0};
  QfStatus status = instantiate(model, &instance);
  if (status) {
    destroy(instance);
    return status;
  }
  MlirDialectHandle dialects[2 + QF_COUNT(pass->dialects)] = {mlirGetDialectHandle__func__(),
                                                              mlirGetDialectHandle__quant__()};
  intptr_t count = 2;
  for (size_t i = 0; i < QF_COUNT(pass->dialects) && pass->dialects[i]; i++) dialects[count++] = pass->dialects[i]();
  MlirExternalPassCallbacks callbacks = {
      .construct = construct, .destruct = destroy, .clone = clone, .run = run_instance};
  // With no op name the pass may run on any op, so that one pass serves modules and functions.
  *out_pass = mlirCreateExternalPass(mlirTypeIDCreate(pass), qf_ref(pass->name), qf_ref(pass->name),
                                     qf_ref(pass->summary), qf_ref(""), count, dialects, callbacks, instance);
  return QF_OK;
}

QfStatus qf_pass_create(const QfPass *pass, const char *options, const QfJob *job, MlirPass *out_pass) {
  return create((Instance){.pass = pass, .job = job, .text = options ? options : ""}, out_pass);
}

static QfStatus add(Instance model, MlirOpPassManager manager) {
  MlirPass created;
  QF_TRY(create(model, &created));
  mlirOpPassManagerAddOwnedPass(manager, created);
  return QF_OK;
}

QfStatus qf_pass_add(const QfPass *pass, const char *options, MlirOpPassManager manager) {
  if (!pass->expand) return add((Instance){.pass = pass, .text = options}, manager);
  Shared *shared = qf_alloc(1, sizeof *shared);
  atomic_init(&shared->owners, 1);
  QfSequence *sequence = &shared->sequence;
  const void *parsed = NULL;
  QfStatus status = parse(&sequence->arena, pass, options, &parsed);
  if (!status) status = qf_status_within(pass->expand(parsed, sequence), "%s", pass->name);
  for (size_t i = 0; i < sequence->steps.count && !status; i++) {
    QfStep step = sequence->steps.items[i];
    status = add((Instance){step.pass, &sequence->job, .shared = shared, .is_later_step = i > 0, .text = step.options},
                 manager);
  }
  disown(shared);
  return status;
}

static QfStatus run_alone(Instance model, MlirModule module) {
  QfStatus error = QF_OK;
  model.out_error = &error;
  MlirPass created;
  QF_TRY(create(model, &created));

  QfDiagnostics diagnostics;
  qf_diagnostics_begin(&diagnostics, mlirModuleGetContext(module), model.job ? model.job->console : NULL);
  MlirPassManager manager = mlirPassManagerCreate(mlirModuleGetContext(module));
  mlirPassManagerEnableVerifier(manager, false);  // It cannot check `tfl` ops; export does.
  mlirPassManagerAddOwnedPass(manager, created);
  bool failed = mlirLogicalResultIsFailure(mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module)));
  mlirPassManagerDestroy(manager);
  QF_TRY(qf_status_first(error, qf_diagnostics_end(&diagnostics)));
  return failed ? qf_error("%s failed", model.pass->name) : QF_OK;
}

QfStatus qf_pass_run(const QfPass *pass, const QfJob *job, MlirModule module, const char *options, ...) {
  QfText text = {0};
  QF_TEXT_ADD_ARGUMENTS(&text, options);
  QfStatus status = run_alone((Instance){.pass = pass, .job = job, .text = qf_text_string(&text)}, module);
  qf_text_free(&text);
  return status;
}

QfStatus qf_pass_run_with(const QfPass *pass, const QfJob *job, MlirModule module, const void *options) {
  return run_alone((Instance){.pass = pass, .job = job, .options = options}, module);
}
