// A pool of threads that runs the items of a loop.
#ifndef QF_SUPPORT_THREADS_H
#define QF_SUPPORT_THREADS_H

#include <stddef.h>

#include "support/status.h"

// NULL is a pool of one: the caller's thread.
typedef struct QfThreads QfThreads;

// `count` includes the caller's thread; 0 means one for each CPU that the process may use. Threads start with the
// first loop that has more than one item.
QfThreads *qf_threads_create(size_t count);
size_t qf_threads_count(const QfThreads *threads);
void qf_threads_destroy(QfThreads *threads);

// `thread` is below `qf_threads_count`, and picks a scratch buffer. No result may depend on it.
typedef QfStatus QfLoopBody(void *context, size_t item, size_t thread);
// Hands out the items in order, and returns when all are done. After an error it starts no more, and returns the error
// of the lowest item. A body may start a loop on the same pool, which then runs on the body's thread.
QfStatus qf_parallel_for(QfThreads *threads, size_t count, QfLoopBody *body, void *context);

#endif
