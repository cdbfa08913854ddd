// Warnings, errors and a progress bar on standard error.
#ifndef QF_TOOLS_TERMINAL_H
#define QF_TOOLS_TERMINAL_H

#include "support/console.h"
#include "support/text.h"

typedef struct {
  bool shows_progress;  // Standard error is a terminal.
  bool has_bar;         // The current line holds one.
  double drawn_at;      // In seconds.
} Terminal;

// The console points to `terminal`.
QfConsole terminal_open(Terminal *terminal);
// Prints the result and the error, which it frees. Gives the exit status.
int terminal_finish(Terminal *terminal, QfStatus status, const QfText *result);

#endif
