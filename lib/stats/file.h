// The JSON form of statistics, which docs/formats.md describes.
#ifndef QF_STATS_FILE_H
#define QF_STATS_FILE_H

#include "stats/stats.h"
#include "support/output.h"

#define QF_STATS_FORMAT "quantfold-statistics"
enum { QF_STATS_VERSION = 1 };

// `name` is for messages. The caller destroys the statistics.
QfStatus qf_stats_parse(const char *text, size_t size, const char *name, QfStats **out_stats);
QfStatus qf_stats_load(const char *path, QfStats **out_stats);

// As qf_stats_load, but refuses statistics that were not measured on `model`.
QfStatus qf_stats_load_for(const char *path, QfFingerprint model, QfStats **out_stats);

// Equal statistics give equal bytes. The caller commits the output.
QfStatus qf_stats_write(const QfStats *stats, QfOutput *output);
QfStatus qf_stats_save(const QfStats *stats, const char *path);

#endif
