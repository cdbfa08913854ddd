// How long-running work talks to whoever started it: warnings, progress, and the wish to stop.
#ifndef QF_SUPPORT_CONSOLE_H
#define QF_SUPPORT_CONSOLE_H

#include <stdbool.h>
#include <stdint.h>

#include "support/status.h"

// A NULL console, or a NULL function, is silent. Call it only from the thread that started the work.
typedef struct {
  void (*warn)(void *user, const char *message);
  // Returns false to stop the work.
  bool (*progress)(void *user, const char *label, int64_t done, int64_t total);
  void *user;
} QfConsole;

// One line. Control characters are escaped here.
QF_PRINTF(2) void qf_warn(const QfConsole *console, const char *format, ...);
// `total` is 0 if it is not known; `done == total` ends the step. Fails if the user wants to stop.
QfStatus qf_progress(const QfConsole *console, const char *label, int64_t done, int64_t total);

#endif
