// The one accumulator of a tensor's values, whose state cannot depend on the order in which they arrive.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "stats/accumulator_state.h"
#include "stats/scan.h"
#include "support/memory.h"

enum {
  FEW_VALUES = 1024,    // Fewer are not worth a table of all bins.
  BLOCK_VALUES = 4096,  // Both loops go over a block while it is in the first-level cache.
  MIN_BLOCK_ROWS = 8,
  VECTOR_COLUMNS = 16,
  FEW_CHANNELS = 256,
};

QfAccumulator *qf_accumulator_create(void) {
  QfAccumulator *accumulator = qf_alloc(1, sizeof *accumulator);
  accumulator->range = QF_EMPTY_RANGE;
  return accumulator;
}

QfChannels qf_channels(size_t count) {
  QfChannels channels = {count, 0, qf_alloc(count, sizeof(QfRange)), qf_exact_sums(count), qf_exact_sums(count)};
  for (size_t i = 0; i < count; i++) channels.ranges[i] = QF_EMPTY_RANGE;
  return channels;
}

static void release_channels(QfChannels *channels) {
  free(channels->ranges);
  qf_exact_sums_release(&channels->sums);
  qf_exact_sums_release(&channels->sums_of_squares);
  *channels = (QfChannels){0};
}

void qf_accumulator_destroy(QfAccumulator *accumulator) {
  if (!accumulator) return;
  qf_histogram_release(&accumulator->histogram);
  release_channels(&accumulator->channels);
  free(accumulator);
}

// Adding zero turns -0 into 0: of two equal bounds, the one that came first would otherwise stay.
static QfRange unite(QfRange a, QfRange b) {
  return (QfRange){QF_MIN(a.min, b.min) + 0.0f, QF_MAX(a.max, b.max) + 0.0f};
}

static QfRange zero_if_empty(QfRange range) { return range.min <= range.max ? range : (QfRange){0, 0}; }

static bool is_empty(const QfAccumulator *accumulator) {
  QfValueCounts counts = accumulator->counts;
  return !(counts.finite | counts.nan | counts.positive_infinity | counts.negative_infinity);
}

// Whether statistics by channel go on with values that have `count` channels.
static bool continue_channels(QfAccumulator *accumulator, size_t count) {
  if (is_empty(accumulator) && count) accumulator->channels = qf_channels(count);
  if (accumulator->channels.count != count) release_channels(&accumulator->channels);
  return accumulator->channels.count > 0;
}

// Several rows of few channels are scanned as one, to fill the vectors. This fixes the order of the additions, so it
// depends on the shape alone and never on the CPU.
static size_t scan_width(size_t count, size_t channels) {
  size_t width = channels;
  if (count < FEW_VALUES || channels >= FEW_CHANNELS) return width;
  while (width % VECTOR_COLUMNS) width += channels;
  return width;
}

static void clear_columns(QfColumns columns, size_t width) {
  for (size_t i = 0; i < width; i++) {
    columns.min[i] = INFINITY;
    columns.max[i] = -INFINITY;
    columns.sum[i] = columns.sum_of_squares[i] = 0;
  }
}

// Returns false, and leaves the histogram as it was, if some value is not finite.
static bool scan_finite(const float *values, size_t count, size_t width, QfColumns columns, QfHistogram *histogram) {
  const QfScanKernels *kernels = qf_scan_kernels();
  uint32_t bins[QF_PAGE_COUNT][QF_PAGE_BINS] = {0};
  size_t rows = count / width, block_rows = QF_MAX(BLOCK_VALUES / width, MIN_BLOCK_ROWS);
  for (size_t row = 0; row < rows; row += block_rows) {
    size_t taken = QF_MIN(block_rows, rows - row);
    kernels->count_bins(values + row * width, taken * width, (uint32_t *)bins);
    kernels->add_rows(values + row * width, taken, width, width, columns);
  }
  kernels->count_bins(values + rows * width, count % width, (uint32_t *)bins);
  kernels->add_rows(values + rows * width, 1, count % width, width, columns);
  for (size_t i = 0; i < width; i++) {
    if (!isfinite(columns.sum_of_squares[i])) return false;
  }
  static const uint32_t empty_page[QF_PAGE_BINS];
  for (size_t page = 0; page < QF_PAGE_COUNT; page++) {
    if (!memcmp(bins[page], empty_page, sizeof empty_page)) continue;
    uint64_t *target = qf_histogram_page(histogram, page);
    for (size_t i = 0; i < QF_PAGE_BINS; i++) target[i] += bins[page][i];
  }
  return true;
}

// One value at a time, with the sums of scan_finite.
static void scan_any(const float *values, size_t count, size_t width, QfColumns columns, QfAccumulator *accumulator) {
  QfValueCounts *counts = &accumulator->counts;
  for (size_t i = 0, column = 0; i < count; i++, column = column + 1 < width ? column + 1 : 0) {
    float value = values[i];
    if (!isfinite(value)) {
      ++*(isnan(value) ? &counts->nan : value > 0 ? &counts->positive_infinity : &counts->negative_infinity);
      continue;
    }
    counts->finite++;
    qf_column_add(columns, column, value);
    uint32_t bin = qf_bin_of(value);
    if (value != 0) qf_histogram_page(&accumulator->histogram, bin / QF_PAGE_BINS)[bin % QF_PAGE_BINS]++;
  }
}

static void add_columns(QfChannels *channels, QfColumns columns, size_t width) {
  for (size_t first = 0; first < width; first += channels->count) {
    for (size_t i = 0; i < channels->count; i++) {
      channels->ranges[i] = unite(channels->ranges[i], (QfRange){columns.min[first + i], columns.max[first + i]});
    }
    for (size_t i = 0; first > 0 && i < channels->count; i++) {
      columns.sum[i] += columns.sum[first + i];
      columns.sum_of_squares[i] += columns.sum_of_squares[first + i];
    }
  }
  qf_exact_sums_add(&channels->sums, columns.sum);
  qf_exact_sums_add(&channels->sums_of_squares, columns.sum_of_squares);
}

void qf_accumulator_add(QfAccumulator *accumulator, const float *values, size_t count, size_t channels) {
  if (!count) return;
  bool by_channel = continue_channels(accumulator, channels);
  size_t width = scan_width(count, QF_MAX(channels, 1));
  double *sums = qf_alloc(2 * width, sizeof(double));
  float *bounds = qf_alloc(2 * width, sizeof(float));
  QfColumns columns = {bounds, bounds + width, sums, sums + width};
  clear_columns(columns, width);
  if (count >= FEW_VALUES && count <= UINT32_MAX &&
      scan_finite(values, count, width, columns, &accumulator->histogram)) {
    accumulator->counts.finite += count;
  } else {
    clear_columns(columns, width);
    scan_any(values, count, width, columns, accumulator);
  }
  QfRange range = accumulator->range;
  for (size_t i = 0; i < width; i++)
    range = (QfRange){QF_MIN(range.min, columns.min[i]), QF_MAX(range.max, columns.max[i])};
  accumulator->range = unite(accumulator->range, range);
  if (by_channel) {
    add_columns(&accumulator->channels, columns, width);
    accumulator->channels.rows += count / channels;
  }
  free(sums);
  free(bounds);
}

void qf_accumulator_merge(QfAccumulator *into, const QfAccumulator *from) {
  if (is_empty(from)) return;
  if (continue_channels(into, from->channels.count)) {
    QfChannels *channels = &into->channels;
    for (size_t i = 0; i < channels->count; i++)
      channels->ranges[i] = unite(channels->ranges[i], from->channels.ranges[i]);
    qf_exact_sums_merge(&channels->sums, &from->channels.sums);
    qf_exact_sums_merge(&channels->sums_of_squares, &from->channels.sums_of_squares);
    channels->rows += from->channels.rows;
  }
  into->counts.finite += from->counts.finite;
  into->counts.nan += from->counts.nan;
  into->counts.positive_infinity += from->counts.positive_infinity;
  into->counts.negative_infinity += from->counts.negative_infinity;
  into->range = unite(into->range, from->range);
  into->is_rescaled |= from->is_rescaled;
  qf_histogram_merge(&into->histogram, &from->histogram);
}

QfValueCounts qf_accumulator_counts(const QfAccumulator *accumulator) { return accumulator->counts; }

QfRange qf_accumulator_range(const QfAccumulator *accumulator) { return zero_if_empty(accumulator->range); }

size_t qf_accumulator_channel_count(const QfAccumulator *accumulator) { return accumulator->channels.count; }

QfChannel qf_accumulator_channel(const QfAccumulator *accumulator, size_t channel) {
  const QfChannels *channels = &accumulator->channels;
  return (QfChannel){
      .range = zero_if_empty(channels->ranges[channel]),
      .mean = qf_exact_sum(&channels->sums, channel) / (double)channels->rows,
      .mean_square = qf_exact_sum(&channels->sums_of_squares, channel) / (double)channels->rows,
  };
}

QfBin *qf_accumulator_bins(const QfAccumulator *accumulator, size_t *out_count) {
  const QfHistogram *histogram = &accumulator->histogram;
  QfBin *bins = qf_alloc(histogram->page_count * QF_PAGE_BINS + 1, sizeof *bins);
  uint64_t zeros = accumulator->counts.finite - qf_histogram_total(histogram);
  size_t count = 0, half = QF_BIN_COUNT / 2;
  for (size_t rank = 0; rank < QF_BIN_COUNT && !accumulator->is_rescaled; rank++) {
    if (rank == half && zeros) bins[count++] = (QfBin){.count = zeros};
    size_t bin = rank < half ? QF_BIN_COUNT - 1 - rank : rank - half;
    const uint64_t *page = qf_histogram_find_page(histogram, bin / QF_PAGE_BINS);
    if (!page || !page[bin % QF_PAGE_BINS]) continue;
    QfRange range = qf_bin_range(bin), whole = accumulator->range;
    bins[count++] = (QfBin){{QF_MAX(range.min, whole.min), QF_MIN(range.max, whole.max)}, page[bin % QF_PAGE_BINS]};
  }
  *out_count = count;
  return bins;
}

static float finite_product(float a, float b) { return fminf(fmaxf(a * b, -FLT_MAX), FLT_MAX); }

QfAccumulator *qf_accumulator_rescaled(const QfAccumulator *accumulator, const float *factors) {
  const QfChannels *old = &accumulator->channels;
  QfAccumulator *result = qf_accumulator_create();
  result->counts = accumulator->counts;
  result->is_rescaled = true;
  result->channels = qf_channels(old->count);
  result->channels.rows = old->rows;
  double *sums = qf_alloc(2 * old->count, sizeof *sums), *sums_of_squares = sums + old->count;
  for (size_t i = 0; i < old->count; i++) {
    sums[i] = qf_exact_sum(&old->sums, i) * factors[i];
    sums_of_squares[i] = qf_exact_sum(&old->sums_of_squares, i) * factors[i] * factors[i];
    if (old->ranges[i].min > old->ranges[i].max) continue;
    float a = finite_product(old->ranges[i].min, factors[i]), b = finite_product(old->ranges[i].max, factors[i]);
    result->channels.ranges[i] = (QfRange){QF_MIN(a, b), QF_MAX(a, b)};
    result->range = unite(result->range, result->channels.ranges[i]);
  }
  qf_exact_sums_add(&result->channels.sums, sums);
  qf_exact_sums_add(&result->channels.sums_of_squares, sums_of_squares);
  free(sums);
  return result;
}
