// The sample loop: runs programs on a data set, in several workers at once.
#ifndef QF_EXECUTE_RUNNER_H
#define QF_EXECUTE_RUNNER_H

#include "execute/sample_list.h"
#include "execute/session.h"
#include "samples/labels.h"
#include "samples/survey.h"
#include "support/console.h"
#include "support/options.h"
#include "support/threads.h"

// The flags of every command that runs a model on samples.
typedef struct {
  int64_t steps;
  QfImageOptions images;
  int64_t windows, window_tokens;
  const char *python;
} QfRunnerOptions;

extern const QfOption qf_runner_options[];

typedef struct {
  const QfRunnerOptions *options;
  const char *data;        // The path of the samples, or of a language model's text or token ids.
  const char *model_name;  // For messages.
  MlirModule module;       // The float model. Only read here.
  QfTokenizer tokenizer;   // The bundle's, if the model is in one.
  size_t threads;          // The most workers to start.
  const QfConsole *console;
  const QfProgram *author;  // In place of `data`: a language model that writes the samples. Only run here.
} QfRunnerSetup;

// Workers start when first needed and are kept from loop to loop.
typedef struct QfRunner QfRunner;

// Opens and checks the data. The caller closes the runner.
QfStatus qf_runner_open(const QfRunnerSetup *setup, QfRunner **out_runner);
// Takes NULL.
void qf_runner_close(QfRunner *runner);

// One of its workers, for a request between loops.
QfStatus qf_runner_worker(QfRunner *runner, QfWorker **out_worker);

// Every lane is below this.
size_t qf_runner_lanes(const QfRunner *runner);
// 0 if it is not known.
size_t qf_runner_sample_count(const QfRunner *runner);
// What the samples were read for.
const QfModelInputs *qf_runner_inputs(const QfRunner *runner);
const QfConsole *qf_runner_console(const QfRunner *runner);
// The samples' name, for messages.
const char *qf_runner_data(const QfRunner *runner);

// These two read all samples, unless a loop has. The results live as long as the runner.
QfStatus qf_runner_account(QfRunner *runner, QfSampleAccount *out_account);
// See `qf_survey_choose`.
QfStatus qf_runner_choose(QfRunner *runner, size_t per_signature, QfPositions *out_positions);
// Copies of the samples, or of those with the least hashes if there are too many to hold, in the order of their
// hashes. The caller closes the list's source, if there is one, also after an error.
QfStatus qf_runner_list_by_hash(QfRunner *runner, QfSampleList **out_list);
// Reads labels into the arena, and matches them with the samples.
QfStatus qf_runner_read_labels(const QfRunner *runner, QfArena *arena, const char *path, QfLabels *out_labels);

typedef struct {
  size_t lane;  // A thread with its worker. It picks a scratch buffer; no result may depend on it.
  size_t position;
  uint64_t hash;  // Of the sample's values: choose by this, not the position, to stay independent of their order.
  const QfSample *sample;
  QfSession *const *sessions;  // One for each program, already begun.
} QfSampleVisit;

typedef struct {
  const char *label;  // Of the progress bar.
  const QfProgram *const *programs;
  size_t program_count;
  QfSampleSource *source;  // A rewound one to take the place of the runner's; may be NULL.
  // Called for every sample in turn, under a lock. NULL takes all.
  bool (*wants)(void *context, size_t position, uint64_t hash);
  size_t wanted;            // How many samples that takes, if it is known: the loop ends after them.
  size_t expected;          // Or a guess, for the progress bar alone.
  const size_t *positions;  // If set, `wanted` ascending ones, and no other sample is read.
  // Called on several threads at once.
  QfStatus (*visit)(void *context, const QfSampleVisit *visit);
  void *context;
  size_t decode_stride;  // This and the next: see QfPace.
  bool only_decodes;
  // One lane, so that each program is loaded once; each gets a worker of its own, as far as there are threads.
  bool has_one_lane;
} QfSampleLoop;

QfStatus qf_runner_for_each(QfRunner *runner, const QfSampleLoop *loop);

#endif
