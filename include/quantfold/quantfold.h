// The work of the `quantfold` command, as a library.
//
// A job is one run of one command: create it, set its arguments by name, run it, read its results and destroy it. One
// thread at a time uses a job, but any number of jobs may run at once. The library prints nothing, and installs no
// signal handler.
#ifndef QUANTFOLD_QUANTFOLD_H
#define QUANTFOLD_QUANTFOLD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// The values are the command's exit statuses.
typedef enum {
  QUANTFOLD_OK = 0,
  QUANTFOLD_FAILED = 1,  // Bad input, or a failure.
  QUANTFOLD_WRONG_USAGE = 2,
  QUANTFOLD_STOPPED = 130,
} QuantfoldStatus;

typedef struct QuantfoldJob QuantfoldJob;

// Callbacks come on the thread that called `quantfold_job_run`. Their strings last until they return.
typedef void QuantfoldWarningCallback(void *user, const char *message);
// `total` is 0 while it is not known; `done == total` ends the step.
typedef void QuantfoldProgressCallback(void *user, const char *step, int64_t done, int64_t total);

// One output of one run of a model, under the float model's names. Quantized values are given as real numbers.
typedef struct {
  int64_t sample;  // Its position in the data.
  const char *signature, *name;
  int32_t is_integer;  // It holds indices or counts.
  int32_t rank;
  const int64_t *shape;
  const float *values;
} QuantfoldOutput;
// Scores a model by its outputs on all samples, which come in their order and last until it returns. More is better.
// A result that is not finite ends the job with an error.
typedef double QuantfoldMetricCallback(void *user, const QuantfoldOutput *outputs, int64_t count);

// "0.1.0 (MLIR 22.1.0)". The string is static.
const char *quantfold_version(void);

// `command` is "quantize", "calibrate" and so on. Never NULL: an unknown command is the job's first error.
QuantfoldJob *quantfold_job_create(const char *command);
// Takes NULL.
void quantfold_job_destroy(QuantfoldJob *job);

// Sets an argument to a copy of `value`, written as on the command line. `name` is a flag without its dashes, or the
// name of a positional argument ("model"). A switch takes "true" or "false"; a repeatable option gains an item.
// A job keeps its first error, and `quantfold_job_run` returns it too, so one check there is enough.
QuantfoldStatus quantfold_job_set(QuantfoldJob *job, const char *name, const char *value);
void quantfold_job_on_warning(QuantfoldJob *job, QuantfoldWarningCallback *callback, void *user);
void quantfold_job_on_progress(QuantfoldJob *job, QuantfoldProgressCallback *callback, void *user);
// For "compare" and "tune". The budget is that the metric falls by at most `max_drop`; NaN is none.
QuantfoldStatus quantfold_job_set_metric(QuantfoldJob *job, QuantfoldMetricCallback *callback, void *user,
                                         double max_drop);

// Does the work, once. An output file appears whole or not at all.
QuantfoldStatus quantfold_job_run(QuantfoldJob *job);
// Makes the run end at its next step of progress. Safe in any thread, callback or signal handler.
void quantfold_job_stop(QuantfoldJob *job);

// These are UTF-8 strings that the job owns, and are "" where there is nothing to give.
// What the command prints after "error: ".
const char *quantfold_job_error(const QuantfoldJob *job);
// What it prints on standard output.
const char *quantfold_job_summary(const QuantfoldJob *job);
// What it prints there with --json.
const char *quantfold_job_json(const QuantfoldJob *job);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
