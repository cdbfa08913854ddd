// Helpers on jansson.
#include "support/json.h"

#include <math.h>
#include <string.h>

#include "support/mapped_file.h"
#include "support/text.h"

json_t *qf_json_string(const char *string) {
  if (!string) return json_null();
  QfText text = {0};
  qf_text_add_utf8(&text, string, strlen(string));
  json_t *value = json_string(qf_text_string(&text));
  qf_text_free(&text);
  return value;
}

json_t *qf_json_strings(const char *const *strings, size_t count) {
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++) json_array_append_new(array, qf_json_string(strings[i]));
  return array;
}

json_t *qf_json_number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

static int add_piece(const char *piece, size_t size, void *text) {
  qf_text_add_bytes(text, piece, size);
  return 0;
}

void qf_json_add(QfText *text, const json_t *value, size_t flags) {
  json_dump_callback(value, add_piece, text, flags | JSON_REAL_PRECISION(9));
}

void qf_json_add_report(QfText *text, const json_t *value) {
  qf_json_add(text, value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
  qf_text_add(text, "\n");
}

QfStatus qf_json_parse(QfBytes bytes, const char *name, json_t **out_value) {
  *out_value = NULL;
  if (!bytes.size) return qf_error("%s: the file is empty", name);
  if (bytes.size >= 2 && (!memcmp(bytes.data, "\xFF\xFE", 2) || !memcmp(bytes.data, "\xFE\xFF", 2)))
    return qf_error("%s: the file is UTF-16; save it as UTF-8", name);
  size_t mark = bytes.size >= 3 && !memcmp(bytes.data, "\xEF\xBB\xBF", 3) ? 3 : 0;
  json_error_t error;
  *out_value = json_loadb((const char *)bytes.data + mark, bytes.size - mark, JSON_REJECT_DUPLICATES, &error);
  return *out_value ? QF_OK : qf_error("%s: not valid JSON at line %d: %s", name, error.line, error.text);
}

QfStatus qf_json_read(const char *path, json_t **out_value) {
  QfMappedFile file;
  *out_value = NULL;
  QF_TRY(qf_mapped_file_open(path, &file));
  QfStatus status = qf_json_parse(file.bytes, path, out_value);
  qf_mapped_file_close(&file);
  return status;
}
