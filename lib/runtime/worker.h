// LiteRT in a child process, so that a model that crashes the runtime cannot crash us.
#ifndef QF_RUNTIME_WORKER_H
#define QF_RUNTIME_WORKER_H

#include "samples/array.h"
#include "support/memory.h"

// The one that the tests run.
#define QF_LITERT_VERSION "2.3.0"

// The kernels that run a model. The last two show only outputs, and only after `qf_worker_reach` has found no obstacle.
typedef enum { QF_BACKEND_XNNPACK, QF_BACKEND_OPTIMIZED, QF_BACKEND_MICRO, QF_BACKEND_GPU } QfBackend;

// One thread uses a worker at a time, and LiteRT runs on one thread in it: results cannot depend on a thread count.
typedef struct QfWorker QfWorker;

// Returns at once; a Python that lacks LiteRT fails the first request. The caller stops the worker.
QfStatus qf_worker_start(const char *python, QfWorker **out_worker);
// Takes NULL.
void qf_worker_stop(QfWorker *worker);
// False once a request has found it dead.
bool qf_worker_is_alive(const QfWorker *worker);

// Of its LiteRT. The text goes to the arena.
QfStatus qf_worker_version(QfWorker *worker, QfArena *arena, const char **out_version);

typedef struct {
  const char *obstacle;  // Why this machine cannot try the model there, or NULL.
  bool is_whole;         // No op is left to LiteRT's kernels for the CPU.
} QfReach;

// How much of the .tflite in a file Micro or the GPU runs. The text goes to the arena.
QfStatus qf_worker_reach(QfWorker *worker, int descriptor, QfBackend backend, QfArena *arena, QfReach *out_reach);

// Loads the .tflite in a file that the caller keeps. A worker holds any number of models, each known by a number.
// Unless `strict`, a model that XNNPACK refuses runs without it.
QfStatus qf_worker_load(QfWorker *worker, int descriptor, QfBackend backend, bool strict, int *out_model);
void qf_worker_unload(QfWorker *worker, int model);
// Clears the variable tensors.
QfStatus qf_worker_reset(QfWorker *worker, int model);

// `array` is valid during the call. An output of a type that QfDtype lacks comes as an array of no elements.
typedef QfStatus QfOutputSink(void *context, size_t output, const QfArray *array);

typedef struct {
  int model;
  size_t subgraph;
  const QfArray *inputs;  // In the subgraph's order. They may differ in shape from the last run's.
  size_t input_count;
  const int32_t *outputs;  // The positions of the outputs to hand to the sink.
  size_t output_count;
  QfOutputSink *sink;
  void *context;
} QfInvocation;

// Adds the time of LiteRT's own work to `seconds`.
QfStatus qf_worker_invoke(QfWorker *worker, const QfInvocation *invocation, double *seconds);

typedef enum { QF_TOKENIZER_NONE, QF_TOKENIZER_SENTENCEPIECE, QF_TOKENIZER_HUGGING_FACE } QfTokenizerKind;

typedef struct {
  QfTokenizerKind kind;
  QfBytes bytes;  // As a bundle stores it.
} QfTokenizer;

// Gives int32 ids, which are valid until the next request, and the id with which every text starts, or -1.
QfStatus qf_worker_tokenize(QfWorker *worker, QfTokenizer tokenizer, QfBytes text, int32_t *out_start,
                            QfArray *out_tokens);

#endif
