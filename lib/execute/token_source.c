// Samples for a language model: windows of token ids, from a text or from arrays.
#include "execute/token_source.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "execute/sample_list.h"
#include "support/mapped_file.h"

// A tokenizer needs some 50 times a text's size, so a long text is thinned out to evenly spaced excerpts first.
enum { EXCERPTS = 64, MIN_EXCERPT_BYTES = 1 << 16, BYTES_PER_TOKEN = 16 };

static const QfInputSpec window_input = {NULL, QF_DTYPE_INT32, {2, {1, -1}}}, id_input = {NULL, QF_DTYPE_INT32, {0}};
const QfModelInputs qf_token_inputs = {&(const QfSignatureSpec){"", &window_input, 1, false}, 1};
static const QfModelInputs single_ids = {&(const QfSignatureSpec){"", &id_input, 1, false}, 1};

QfSample qf_token_window(const char *name, QfArray *array, const int32_t *tokens, size_t count) {
  *array = (QfArray){QF_DTYPE_INT32, {2, {1, (int64_t)count}}, tokens};
  return (QfSample){.name = name, .steps = 1, .inputs = array};
}

// Each window begins with `start`, unless that is negative. Windows never overlap, so a short text gives fewer.
static QfStatus spread_windows(const QfTokenData *data, const int32_t *ids, size_t id_count, int32_t start,
                               QfSampleSource **out_source) {
  if (id_count < 2)
    return qf_error("%s: there are %zu tokens, which is too few to run the model on", data->path, id_count);
  size_t lead = start >= 0, length = QF_MIN(data->window_tokens - lead, id_count),
         count = QF_MIN(data->windows, id_count / length);
  QfSampleList *windows = qf_sample_list_create(data->path, count);
  QfArena *arena = &windows->source.arena;
  QF_PUSH(arena, &windows->source.flags, qf_arena_format(arena, "--windows %zu", data->windows));
  QF_PUSH(arena, &windows->source.flags, qf_arena_format(arena, "--window-tokens %zu", data->window_tokens));
  if (count < data->windows)
    qf_samples_warn(&windows->source, "%zu tokens fill only %zu of the %zu windows", id_count, count, data->windows);
  for (size_t i = 0; i < count; i++) {
    int32_t *tokens = QF_NEW(arena, int32_t, lead + length);
    tokens[0] = start;
    memcpy(tokens + lead, ids + i * (id_count / count), length * sizeof *tokens);
    const char *name = qf_arena_format(arena, "%s, window %zu", data->path, i);
    windows->samples[i] = qf_token_window(name, QF_NEW(arena, QfArray, 1), tokens, lead + length);
  }
  *out_source = &windows->source;
  return QF_OK;
}

static QfBytes thin_out(QfArena *arena, const QfTokenData *data, QfBytes text) {
  size_t length = QF_MAX(MIN_EXCERPT_BYTES, data->windows * data->window_tokens * BYTES_PER_TOKEN / EXCERPTS);
  if (text.size <= EXCERPTS * length) return text;
  uint8_t *excerpts = QF_NEW(arena, uint8_t, EXCERPTS *length);
  size_t size = 0;
  for (size_t i = 0; i < EXCERPTS; i++) {
    // Of whole characters.
    QfBytes excerpt = {text.data + i * (text.size / EXCERPTS), length};
    while ((*excerpt.data & 0xC0) == 0x80) excerpt.data++, excerpt.size--;
    excerpt.size = qf_utf8_length(excerpt);
    memcpy(excerpts + size, excerpt.data, excerpt.size);
    size += excerpt.size;
  }
  return (QfBytes){excerpts, size};
}

static QfStatus check_encoding(const char *path, QfBytes text) {
  if (text.size && memchr(text.data, 0, text.size))
    return qf_error("%s: not UTF-8 text; a language model takes a text file, or token ids as .npz or .npy", path);
  size_t valid = qf_utf8_length(text), line = 1;
  if (valid == text.size) return QF_OK;
  for (size_t i = 0; i < valid; i++) line += text.data[i] == '\n';
  return qf_error("%s: not UTF-8 text: line %zu has the byte 0x%02x; save the file as UTF-8", path, line,
                  text.data[valid]);
}

static QfStatus split_text(const QfTokenData *data, QfBytes text, QfSampleSource **out_source) {
  if (data->tokenizer.kind == QF_TOKENIZER_NONE) {
    return qf_error("%s: the model comes with no tokenizer to split a text; give token ids as .npz or .npy",
                    data->path);
  }
  int32_t start;
  QfArray ids;
  QF_TRY(qf_status_within(qf_worker_tokenize(data->worker, data->tokenizer, text, &start, &ids), "%s", data->path));
  return spread_windows(data, ids.data, ids.type == QF_DTYPE_INT32 ? qf_dims_count(&ids.dims) : 0, start, out_source);
}

static QfStatus open_text(const QfTokenData *data, QfSampleSource **out_source) {
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(data->path, &file));
  QfArena arena = {0};
  QfStatus status = check_encoding(data->path, file.bytes);
  if (!status) status = split_text(data, thin_out(&arena, data, file.bytes), out_source);
  qf_arena_free(&arena);
  qf_mapped_file_close(&file);
  return status;
}

// Closes `ids`.
static QfStatus open_id_list(const QfTokenData *data, QfSampleSource *ids, QfSampleSource **out_source) {
  QfArena arena = {0};
  QF_VEC(int32_t) list = {0};
  const QfSample *sample;
  QfStatus status;
  while (!(status = ids->next(ids, 0, &sample)) && sample)
    QF_PUSH(&arena, &list, *(const int32_t *)sample->inputs[0].data);
  if (!status) status = spread_windows(data, list.items, list.count, -1, out_source);
  if (!status)
    QF_EACH (what, &ids->passed_over) qf_samples_pass_over(*out_source, *what);
  ids->close(ids);
  qf_arena_free(&arena);
  return status;
}

bool qf_is_text_path(const char *path) {
  struct stat file;
  const char *dot = strrchr(path, '.');
  if (dot && (!strcasecmp(dot, ".npz") || !strcasecmp(dot, ".npy"))) return false;
  return stat(path, &file) || !S_ISDIR(file.st_mode);
}

QfStatus qf_token_source_open(const QfTokenData *data, QfSampleSource **out_source) {
  if (qf_is_text_path(data->path)) return open_text(data, out_source);
  QfSampleSource *ids;
  QfStatus no_list = qf_samples_open(data->path, &single_ids, NULL, &ids);
  if (!no_list) return open_id_list(data, ids, out_source);
  qf_status_free(no_list);
  return qf_samples_open(data->path, &qf_token_inputs, NULL, out_source);
}
