// Turns a pass's descriptor into an external pass of MLIR's C API.
#include "ir/pass.h"

#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/Quant.h>
#include <stdlib.h>
#include <string.h>

#include "ir/context.h"
#include "ir/well_formed.h"

typedef struct {
  const QfPass *pass;
  const QfJob *job;
  QfStatus *out_error;  // If set, takes an error that has no op, in place of a diagnostic.
  QfArena arena;
  const char *text;
  void *options;
} Instance;

static void destroy(void *user) {
  Instance *instance = user;
  qf_arena_free(&instance->arena);
  free(instance);
}

static QfStatus instantiate(Instance model, Instance **out_instance) {
  Instance *instance = qf_alloc(1, sizeof *instance);
  *instance = (Instance){.pass = model.pass, .job = model.job, .out_error = model.out_error};
  instance->text = qf_arena_copy(&instance->arena, model.text, strlen(model.text));
  instance->options = qf_arena_alloc(&instance->arena, 1, model.pass->options_size);
  qf_options_init(&instance->arena, model.pass->options, instance->options);
  *out_instance = instance;
  return qf_options_parse(&instance->arena, model.pass->options, instance->options, model.text);
}

static void *clone(void *user) {
  Instance *copy = NULL;
  qf_status_free(instantiate(*(Instance *)user, &copy));  // These options have been parsed before.
  return copy;
}

static void construct(void *user) { (void)user; }

static void run_instance(MlirOperation root, MlirExternalPass external, void *user) {
  static const QfJob no_job = {0};
  const Instance *instance = user;
  QfPassRun run = {.context = mlirOperationGetContext(root),
                   .root = root,
                   .options = instance->options,
                   .job = instance->job ? instance->job : &no_job};
  bool fits = qf_op_is(root, "builtin.module") || (instance->pass->nests && qf_op_is(root, "func.func"));
  QfStatus status = fits ? QF_OK : qf_error("%s runs on builtin.module", instance->pass->name);
  if (!status) qf_check_well_formed(&run);
  if (!status && !run.failed) status = instance->pass->run(&run);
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
    return qf_status_within(status, "%s", pass->name);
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

QfStatus qf_pass_run(const QfPass *pass, const QfJob *job, MlirModule module, const char *options, ...) {
  QfText text = {0};
  QF_TEXT_ADD_ARGUMENTS(&text, options);
  QfStatus error = QF_OK;
  MlirPass created;
  QfStatus status =
      create((Instance){.pass = pass, .job = job, .out_error = &error, .text = qf_text_string(&text)}, &created);
  qf_text_free(&text);
  QF_TRY(status);

  QfDiagnostics diagnostics;
  qf_diagnostics_begin(&diagnostics, mlirModuleGetContext(module), job ? job->console : NULL);
  MlirPassManager manager = mlirPassManagerCreate(mlirModuleGetContext(module));
  mlirPassManagerEnableVerifier(manager, false);  // It cannot check `tfl` ops; export does.
  mlirPassManagerAddOwnedPass(manager, created);
  bool failed = mlirLogicalResultIsFailure(mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module)));
  mlirPassManagerDestroy(manager);
  QF_TRY(qf_status_first(error, qf_diagnostics_end(&diagnostics)));
  return failed ? qf_error("%s failed", pass->name) : QF_OK;
}
