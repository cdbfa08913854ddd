// Reads the fields of a JSON object into a struct, by a table, and refuses any that the table lacks.
#ifndef QF_RECIPE_FIELDS_H
#define QF_RECIPE_FIELDS_H

#include "support/json.h"

typedef enum {
  QF_FIELD_BOOL,    // bool
  QF_FIELD_COUNT,   // int64_t, from 0 to INT32_MAX
  QF_FIELD_STRING,  // const char *, which the JSON value owns
  QF_FIELD_CHOICE,  // int: the index in `choices`
  QF_FIELD_OBJECT,  // json_t *, borrowed
  QF_FIELD_ARRAY,   // Likewise.
} QfFieldKind;

// A table ends with `{0}`.
typedef struct {
  const char *key;
  size_t offset;
  QfFieldKind kind;
  bool required;
  const char *const *choices;  // Ends with NULL.
} QfField;

#define QF_FIELD(kind_, Type, field, ...) \
  {.kind = QF_FIELD_##kind_, .offset = offsetof(Type, field), .key = __VA_ARGS__}

// A field that is absent or null keeps the value that it has in `values`.
QfStatus qf_fields_read(json_t *object, const QfField *fields, void *values);
// Both formats have this field.
QfStatus qf_check_block_size(int64_t size);

#endif
