// Warnings, errors and a progress bar on standard error.
#include "terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

static void clear_bar(Terminal *terminal) {
  if (terminal->has_bar) fputs("\r\033[K", stderr);
  terminal->has_bar = false;
}

static void warn(void *user, const char *message) {
  clear_bar(user);
  fprintf(stderr, "warning: %s\n", message);
}

static bool progress(void *user, const char *label, int64_t done, int64_t total) {
  Terminal *terminal = user;
  if (!terminal->shows_progress) return true;
  if (total && done >= total) {
    clear_bar(terminal);
    return true;
  }
  struct timespec clock;
  clock_gettime(CLOCK_MONOTONIC, &clock);
  double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
  if (terminal->has_bar && now - terminal->drawn_at < 0.1) return true;
  char bar[BAR_WIDTH + 1] = {0};
  for (int i = 0; i < BAR_WIDTH; i++) bar[i] = (double)i * (double)total < (double)done * BAR_WIDTH ? '#' : '.';
  if (total)
    fprintf(stderr, "\r%s [%s] %" PRId64 "/%" PRId64 "\033[K", label, bar, done, total);
  else
    fprintf(stderr, "\r%s %" PRId64 "\033[K", label, done);
  terminal->has_bar = true;
  terminal->drawn_at = now;
  return true;
}

QfConsole terminal_open(Terminal *terminal) {
  *terminal = (Terminal){.shows_progress = isatty(STDERR_FILENO)};
  return (QfConsole){.warn = warn, .progress = progress, .user = terminal};
}

int terminal_finish(Terminal *terminal, QfStatus status, const QfText *result) {
  clear_bar(terminal);
  if (fputs(qf_text_string(result), stdout) < 0 || fflush(stdout))
    status = qf_status_first(status, qf_errno_error("standard output: cannot write"));
  if (!status) return 0;
  QfText shown = {0};
  qf_text_add_message(&shown, status->message);
  fprintf(stderr, "error: %s\n", qf_text_string(&shown));
  qf_text_free(&shown);
  int exit_status = (int)status->kind;
  qf_status_free(status);
  return exit_status;
}
