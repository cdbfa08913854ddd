// What jansson lacks for our files: values that are valid whatever the input, and errors that name the file.
#ifndef QF_SUPPORT_JSON_H
#define QF_SUPPORT_JSON_H

#include <jansson.h>

#include "support/memory.h"

// A user's string. Bytes that are not UTF-8 become `\xNN`. NULL gives null.
json_t *qf_json_string(const char *string);
// NaN and the infinities give null.
json_t *qf_json_number(double value);

// The caller releases the value. A byte order mark is skipped; a repeated key is an error.
QfStatus qf_json_parse(QfBytes bytes, const char *name, json_t **out_value);
QfStatus qf_json_read(const char *path, json_t **out_value);

#endif
