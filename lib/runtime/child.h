// The life of the worker's process, and what to tell the user when it dies.
#ifndef QF_RUNTIME_CHILD_H
#define QF_RUNTIME_CHILD_H

#include <sys/types.h>

#include "support/status.h"

typedef struct {
  pid_t pid;  // 0 once it has ended.
  int log;    // A file in memory with all that it printed.
  char *python;
} QfChild;

// Runs worker.py with the two descriptors, which the caller keeps. The caller stops the child, also after a failure.
QfStatus qf_child_start(const char *python, int socket, int memory, QfChild *out_child);
// Why a child that no longer answers has ended.
QF_NEW_ERROR QfStatus qf_child_death(QfChild *child);
void qf_child_stop(QfChild *child);

#endif
