// Text that grows, and the escaping that keeps users' bytes from driving a terminal.
#ifndef QF_SUPPORT_TEXT_H
#define QF_SUPPORT_TEXT_H

#include <stdarg.h>

#include "support/memory.h"

// `{0}` is empty. `data` is NULL or ends in a NUL.
typedef struct {
  char *data;
  size_t size, capacity;
} QfText;

QF_PRINTF(2) void qf_text_add(QfText *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void qf_text_add_list(QfText *text, const char *format, va_list arguments);
// In a variadic function whose last named parameter is `format`.
#define QF_TEXT_ADD_ARGUMENTS(text, format)       \
  do {                                            \
    va_list qf_arguments;                         \
    va_start(qf_arguments, format);               \
    qf_text_add_list(text, format, qf_arguments); \
    va_end(qf_arguments);                         \
  } while (0)
void qf_text_add_bytes(QfText *text, const void *data, size_t size);
// Writes control characters (newlines too), direction overrides and invalid UTF-8 as `\xNN`.
void qf_text_add_printable(QfText *text, const void *data, size_t size);
// The same for an error's message, which may go on in indented lines.
void qf_text_add_message(QfText *text, const char *message);
// Writes invalid UTF-8 as `\xNN`, and all else as it is.
void qf_text_add_utf8(QfText *text, const void *data, size_t size);
// "318 kB", "46.8 MB": powers of 1000.
void qf_text_add_size(QfText *text, uint64_t bytes);
// "1x224x224x3", with "?" for a negative size, and "scalar" at rank 0.
void qf_text_add_shape(QfText *text, const int64_t *shape, size_t rank);

// "" for an empty text.
const char *qf_text_string(const QfText *text);
// Empties the text and gives its string to the caller, who frees it.
__attribute__((returns_nonnull)) char *qf_text_release(QfText *text);
// Empties the text and moves its string to the arena.
__attribute__((returns_nonnull)) char *qf_text_move_to(QfText *text, QfArena *arena);
void qf_text_free(QfText *text);

// How many of the bytes, from the start, are valid UTF-8.
size_t qf_utf8_length(QfBytes bytes);

// A user's name as it may be shown: `qf_text_add_printable` into the arena.
const char *qf_printable(QfArena *arena, const char *name);
// The same, but a longer name loses its start: converters put what tells tensors apart at the end.
const char *qf_name_tail(QfArena *arena, const char *name, size_t max_bytes);
static inline const char *qf_plural(int64_t count) { return count == 1 ? "" : "s"; }

#endif
