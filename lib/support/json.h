// What jansson lacks for our files: values that are valid whatever the input, and errors that name the file.
#ifndef QF_SUPPORT_JSON_H
#define QF_SUPPORT_JSON_H

#include <jansson.h>

#include "support/text.h"

// A user's string. Bytes that are not UTF-8 become `\xNN`. NULL gives null.
json_t *qf_json_string(const char *string);
json_t *qf_json_strings(const char *const *strings, size_t count);
// NaN and the infinities give null.
json_t *qf_json_number(double value);

// `flags` are jansson's. Reals get nine digits, which tell every float32 from its neighbours.
void qf_json_add(QfText *text, const json_t *value, size_t flags);
// As `--json` prints it: indented, in ASCII, and with a line's end.
void qf_json_add_report(QfText *text, const json_t *value);

// The caller releases the value. A byte order mark is skipped; a repeated key is an error.
QfStatus qf_json_parse(QfBytes bytes, const char *name, json_t **out_value);
QfStatus qf_json_read(const char *path, json_t **out_value);

#endif
