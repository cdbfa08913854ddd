// Warnings and progress.
#include "support/console.h"

#include "support/text.h"

void qf_warn(const QfConsole *console, const char *format, ...) {
  if (!console || !console->warn) return;
  QfText raw = {0}, shown = {0};
  QF_TEXT_ADD_ARGUMENTS(&raw, format);
  qf_text_add_printable(&shown, raw.data, raw.size);
  console->warn(console->user, qf_text_string(&shown));
  qf_text_free(&raw);
  qf_text_free(&shown);
}

QfStatus qf_progress(const QfConsole *console, const char *label, int64_t done, int64_t total) {
  bool goes_on = !console || !console->progress || console->progress(console->user, label, done, total);
  return goes_on ? QF_OK : qf_interrupted_error();
}
