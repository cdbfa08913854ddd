// The frame of a pass: one descriptor, from which come its MLIR pass, option parsing, help and reference page.
#ifndef QF_IR_PASS_H
#define QF_IR_PASS_H

#include <mlir-c/Pass.h>

#include "ir/ops.h"
#include "support/console.h"
#include "support/map.h"
#include "support/mapped_file.h"
#include "support/options.h"
#include "support/report.h"
#include "support/threads.h"

// What a command shares with its passes. Every field may be NULL, and for a single pass in the driver or the plugin
// all are: there, options name the files, and decisions that warn become diagnostics.
typedef struct {
  const struct QfRecipe *recipe;
  const struct QfTarget *target;  // LiteRT if NULL.
  struct QfStats *stats;
  const struct QfSampler *sampler;
  QfReport *report;
  QfThreads *threads;
  const QfMappedFile *source;  // The file that resources point into, so that used pages can be released.
  const QfConsole *console;
  // Export comes next and may be repeated, so large weights may be taken to be finite, and get QF_LATE_SCALES.
  bool defers_scales;
} QfJob;

// One run of a pass on a module or a function.
typedef struct {
  MlirContext context;
  MlirOperation root;
  const void *options;  // The pass's own struct.
  const QfJob *job;     // Never NULL.
  const void *shared;   // Of the sequence, if the pass is a step of one.
  QfArena arena;        // Freed after the run.
  bool failed;          // An error has been emitted.
  QfMap subgraphs;      // For `qf_pass_subgraph`.
} QfPassRun;

typedef MlirDialectHandle QfDialect(void);

typedef struct {
  const struct QfPass *pass;
  const char *options;  // In MLIR's syntax.
} QfStep;

// The passes that another consists of. They only read what they share, since MLIR may run them on several modules.
typedef struct {
  QF_VEC(QfStep) steps;
  QfJob job;  // For the steps; at first a copy of the caller's.
  void *shared;
  void (*release)(void *shared);  // May be NULL. Also called after an error.
  QfArena arena;
} QfSequence;

typedef struct QfPass {
  const char *name;
  const char *summary;      // One line.
  const char *description;  // Markdown, for the reference page; may be NULL.
  const QfOption *options;  // May be NULL.
  size_t options_size;
  QfDialect *dialects[8];  // Those whose ops or types it creates, besides func and quant.
  bool nests;              // It also runs on one `func.func`, and then touches nothing outside it.
  // An error that `qf_pass_error` did not make is emitted at the root.
  QfStatus (*run)(QfPassRun *run);
  // In place of `run`, for a pass that consists of others. The options outlive the sequence.
  QfStatus (*expand)(const void *options, QfSequence *sequence);
} QfPass;

// Emits an error at the op and fails the pass, which may go on to find more.
QF_PRINTF(3) void qf_pass_fail(QfPassRun *run, MlirOperation op, const char *format, ...);
// The same, as a status to return.
QF_NEW_ERROR QF_PRINTF(3) QfStatus qf_pass_error(QfPassRun *run, MlirOperation op, const char *format, ...);
// Turns an error into one at the op. Success passes through.
QfStatus qf_pass_at(QfPassRun *run, MlirOperation op, QfStatus status);
// Records a decision about an op and one of its values; either may be null.
void qf_pass_decide(QfPassRun *run, MlirOperation op, MlirValue value, QfDecision decision);
// The same for the model as a whole.
void qf_pass_note(QfPassRun *run, bool warns, const char *reason, const char *detail);
// The position in the module of the function that is or holds the op, or -1.
int32_t qf_pass_subgraph(QfPassRun *run, MlirOperation op);

// An MLIR pass, for a pass manager to own. `options` is in MLIR's syntax. `job` may be NULL, and outlives the pass.
QfStatus qf_pass_create(const QfPass *pass, const char *options, const QfJob *job, MlirPass *out_pass);
// Adds the pass, with no job. One that consists of others adds those, so that the manager can show and time each.
QfStatus qf_pass_add(const QfPass *pass, const char *options, MlirOpPassManager manager);
// Runs another pass as a part of this run, which fails if that does.
QfStatus qf_pass_call(QfPassRun *run, const QfPass *pass, const QfJob *job, const char *options);
// Runs one pass on a module, in a pass manager of its own. Errors come back as the status; warnings go to the console.
QF_PRINTF(4) QfStatus qf_pass_run(const QfPass *pass, const QfJob *job, MlirModule module, const char *options, ...);
// The same, with the pass's own struct of options.
QfStatus qf_pass_run_with(const QfPass *pass, const QfJob *job, MlirModule module, const void *options);

#endif
