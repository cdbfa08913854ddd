// Reads a statistics file, and refuses one whose numbers contradict each other.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/accumulator_state.h"
#include "stats/file.h"
#include "support/json.h"
#include "support/mapped_file.h"

enum { MAX_SUBGRAPH = 1 << 24, MAX_FLAGS = 1 << 12 };
static const json_int_t max_count = (json_int_t)1 << 62;

static QfStatus bad(const char *key) { return qf_error("'%s' is missing or has an impossible value", key); }

static bool is_integer_in(const json_t *value, json_int_t min, json_int_t max) {
  return json_is_integer(value) && json_integer_value(value) >= min && json_integer_value(value) <= max;
}

static QfStatus read_count(const json_t *object, const char *key, json_int_t max, uint64_t *out_count) {
  const json_t *value = json_object_get(object, key);
  if (!is_integer_in(value, 0, max)) return bad(key);
  *out_count = (uint64_t)json_integer_value(value);
  return QF_OK;
}

static QfStatus read_hexadecimal(const json_t *object, const char *key, size_t digits, const char **out_text) {
  const char *text = json_string_value(json_object_get(object, key));
  if (!text || strlen(text) != digits || strspn(text, "0123456789abcdef") != digits) return bad(key);
  *out_text = text;
  return QF_OK;
}

static QfStatus read_digest(const json_t *object, const char *key, uint64_t *out_digest) {
  const char *text;
  QF_TRY(read_hexadecimal(object, key, 16, &text));
  *out_digest = strtoull(text, NULL, 16);
  return QF_OK;
}

static QfStatus read_shard(const json_t *object, QfCoveredShard *out_shard) {
  const char *text = json_string_value(json_object_get(object, "shard"));
  QfStatus status = qf_shard_parse(text ? text : "", &out_shard->shard);
  bool is_shard = !status && out_shard->shard.count > 1;
  qf_status_free(status);
  if (!is_shard) return bad("shard");
  QF_TRY(read_digest(object, "digest", &out_shard->digest));
  return read_digest(object, "data_digest", &out_shard->data_digest);
}

static QfStatus read_coverage(const json_t *object, QfCoverage *coverage) {
  QF_TRY(read_count(object, "samples", max_count, &coverage->samples));
  QF_TRY(read_digest(object, "digest", &coverage->digest));
  const json_t *shards = json_object_get(object, "shards");
  if (!json_is_array(shards) || json_array_size(shards) > QF_MAX_SHARDS) return bad("shards");
  coverage->shard_count = json_array_size(shards);
  coverage->shards = qf_alloc(coverage->shard_count + 1, sizeof(QfCoveredShard));
  for (size_t i = 0; i < coverage->shard_count; i++)
    QF_TRY(read_shard(json_array_get(shards, i), &coverage->shards[i]));
  return QF_OK;
}

// Nine digits of the largest float32 lie a little above it.
static bool read_float(const json_t *value, float *out_value) {
  double number = json_number_value(value);
  *out_value = (float)fmax(fmin(number, FLT_MAX), -FLT_MAX);
  return json_is_number(value) && fabs(number) <= FLT_MAX * (1 + 1e-8);
}

static QfStatus read_range(const json_t *min, const json_t *max, QfRange *out_range) {
  *out_range = QF_EMPTY_RANGE;
  if (json_is_null(min) && json_is_null(max)) return QF_OK;
  if (read_float(min, &out_range->min) && read_float(max, &out_range->max) && out_range->min <= out_range->max)
    return QF_OK;
  return qf_error("'min' and 'max' are no range of float32 numbers");
}

static QfStatus read_histogram(const json_t *rows, QfAccumulator *accumulator) {
  if (!json_is_array(rows)) return bad("histogram");
  json_int_t unplaced = (json_int_t)accumulator->counts.finite, first_free = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i), *page = json_array_get(row, 0);
    if (json_array_size(row) != 1 + QF_PAGE_BINS || !is_integer_in(page, first_free, QF_PAGE_COUNT - 1) ||
        !qf_page_is_finite((size_t)json_integer_value(page))) {
      return bad("histogram");
    }
    first_free = json_integer_value(page) + 1;
    uint64_t *counts = qf_histogram_page(&accumulator->histogram, (size_t)json_integer_value(page));
    for (size_t bin = 0; bin < QF_PAGE_BINS; bin++) {
      const json_t *count = json_array_get(row, 1 + bin);
      if (!is_integer_in(count, 0, unplaced)) return bad("histogram");
      unplaced -= json_integer_value(count);
      counts[bin] = (uint64_t)json_integer_value(count);
    }
  }
  return QF_OK;
}

static QfStatus read_sums(const json_t *channels, const char *key, QfExactSums *sums) {
  const json_t *object = json_object_get(channels, key);
  const json_t *top = json_object_get(object, "top"), *digits = json_object_get(object, "digits");
  if (!is_integer_in(top, QF_SUM_LOWEST_TOP, QF_SUM_HIGHEST_TOP) ||
      json_array_size(digits) != QF_SUM_DIGITS * sums->count)
    return bad(key);
  sums->top = (int)json_integer_value(top);
  for (size_t i = 0; i < json_array_size(digits); i++) {
    if (!json_is_integer(json_array_get(digits, i))) return bad(key);
    sums->digits[i] = json_integer_value(json_array_get(digits, i));
  }
  return QF_OK;
}

static QfStatus read_channels(const json_t *object, QfChannels *channels) {
  if (json_is_null(object)) return QF_OK;
  const json_t *min = json_object_get(object, "min"), *max = json_object_get(object, "max");
  if (!json_array_size(min) || json_array_size(min) != json_array_size(max)) return bad("channels");
  *channels = qf_channels(json_array_size(min));
  QF_TRY(read_count(object, "rows", max_count, &channels->rows));
  if (!channels->rows) return bad("rows");
  for (size_t i = 0; i < channels->count; i++)
    QF_TRY(read_range(json_array_get(min, i), json_array_get(max, i), &channels->ranges[i]));
  QF_TRY(read_sums(object, "sum", &channels->sums));
  QF_TRY(read_sums(object, "sum_of_squares", &channels->sums_of_squares));
  for (size_t i = 0; i < QF_SUM_DIGITS * channels->count; i++) {
    if (channels->sums_of_squares.digits[i] < 0) return bad("sum_of_squares");
  }
  return QF_OK;
}

static QfStatus read_accumulator(const json_t *object, QfAccumulator *accumulator) {
  QfValueCounts *counts = &accumulator->counts;
  QF_TRY(read_count(object, "finite", max_count, &counts->finite));
  QF_TRY(read_count(object, "nan", max_count, &counts->nan));
  QF_TRY(read_count(object, "positive_infinity", max_count, &counts->positive_infinity));
  QF_TRY(read_count(object, "negative_infinity", max_count, &counts->negative_infinity));
  QF_TRY(read_range(json_object_get(object, "min"), json_object_get(object, "max"), &accumulator->range));
  if ((accumulator->range.min <= accumulator->range.max) != (counts->finite > 0)) return bad("finite");
  QF_TRY(read_histogram(json_object_get(object, "histogram"), accumulator));
  QF_TRY(read_channels(json_object_get(object, "channels"), &accumulator->channels));
  uint64_t values = counts->finite + counts->nan + counts->positive_infinity + counts->negative_infinity;
  const QfChannels *channels = &accumulator->channels;
  return channels->count && values / channels->count != channels->rows ? bad("rows") : QF_OK;
}

static QfStatus read_key(const json_t *object, QfTensorKey *out_key) {
  uint64_t subgraph, index;
  QF_TRY(read_count(object, "subgraph", MAX_SUBGRAPH, &subgraph));
  QF_TRY(read_count(object, "index", INT32_MAX, &index));
  const json_t *part = json_object_get(object, "part");
  const char *name = part ? json_string_value(part) : qf_part_names[QF_PART_TENSOR];
  for (int i = 0; name && i < QF_PART_COUNT; i++) {
    *out_key = (QfTensorKey){(int32_t)subgraph, (int32_t)index, (QfPart)i};
    if (!strcmp(name, qf_part_names[i])) return QF_OK;
  }
  return bad("part");
}

static QfStatus read_tensor(const json_t *object, QfStats *stats) {
  QfTensorKey key;
  QF_TRY(read_key(object, &key));
  if (qf_stats_find(stats, key)) return qf_error("it repeats an earlier tensor");
  return read_accumulator(object, qf_stats_accumulator(stats, key));
}

// They may be absent.
static QfStatus read_flags(const json_t *flags, QfStats *stats) {
  if (flags && (!json_is_array(flags) || json_array_size(flags) > MAX_FLAGS)) return bad("flags");
  for (size_t i = 0; i < json_array_size(flags); i++) {
    const char *flag = json_string_value(json_array_get(flags, i));
    if (!flag) return bad("flags");
    qf_stats_add_flag(stats, flag);
  }
  return QF_OK;
}

static QfStatus read_contents(const json_t *root, QfStats *stats) {
  QfCoverage coverage = {0};
  QfStatus status = read_coverage(json_object_get(root, "coverage"), &coverage);
  qf_stats_set_coverage(stats, coverage);
  QF_TRY(qf_status_within(status, "coverage"));
  QF_TRY(read_flags(json_object_get(root, "flags"), stats));
  const json_t *tensors = json_object_get(root, "tensors");
  if (!json_is_array(tensors)) return bad("tensors");
  for (size_t i = 0; i < json_array_size(tensors); i++) {
    QF_TRY(qf_status_within(read_tensor(json_array_get(tensors, i), stats), "tensors[%zu]", i));
  }
  return QF_OK;
}

static QfStatus read_root(const json_t *root, QfStats **out_stats) {
  const char *format = json_string_value(json_object_get(root, "format")), *model;
  if (!format || strcmp(format, QF_STATS_FORMAT) != 0)
    return qf_error("not a statistics file; 'quantfold calibrate' writes one");
  uint64_t version;
  QF_TRY(read_count(root, "version", INT32_MAX, &version));
  if (version != QF_STATS_VERSION) {
    return qf_error("the statistics have format version %d, but this quantfold reads version %d", (int)version,
                    QF_STATS_VERSION);
  }
  QfFingerprint fingerprint;
  QF_TRY(read_hexadecimal(root, "model", sizeof fingerprint.text - 1, &model));
  memcpy(fingerprint.text, model, sizeof fingerprint.text);
  QfStats *stats = qf_stats_create(fingerprint);
  QfStatus status = read_contents(root, stats);
  if (status) qf_stats_destroy(stats);
  *out_stats = status ? NULL : stats;
  return status;
}

QfStatus qf_stats_parse(const char *text, size_t size, const char *name, QfStats **out_stats) {
  json_t *root;
  QF_TRY(qf_json_parse((QfBytes){(const uint8_t *)text, size}, name, &root));
  QfStatus status = read_root(root, out_stats);
  json_decref(root);
  return qf_status_within(status, "%s", name);
}

QfStatus qf_stats_load(const char *path, QfStats **out_stats) {
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(path, &file));
  QfStatus status = qf_stats_parse((const char *)file.bytes.data, file.bytes.size, path, out_stats);
  qf_mapped_file_close(&file);
  return status;
}

QfStatus qf_stats_load_for(const char *path, QfFingerprint model, QfStats **out_stats) {
  QF_TRY(qf_stats_load(path, out_stats));
  if (!strcmp(qf_stats_model(*out_stats).text, model.text)) return QF_OK;
  qf_stats_destroy(*out_stats);
  *out_stats = NULL;
  return qf_error(
      "%s: these are statistics of another model (the fingerprint differs); run 'quantfold calibrate' on this one",
      path);
}
