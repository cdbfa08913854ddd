// Which samples statistics were measured on, in a form that depends on neither their order nor their division.
#include "stats/coverage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

QfStatus qf_shard_parse(const char *text, QfShard *out_shard) {
  char index[8], count[8];
  int end = 0;
  if (sscanf(text, "%7[0-9]/%7[0-9]%n", index, count, &end) == 2 && !text[end]) {
    *out_shard = (QfShard){(uint32_t)strtoul(index, NULL, 10), (uint32_t)strtoul(count, NULL, 10)};
    if (out_shard->index < out_shard->count && out_shard->count <= QF_MAX_SHARDS) return QF_OK;
  }
  return qf_usage_error("'%s' is no shard: write I/N, with I from 0 to N - 1 and N at most %d", text, QF_MAX_SHARDS);
}

QfCoverage qf_coverage_of_shard(uint64_t samples, QfCoveredShard shard) {
  QfCoverage coverage = {.samples = samples, .digest = shard.digest};
  if (shard.shard.count > 1) {
    coverage.shards = qf_alloc(1, sizeof shard);
    coverage.shards[coverage.shard_count++] = shard;
  }
  return coverage;
}

void qf_coverage_release(QfCoverage *coverage) {
  free(coverage->shards);
  *coverage = (QfCoverage){0};
}

static uint32_t greatest_common_divisor(uint32_t a, uint32_t b) { return b ? greatest_common_divisor(b, a % b) : a; }

static bool overlap(QfShard a, QfShard b) {
  uint32_t period = greatest_common_divisor(a.count, b.count);
  return a.index % period == b.index % period;
}

// The digest of the data sets that are covered whole.
static uint64_t whole_digest(const QfCoverage *coverage) {
  uint64_t digest = coverage->digest;
  for (size_t i = 0; i < coverage->shard_count; i++) digest -= coverage->shards[i].digest;
  return digest;
}

static QfStatus check_shards_against_whole(const QfCoverage *coverage, uint64_t whole) {
  for (size_t i = 0; i < coverage->shard_count; i++) {
    QfShard shard = coverage->shards[i].shard;
    if (coverage->shards[i].data_digest == whole) {
      return qf_error("shard %u/%u overlaps with statistics of all of the same data", shard.index, shard.count);
    }
  }
  return QF_OK;
}

QfStatus qf_coverage_check_disjoint(const QfCoverage *a, const QfCoverage *b) {
  uint64_t whole_a = whole_digest(a), whole_b = whole_digest(b);
  if (whole_a && whole_a == whole_b) return qf_error("the statistics overlap: both cover the same samples");
  QF_TRY(check_shards_against_whole(a, whole_b));
  QF_TRY(check_shards_against_whole(b, whole_a));
  for (size_t i = 0; i < a->shard_count; i++) {
    for (size_t j = 0; j < b->shard_count; j++) {
      QfShard first = a->shards[i].shard, second = b->shards[j].shard;
      if (a->shards[i].data_digest != b->shards[j].data_digest || !overlap(first, second)) continue;
      return qf_error("shards %u/%u and %u/%u of the same data overlap", first.index, first.count, second.index,
                      second.count);
    }
  }
  return QF_OK;
}

static int compare_shards(const void *left, const void *right) {
  const QfCoveredShard *a = left, *b = right;
  if (a->data_digest != b->data_digest) return a->data_digest < b->data_digest ? -1 : 1;
  if (a->shard.count != b->shard.count) return a->shard.count < b->shard.count ? -1 : 1;
  return (a->shard.index > b->shard.index) - (a->shard.index < b->shard.index);
}

// Sorts the shards, and takes out those that together make up their data set.
static QfStatus drop_complete_data(QfCoverage *coverage) {
  QfCoveredShard *shards = coverage->shards;
  qsort(shards, coverage->shard_count, sizeof *shards, compare_shards);
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < coverage->shard_count; first = end) {
    uint64_t digest = 0, data_digest = shards[first].data_digest;
    double share = 0;
    for (; end < coverage->shard_count && shards[end].data_digest == data_digest; end++) {
      digest += shards[end].digest;
      share += 1.0 / shards[end].shard.count;
    }
    if (share < 1 - 0.5 / QF_MAX_SHARDS) {
      memmove(shards + kept, shards + first, (end - first) * sizeof *shards);
      kept += end - first;
    } else if (digest != data_digest) {
      return qf_error("the shards overlap: they were cut from the same samples in different orders");
    }
  }
  coverage->shard_count = kept;
  return QF_OK;
}

QfStatus qf_coverage_merge(QfCoverage *into, const QfCoverage *from) {
  QF_TRY(qf_coverage_check_disjoint(into, from));
  QfCoverage merged = {into->samples + from->samples, into->digest + from->digest,
                       qf_alloc(into->shard_count + from->shard_count + 1, sizeof(QfCoveredShard)), 0};
  for (size_t i = 0; i < into->shard_count; i++) merged.shards[merged.shard_count++] = into->shards[i];
  for (size_t i = 0; i < from->shard_count; i++) merged.shards[merged.shard_count++] = from->shards[i];
  QfStatus status = drop_complete_data(&merged);
  qf_coverage_release(status ? &merged : into);
  if (!status) *into = merged;
  return status;
}
