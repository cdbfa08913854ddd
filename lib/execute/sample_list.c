// Samples that are held in memory.
#include "execute/sample_list.h"

#include <stdlib.h>

#include "execute/plan_executor.h"

static QfStatus next_sample(QfSampleSource *source, size_t skip, const QfSample **out_sample) {
  QfSampleList *list = (QfSampleList *)source;
  list->position += QF_MIN(skip, source->count - list->position);
  *out_sample = list->position < source->count ? &list->samples[list->position++] : NULL;
  return QF_OK;
}

static QfStatus rewind_list(QfSampleSource *source) {
  ((QfSampleList *)source)->position = 0;
  return QF_OK;
}

static void close_list(QfSampleSource *source) {
  qf_arena_free(&source->arena);
  free(source);
}

QfSampleList *qf_sample_list_create(const char *name, size_t count) {
  QfSampleList *list = qf_alloc(1, sizeof *list);
  list->source = (QfSampleSource){.next = next_sample, .rewind = rewind_list, .close = close_list, .count = count};
  list->source.name = qf_arena_format(&list->source.arena, "%s", name);
  list->samples = QF_NEW(&list->source.arena, QfSample, count);
  return list;
}

static size_t array_count(const QfSample *sample, const QfModelInputs *inputs) {
  return sample->steps * inputs->signatures[sample->signature].input_count;
}

QfSample qf_sample_copy(QfArena *arena, const QfSample *sample, const QfModelInputs *inputs) {
  QfArray *arrays = QF_NEW(arena, QfArray, array_count(sample, inputs));
  for (size_t i = 0; i < array_count(sample, inputs); i++) arrays[i] = qf_array_copy(arena, &sample->inputs[i]);
  QfSample copy = *sample;
  copy.name = qf_arena_format(arena, "%s", sample->name);
  copy.inputs = arrays;
  return copy;
}

typedef struct {
  uint64_t hash;
  QfSample sample;
} Hashed;

static int by_hash(const void *first, const void *second) {
  const Hashed *a = first, *b = second;
  return (a->hash > b->hash) - (a->hash < b->hash);
}

QfStatus qf_sample_list_by_hash(QfSampleSource *source, const QfModelInputs *inputs, QfPositions positions,
                                QfSampleList **out_list) {
  QfSampleList *list = *out_list = qf_sample_list_create(source->name, positions.count);
  QfArena *arena = &list->source.arena;
  Hashed *hashed = QF_NEW(arena, Hashed, positions.count);
  for (size_t i = 0, next = 0; i < positions.count; next = positions.items[i++] + 1) {
    const QfSample *sample;
    QF_TRY(source->next(source, positions.items[i] - next, &sample));
    if (!sample) return qf_error("%s: gives fewer samples when it is read again", source->name);
    hashed[i] = (Hashed){qf_sample_hash(sample, inputs), qf_sample_copy(arena, sample, inputs)};
  }
  qsort(hashed, positions.count, sizeof *hashed, by_hash);
  for (size_t i = 0; i < positions.count; i++) list->samples[i] = hashed[i].sample;
  return QF_OK;
}
