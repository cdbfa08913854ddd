// Writes metadata, and brings up to date the entries that derive from the ops.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"
#include "targets/versions.h"
#include "tflite/export/exporter.h"

enum { RUNTIME_VERSION_BYTES = 16 };

// The entry is only ever raised: the ops that no rule covers are as they were.
static bool raise_runtime_version(QfExporter *exporter, QfBytes *content) {
  const char *text = qf_arena_copy(&exporter->arena, content->data, content->size);
  long parts[3] = {0};
  for (size_t i = 0; i < QF_COUNT(parts); i++) {
    char *end;
    long part = strtol(text, &end, 10);
    parts[i] = QF_MIN(QF_MAX(part, 0), 999);
    text = end + (*end == '.');
  }
  int needed = exporter->runtime;
  if (QF_RUNTIME(parts[0], parts[1], parts[2]) >= needed) return true;
  char *raised = QF_NEW(&exporter->arena, char, RUNTIME_VERSION_BYTES);
  snprintf(raised, RUNTIME_VERSION_BYTES, "%d.%d.%d", needed / 1000000, needed / 1000 % 1000, needed % 1000);
  *content = (QfBytes){(const uint8_t *)raised, RUNTIME_VERSION_BYTES};
  return true;
}

// A plan of memory for other tensors is of no use.
static bool drop(QfExporter *exporter, QfBytes *content) {
  (void)exporter, (void)content;
  return false;
}

static bool read_varint(QfBytes *bytes, uint32_t *out_value) {
  *out_value = 0;
  for (int shift = 0; shift < 32 && bytes->size; shift += 7) {
    uint8_t byte = *bytes->data++;
    bytes->size--;
    *out_value |= (uint32_t)(byte & 127) << shift;
    if (byte < 128) return true;
  }
  return false;
}

static void add_varint(QfText *text, size_t value) {
  do {
    qf_text_add_bytes(text, &(uint8_t){(uint8_t)((value & 127) | (value > 127 ? 128 : 0))}, 1);
  } while (value >>= 7);
}

// A count, then pairs of ops' positions, each doubled. A pair whose op is gone is dropped.
static bool remap_edges(QfArena *arena, const QfExportedGraph *graph, QfBytes *bytes, QfText *out_edges) {
  QfMap ops = {0};
  for (size_t i = 0; i < graph->ops.count; i++) {
    int64_t position = qf_as_int(qf_entry(qf_attr(graph->ops.items[i].op, QF_OPERATOR_ATTR), "position"), -1);
    if (position >= 0) qf_map_put(arena, &ops, 2 * (uint64_t)position, &graph->ops.items[i]);
  }
  QF_VEC(size_t) ends = {0};
  uint32_t count, from, to;
  if (!read_varint(bytes, &count)) return false;
  for (uint32_t i = 0; i < count; i++) {
    if (!read_varint(bytes, &from) || !read_varint(bytes, &to)) return false;
    const QfExportedOp *first = qf_map_get(&ops, from), *second = qf_map_get(&ops, to);
    if (!first || !second) continue;
    QF_PUSH(arena, &ends, (size_t)(first - graph->ops.items));
    QF_PUSH(arena, &ends, (size_t)(second - graph->ops.items));
  }
  add_varint(out_edges, ends.count / 2);
  QF_EACH (end, &ends) add_varint(out_edges, 2 * *end);
  return true;
}

// A version, a count of subgraphs, and the edges of each. What cannot be read cannot be remapped, and is dropped.
static bool remap_dependencies(QfExporter *exporter, QfBytes *content) {
  uint32_t version, count;
  if (!read_varint(content, &version) || version != 1 || !read_varint(content, &count) ||
      count != exporter->graphs.count)
    return false;
  QfText text = {0};
  add_varint(&text, version);
  add_varint(&text, count);
  bool is_valid = true;
  for (size_t i = 0; is_valid && i < count; i++)
    is_valid = remap_edges(&exporter->arena, &exporter->graphs.items[i], content, &text);
  content->size = text.size;
  content->data = (const uint8_t *)qf_text_move_to(&text, &exporter->arena);
  return is_valid;
}

// Each updates the content of a model that has changed, and says whether to keep the entry.
static const struct {
  const char *name;
  bool (*update)(QfExporter *exporter, QfBytes *content);
} derived[] = {
    {"min_runtime_version", raise_runtime_version},
    {"OfflineMemoryAllocation", drop},
    {QF_CONTROL_DEPENDENCIES, remap_dependencies},
};

static QfStatus add_entry(QfExporter *exporter, MlirAttribute name, MlirAttribute value, int64_t wanted,
                          QfMetadataEntries *entries) {
  QfBytes content = qf_attr_bytes(value);
  if (!content.data) return qf_error("the metadata '%s' must be a string", qf_as_string(name, ""));
  for (size_t i = 0; exporter->is_changed && i < QF_COUNT(derived); i++) {
    if (strcmp(derived[i].name, qf_as_string(name, "")) == 0 && !derived[i].update(exporter, &content)) return QF_OK;
  }
  QfBuffer *buffer;
  QF_TRY(qf_buffers_add(&exporter->buffers, qf_raw_content(content), wanted, &buffer));
  QF_PUSH(&exporter->arena, entries,
          (QfMetadataEntry){name, buffer ? buffer->index : qf_buffers_empty_slot(&exporter->buffers, wanted)});
  return QF_OK;
}

QfStatus qf_plan_metadata(QfExporter *exporter, QfMetadataEntries *out_entries) {
  *out_entries = (QfMetadataEntries){0};
  MlirContext context = exporter->context;
  MlirAttribute contents = qf_attr(exporter->module, "tfl.metadata");
  if (contents.ptr && !mlirAttributeIsADictionary(contents)) return qf_error("tfl.metadata must be a dictionary");
  if (exporter->buffers.moved_outside && !qf_entry(contents, "buffer_location").ptr) {
    contents = qf_with_entry(context, contents, "buffer_location", qf_string_attr(context, "outside flatbuffers"));
  }

  QfMap seen = {0};
  MlirAttribute listed = qf_entry(qf_attr(exporter->module, QF_MODEL_ATTR), "metadata");
  for (intptr_t i = 0; i < qf_item_count(listed); i++) {
    MlirAttribute name = qf_entry(qf_item(listed, i), "name");
    int64_t buffer = qf_as_int(qf_entry(qf_item(listed, i), "buffer"), 0);
    if (qf_is_metadata_key(qf_attr_bytes(name), buffer) && qf_map_add(&exporter->arena, &seen, QF_KEY(name))) {
      MlirAttribute value = qf_entry(contents, qf_as_string(name, ""));
      if (value.ptr) QF_TRY(add_entry(exporter, name, value, buffer, out_entries));
    } else {  // Its buffer was restored as an unused one.
      QF_PUSH(&exporter->arena, out_entries,
              (QfMetadataEntry){name, (uint64_t)buffer < exporter->buffers.imported_count ? (size_t)buffer : 0});
    }
  }
  for (intptr_t i = 0; contents.ptr && i < mlirDictionaryAttrGetNumElements(contents); i++) {
    MlirNamedAttribute entry = mlirDictionaryAttrGetElement(contents, i);
    MlirAttribute name = mlirStringAttrGet(context, mlirIdentifierStr(entry.name));
    if (qf_map_add(&exporter->arena, &seen, QF_KEY(name)))
      QF_TRY(add_entry(exporter, name, entry.attribute, 0, out_entries));
  }
  return QF_OK;
}

QfStatus qf_write_metadata(QfExporter *exporter, const QfMetadataEntries *entries, QfFbRecord *model) {
  QfFbRef *tables = QF_NEW(&exporter->arena, QfFbRef, entries->count);
  for (size_t i = 0; i < entries->count; i++) {
    QfFbRecord record = {.schema = &qf_metadata_schema};
    QF_TRY(qf_set_field(&exporter->writer, &record, QF_FB_METADATA_NAME, entries->items[i].name));
    qf_fb_set(&record, QF_FB_METADATA_BUFFER, (int64_t)entries->items[i].buffer);
    tables[i] = qf_fb_add_table(&exporter->writer, &record);
  }
  if (entries->count || qf_entry(qf_attr(exporter->module, QF_MODEL_ATTR), "metadata").ptr) {
    qf_fb_set_ref(model, QF_FB_MODEL_METADATA, qf_fb_add_refs(&exporter->writer, tables, entries->count));
  }
  return QF_OK;
}
