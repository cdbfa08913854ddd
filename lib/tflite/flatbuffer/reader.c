// Verifies and reads flatbuffers.
#include "tflite/flatbuffer/reader.h"

#include <inttypes.h>
#include <string.h>

#include "tflite/limits.h"

size_t qf_fb_kind_size(QfFbKind kind) {
  static const uint8_t sizes[] = {[QF_FB_BOOL] = 1,   [QF_FB_INT8] = 1,    [QF_FB_UINT8] = 1,  [QF_FB_INT16] = 2,
                                  [QF_FB_UINT16] = 2, [QF_FB_INT32] = 4,   [QF_FB_UINT32] = 4, [QF_FB_INT64] = 8,
                                  [QF_FB_UINT64] = 8, [QF_FB_FLOAT32] = 4, [QF_FB_TAG] = 1,    [QF_FB_STRING] = 4,
                                  [QF_FB_TABLE] = 4,  [QF_FB_UNION] = 4};
  return sizes[kind];
}

int qf_fb_find_slot(const QfFbSchema *schema, const char *name) {
  for (int slot = 0; slot < schema->count; slot++) {
    if (strcmp(schema->fields[slot].name, name) == 0) return slot;
  }
  return -1;
}

int qf_fb_find_choice(const QfFbChoices *choices, QfBytes name) {
  for (size_t i = 0; i < choices->count; i++) {
    const char *choice = choices->items[i].name;
    if (strlen(choice) == name.size && memcmp(choice, name.data, name.size) == 0) return (int)i;
  }
  return -1;
}

int qf_fb_find_member(const QfFbChoices *choices, const QfFbSchema *table) {
  for (size_t i = 0; i < choices->count; i++) {
    if (choices->items[i].table == table) return (int)i;
  }
  return -1;
}

static uint16_t load16(const uint8_t *at) {
  uint16_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static uint32_t load32(const uint8_t *at) {
  uint32_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static int64_t load(const uint8_t *at, QfFbKind kind) {
  int64_t wide;
  switch (qf_fb_kind_size(kind)) {
    case 1:
      return kind == QF_FB_BOOL ? *at != 0 : kind == QF_FB_INT8 ? (int8_t)*at : *at;
    case 2:
      return kind == QF_FB_INT16 ? (int16_t)load16(at) : load16(at);
    case 4:
      return kind == QF_FB_INT32 ? (int64_t)(int32_t)load32(at) : (int64_t)load32(at);
    default:
      memcpy(&wide, at, sizeof wide);
      return wide;
  }
}

static const uint8_t *follow(const uint8_t *at) { return at + load32(at); }

size_t qf_fb_field_offset(QfFbTable table, int slot) {
  if (!table.at) return 0;
  const uint8_t *vtable = table.at - (int32_t)load32(table.at);
  size_t entry = 4 + 2 * (size_t)slot;
  return entry + 2 <= load16(vtable) ? load16(vtable + entry) : 0;
}

// NULL for a union that holds nothing.
static const QfFbSchema *schema_of(QfFbTable table, int slot) {
  const QfFbField *field = &table.schema->fields[slot];
  return field->kind == QF_FB_UNION ? field->choices->items[qf_fb_int(table, slot - 1)].table : field->table;
}

int64_t qf_fb_int(QfFbTable table, int slot) {
  const QfFbField *field = &table.schema->fields[slot];
  size_t offset = qf_fb_field_offset(table, slot);
  return offset ? load(table.at + offset, field->kind) : field->default_value;
}

QfFbTable qf_fb_table(QfFbTable table, int slot) {
  const QfFbSchema *schema = schema_of(table, slot);
  size_t offset = qf_fb_field_offset(table, slot);
  return (QfFbTable){offset && schema ? follow(table.at + offset) : NULL, schema};
}

QfFbVector qf_fb_vector(QfFbTable table, int slot) {
  QfFbVector vector = {.field = &table.schema->fields[slot]};
  size_t offset = qf_fb_field_offset(table, slot);
  if (!offset) return vector;
  const uint8_t *start = follow(table.at + offset);
  vector.data = start + 4;
  vector.count = load32(start);
  return vector;
}

QfBytes qf_fb_bytes(QfFbTable table, int slot) {
  QfFbVector vector = qf_fb_vector(table, slot);
  return (QfBytes){vector.data, vector.count};
}

int64_t qf_fb_int_at(QfFbVector vector, size_t index) {
  return load(vector.data + index * qf_fb_kind_size(vector.field->kind), vector.field->kind);
}

float qf_fb_float_at(QfFbVector vector, size_t index) {
  float value;
  memcpy(&value, vector.data + index * sizeof value, sizeof value);
  return value;
}

QfFbTable qf_fb_table_at(QfFbVector vector, size_t index) {
  return (QfFbTable){follow(vector.data + 4 * index), vector.field->table};
}

typedef struct {
  QfBytes bytes;
  uint64_t end;
  uint64_t unfolded;  // Bytes visited, with a shared object counted at each visit.
} Verifier;

static QfStatus check_range(Verifier *v, uint64_t start, uint64_t size, const QfFbSchema *schema) {
  if (start > v->bytes.size || size > v->bytes.size - start) {
    return qf_error("the file is truncated or damaged: its %s table points outside its %zu bytes", schema->name,
                    v->bytes.size);
  }
  v->end = QF_MAX(v->end, start + size);
  v->unfolded += size;
  if (v->unfolded > qf_unfolding_limit(v->bytes.size)) {
    return qf_error("the file is damaged: its tables are shared so often that they unfold to over %d times its size",
                    QF_MAX_UNFOLDING);
  }
  return QF_OK;
}

static QfStatus verify_table(Verifier *v, uint64_t start, const QfFbSchema *schema);

static QfStatus verify_vector(Verifier *v, uint64_t start, const QfFbField *field, const QfFbSchema *owner) {
  QF_TRY(check_range(v, start, 4, owner));
  uint64_t count = load32(v->bytes.data + start), first = start + 4;
  if (field->kind == QF_FB_STRING) {
    QF_TRY(check_range(v, first, count + 1, owner));
    if (v->bytes.data[first + count] == 0) return QF_OK;
    return qf_error("the file is damaged: the string %s.%s has no end", owner->name, field->name);
  }
  QF_TRY(check_range(v, first, count * qf_fb_kind_size(field->kind), owner));
  for (uint64_t at = first; field->kind == QF_FB_TABLE && at < first + 4 * count; at += 4) {
    QF_TRY(verify_table(v, at + load32(v->bytes.data + at), field->table));
  }
  return QF_OK;
}

static QfStatus verify_field(Verifier *v, QfFbTable table, int slot, uint64_t start) {
  const QfFbField *field = &table.schema->fields[slot];
  bool scalar = qf_fb_is_scalar(field);
  QF_TRY(check_range(v, start, scalar ? qf_fb_kind_size(field->kind) : 4, table.schema));
  if (scalar) {
    int64_t value = qf_fb_int(table, slot);
    if (!field->choices || (uint64_t)value < field->choices->count) return QF_OK;
    return qf_error("%s.%s is %" PRId64 ", a %s that this version does not know; the file is newer, or damaged",
                    table.schema->name, field->name, value, field->choices->name);
  }
  uint64_t target = start + load32(v->bytes.data + start);
  if (field->vector || field->kind == QF_FB_STRING) return verify_vector(v, target, field, table.schema);
  const QfFbSchema *schema = schema_of(table, slot);
  return schema ? verify_table(v, target, schema) : QF_OK;
}

static QfStatus verify_table(Verifier *v, uint64_t start, const QfFbSchema *schema) {
  QF_TRY(check_range(v, start, 4, schema));
  QfFbTable table = {v->bytes.data + start, schema};
  uint64_t vtable = start - (uint64_t)(int64_t)(int32_t)load32(table.at);
  QF_TRY(check_range(v, vtable, 4, schema));
  size_t vtable_size = load16(v->bytes.data + vtable);
  QF_TRY(check_range(v, vtable, vtable_size, schema));
  for (int slot = 0; 6 + 2 * (size_t)slot <= vtable_size; slot++) {
    size_t offset = qf_fb_field_offset(table, slot);
    if (!offset) continue;
    if (slot >= schema->count) {
      return qf_error("%s has a field %d, which this version does not know; the file is newer, or damaged",
                      schema->name, slot);
    }
    QF_TRY(verify_field(v, table, slot, start + offset));
  }
  return QF_OK;
}

QfStatus qf_fb_verify(QfBytes bytes, const QfFbSchema *schema, QfFbTable *out_root, size_t *out_end) {
  Verifier v = {.bytes = bytes};
  QF_TRY(check_range(&v, 0, 4, schema));
  QF_TRY(verify_table(&v, load32(bytes.data), schema));
  *out_root = (QfFbTable){follow(bytes.data), schema};
  *out_end = v.end;
  return QF_OK;
}
