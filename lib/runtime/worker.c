// LiteRT in a child process, so that a model that crashes the runtime cannot crash us.
#include "runtime/worker.h"

#include <stdlib.h>

#include "runtime/link.h"

struct QfWorker {
  QfWorkerLink link;
};

QfStatus qf_worker_start(const char *python, QfWorker **out_worker) {
  QfWorker *worker = qf_alloc(1, sizeof *worker);
  QfStatus status = qf_worker_link_open(python, &worker->link);
  if (status) qf_worker_stop(worker);
  *out_worker = status ? NULL : worker;
  return status;
}

void qf_worker_stop(QfWorker *worker) {
  if (!worker) return;
  qf_worker_link_close(&worker->link);
  free(worker);
}

bool qf_worker_is_alive(const QfWorker *worker) { return worker->link.child.pid; }

QfStatus qf_worker_version(QfWorker *worker, QfArena *arena, const char **out_version) {
  QfArray text;
  QF_TRY(qf_worker_link_call(&worker->link, (QfRequest){.kind = QF_REQUEST_VERSION}, NULL));
  QF_TRY(qf_worker_link_take(&worker->link, &text));
  *out_version = qf_arena_copy(arena, text.data, qf_dims_count(&text.dims));
  return QF_OK;
}

QfStatus qf_worker_reach(QfWorker *worker, int descriptor, QfBackend backend, QfArena *arena, QfReach *out_reach) {
  int64_t is_whole;
  QfArray text;
  QF_TRY(qf_worker_link_call(&worker->link, (QfRequest){QF_REQUEST_REACH, backend, 0, &descriptor}, &is_whole));
  QF_TRY(qf_worker_link_take(&worker->link, &text));
  size_t size = qf_dims_count(&text.dims);
  *out_reach = (QfReach){size ? qf_arena_copy(arena, text.data, size) : NULL, is_whole};
  return QF_OK;
}

QfStatus qf_worker_load(QfWorker *worker, int descriptor, QfBackend backend, bool strict, int *out_model) {
  int64_t model;
  QF_TRY(qf_worker_link_call(&worker->link, (QfRequest){QF_REQUEST_LOAD, backend, strict, &descriptor}, &model));
  *out_model = (int)model;
  return QF_OK;
}

void qf_worker_unload(QfWorker *worker, int model) {
  qf_status_free(qf_worker_link_call(&worker->link, (QfRequest){.kind = QF_REQUEST_UNLOAD, .first = model}, NULL));
}

QfStatus qf_worker_reset(QfWorker *worker, int model) {
  return qf_worker_link_call(&worker->link, (QfRequest){.kind = QF_REQUEST_RESET, .first = model}, NULL);
}

static QfStatus put_vector(QfWorkerLink *link, QfDtype type, const void *data, size_t count) {
  return qf_worker_link_put(link, &(QfArray){type, {1, {(int64_t)count}}, data});
}

QfStatus qf_worker_invoke(QfWorker *worker, const QfInvocation *invocation, double *seconds) {
  QfWorkerLink *link = &worker->link;
  QF_TRY(put_vector(link, QF_DTYPE_INT32, invocation->outputs, invocation->output_count));
  for (size_t i = 0; i < invocation->input_count; i++) QF_TRY(qf_worker_link_put(link, &invocation->inputs[i]));
  int64_t nanoseconds;
  QF_TRY(qf_worker_link_call(
      link, (QfRequest){QF_REQUEST_INVOKE, invocation->model, (int64_t)invocation->subgraph, NULL}, &nanoseconds));
  *seconds += (double)nanoseconds / 1e9;
  for (size_t i = 0; i < invocation->output_count; i++) {
    if (!link->left) QF_TRY(qf_worker_link_call(link, (QfRequest){.kind = QF_REQUEST_MORE}, NULL));
    QfArray array;
    QF_TRY(qf_worker_link_take(link, &array));
    QF_TRY(invocation->sink(invocation->context, (size_t)invocation->outputs[i], &array));
  }
  return QF_OK;
}

QfStatus qf_worker_tokenize(QfWorker *worker, QfTokenizer tokenizer, QfBytes text, int32_t *out_start,
                            QfArray *out_tokens) {
  QfWorkerLink *link = &worker->link;
  QF_TRY(put_vector(link, QF_DTYPE_UINT8, tokenizer.bytes.data, tokenizer.bytes.size));
  QF_TRY(put_vector(link, QF_DTYPE_UINT8, text.data, text.size));
  int64_t start;
  QF_TRY(qf_worker_link_call(link, (QfRequest){.kind = QF_REQUEST_TOKENIZE, .first = tokenizer.kind}, &start));
  *out_start = (int32_t)start;
  return qf_worker_link_take(link, out_tokens);
}
