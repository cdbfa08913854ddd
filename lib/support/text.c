// Text that grows, and its escaping.
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *extend(QfText *text, size_t size) {
  if (!text->data || text->size + size >= text->capacity) {
    text->capacity = 2 * (text->size + size) + 32;
    text->data = qf_realloc(text->data, text->capacity, 1);
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void qf_text_add_list(QfText *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int size = vsnprintf(NULL, 0, format, arguments);
  if (size >= 0) vsnprintf(extend(text, (size_t)size), (size_t)size + 1, format, again);
  va_end(again);
}

void qf_text_add(QfText *text, const char *format, ...) { QF_TEXT_ADD_ARGUMENTS(text, format); }

void qf_text_add_bytes(QfText *text, const void *data, size_t size) {
  if (size) memcpy(extend(text, size), data, size);
}

// The length of the character at `at`, or 0 if it is not valid UTF-8.
static size_t decode(const uint8_t *at, size_t left, uint32_t *out_code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  size_t length = at[0] < 0x80 ? 1 : at[0] < 0xC0 ? 0 : at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : at[0] < 0xF8 ? 4 : 0;
  if (!length || length > left) return 0;
  uint32_t code = length == 1 ? at[0] : at[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3FU);
  }
  *out_code = code;
  return code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

size_t qf_utf8_length(QfBytes bytes) {
  size_t at = 0, length;
  uint32_t code;
  while (at < bytes.size && (length = decode(bytes.data + at, bytes.size - at, &code))) at += length;
  return at;
}

static bool drives_terminal(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(QfText *text, const uint8_t *data, size_t size, bool controls) {
  for (size_t at = 0; at < size;) {
    uint32_t code = 0;
    size_t length = decode(data + at, size - at, &code);
    if (length && !(controls && drives_terminal(code))) {
      qf_text_add_bytes(text, data + at, length);
      at += length;
    } else {
      qf_text_add(text, "\\x%02x", data[at++]);
    }
  }
}

void qf_text_add_printable(QfText *text, const void *data, size_t size) { add_escaped(text, data, size, true); }

void qf_text_add_message(QfText *text, const char *message) {
  for (const char *end = NULL; (end = strstr(message, "\n  ")); message = end + 1) {
    qf_text_add_printable(text, message, (size_t)(end - message));
    qf_text_add(text, "\n");
  }
  qf_text_add_printable(text, message, strlen(message));
}

void qf_text_add_utf8(QfText *text, const void *data, size_t size) { add_escaped(text, data, size, false); }

void qf_text_add_size(QfText *text, uint64_t bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
  double value = (double)bytes;
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < QF_COUNT(units); unit++) value /= 1000;
  qf_text_add(text, "%.*f %s", !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value, units[unit]);
}

void qf_text_add_shape(QfText *text, const int64_t *shape, size_t rank) {
  if (!rank) qf_text_add(text, "scalar");
  for (size_t i = 0; i < rank; i++) {
    if (i) qf_text_add(text, "x");
    if (shape[i] < 0)
      qf_text_add(text, "?");
    else
      qf_text_add(text, "%" PRId64, shape[i]);
  }
}

const char *qf_text_string(const QfText *text) { return text->data ? text->data : ""; }

char *qf_text_release(QfText *text) {
  char *string = text->data ? text->data : qf_alloc(1, 1);
  *text = (QfText){0};
  return string;
}

char *qf_text_move_to(QfText *text, QfArena *arena) {
  char *string = qf_arena_copy(arena, text->data, text->size);
  qf_text_free(text);
  return string;
}

void qf_text_free(QfText *text) {
  free(text->data);
  *text = (QfText){0};
}

const char *qf_printable(QfArena *arena, const char *name) {
  QfText text = {0};
  qf_text_add_printable(&text, name, strlen(name));
  return qf_text_move_to(&text, arena);
}

const char *qf_name_tail(QfArena *arena, const char *name, size_t max_bytes) {
  size_t length = strlen(name);
  if (length <= max_bytes) return qf_printable(arena, name);
  const char *tail = name + length - max_bytes;
  while ((*tail & 0xc0) == 0x80) tail++;
  return qf_arena_format(arena, "...%s", qf_printable(arena, tail));
}
