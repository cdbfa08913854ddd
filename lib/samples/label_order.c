// Makes sure that each label meets the sample that it was written for.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "samples/folder.h"
#include "samples/labels.h"

static uint64_t hash_of(const char *name, size_t length) { return XXH3_64bits(name, length); }

// As pandas numbers its rows, or a spreadsheet.
static bool counts_rows(const QfStrings *keys) {
  long long first = strtoll(keys->items[0], NULL, 10);
  for (size_t i = 0; i < keys->count; i++) {
    char *end;
    if ((first != 0 && first != 1) || strtoll(keys->items[i], &end, 10) != first + (long long)i || *end) return false;
  }
  return true;
}

// A key that several lines give different labels stands for none.
static const int32_t ambiguous;

static void add_key(QfArena *arena, QfMap *by_key, const char *key, const int32_t *label) {
  const int32_t *known = qf_map_get(by_key, hash_of(key, strlen(key)));
  qf_map_put(arena, by_key, hash_of(key, strlen(key)),
             known && (known == &ambiguous || *known != *label) ? &ambiguous : label);
}

// A key may be a longer path than the file's within the folder, and may lack the folders or the extension.
static QfMap index_keys(QfArena *arena, const QfLabels *labels) {
  QfMap by_key = {0};
  for (size_t i = 0; i < labels->keys.count; i++) {
    for (const char *tail = labels->keys.items[i]; tail; tail = strpbrk(tail, "/\\") ? strpbrk(tail, "/\\") + 1 : NULL)
      add_key(arena, &by_key, tail, &labels->values.items[i]);
  }
  return by_key;
}

static const int32_t *label_of(const QfMap *by_key, const char *path) {
  const char *names[] = {path, basename(path)};
  for (size_t i = 0; i < 2 * QF_COUNT(names); i++) {
    const char *name = names[i / 2];
    const int32_t *label = qf_map_get(by_key, hash_of(name, strlen(name) - (i % 2 ? strlen(qf_extension(name)) : 0)));
    if (label) return label == &ambiguous ? NULL : label;
  }
  return NULL;
}

// Gives the first file that has no label, or NULL once the labels are in the files' order.
static const char *order_by_keys(QfArena *arena, QfLabels *labels, const QfSampleSource *samples) {
  QfMap by_key = index_keys(arena, labels);
  int32_t *ordered = QF_NEW(arena, int32_t, samples->count);
  for (size_t i = 0; i < samples->count; i++) {
    const int32_t *label = label_of(&by_key, samples->files.items[i].name);
    if (!label) return samples->files.items[i].name;
    ordered[i] = *label;
  }
  labels->values.items = ordered;
  labels->values.count = labels->values.capacity = samples->count;
  return NULL;
}

// Whether the names differ only in their digits, and counting would put the second first: "10.png", "2.png".
static bool counts_backwards(const char *first, const char *second) {
  bool is_backwards = strverscmp(first, second) > 0;
  for (;; first++, second++) {
    while (isdigit((unsigned char)*first)) first++;
    while (isdigit((unsigned char)*second)) second++;
    if (*first != *second || !*first) return is_backwards && *first == *second;
  }
}

static int compare_counting(const void *a, const void *b) {
  return strverscmp(((const QfSampleFile *)a)->name, ((const QfSampleFile *)b)->name);
}

// Whether each file would get the same labels if the files were sorted by their numbers.
static bool is_order_harmless(QfArena *arena, const QfLabels *labels, const QfSampleSource *samples) {
  size_t width = labels->values.count / samples->count;
  QfMap own = {0};
  const int32_t *next = labels->values.items;
  QF_EACH (file, &samples->files) {
    qf_map_put(arena, &own, (uintptr_t)file->name, next);
    next += file->count * width;
  }
  QfSampleFile *counted = qf_arena_copy(arena, samples->files.items, samples->files.count * sizeof *counted);
  qsort(counted, samples->files.count, sizeof *counted, compare_counting);
  next = labels->values.items;
  for (const QfSampleFile *file = counted; file < counted + samples->files.count; file++) {
    if (memcmp(qf_map_get(&own, (uintptr_t)file->name), next, file->count * width * sizeof *next) != 0) return false;
    next += file->count * width;
  }
  return true;
}

// Programs list numbered files in both orders, and nothing tells which one wrote the labels.
static QfStatus check_file_order(QfArena *arena, const QfLabels *labels, const QfSampleSource *samples) {
  for (size_t i = 1; i < samples->files.count; i++) {
    const char *first = samples->files.items[i - 1].name, *second = samples->files.items[i].name;
    if (!counts_backwards(first, second)) continue;
    if (is_order_harmless(arena, labels, samples)) break;
    return qf_error(
        "the order of the files in %s is unclear: '%s' comes before '%s' by name, and after it by number; "
        "pad the numbers with zeros, or give the labels as lines of FILE,LABEL",
        samples->name, first, second);
  }
  return QF_OK;
}

static bool is_one_hot(const int32_t *values, size_t vectors, size_t length, size_t vector_stride, size_t stride) {
  for (size_t vector = 0; vector < vectors; vector++) {
    size_t hot = 0;
    for (size_t i = 0; i < length; i++) hot += values[vector * vector_stride + i * stride] != 0;
    if (hot != 1) return false;
  }
  return true;
}

static bool has_samples_in_columns(const QfLabels *labels, size_t samples) {
  const QfDims *dims = &labels->dims;
  size_t rows = labels->values.count / samples;
  if (dims->rank < 2 || rows < 2 || (size_t)dims->sizes[dims->rank - 1] != samples) return false;
  // With as many classes as samples, only the values can tell.
  if (rows % samples) return true;
  const int32_t *values = labels->values.items;
  return is_one_hot(values, samples, rows, 1, samples) && !is_one_hot(values, rows, samples, samples, 1);
}

static QfStatus match(QfArena *arena, QfLabels *labels, const QfSampleSource *samples) {
  if (labels->keys.count) {
    bool has_files = samples->files.count == samples->count;
    const char *unlabelled = has_files ? order_by_keys(arena, labels, samples) : NULL;
    if (has_files && !unlabelled) return QF_OK;
    if (!counts_rows(&labels->keys) && has_files)
      return qf_error("it has no label, or several, for the file '%s'", unlabelled);
    if (!counts_rows(&labels->keys))
      return qf_error(
          "its first label follows '%.40s', but the samples are not one to a file; give the labels alone, one to a "
          "line",
          labels->keys.items[0]);
  }
  if (labels->values.count % samples->count)
    return qf_error("it has %zu labels, but there are %zu samples", labels->values.count, samples->count);
  if (has_samples_in_columns(labels, samples->count))
    return qf_error("it has a column for each of the %zu samples, where a row is needed; transpose it", samples->count);
  return check_file_order(arena, labels, samples);
}

QfStatus qf_labels_match(QfArena *arena, QfLabels *labels, const QfSampleSource *samples) {
  return samples->count ? qf_status_within(match(arena, labels, samples), "%s", labels->name) : QF_OK;
}
