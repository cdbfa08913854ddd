// Errors as values.
#include "support/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

static QfStatus make(QfErrorKind kind, QfText *message) {
  QfError *error = qf_alloc(1, sizeof *error);
  *error = (QfError){kind, qf_text_release(message)};
  return error;
}

QfStatus qf_error(const char *format, ...) {
  QfText message = {0};
  QF_TEXT_ADD_ARGUMENTS(&message, format);
  return make(QF_ERROR_FAILED, &message);
}

QfStatus qf_usage_error(const char *format, ...) {
  QfText message = {0};
  QF_TEXT_ADD_ARGUMENTS(&message, format);
  return make(QF_ERROR_USAGE, &message);
}

QfStatus qf_interrupted_error(void) {
  QfText message = {0};
  qf_text_add(&message, "interrupted");
  return make(QF_ERROR_INTERRUPTED, &message);
}

QfStatus qf_errno_error(const char *format, ...) {
  char buffer[128];
  const char *cause = strerror_r(errno, buffer, sizeof buffer);
  QfText message = {0};
  QF_TEXT_ADD_ARGUMENTS(&message, format);
  qf_text_add(&message, ": %s", cause);
  return make(QF_ERROR_FAILED, &message);
}

QfStatus qf_status_within(QfStatus status, const char *format, ...) {
  if (!status || status->kind == QF_ERROR_INTERRUPTED) return status;
  QfText message = {0};
  QF_TEXT_ADD_ARGUMENTS(&message, format);
  qf_text_add(&message, ": %s", status->message);
  free(status->message);
  status->message = qf_text_release(&message);
  return status;
}

QfStatus qf_status_first(QfStatus first, QfStatus second) {
  if (!first) return second;
  qf_status_free(second);
  return first;
}

void qf_status_free(QfStatus status) {
  if (!status) return;
  free(status->message);
  free(status);
}
