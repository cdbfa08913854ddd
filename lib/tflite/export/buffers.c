// Shares, places and writes a model's buffers.
#include "tflite/export/buffers.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "ir/bridge.h"
#include "tflite/field_attributes.h"
#include "tflite/forms.h"
#include "tflite/limits.h"

enum {
  SMALL_BYTES = 4096,      // Up to this, a buffer is written with the tables, and compared by content.
  READS_PER_RELEASE = 64,  // Each small read maps a few pages around it.
  ROOM_FOR_TABLES = 64 << 20,
};

void qf_buffers_init(QfBuffers *buffers, QfArena *arena, const QfJob *job, MlirAttribute flags) {
  *buffers = (QfBuffers){
      .arena = arena, .job = job, .flags = flags, .imported_count = (size_t)QF_MAX(qf_list_count(flags), 0)};
  while (buffers->slots.count < buffers->imported_count || (!flags.ptr && !buffers->slots.count))
    QF_PUSH(arena, &buffers->slots, NULL);
}

QfWeight qf_raw_content(QfBytes bytes) {
  QfTensorType type = {
      .kind = QF_ELEMENT_UINT, .bits = 8, .rank = 1, .shape = {(int64_t)bytes.size}, .count = (int64_t)bytes.size};
  return (QfWeight){.source = {.type = type, .data = bytes.data, .size = bytes.size},
                    .bits = 8,
                    .count = bytes.size,
                    .size = bytes.size};
}

QfStatus qf_raw_bytes_of(MlirAttribute attribute, QfBytes *out_bytes) {
  *out_bytes = qf_attr_bytes(attribute);
  if (out_bytes->data) return QF_OK;
  if (!attribute.ptr || !mlirAttributeIsADenseResourceElements(attribute))
    return qf_error("its data is not a resource");
  MlirStringRef blob = qf_bridge_resource_data(attribute);
  *out_bytes = (QfBytes){(const uint8_t *)blob.data, blob.length};
  return blob.data ? QF_OK : qf_error("its data was elided; print the IR with its resources");
}

static bool is_plain(const QfWeight *content) {
  return content->conversion == QF_AS_STORED && !content->source.splat && content->source.size == content->size &&
         content->bits >= 8 && content->source.type.bits >= 8;
}

bool qf_same_bytes(const QfWeight *a, const QfWeight *b) {
  return a->size == b->size && is_plain(a) && is_plain(b) &&
         (a->source.data == b->source.data || memcmp(a->source.data, b->source.data, a->size) == 0);
}

// Afterwards, the content is the plain `bytes`.
static QfStatus evaluate_small(QfBuffers *buffers, QfWeight *content, uint8_t *bytes) {
  const QfMappedFile *source = buffers->job->source;
  if (source && ++buffers->small_reads % READS_PER_RELEASE == 0)
    qf_mapped_file_release(source, source->bytes.data, source->bytes.size);

  if (is_plain(content)) {
    memcpy(bytes, content->source.data, content->size);
  } else {
    QF_TRY(qf_weight_read(&(QfJob){0}, content, bytes));
  }
  *content = qf_raw_content((QfBytes){bytes, content->size});
  return QF_OK;
}

static bool is_same(const QfWeight *a, const QfWeight *b) { return qf_weight_equal(a, b) || qf_same_bytes(a, b); }

static QfBuffer *create(QfBuffers *buffers, QfWeight content) {
  QfBuffer *buffer = QF_NEW(buffers->arena, QfBuffer, 1);
  buffer->content = content;
  QF_PUSH(buffers->arena, &buffers->all, buffer);
  return buffer;
}

static void put_in_slot(QfBuffers *buffers, QfBuffer *buffer, size_t slot) {
  while (buffers->slots.count <= slot) QF_PUSH(buffers->arena, &buffers->slots, NULL);
  buffers->slots.items[slot] = buffer;
  buffer->index = slot;
  buffer->is_outside = qf_list_int(buffers->flags, (intptr_t)slot, 0) & QF_BUFFER_OUTSIDE;
}

QfStatus qf_buffers_add(QfBuffers *buffers, QfWeight content, int64_t wanted, QfBuffer **out_buffer) {
  *out_buffer = NULL;
  if (!content.size) return QF_OK;
  bool is_small = content.size <= SMALL_BYTES;
  _Alignas(QF_FB_DATA_ALIGNMENT) uint8_t small[SMALL_BYTES];
  if (is_small && content.has_late_scales) return qf_error("so small a weight cannot have " QF_LATE_SCALES);
  if (is_small) QF_TRY(evaluate_small(buffers, &content, small));
  uint64_t hash = is_small ? XXH3_64bits(content.source.data, content.size) : qf_weight_hash(&content);

  // The file's own sharing is kept: equal contents in two of its buffers stay apart.
  bool has_slot = wanted > 0 && (size_t)wanted < buffers->imported_count;
  QfBuffer *occupant = has_slot ? buffers->slots.items[wanted] : NULL, *first = qf_map_get(&buffers->by_hash, hash),
           *twin = first;
  while (twin && !is_same(&twin->content, &content)) twin = twin->same_hash;
  if (occupant && is_same(&occupant->content, &content)) *out_buffer = occupant;
  if (!*out_buffer && (occupant || !has_slot)) *out_buffer = twin;
  if (*out_buffer) return QF_OK;

  buffers->expanded += content.source.splat ? content.size : 0;
  if (buffers->expanded > QF_MAX_EXPANSION)
    return qf_error("the splat constants expand to more than the limit of 1 GiB");
  if (is_small) content.source.data = qf_arena_copy(buffers->arena, small, content.size);
  *out_buffer = create(buffers, content);
  put_in_slot(buffers, *out_buffer, has_slot && !occupant ? (size_t)wanted : QF_MAX(buffers->slots.count, 1));
  if (twin) return QF_OK;
  (*out_buffer)->same_hash = first;
  qf_map_put(buffers->arena, &buffers->by_hash, hash, *out_buffer);
  return QF_OK;
}

QfBuffer *qf_buffers_add_unlisted(QfBuffers *buffers, QfBytes bytes) {
  QfBuffer *buffer = create(buffers, qf_raw_content(bytes));
  buffer->is_outside = true;
  return buffer;
}

QfStatus qf_buffers_restore(QfBuffers *buffers, QfBytes bytes, int64_t slot) {
  if (slot < 0 || (size_t)slot >= buffers->imported_count || buffers->slots.items[slot]) {
    return qf_error("its buffer is not a free one of " QF_BUFFERS_ATTR);
  }
  put_in_slot(buffers, create(buffers, qf_raw_content(bytes)), (size_t)slot);
  return QF_OK;
}

size_t qf_buffers_empty_slot(const QfBuffers *buffers, int64_t wanted) {
  return wanted > 0 && (size_t)wanted < buffers->imported_count && !buffers->slots.items[wanted] ? (size_t)wanted : 0;
}

void qf_buffers_choose_places(QfBuffers *buffers) {
  uint64_t inside = 0;
  QF_EACH (buffer, &buffers->all) inside += (*buffer)->is_outside ? 0 : (*buffer)->content.size;
  buffers->moved_outside = inside > QF_FB_MAX_SIZE - ROOM_FOR_TABLES;
  QF_EACH (buffer, &buffers->all) {
    (*buffer)->is_outside |= buffers->moved_outside && (*buffer)->content.size > SMALL_BYTES;
  }
}

static bool is_reserved(const QfBuffer *buffer) { return !buffer->is_outside && buffer->content.size > SMALL_BYTES; }

QfFbRef qf_buffers_add_pointing_table(QfBuffers *buffers, QfFbWriter *writer, QfFbRecord *record, int slot,
                                      const QfBuffer *buffer) {
  qf_fb_set(record, slot, 1);  // Any value but the default, which would take no room.
  qf_fb_set(record, slot + 1, (int64_t)buffer->content.size);
  QfFbRef table = qf_fb_add_table(writer, record);
  QF_PUSH(buffers->arena, &buffers->patches, (QfOffsetPatch){table, slot, buffer});
  return table;
}

static QfFbRef add_table(QfBuffers *buffers, QfFbWriter *writer, size_t slot) {
  QfBuffer *buffer = buffers->slots.items[slot];
  QfFbRecord record = {.schema = &qf_buffer_schema};
  if (buffer && buffer->is_outside)
    return qf_buffers_add_pointing_table(buffers, writer, &record, QF_FB_BUFFER_OFFSET, buffer);
  int64_t flags = qf_list_int(buffers->flags, (intptr_t)slot, 0);
  if (buffer && !is_reserved(buffer))
    buffer->vector = qf_fb_add_aligned_bytes(writer, (QfBytes){buffer->content.source.data, buffer->content.size});
  qf_fb_set_ref(&record, QF_FB_BUFFER_DATA,
                buffer                           ? buffer->vector
                : flags & QF_BUFFER_EMPTY_VECTOR ? qf_fb_add_vector(writer, NULL, 0, 4)
                                                 : 0);
  qf_fb_set(&record, QF_FB_BUFFER_OFFSET, (flags & QF_BUFFER_OFFSET_ONE) != 0);
  qf_fb_set(&record, QF_FB_BUFFER_SIZE, (flags & QF_BUFFER_SIZE_ONE) != 0);
  return qf_fb_add_table(writer, &record);
}

QfFbRef qf_buffers_add_tables(QfBuffers *buffers, QfFbWriter *writer) {
  for (size_t i = buffers->all.count; i-- > 0;) {  // Backwards, so that the file has them in the order of their use.
    QfBuffer *buffer = buffers->all.items[i];
    if (is_reserved(buffer)) buffer->vector = qf_fb_reserve_bytes(writer, buffer->content.size);
  }
  QfFbRef *tables = QF_NEW(buffers->arena, QfFbRef, buffers->slots.count);
  for (size_t slot = buffers->slots.count; slot-- > 0;) tables[slot] = add_table(buffers, writer, slot);
  return qf_fb_add_refs(writer, tables, buffers->slots.count);
}

uint64_t qf_buffers_lay_out(QfBuffers *buffers, QfFbWriter *writer) {
  uint64_t end = qf_fb_size(writer);
  QF_EACH (item, &buffers->all) {
    QfBuffer *buffer = *item;
    buffer->offset =
        buffer->is_outside ? end + (-end & (QF_FB_DATA_ALIGNMENT - 1)) : qf_fb_size(writer) - buffer->vector + 4;
    if (buffer->is_outside) end = buffer->offset + buffer->content.size;
  }
  QF_EACH (patch, &buffers->patches) {
    memcpy(qf_fb_field_address(writer, patch->table, patch->slot), &patch->buffer->offset, sizeof(uint64_t));
  }
  return end;
}

static QfStatus write_contents(const QfBuffers *buffers, QfOutput *output, uint64_t base) {
  QF_VEC(QfPlacedWeight) placed = {0};
  QF_EACH (item, &buffers->all) {
    const QfBuffer *buffer = *item;
    uint32_t size = (uint32_t)buffer->content.size;
    if (is_reserved(buffer))
      QF_TRY(qf_output_write_at(output, base + buffer->offset - sizeof size, &size, sizeof size));
    if (is_reserved(buffer) || buffer->is_outside)
      QF_PUSH(buffers->arena, &placed, (QfPlacedWeight){&buffer->content, base + buffer->offset});
  }
  return qf_weights_write(buffers->job, placed.items, placed.count, output);
}

// The scales go straight into the vector of one tensor, and are copied to those of any others that share the buffer.
QfStatus qf_buffers_write(const QfBuffers *buffers, QfFbWriter *writer, QfOutput *output, uint64_t base) {
  QF_EACH (late, &buffers->late_scales)
    late->buffer->content.out_late_scales = qf_fb_vector_address(writer, late->vector);
  QF_TRY(write_contents(buffers, output, base));
  QF_EACH (late, &buffers->late_scales) {
    const QfWeight *content = &late->buffer->content;
    memmove(qf_fb_vector_address(writer, late->vector), content->out_late_scales,
            content->grid.channels * sizeof(float));
  }
  return QF_OK;
}

bool qf_buffers_were_finite(const QfBuffers *buffers) {
  bool are_finite = true;
  QF_EACH (late, &buffers->late_scales) {
    const QfWeight *content = &late->buffer->content;
    for (size_t i = 0; i < content->grid.channels; i++) {
      float scale;
      memcpy(&scale, content->out_late_scales + i * sizeof scale, sizeof scale);
      are_finite &= !isnan(scale);
    }
  }
  return are_finite;
}
