// Writes flatbuffers.
#include "tflite/flatbuffer/writer.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

void qf_fb_set(QfFbRecord *record, int slot, int64_t value) {
  record->values[slot] = value;
  record->present &= ~(1u << slot);
  record->present |= (uint32_t)(value != record->schema->fields[slot].default_value) << slot;
}

int64_t qf_fb_get(const QfFbRecord *record, int slot) {
  return qf_fb_is_set(record, slot) ? record->values[slot] : record->schema->fields[slot].default_value;
}

static uint8_t *address_of(QfFbWriter *writer, QfFbRef ref) {
  return writer->block + writer->capacity - (ref - writer->reserved);
}

// Puts `size` bytes in front of what is there: a copy of `data`, or zeros if it is NULL.
static QfFbRef prepend(QfFbWriter *writer, const void *data, size_t size) {
  if (!writer->block || size > writer->capacity - writer->size) {
    // Pages that are never touched cost nothing, and each move touches the used ones anew.
    size_t capacity = writer->capacity + QF_MIN(15 * writer->capacity, (size_t)512 << 20) + size + (32 << 10);
    uint8_t *block = qf_alloc(capacity, 1);
    if (writer->block) memcpy(block + capacity - writer->size, address_of(writer, qf_fb_size(writer)), writer->size);
    free(writer->block);
    writer->block = block;
    writer->capacity = capacity;
  }
  writer->size += size;
  if (data) memcpy(address_of(writer, qf_fb_size(writer)), data, size);
  return qf_fb_size(writer);
}

// Pads so that the next `size` bytes start on a multiple of `alignment`.
static void align_for(QfFbWriter *writer, size_t size, size_t alignment) {
  prepend(writer, NULL, -(qf_fb_size(writer) + size) & (alignment - 1));
}

static QfFbRef prepend32(QfFbWriter *writer, uint64_t value) {
  return prepend(writer, &(uint32_t){(uint32_t)value}, 4);
}

static QfFbRef prepend_offset(QfFbWriter *writer, QfFbRef target) {
  return prepend32(writer, qf_fb_size(writer) + 4 - target);
}

QfFbRef qf_fb_reserve_bytes(QfFbWriter *writer, uint64_t size) {
  writer->reserved += size;
  writer->reserved += (-writer->reserved & (QF_FB_DATA_ALIGNMENT - 1)) + 4;
  return writer->reserved;
}

QfFbRef qf_fb_add_vector(QfFbWriter *writer, const void *items, size_t count, size_t item_size) {
  align_for(writer, count * item_size, QF_MAX(item_size, 4));
  prepend(writer, items, count * item_size);
  return prepend32(writer, count);
}

QfFbRef qf_fb_add_aligned_bytes(QfFbWriter *writer, QfBytes bytes) {
  align_for(writer, bytes.size, QF_FB_DATA_ALIGNMENT);
  return qf_fb_add_vector(writer, bytes.data, bytes.size, 1);
}

QfFbRef qf_fb_add_refs(QfFbWriter *writer, const QfFbRef *refs, size_t count) {
  align_for(writer, 0, 4);
  for (size_t i = count; i-- > 0;) prepend_offset(writer, refs[i]);
  return prepend32(writer, count);
}

QfFbRef qf_fb_add_string(QfFbWriter *writer, QfBytes string) {
  align_for(writer, string.size + 1, 4);
  prepend(writer, NULL, 1);
  prepend(writer, string.data, string.size);
  return prepend32(writer, string.size);
}

// Earlier bytes with this hash, if they are the same; or 0. `skipped` bytes come before them.
static QfFbRef find_shared(QfFbWriter *writer, uint64_t hash, QfBytes bytes, size_t skipped) {
  const QfFbRef *known = qf_map_get(&writer->shared, hash);
  bool is_same = known && *known - writer->reserved >= skipped + bytes.size &&
                 memcmp(address_of(writer, *known) + skipped, bytes.data, bytes.size) == 0;
  return is_same ? *known : 0;
}

static QfFbRef share(QfFbWriter *writer, uint64_t hash, QfFbRef ref) {
  qf_map_put(&writer->arena, &writer->shared, hash, qf_arena_copy(&writer->arena, &ref, sizeof ref));
  return ref;
}

QfFbRef qf_fb_add_shared_vector(QfFbWriter *writer, const void *items, size_t count, size_t item_size) {
  QfBytes bytes = {items, count * item_size};
  uint64_t hash = XXH3_64bits_withSeed(bytes.data, bytes.size, item_size);
  QfFbRef known = find_shared(writer, hash, bytes, 4);
  return known ? known : share(writer, hash, qf_fb_add_vector(writer, items, count, item_size));
}

// Tables of one layout share a vtable.
static QfFbRef add_vtable(QfFbWriter *writer, const uint16_t *vtable) {
  QfBytes bytes = {(const uint8_t *)vtable, vtable[0]};
  uint64_t hash = XXH3_64bits(bytes.data, bytes.size);
  QfFbRef known = find_shared(writer, hash, bytes, 0);
  return known ? known : share(writer, hash, prepend(writer, bytes.data, bytes.size));
}

QfFbRef qf_fb_add_table(QfFbWriter *writer, const QfFbRecord *record) {
  QfFbRef places[QF_FB_MAX_SLOTS] = {0}, end = 0;
  int slots = record->present ? 32 - __builtin_clz(record->present) : 0;
  for (size_t size = 8; size > 0; size /= 2) {  // The widest first, which needs the least padding.
    for (int slot = 0; slot < slots; slot++) {
      const QfFbField *field = &record->schema->fields[slot];
      bool scalar = qf_fb_is_scalar(field);
      if (!qf_fb_is_set(record, slot) || size != (scalar ? qf_fb_kind_size(field->kind) : 4)) continue;
      align_for(writer, 0, end ? size : QF_MAX(size, 4));
      const int64_t *value = &record->values[slot];
      places[slot] = scalar ? prepend(writer, value, size) : prepend_offset(writer, (QfFbRef)*value);
      if (!end) end = places[slot];
    }
  }
  align_for(writer, 0, 4);
  QfFbRef table = prepend32(writer, 0);

  uint16_t vtable[2 + QF_FB_MAX_SLOTS] = {(uint16_t)(4 + 2 * slots), 4};
  for (int slot = 0; slot < slots; slot++) {
    if (!places[slot]) continue;
    const QfFbField *field = &record->schema->fields[slot];
    vtable[2 + slot] = (uint16_t)(table - places[slot]);
    vtable[1] = (uint16_t)QF_MAX(vtable[1], vtable[2 + slot] + (field->vector ? 4 : qf_fb_kind_size(field->kind)));
  }
  uint32_t distance = (uint32_t)(add_vtable(writer, vtable) - table);
  memcpy(address_of(writer, table), &distance, sizeof distance);
  return table;
}

uint8_t *qf_fb_field_address(QfFbWriter *writer, QfFbRef table, int slot) {
  uint8_t *at = address_of(writer, table);
  int32_t distance;
  uint16_t offset;
  memcpy(&distance, at, sizeof distance);
  memcpy(&offset, at - distance + 4 + 2 * (size_t)slot, sizeof offset);
  return at + offset;
}

uint8_t *qf_fb_vector_address(QfFbWriter *writer, QfFbRef vector) { return address_of(writer, vector) + 4; }

QfBytes qf_fb_finish(QfFbWriter *writer, QfFbRef root, const char *identifier) {
  align_for(writer, identifier ? 8 : 4, QF_FB_DATA_ALIGNMENT);
  if (identifier) prepend(writer, identifier, 4);
  QfFbRef start = prepend_offset(writer, root);
  return (QfBytes){address_of(writer, start), writer->size};
}

void qf_fb_writer_free(QfFbWriter *writer) {
  free(writer->block);
  qf_arena_free(&writer->arena);
  *writer = (QfFbWriter){0};
}
