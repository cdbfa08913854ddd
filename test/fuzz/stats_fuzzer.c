// Reads any bytes as statistics, then uses, merges and writes whatever was accepted.
#include <math.h>
#include <stdlib.h>

#include "stats/file.h"
#include "stats/ranges.h"
#include "support/mapped_file.h"

static void expect_range(QfRange range) {
  if (!isfinite(range.min) || !isfinite(range.max) || range.min > range.max) abort();
}

static void use(const QfAccumulator *accumulator) {
  QfRange rest;
  qf_range_without_mask(accumulator, &rest);
  expect_range(rest);
  expect_range(qf_range_percentile(accumulator, rest, 99.9));
  expect_range(qf_range_least_squares(accumulator, rest, 8, false, 1));
  size_t channels = qf_accumulator_channel_count(accumulator);
  float *factors = qf_alloc(channels + 1, sizeof *factors);
  for (size_t i = 0; i < channels; i++) {
    QfChannel channel = qf_accumulator_channel(accumulator, i);
    expect_range(channel.range);
    if (!isfinite(channel.mean) || !(channel.mean_square >= 0)) abort();
    factors[i] = -3;
  }
  QfAccumulator *rescaled = qf_accumulator_rescaled(accumulator, factors);
  expect_range(qf_accumulator_range(rescaled));
  qf_accumulator_destroy(rescaled);
  free(factors);
}

static QfStats *written_and_read(const QfStats *stats) {
  QfOutput *output;
  QfMappedFile file;
  QfStats *copy;
  if (qf_output_open_memory(&output) || qf_stats_write(stats, output) ||
      qf_mapped_file_open_descriptor(qf_output_descriptor(output), "copy", &file) ||
      qf_stats_parse((const char *)file.bytes.data, file.bytes.size, "copy", &copy)) {
    abort();
  }
  qf_mapped_file_close(&file);
  qf_output_close(output);
  return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfStats *stats;
  QfStatus status = qf_stats_parse((const char *)data, size, "input", &stats);
  if (status) {
    qf_status_free(status);
    return 0;
  }
  size_t count;
  QfTensorKey *keys = qf_stats_keys(stats, &count);
  for (size_t i = 0; i < count; i++) use(qf_stats_find(stats, keys[i]));
  free(keys);
  QfStats *copy = written_and_read(stats);
  qf_status_free(qf_stats_merge(copy, stats));
  qf_stats_set_coverage(copy, (QfCoverage){0});
  qf_status_free(qf_stats_merge(copy, stats));
  qf_stats_destroy(copy);
  qf_stats_destroy(stats);
  return 0;
}
