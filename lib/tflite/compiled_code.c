// Finds and changes one number in a FlexBuffer map.
#include "tflite/compiled_code.h"

#include <string.h>

#include "tflite/flatbuffer/flexbuffer.h"

static const char key[] = "bytecode_offset";

// UINT64_MAX if it lies outside the bytes. An offset that was subtracted from a smaller number does.
static uint64_t load(QfBytes bytes, uint64_t at, uint64_t width) {
  uint64_t value = 0;
  if (width < 1 || width > sizeof value || at > bytes.size || width > bytes.size - at) return UINT64_MAX;
  memcpy(&value, bytes.data + at, width);
  return value;
}

// Offsets point backwards.
static uint64_t follow(QfBytes bytes, uint64_t at, uint64_t width) { return at - load(bytes, at, width); }

bool qf_move_compiled_code(uint8_t *options, size_t size, uint64_t from, uint64_t distance) {
  // The root comes last: its offset, its type and the width of its items, and the offset's width.
  QfBytes bytes = {options, size};
  uint64_t root_width = load(bytes, size - 1, 1), root_type = load(bytes, size - 2, 1), width = 1u << (root_type & 3);
  if (root_type >> 2 != QF_FLEX_MAP) return false;
  // Before a map's values are its keys' offset, their width, and the count; after them are their types.
  uint64_t values = follow(bytes, size - 2 - root_width, root_width), count = load(bytes, values - width, width);
  uint64_t keys = follow(bytes, values - 3 * width, width), key_width = load(bytes, values - 2 * width, width);
  for (uint64_t i = 0; i < count && count < size; i++) {
    uint64_t name = follow(bytes, keys + i * key_width, key_width), at = values + i * width,
             offset = load(bytes, at, width);
    if (name > size || size - name < sizeof key || memcmp(options + name, key, sizeof key) != 0) continue;
    if (offset == UINT64_MAX || load(bytes, values + count * width + i, 1) >> 2 != QF_FLEX_UINT) return false;
    if (offset >= from) offset += distance;
    if (width < sizeof offset && offset >> 8 * width) return false;
    memcpy(options + at, &offset, width);
    return true;
  }
  return false;
}
