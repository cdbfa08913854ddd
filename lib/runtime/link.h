// Messages to and from the worker: five numbers over a socket, and arrays in shared memory.
//
// The two sides take turns. A request is {kind, first, second, arrays, size of the memory}, and its reply is
// {failed, value, 0, arrays, size of the memory}. The arrays lie one after another from the start of the memory, which
// either side may grow: 24 numbers (QfDtype, rank, sizes), then the elements, padded to 64 bytes.
#ifndef QF_RUNTIME_LINK_H
#define QF_RUNTIME_LINK_H

#include "runtime/child.h"
#include "samples/array.h"

// In the order of worker.py's handlers.
typedef enum {
  QF_REQUEST_LOAD,      // Backend, strict, and a descriptor. The value is the model's number.
  QF_REQUEST_UNLOAD,    // Model.
  QF_REQUEST_RESET,     // Model.
  QF_REQUEST_INVOKE,    // Model, subgraph; the wanted outputs, then the inputs. Nanoseconds, and some of the outputs.
  QF_REQUEST_MORE,      // More of the outputs.
  QF_REQUEST_TOKENIZE,  // Kind; tokenizer and text. The start token, and the ids.
  QF_REQUEST_VERSION,   // LiteRT's, as text.
  QF_REQUEST_REACH,     // Backend, and a descriptor. Whether it takes every op; and what is in the way, as text.
} QfRequestKind;

typedef struct {
  QfRequestKind kind;
  int64_t first, second;
  const int *descriptor;  // May be NULL.
} QfRequest;

typedef struct {
  QfChild child;
  int socket, memory;
  uint8_t *bytes;
  size_t size;
  size_t offset;  // Of the next array to put or take.
  size_t put;     // Arrays of the request that is being made.
  size_t left;    // Arrays of the last reply that have not been taken.
} QfWorkerLink;

// The caller closes the link, also after a failure.
QfStatus qf_worker_link_open(const char *python, QfWorkerLink *out_link);
void qf_worker_link_close(QfWorkerLink *link);

// Adds an array to the next request.
QfStatus qf_worker_link_put(QfWorkerLink *link, const QfArray *array);
// Sends the request and waits for the reply. `out_value` may be NULL.
QfStatus qf_worker_link_call(QfWorkerLink *link, QfRequest request, int64_t *out_value);
// The reply's next array, which is valid until the next put or call.
QfStatus qf_worker_link_take(QfWorkerLink *link, QfArray *out_array);

#endif
