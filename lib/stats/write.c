// Writes statistics as JSON, one tensor a line, without holding the whole file.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "stats/accumulator_state.h"
#include "stats/file.h"
#include "support/json.h"
#include "support/text.h"

enum { FLUSH_SIZE = 1 << 20 };

static json_t *digest_json(uint64_t digest) { return json_sprintf("%016" PRIx64, digest); }

static json_t *coverage_json(const QfCoverage *coverage) {
  json_t *shards = json_array();
  for (size_t i = 0; i < coverage->shard_count; i++) {
    QfCoveredShard shard = coverage->shards[i];
    json_array_append_new(
        shards, json_pack("{s:o, s:o, s:o}", "shard", json_sprintf("%u/%u", shard.shard.index, shard.shard.count),
                          "digest", digest_json(shard.digest), "data_digest", digest_json(shard.data_digest)));
  }
  return json_pack("{s:I, s:o, s:o}", "samples", (json_int_t)coverage->samples, "digest", digest_json(coverage->digest),
                   "shards", shards);
}

static json_t *histogram_json(const QfHistogram *histogram) {
  json_t *rows = json_array();
  for (size_t page = 0; page < QF_PAGE_COUNT; page++) {
    const uint64_t *counts = qf_histogram_find_page(histogram, page);
    if (!counts) continue;
    json_t *row = json_pack("[i]", (int)page);
    for (size_t i = 0; i < QF_PAGE_BINS; i++) json_array_append_new(row, json_integer((json_int_t)counts[i]));
    json_array_append_new(rows, row);
  }
  return rows;
}

static json_t *sums_json(const QfExactSums *sums) {
  json_t *digits = json_array();
  for (size_t i = 0; i < QF_SUM_DIGITS * sums->count; i++) json_array_append_new(digits, json_integer(sums->digits[i]));
  return json_pack("{s:i, s:o}", "top", sums->top, "digits", digits);
}

static json_t *channels_json(const QfChannels *channels) {
  if (!channels->count) return json_null();
  json_t *min = json_array(), *max = json_array();
  for (size_t i = 0; i < channels->count; i++) {
    json_array_append_new(min, qf_json_number(channels->ranges[i].min));
    json_array_append_new(max, qf_json_number(channels->ranges[i].max));
  }
  return json_pack("{s:I, s:o, s:o, s:o, s:o}", "rows", (json_int_t)channels->rows, "min", min, "max", max, "sum",
                   sums_json(&channels->sums), "sum_of_squares", sums_json(&channels->sums_of_squares));
}

static json_t *tensor_json(QfTensorKey key, const QfAccumulator *accumulator) {
  QfValueCounts counts = accumulator->counts;
  return json_pack("{s:i, s:i, s:s*, s:o, s:o, s:I, s:I, s:I, s:I, s:o, s:o}", "subgraph", key.subgraph, "index",
                   key.index, "part", key.part ? qf_part_names[key.part] : NULL, "min",
                   qf_json_number(accumulator->range.min), "max", qf_json_number(accumulator->range.max), "finite",
                   (json_int_t)counts.finite, "nan", (json_int_t)counts.nan, "positive_infinity",
                   (json_int_t)counts.positive_infinity, "negative_infinity", (json_int_t)counts.negative_infinity,
                   "histogram", histogram_json(&accumulator->histogram), "channels",
                   channels_json(&accumulator->channels));
}

// Takes over the value.
static void add_json(QfText *text, json_t *value) {
  qf_json_add(text, value, JSON_COMPACT);
  json_decref(value);
}

static QfStatus flush(QfText *text, QfOutput *output) {
  QfStatus status = qf_output_append(output, text->data, text->size);
  qf_text_free(text);
  return status;
}

QfStatus qf_stats_write(const QfStats *stats, QfOutput *output) {
  QfText text = {0};
  qf_text_add(&text, "{\"format\":\"%s\",\"version\":%d,\"model\":\"%s\",\n\"coverage\":", QF_STATS_FORMAT,
              QF_STATS_VERSION, qf_stats_model(stats).text);
  add_json(&text, coverage_json(qf_stats_coverage(stats)));
  QfStrings flags = qf_stats_flags(stats);
  qf_text_add(&text, ",\n\"flags\":");
  add_json(&text, qf_json_strings(flags.items, flags.count));
  qf_text_add(&text, ",\n\"tensors\":[");
  size_t count;
  QfTensorKey *keys = qf_stats_keys(stats, &count);
  QfStatus status = QF_OK;
  for (size_t i = 0; i < count && !status; i++) {
    qf_text_add(&text, "%s\n", i ? "," : "");
    add_json(&text, tensor_json(keys[i], qf_stats_find(stats, keys[i])));
    if (text.size >= FLUSH_SIZE) status = flush(&text, output);
  }
  free(keys);
  QF_TRY(status);
  qf_text_add(&text, "\n]}\n");
  return flush(&text, output);
}

QfStatus qf_stats_save(const QfStats *stats, const char *path) {
  QfOutput *output;
  QF_TRY(qf_output_open(path, &output));
  QfStatus status = qf_stats_write(stats, output);
  if (!status) status = qf_output_commit(output);
  qf_output_close(output);
  return status;
}
