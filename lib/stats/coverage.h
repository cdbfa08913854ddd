// Which samples statistics were measured on, in a form that depends on neither their order nor their division.
#ifndef QF_STATS_COVERAGE_H
#define QF_STATS_COVERAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/status.h"

enum { QF_MAX_SHARDS = 10000 };

// Samples index, index + count, index + 2 * count and so on.
typedef struct {
  uint32_t index, count;
} QfShard;

// Reads "I/N".
QfStatus qf_shard_parse(const char *text, QfShard *out_shard);

// A digest is the sum of the hashes of some samples, so the digests of the parts of a data set add up to its own.
typedef struct {
  QfShard shard;
  uint64_t digest;
  uint64_t data_digest;  // Of the whole data set.
} QfCoveredShard;

typedef struct {
  uint64_t samples;
  uint64_t digest;
  QfCoveredShard *shards;  // Sorted, and only those of data sets that are not yet complete. Owned.
  size_t shard_count;
} QfCoverage;

// The caller releases it.
QfCoverage qf_coverage_of_shard(uint64_t samples, QfCoveredShard shard);
void qf_coverage_release(QfCoverage *coverage);

// An error if the two can be seen to share samples.
QfStatus qf_coverage_check_disjoint(const QfCoverage *a, const QfCoverage *b);

// Leaves `into` unchanged on failure.
QfStatus qf_coverage_merge(QfCoverage *into, const QfCoverage *from);

#endif
