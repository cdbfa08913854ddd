// A program that is loaded in a worker, and turns each sample into runs.
#ifndef QF_EXECUTE_SESSION_H
#define QF_EXECUTE_SESSION_H

#include "execute/program.h"

// Gets each value that a probe takes, so once for each turn of a loop, as it is stored: qf_port_of_type and
// qf_port_decode make real numbers of it. `array` is valid during the call.
typedef struct {
  QfStatus (*observe)(void *context, size_t probe, const QfArray *array);
  void *context;
} QfObserver;

// One run of one entry. It is valid until the session's next call.
typedef struct {
  const QfEntry *entry;
  const QfArray *outputs;  // In the entry's order, as stored. A language model's caches have no elements here.
  double seconds;          // In LiteRT alone.
  int32_t next_token;      // After a language model's decode step, the token that follows in the text; else -1.
} QfRun;

typedef struct {
  size_t steps;  // How often a model with state runs a sample that is no sequence.
  // A language model takes a window of tokens through prefill, and then every so-manyth token through decode, which
  // alone gives logits and uses the last weights. 0 counts as 1.
  size_t decode_stride;
  // It takes no prefill, and reads each token only in its own run. So the caller can write them as it goes.
  bool only_decodes;
} QfPace;

typedef struct QfSession QfSession;

// The worker and the program must outlive the session. The caller closes it.
QfStatus qf_session_open(QfWorker *worker, const QfProgram *program, QfPace pace, QfSession **out_session);
// Takes NULL.
void qf_session_close(QfSession *session);

// Makes the state fresh. `sample` was read for `inputs`, which may be another model's: signatures and inputs are
// matched by name, and quantized as this model needs. Both must stay valid during the sample's runs.
QfStatus qf_session_begin(QfSession *session, const QfModelInputs *inputs, const QfSample *sample);
// Does the sample's next run; NULL after the last. Models with one interface make the same runs, so two sessions can
// go in step. `observer` may be NULL.
QfStatus qf_session_next(QfSession *session, const QfObserver *observer, const QfRun **out_run);
// The next run of two sessions that go in step. Both runs are NULL after the last. `observers` is NULL, or one for
// each. Without observers, sessions in different workers run at the same time.
QfStatus qf_sessions_next_pair(QfSession *const sessions[2], const QfObserver *observers, const QfRun *out_runs[2]);
// All the runs that are left.
QfStatus qf_session_finish(QfSession *session, const QfObserver *observer);

#endif
