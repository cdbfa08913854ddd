// Errors as values: made once, where the cause is known, and then only returned.
#ifndef QF_SUPPORT_STATUS_H
#define QF_SUPPORT_STATUS_H

#define QF_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define QF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define QF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define QF_MAX(a, b) ((a) > (b) ? (a) : (b))

typedef enum { QF_ERROR_FAILED = 1, QF_ERROR_USAGE = 2, QF_ERROR_INTERRUPTED = 130 } QfErrorKind;

typedef struct QfError {
  QfErrorKind kind;  // Also the command's exit status.
  char *message;     // May hold users' bytes: whoever shows it escapes it.
} QfError;

// NULL is success. Whoever holds an error returns it or frees it.
typedef QfError *QfStatus;
#define QF_OK ((QfStatus)0)

#define QF_TRY(call)               \
  do {                             \
    QfStatus qf_tried = (call);    \
    if (qf_tried) return qf_tried; \
  } while (0)

#define QF_NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

QF_NEW_ERROR QF_PRINTF(1) QfStatus qf_error(const char *format, ...);
QF_NEW_ERROR QF_PRINTF(1) QfStatus qf_usage_error(const char *format, ...);
QF_NEW_ERROR QfStatus qf_interrupted_error(void);
// Appends ": " and the text of `errno`.
QF_NEW_ERROR QF_PRINTF(1) QfStatus qf_errno_error(const char *format, ...);

// Puts "CONTEXT: " before an error's message, usually the file's name. Success passes through.
QF_PRINTF(2) QfStatus qf_status_within(QfStatus status, const char *format, ...);
// The first error of the two; frees the other.
QfStatus qf_status_first(QfStatus first, QfStatus second);
void qf_status_free(QfStatus status);

#endif
