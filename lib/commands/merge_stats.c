// The `merge-stats` command: joins statistics of one model on different samples.
#include "commands/command.h"
#include "commands/stats_summary.h"
#include "stats/file.h"

typedef struct {
  QfStrings inputs;
  const char *output;
} Options;

static const QfOption options[] = {
    QF_LIST_OPTION(Options, inputs, "stats", "Statistics files, in any order", .metavar = "STATS",
                   .flags = QF_POSITIONAL | QF_REQUIRED | QF_READS_FILE),
    QF_OUTPUT_OPTION(Options, output, "OUT", "The statistics file to write"),
    {0},
};

// A sum of digests no longer shows its terms, so each file is checked against each earlier one by itself.
static QfStatus check_overlap(const QfStrings *paths, const QfCoverage *coverages, size_t last) {
  for (size_t i = 0; i < last; i++) {
    QF_TRY(qf_status_within(qf_coverage_check_disjoint(&coverages[i], &coverages[last]), "%s and %s", paths->items[i],
                            paths->items[last]));
  }
  return QF_OK;
}

static QfStatus merge_file(QfCommandRun *run, QfCoverage *coverages, size_t number, QfStats **merged) {
  const QfStrings *paths = &((const Options *)run->options)->inputs;
  QfStats *stats;
  QF_TRY(qf_stats_load(paths->items[number], &stats));
  QfCoverage *coverage = &coverages[number];
  *coverage = *qf_stats_coverage(stats);
  coverage->shards = qf_arena_copy(&run->arena, coverage->shards, coverage->shard_count * sizeof *coverage->shards);
  if (!*merged) *merged = qf_stats_create(qf_stats_model(stats));
  QfStatus status = qf_stats_have_one_model(*merged, stats) ? check_overlap(paths, coverages, number) : QF_OK;
  if (!status) status = qf_status_within(qf_stats_merge(*merged, stats), "%s", paths->items[number]);
  qf_stats_destroy(stats);
  return status;
}

static QfStatus run_merge_stats(QfCommandRun *run) {
  const Options *given = run->options;
  QfCoverage *coverages = QF_NEW(&run->arena, QfCoverage, given->inputs.count);
  QfStats *merged = NULL;
  QfStatus status = QF_OK;
  for (size_t i = 0; i < given->inputs.count && !status; i++) status = merge_file(run, coverages, i, &merged);
  if (!status) status = qf_stats_save(merged, given->output);
  if (!status) {
    qf_stats_warn_of_mixed_flags(merged, given->output, run->console);
    QfSampleAccount account = qf_account_of_stats(&run->arena, merged, (MlirModule){0});
    qf_summarize_stats(run, merged, given->output, &account);
  }
  qf_stats_destroy(merged);
  return status;
}

const QfCommand qf_merge_stats_command = {
    .name = "merge-stats",
    .summary = "Join the statistics of shards or of several data sets",
    .description = "The result is the file that one `calibrate` on all the samples writes.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run_merge_stats,
};
