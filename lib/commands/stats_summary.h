// What the commands that write statistics say about them.
#ifndef QF_COMMANDS_STATS_SUMMARY_H
#define QF_COMMANDS_STATS_SUMMARY_H

#include "commands/command.h"
#include "commands/sample_summary.h"

void qf_summarize_stats(QfCommandRun *run, const QfStats *stats, const char *path, const QfSampleAccount *account);

#endif
