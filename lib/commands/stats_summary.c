// What the commands that write statistics say about them.
#include "commands/stats_summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHARDS_SHOWN = 8 };

void qf_summarize_stats(QfCommandRun *run, const QfStats *stats, const char *path, const QfSampleAccount *account) {
  if (!strcmp(path, "-")) return;
  const QfCoverage *coverage = qf_stats_coverage(stats);
  size_t tensors;
  free(qf_stats_keys(stats, &tensors));
  qf_text_add(&run->text, "%s: statistics of %zu tensor%s on %" PRIu64 " sample%s", qf_printable(&run->arena, path),
              tensors, qf_plural((int64_t)tensors), coverage->samples, qf_plural((int64_t)coverage->samples));
  if (coverage->shard_count)
    qf_text_add(&run->text, "; partial, with shard%s", qf_plural((int64_t)coverage->shard_count));
  for (size_t i = 0; i < QF_MIN(coverage->shard_count, SHARDS_SHOWN); i++) {
    qf_text_add(&run->text, " %u/%u", coverage->shards[i].shard.index, coverage->shards[i].shard.count);
  }
  qf_text_add(&run->text, "%s\n", coverage->shard_count > SHARDS_SHOWN ? " and more" : "");
  qf_account_add_text(account, &run->text);
}
