// Converts between flatbuffer fields and attributes, by the schema's tables.
#include "tflite/field_attributes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "numerics/kernels.h"

void qf_entries_add(QfEntries *entries, const char *name, MlirAttribute value) {
  if (value.ptr) entries->items[entries->count++] = qf_named(name, value);
}

void qf_entries_add_fields(QfEntries *entries, QfFbTable table, uint32_t handled) {
  for (int slot = 0; slot < table.schema->count; slot++) {
    const QfFbField *field = &table.schema->fields[slot];
    if (!qf_fb_has(table, slot)) continue;
    if (handled & QF_SLOT(slot) && (!field->vector || qf_fb_vector(table, slot).count)) continue;
    if (qf_fb_is_scalar(field) && qf_fb_int(table, slot) == field->default_value) continue;
    qf_entries_add(entries, field->name, qf_field_attr(entries->context, table, slot));
  }
}

MlirAttribute qf_entries_dictionary(const QfEntries *entries) {
  return mlirDictionaryAttrGet(entries->context, entries->count, entries->items);
}

MlirAttribute qf_bytes_attr(MlirContext context, QfBytes bytes) {
  return mlirStringAttrGet(context, mlirStringRefCreate((const char *)bytes.data, bytes.size));
}

QfBytes qf_attr_bytes(MlirAttribute string) {
  if (!string.ptr || !mlirAttributeIsAString(string)) return (QfBytes){0};
  MlirStringRef value = mlirStringAttrGetValue(string);
  return (QfBytes){(const uint8_t *)(value.length ? value.data : ""), value.length};
}

static MlirAttribute table_attr(MlirContext context, QfFbTable table) {
  if (!table.at) return (MlirAttribute){0};
  QfEntries entries = {.context = context};
  qf_entries_add_fields(&entries, table, 0);
  return qf_entries_dictionary(&entries);
}

static MlirAttribute scalar_attr(MlirContext context, const QfFbField *field, int64_t value) {
  if (field->kind == QF_FB_BOOL) return mlirBoolAttrGet(context, (int)value);
  if (field->choices) return qf_string_attr(context, field->choices->items[value].name);
  if (field->kind != QF_FB_FLOAT32) return qf_int_attr(context, field->kind <= QF_FB_INT32 ? 32 : 64, value);
  float number;
  memcpy(&number, &value, sizeof number);
  return qf_f32_attr(context, number);
}

// `items` has room for eight bytes of each.
static MlirAttribute list_attr(MlirContext context, QfFbVector vector, void *items) {
  intptr_t count = (intptr_t)vector.count;
  switch (vector.field->kind) {
    case QF_FB_TABLE:
      for (size_t i = 0; i < vector.count; i++)
        ((MlirAttribute *)items)[i] = table_attr(context, qf_fb_table_at(vector, i));
      return mlirArrayAttrGet(context, count, items);
    case QF_FB_FLOAT32:
      return mlirDenseF32ArrayGet(context, count, memcpy(items, vector.data, 4 * vector.count));
    case QF_FB_INT32:
      return mlirDenseI32ArrayGet(context, count, memcpy(items, vector.data, 4 * vector.count));
    default:
      for (size_t i = 0; i < vector.count; i++) ((int64_t *)items)[i] = qf_fb_int_at(vector, i);
      return mlirDenseI64ArrayGet(context, count, items);
  }
}

MlirAttribute qf_field_attr(MlirContext context, QfFbTable table, int slot) {
  const QfFbField *field = &table.schema->fields[slot];
  if (qf_fb_is_scalar(field)) return scalar_attr(context, field, qf_fb_int(table, slot));
  if (!qf_fb_has(table, slot)) return (MlirAttribute){0};
  if (field->kind == QF_FB_STRING || field->kind == QF_FB_UINT8)
    return qf_bytes_attr(context, qf_fb_bytes(table, slot));
  if (!field->vector) return table_attr(context, qf_fb_table(table, slot));
  QfFbVector vector = qf_fb_vector(table, slot);
  void *items = qf_alloc(vector.count, 8);
  MlirAttribute list = list_attr(context, vector, items);
  free(items);
  return list;
}

intptr_t qf_list_count(MlirAttribute list) {
  if (!list.ptr) return -1;
  if (mlirAttributeIsAArray(list)) return mlirArrayAttrGetNumElements(list);
  bool is_dense =
      mlirAttributeIsADenseI32Array(list) || mlirAttributeIsADenseI64Array(list) || mlirAttributeIsADenseF32Array(list);
  return is_dense ? mlirDenseArrayGetNumElements(list) : -1;
}

int64_t qf_list_int(MlirAttribute list, intptr_t index, int64_t fallback) {
  if (index < 0 || index >= qf_list_count(list)) return fallback;
  if (mlirAttributeIsADenseI32Array(list)) return mlirDenseI32ArrayGetElement(list, index);
  if (mlirAttributeIsADenseI64Array(list)) return mlirDenseI64ArrayGetElement(list, index);
  return qf_as_int(qf_item(list, index), fallback);
}

static QfStatus check_fits(const QfFbField *field, int64_t value) {
  int bits = field->kind == QF_FB_BOOL ? 1 : 8 * (int)qf_fb_kind_size(field->kind);
  bool is_signed = field->kind == QF_FB_INT8 || field->kind == QF_FB_INT16 || field->kind == QF_FB_INT32;
  if (bits == 64 || ((uint64_t)value + (is_signed ? UINT64_C(1) << (bits - 1) : 0)) >> bits == 0) return QF_OK;
  return qf_error("%" PRId64 " does not fit in %d bits", value, bits);
}

static QfStatus scalar_of(const QfFbField *field, MlirAttribute value, int64_t *out_value) {
  if (field->kind == QF_FB_FLOAT32) {
    *out_value = qf_float_bits((float)qf_as_float(value, 0));
    return mlirAttributeIsAFloat(value) ? QF_OK : qf_error("it must be a float");
  }
  const QfFbChoices *choices = field->choices;
  if (choices) {
    *out_value = qf_attr_bytes(value).data ? qf_fb_find_choice(choices, qf_attr_bytes(value)) : -1;
    return *out_value >= 0
               ? QF_OK
               : qf_error("it must be a member of %s, such as \"%s\"", choices->name, choices->items[1].name);
  }
  if (!qf_is_int_attr(value)) {
    return qf_error("it must be %s", field->kind == QF_FB_BOOL ? "true or false" : "an integer");
  }
  *out_value = qf_as_int(value, 0);
  return check_fits(field, *out_value);
}

static QfStatus add_table(QfFbWriter *writer, const QfFbSchema *schema, MlirAttribute value, QfFbRef *out_ref) {
  if (!schema) return qf_error("the field before it must say which table it is");
  if (!mlirAttributeIsADictionary(value)) return qf_error("it must be a dictionary");
  for (intptr_t i = 0; i < mlirDictionaryAttrGetNumElements(value); i++) {
    const char *name = mlirIdentifierStr(mlirDictionaryAttrGetElement(value, i).name).data;
    if (qf_fb_find_slot(schema, name) < 0) return qf_error("%s has no field '%s'", schema->name, name);
  }
  QfFbRecord record = {.schema = schema};
  QF_TRY(qf_set_fields(writer, &record, value, 0));
  *out_ref = qf_fb_add_table(writer, &record);
  return QF_OK;
}

static QfStatus item_of(const QfFbField *field, MlirAttribute list, intptr_t index, int64_t *out_value) {
  if (mlirAttributeIsAArray(list)) return scalar_of(field, qf_item(list, index), out_value);
  bool is_float = mlirAttributeIsADenseF32Array(list);
  if (is_float != (field->kind == QF_FB_FLOAT32)) return qf_error("it must hold %s", is_float ? "integers" : "floats");
  *out_value = is_float ? qf_float_bits(mlirDenseF32ArrayGetElement(list, index)) : qf_list_int(list, index, 0);
  return check_fits(field, *out_value);
}

// `items` has room for eight bytes of each.
static QfStatus add_list(QfFbWriter *writer, const QfFbField *field, MlirAttribute list, void *items,
                         QfFbRef *out_ref) {
  size_t count = (size_t)qf_list_count(list), size = qf_fb_kind_size(field->kind);
  for (size_t i = 0; i < count; i++) {
    int64_t value = 0;
    if (field->kind == QF_FB_TABLE) {
      QF_TRY(add_table(writer, field->table, qf_item(list, (intptr_t)i), (QfFbRef *)items + i));
      continue;
    }
    QF_TRY(item_of(field, list, (intptr_t)i, &value));
    memcpy((uint8_t *)items + i * size, &value, size);
  }
  *out_ref =
      field->kind == QF_FB_TABLE ? qf_fb_add_refs(writer, items, count) : qf_fb_add_vector(writer, items, count, size);
  return QF_OK;
}

static QfStatus add_object(QfFbWriter *writer, const QfFbRecord *record, int slot, MlirAttribute value,
                           QfFbRef *out_ref) {
  const QfFbField *field = &record->schema->fields[slot];
  if (qf_fb_size(writer) > QF_FB_MAX_SIZE) return qf_error("the model's tables are over the format's limit of 2 GB");
  if (field->kind == QF_FB_UNION) {
    return add_table(writer, field->choices->items[qf_fb_get(record, slot - 1)].table, value, out_ref);
  }
  if (field->kind == QF_FB_STRING || field->kind == QF_FB_UINT8) {
    QfBytes bytes = qf_attr_bytes(value);
    if (!bytes.data) return qf_error("it must be a string");
    *out_ref = field->vector ? qf_fb_add_aligned_bytes(writer, bytes) : qf_fb_add_string(writer, bytes);
    return QF_OK;
  }
  if (!field->vector) return add_table(writer, field->table, value, out_ref);
  if (qf_list_count(value) < 0 || (field->kind == QF_FB_TABLE && !mlirAttributeIsAArray(value))) {
    return qf_error("it must be an array");
  }
  void *items = qf_alloc((size_t)qf_list_count(value), 8);
  QfStatus status = add_list(writer, field, value, items, out_ref);
  free(items);
  return status;
}

QfStatus qf_set_field(QfFbWriter *writer, QfFbRecord *record, int slot, MlirAttribute value) {
  if (!value.ptr) return QF_OK;
  const QfFbField *field = &record->schema->fields[slot];
  int64_t scalar = 0;
  QfFbRef ref = 0;
  QfStatus status =
      qf_fb_is_scalar(field) ? scalar_of(field, value, &scalar) : add_object(writer, record, slot, value, &ref);
  if (status) return qf_status_within(status, "'%s'", field->name);
  qf_fb_set(record, slot, qf_fb_is_scalar(field) ? scalar : (int64_t)ref);
  return QF_OK;
}

QfStatus qf_set_fields(QfFbWriter *writer, QfFbRecord *record, MlirAttribute dictionary, uint32_t skipped) {
  for (int slot = 0; dictionary.ptr && slot < record->schema->count; slot++) {
    if ((skipped | record->present) & QF_SLOT(slot)) continue;
    QF_TRY(qf_set_field(writer, record, slot, qf_entry(dictionary, record->schema->fields[slot].name)));
  }
  return QF_OK;
}
