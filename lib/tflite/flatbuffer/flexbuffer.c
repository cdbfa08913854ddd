// Writes attributes as a FlexBuffer, with every number and offset eight bytes wide.
#include "tflite/flatbuffer/flexbuffer.h"

#include <string.h>

#include "support/text.h"
#include "tflite/field_attributes.h"

// Attribute aliases can make a short text stand for any depth and size.
enum { WIDTH = 8, LOG_WIDTH = 3, MAX_DEPTH = 8, MAX_BYTES = 16 << 20 };

typedef struct {
  int type;
  uint64_t content;  // The value itself, or where it was written.
  bool is_offset;
} Value;

typedef struct {
  QfText bytes;
  QfArena arena;
} FlexWriter;

static void put(FlexWriter *writer, uint64_t word) {
  qf_text_add_bytes(&writer->bytes, (uint8_t[WIDTH]){0}, -writer->bytes.size % WIDTH);
  qf_text_add_bytes(&writer->bytes, &word, sizeof word);
}

static void put_value(FlexWriter *writer, Value value) {
  uint64_t here = (writer->bytes.size + WIDTH - 1) / WIDTH * WIDTH;
  put(writer, value.is_offset ? here - value.content : value.content);
}

static void put_type(FlexWriter *writer, Value value) {
  qf_text_add_bytes(&writer->bytes, &(uint8_t){(uint8_t)(value.type << 2 | LOG_WIDTH)}, 1);
}

// With the NUL after it.
static Value put_characters(FlexWriter *writer, MlirStringRef string) {
  Value value = {QF_FLEX_STRING, writer->bytes.size, true};
  qf_text_add_bytes(&writer->bytes, string.length ? string.data : "", string.length + 1);
  return value;
}

static Value put_items(FlexWriter *writer, int type, const Value *items, size_t count) {
  put(writer, count);
  Value list = {type, writer->bytes.size, true};
  for (size_t i = 0; i < count; i++) put_value(writer, items[i]);
  return list;
}

static QfStatus encode(FlexWriter *writer, MlirAttribute attribute, int depth, Value *out_value);

// A map is a vector, after the offset and the width of a vector of keys. MLIR has sorted them, as the format needs.
static QfStatus encode_list(FlexWriter *writer, MlirAttribute list, int depth, Value *out_value) {
  bool is_map = mlirAttributeIsADictionary(list);
  size_t count = (size_t)(is_map ? mlirDictionaryAttrGetNumElements(list) : qf_item_count(list));
  Value *items = QF_NEW(&writer->arena, Value, count), *keys = QF_NEW(&writer->arena, Value, count);
  for (intptr_t i = 0; i < (intptr_t)count; i++) {
    if (is_map) keys[i] = put_characters(writer, mlirIdentifierStr(mlirDictionaryAttrGetElement(list, i).name));
    QF_TRY(encode(writer, is_map ? mlirDictionaryAttrGetElement(list, i).attribute : qf_item(list, i), depth + 1,
                  &items[i]));
  }
  if (is_map) {
    put_value(writer, put_items(writer, QF_FLEX_VECTOR, keys, count));
    put(writer, WIDTH);
  }
  *out_value = put_items(writer, is_map ? QF_FLEX_MAP : QF_FLEX_VECTOR, items, count);
  for (size_t i = 0; i < count; i++) put_type(writer, items[i]);
  return QF_OK;
}

static QfStatus encode(FlexWriter *writer, MlirAttribute attribute, int depth, Value *out_value) {
  if (depth > MAX_DEPTH || writer->bytes.size > MAX_BYTES)
    return qf_error("it is over the limit of %d levels or 16 MiB", MAX_DEPTH);
  if (mlirAttributeIsADictionary(attribute) || mlirAttributeIsAArray(attribute))
    return encode_list(writer, attribute, depth, out_value);
  if (mlirAttributeIsAString(attribute)) {
    put(writer, mlirStringAttrGetValue(attribute).length);
    *out_value = put_characters(writer, mlirStringAttrGetValue(attribute));
  } else if (mlirAttributeIsAFloat(attribute)) {
    *out_value = (Value){.type = QF_FLEX_FLOAT};
    memcpy(&out_value->content, &(double){qf_as_float(attribute, 0)}, WIDTH);
  } else if (qf_is_int_attr(attribute)) {
    *out_value =
        (Value){mlirAttributeIsABool(attribute) ? QF_FLEX_BOOL : QF_FLEX_INT, (uint64_t)qf_as_int(attribute, 0), false};
  } else {
    return qf_error("it may hold only booleans, numbers, strings, arrays and dictionaries");
  }
  return QF_OK;
}

QfStatus qf_flexbuffer_of(MlirAttribute dictionary, MlirAttribute *out_bytes) {
  if (!mlirAttributeIsADictionary(dictionary)) return qf_error("it must be a dictionary");
  FlexWriter writer = {0};
  Value root = {0};
  QfStatus status = encode(&writer, dictionary, 0, &root);
  put_value(&writer, root);
  put_type(&writer, root);
  qf_text_add_bytes(&writer.bytes, &(uint8_t){WIDTH}, 1);
  *out_bytes = qf_bytes_attr(mlirAttributeGetContext(dictionary),
                             (QfBytes){(const uint8_t *)writer.bytes.data, writer.bytes.size});
  qf_text_free(&writer.bytes);
  qf_arena_free(&writer.arena);
  return status;
}
