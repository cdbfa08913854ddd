// Reads and rewrites .litertlm bundles.
#include "tflite/bundle.h"

#include <string.h>

#include "tflite/limits.h"

// The file starts with its magic, three version numbers, padding and the header's end; a flatbuffer follows.
enum { VERSION_AT = 8, HEADER_END_AT = 24, HEADER_AT = 32, SECTION_ALIGNMENT = 16 * 1024, COPY_STEP = 8 << 20 };
enum { PAIR_KEY, PAIR_VALUE_TYPE, PAIR_VALUE };
enum { SECTION_ITEMS, SECTION_BEGIN, SECTION_END, SECTION_KIND };
enum { HEADER_SYSTEM, HEADER_SECTIONS };

#define SCHEMA(name, ...) \
  {(name), (const QfFbField[]){__VA_ARGS__}, sizeof((const QfFbField[]){__VA_ARGS__}) / sizeof(QfFbField)}

static const QfFbSchema string_value = SCHEMA("StringValue", {.name = "value", .kind = QF_FB_STRING});
// The header is copied as it is, so values other than strings are never read.
static const QfFbChoice value_types[256] = {[9] = {"StringValue", &string_value}};
static const QfFbChoices values = {"VData", value_types, QF_COUNT(value_types)};
static const QfFbSchema pair =
    SCHEMA("KeyValuePair", {.name = "key", .kind = QF_FB_STRING}, {.name = "value_type", .kind = QF_FB_TAG},
           {.name = "value", .kind = QF_FB_UNION, .choices = &values});
static const QfFbSchema section_entry =
    SCHEMA("SectionObject", {.name = "items", .kind = QF_FB_TABLE, .vector = true, .table = &pair},
           {.name = "begin_offset", .kind = QF_FB_UINT64}, {.name = "end_offset", .kind = QF_FB_UINT64},
           {.name = "data_type", .kind = QF_FB_UINT8});
static const QfFbSchema system_list =
    SCHEMA("SystemMetadata", {.name = "entries", .kind = QF_FB_TABLE, .vector = true, .table = &pair});
static const QfFbSchema section_list =
    SCHEMA("SectionMetadata", {.name = "objects", .kind = QF_FB_TABLE, .vector = true, .table = &section_entry});
static const QfFbSchema header_schema =
    SCHEMA("LiteRTLMMetaData", {.name = "system_metadata", .kind = QF_FB_TABLE, .table = &system_list},
           {.name = "section_metadata", .kind = QF_FB_TABLE, .table = &section_list});

bool qf_is_bundle(QfBytes bytes) { return bytes.size >= 8 && memcmp(bytes.data, "LITERTLM", 8) == 0; }

const char *qf_section_kind_name(int kind) {
  static const char *const names[] = {[1] = "data",
                                      [QF_SECTION_MODEL] = "model",
                                      [QF_SECTION_SENTENCEPIECE] = "tokenizer (SentencePiece)",
                                      [QF_SECTION_LLM_METADATA] = "LLM metadata",
                                      [QF_SECTION_HF_TOKENIZER] = "tokenizer (Hugging Face)",
                                      [7] = "external weights",
                                      [8] = "embedding metadata",
                                      [9] = "executor metadata",
                                      [10] = "text-to-speech metadata",
                                      [11] = "speech recognition metadata"};
  return (size_t)kind < QF_COUNT(names) && names[kind] ? names[kind] : "unknown";
}

const QfSection *qf_bundle_find(const QfBundle *bundle, QfSectionKind kind) {
  QF_EACH (section, &bundle->sections) {
    if (section->kind == (int)kind) return section;
  }
  return NULL;
}

static const char *model_type_of(QfFbTable entry) {
  QfFbVector items = qf_fb_vector(entry, SECTION_ITEMS);
  for (size_t i = 0; i < items.count; i++) {
    QfFbTable item = qf_fb_table_at(items, i), value = qf_fb_table(item, PAIR_VALUE);
    const char *key = (const char *)qf_fb_bytes(item, PAIR_KEY).data;
    if (key && value.at && strcmp(key, "model_type") == 0) return (const char *)qf_fb_bytes(value, 0).data;
  }
  return NULL;
}

static QfStatus read_section(QfArena *arena, QfBytes bytes, QfFbTable entry, QfBundle *bundle) {
  size_t index = bundle->sections.count;
  uint64_t begin = (uint64_t)qf_fb_int(entry, SECTION_BEGIN), end = (uint64_t)qf_fb_int(entry, SECTION_END);
  if (begin < bundle->header.size || begin > end || end > bytes.size) {
    return qf_error("the bundle is truncated or damaged: section %zu lies outside its %zu bytes", index, bytes.size);
  }
  QfBytes content = {bytes.data + begin, end - begin};
  QF_EACH (other, &bundle->sections) {
    if (other->entry.at == entry.at ||
        (content.data < other->bytes.data + other->bytes.size && other->bytes.data < content.data + content.size)) {
      return qf_error("the bundle is damaged: section %zu overlaps an earlier one", index);
    }
  }
  QF_PUSH(arena, &bundle->sections,
          (QfSection){(int)qf_fb_int(entry, SECTION_KIND), content, model_type_of(entry), entry});
  return QF_OK;
}

QfStatus qf_bundle_read(QfArena *arena, QfBytes bytes, QfBundle *out_bundle) {
  *out_bundle = (QfBundle){0};
  if (!qf_is_bundle(bytes)) return qf_error("not a .litertlm bundle");
  uint64_t header_end = 0;
  if (bytes.size >= HEADER_AT) memcpy(&header_end, bytes.data + HEADER_END_AT, sizeof header_end);
  if (header_end < HEADER_AT || header_end > bytes.size) {
    return qf_error("the bundle is truncated or damaged: its header lies outside its %zu bytes", bytes.size);
  }
  memcpy(out_bundle->version, bytes.data + VERSION_AT, sizeof out_bundle->version);
  if (out_bundle->version[0] != 1) {
    return qf_error("the bundle has format version %u, and only 1 is known", out_bundle->version[0]);
  }
  out_bundle->header = (QfBytes){bytes.data, header_end};

  QfFbTable root;
  size_t end;
  QF_TRY(qf_fb_verify((QfBytes){bytes.data + HEADER_AT, header_end - HEADER_AT}, &header_schema, &root, &end));
  QfFbVector entries = qf_fb_vector(qf_fb_table(root, HEADER_SECTIONS), 0);
  if (entries.count > QF_MAX_SECTIONS) {
    return qf_error("the bundle has %zu sections; the limit is %d", entries.count, QF_MAX_SECTIONS);
  }
  for (size_t i = 0; i < entries.count; i++) QF_TRY(read_section(arena, bytes, qf_fb_table_at(entries, i), out_bundle));
  return QF_OK;
}

static QfStatus copy_section(QfBytes bytes, const QfMappedFile *source, QfOutput *output, uint64_t base) {
  for (size_t done = 0; done < bytes.size; done += COPY_STEP) {
    size_t size = QF_MIN(bytes.size - done, COPY_STEP);
    QF_TRY(qf_output_write_at(output, base + done, bytes.data + done, size));
    qf_mapped_file_release(source, bytes.data + done, size);
  }
  return QF_OK;
}

static QfStatus patch_entry(const QfBundle *bundle, QfFbTable entry, int slot, uint64_t value, QfOutput *output) {
  size_t at = (size_t)(entry.at - bundle->header.data) + qf_fb_field_offset(entry, slot);
  return qf_output_write_at(output, at, &value, sizeof value);
}

static uint64_t section_start(uint64_t previous_end) {
  return (previous_end + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
}

uint64_t qf_bundle_size_with(const QfBundle *bundle, QfBytes model, uint64_t model_size) {
  uint64_t size = bundle->header.size;
  QF_EACH (section, &bundle->sections) {
    bool is_replaced = section->bytes.data == model.data && section->bytes.size == model.size;
    size = section_start(size) + (is_replaced ? model_size : section->bytes.size);
  }
  return size;
}

QfStatus qf_bundle_rewrite(const QfBundle *bundle, const QfMappedFile *source, QfModelWriter *write_model,
                           void *context, QfOutput *output) {
  QF_TRY(copy_section(bundle->header, NULL, output, 0));
  QF_EACH (section, &bundle->sections) {
    uint64_t base = section_start(qf_output_size(output));
    // Reaches `base` even if the section is empty.
    if (base > qf_output_size(output)) QF_TRY(qf_output_write_at(output, base - 1, "", 1));
    QF_TRY(section->kind == QF_SECTION_MODEL ? write_model(context, section, output, base)
                                             : copy_section(section->bytes, source, output, base));
    QF_TRY(patch_entry(bundle, section->entry, SECTION_BEGIN, base, output));
    QF_TRY(patch_entry(bundle, section->entry, SECTION_END, qf_output_size(output), output));
  }
  return QF_OK;
}
