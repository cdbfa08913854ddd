// Reads the fields of a JSON object into a struct, by a table, and refuses any that the table lacks.
#include "recipe/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "recipe/recipe.h"

#include "support/text.h"

enum { MAX_QUOTED = 60 };

static const char *const expectations[] = {
    [QF_FIELD_BOOL] = "true or false", [QF_FIELD_COUNT] = "a whole number, 0 or more",
    [QF_FIELD_STRING] = "a string",    [QF_FIELD_CHOICE] = "one of ",
    [QF_FIELD_OBJECT] = "an object",   [QF_FIELD_ARRAY] = "a list",
};

static bool read_choice(const char *const *choices, const char *string, int *out_choice) {
  for (int i = 0; string && choices[i]; i++) {
    if (strcmp(choices[i], string) != 0) continue;
    *out_choice = i;
    return true;
  }
  return false;
}

static bool read_field(const QfField *field, json_t *value, void *target) {
  double number = json_is_number(value) ? json_number_value(value) : -1;
  switch (field->kind) {
    case QF_FIELD_BOOL:
      *(bool *)target = json_is_true(value);
      return json_is_boolean(value);
    case QF_FIELD_COUNT:
      if (number < 0 || number > INT32_MAX || number != trunc(number)) return false;
      *(int64_t *)target = (int64_t)number;
      return true;
    case QF_FIELD_STRING:
      return (*(const char **)target = json_string_value(value)) != NULL;
    case QF_FIELD_CHOICE:
      return read_choice(field->choices, json_string_value(value), target);
    default:
      *(json_t **)target = value;
      return field->kind == QF_FIELD_OBJECT ? json_is_object(value) : json_is_array(value);
  }
}

static QfStatus wrong_value(const QfField *field, const json_t *value) {
  QfText choices = {0};
  for (int i = 0; field->choices && field->choices[i]; i++)
    qf_text_add(&choices, "%s%s", i ? ", " : "", field->choices[i]);
  char *shown = json_dumps(value, JSON_ENCODE_ANY);
  QfStatus status = qf_error("'%s' is %.*s, but quantfold takes %s%s", field->key, MAX_QUOTED, shown ? shown : "",
                             expectations[field->kind], qf_text_string(&choices));
  free(shown);
  qf_text_free(&choices);
  return status;
}

static QfStatus unknown_key(const QfField *fields, const char *key) {
  QfText known = {0};
  for (const QfField *field = fields; field->key; field++)
    qf_text_add(&known, "%s%s", known.size ? ", " : "", field->key);
  QfStatus status = qf_error("quantfold has no setting '%.*s'; here it takes %s", MAX_QUOTED, key, known.data);
  qf_text_free(&known);
  return status;
}

QfStatus qf_fields_read(json_t *object, const QfField *fields, void *values) {
  if (!json_is_object(object)) return qf_error("it is not a JSON object");
  const char *key;
  json_t *value;
  json_object_foreach (object, key, value) {
    const QfField *field = fields;
    while (field->key && strcmp(field->key, key) != 0) field++;
    if (!field->key) return unknown_key(fields, key);
    if (!json_is_null(value) && !read_field(field, value, (char *)values + field->offset))
      return wrong_value(field, value);
  }
  for (const QfField *field = fields; field->key; field++) {
    value = json_object_get(object, field->key);
    if (field->required && (!value || json_is_null(value))) return qf_error("'%s' is missing", field->key);
  }
  return QF_OK;
}

QfStatus qf_check_block_size(int64_t size) {
  if (qf_is_block_size(size)) return QF_OK;
  return qf_error("'block_size' is %ld, but quantfold takes 32, 64, 128, 256, or 0 for whole channels", (long)size);
}
