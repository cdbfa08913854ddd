// The statistics of a model's tensors, with the samples that they cover.
#include "stats/stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "support/map.h"

typedef struct {
  QfTensorKey key;
  QfAccumulator *accumulator;
} TensorEntry;

struct QfStats {
  QfFingerprint model;
  QfCoverage coverage;
  QfStrings flags;
  const QfStats *base;
  QfArena arena;
  QF_VEC(TensorEntry *) entries;
  QfMap by_key;
};

const char *const qf_part_names[QF_PART_COUNT] = {"tensor",      "input_gate", "forget_gate", "cell_gate",
                                                  "output_gate", "hidden",     "cell",        "inverse_rms",
                                                  "row_mean",    "centred",    "normalized",  "gained"};

QfFingerprint qf_fingerprint(const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(bytes, size);
  QfFingerprint fingerprint;
  snprintf(fingerprint.text, sizeof fingerprint.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return fingerprint;
}

QfStats *qf_stats_create(QfFingerprint model) {
  QfStats *stats = qf_alloc(1, sizeof *stats);
  stats->model = model;
  return stats;
}

void qf_stats_destroy(QfStats *stats) {
  if (!stats) return;
  QF_EACH (entry, &stats->entries) qf_accumulator_destroy((*entry)->accumulator);
  qf_coverage_release(&stats->coverage);
  qf_arena_free(&stats->arena);
  free(stats);
}

QfFingerprint qf_stats_model(const QfStats *stats) { return stats->model; }

bool qf_stats_have_one_model(const QfStats *a, const QfStats *b) { return !strcmp(a->model.text, b->model.text); }

const QfCoverage *qf_stats_coverage(const QfStats *stats) {
  return stats->base ? qf_stats_coverage(stats->base) : &stats->coverage;
}

void qf_stats_set_coverage(QfStats *stats, QfCoverage coverage) {
  qf_coverage_release(&stats->coverage);
  stats->coverage = coverage;
}

QfStrings qf_stats_flags(const QfStats *stats) { return stats->flags; }

void qf_stats_add_flag(QfStats *stats, const char *flag) {
  QfStrings *flags = &stats->flags;
  size_t at = 0;
  while (at < flags->count && strcmp(flags->items[at], flag) < 0) at++;
  if (at < flags->count && !strcmp(flags->items[at], flag)) return;
  QF_PUSH(&stats->arena, flags, NULL);
  for (size_t i = flags->count - 1; i > at; i--) flags->items[i] = flags->items[i - 1];
  flags->items[at] = qf_arena_copy(&stats->arena, flag, strlen(flag));
}

void qf_stats_warn_of_mixed_flags(const QfStats *stats, const char *path, const QfConsole *console) {
  for (size_t i = 1; i < stats->flags.count; i++) {
    const char *first = stats->flags.items[i - 1], *second = stats->flags.items[i];
    if (!strncmp(first, second, strcspn(first, " ") + 1))
      qf_warn(console, "%s: some of its samples were read with %s, and others with %s; the ranges cover both", path,
              first, second);
  }
}

// Ordered as the keys are.
static uint64_t key_number(QfTensorKey key) {
  return ((uint64_t)(uint32_t)key.subgraph << 32 | (uint32_t)key.index) * QF_PART_COUNT + key.part;
}

const QfAccumulator *qf_stats_find(const QfStats *stats, QfTensorKey key) {
  const TensorEntry *entry = qf_map_get(&stats->by_key, key_number(key));
  if (entry) return entry->accumulator;
  return stats->base ? qf_stats_find(stats->base, key) : NULL;
}

static TensorEntry *entry_of(QfStats *stats, QfTensorKey key) {
  TensorEntry *entry = qf_map_get(&stats->by_key, key_number(key));
  if (entry) return entry;
  entry = QF_NEW(&stats->arena, TensorEntry, 1);
  *entry = (TensorEntry){key, qf_accumulator_create()};
  qf_map_put(&stats->arena, &stats->by_key, key_number(key), entry);
  QF_PUSH(&stats->arena, &stats->entries, entry);
  return entry;
}

QfAccumulator *qf_stats_accumulator(QfStats *stats, QfTensorKey key) { return entry_of(stats, key)->accumulator; }

static int compare_keys(const void *left, const void *right) {
  uint64_t a = key_number(*(const QfTensorKey *)left), b = key_number(*(const QfTensorKey *)right);
  return (a > b) - (a < b);
}

QfTensorKey *qf_stats_keys(const QfStats *stats, size_t *out_count) {
  QfTensorKey *keys = qf_alloc(stats->entries.count + 1, sizeof *keys);
  for (size_t i = 0; i < stats->entries.count; i++) keys[i] = stats->entries.items[i]->key;
  qsort(keys, stats->entries.count, sizeof *keys, compare_keys);
  *out_count = stats->entries.count;
  return keys;
}

QfStats *qf_stats_overlay(const QfStats *base) {
  QfStats *stats = qf_stats_create(base->model);
  stats->base = base;
  return stats;
}

void qf_stats_rescale(QfStats *stats, QfTensorKey key, const float *factors) {
  const QfAccumulator *old = qf_stats_find(stats, key);
  if (!old) return;
  QfAccumulator *rescaled = qf_accumulator_rescaled(old, factors);
  TensorEntry *entry = entry_of(stats, key);
  qf_accumulator_destroy(entry->accumulator);
  entry->accumulator = rescaled;
}

QfStatus qf_stats_merge(QfStats *into, const QfStats *from) {
  if (!qf_stats_have_one_model(into, from)) {
    return qf_error("these are statistics of another model (fingerprint %s, not %s)", from->model.text,
                    into->model.text);
  }
  QF_TRY(qf_coverage_merge(&into->coverage, &from->coverage));
  QF_EACH (flag, &from->flags) qf_stats_add_flag(into, *flag);
  QF_EACH (entry, &from->entries)
    qf_accumulator_merge(qf_stats_accumulator(into, (*entry)->key), (*entry)->accumulator);
  return QF_OK;
}
