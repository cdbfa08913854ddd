// The one accumulator of a tensor's values, whose state cannot depend on the order in which they arrive.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "numerics/kernels.h"
#include "stats/accumulator_state.h"
#include "stats/scan.h"
#include "support/memory.h"

enum {
  FEW_VALUES = 1024,    // Fewer are not worth a table of all bins.
  BLOCK_VALUES = 4096,  // Both loops go over a block while it is in the first-level cache.
  MIN_BLOCK_ROWS = 8,
  VECTOR_COLUMNS = 16,
  FEW_CHANNELS = 256,
  EXPONENT_BITS = 0x7f800000,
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

static void clear_columns(QfColumnTotals columns, size_t width) {
  for (size_t i = 0; i < width; i++) {
    columns.min[i] = INFINITY;
    columns.max[i] = -INFINITY;
    columns.sum[i] = columns.sum_of_squares[i] = 0;
  }
}

static void count_kinds(const float *values, size_t count, QfValueCounts *counts) {
  size_t nan = 0, positive = 0, negative = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t bits = qf_float_bits(values[i]);
    nan += (bits & INT32_MAX) > EXPONENT_BITS;
    positive += bits == EXPONENT_BITS;
    negative += bits == (EXPONENT_BITS | ~(uint32_t)INT32_MAX);
  }
  counts->finite += count - nan - positive - negative;
  counts->nan += nan;
  counts->positive_infinity += positive;
  counts->negative_infinity += negative;
}

static void scan_few(QfAccumulator *accumulator, const float *values, size_t count, size_t width,
                     QfColumnTotals columns) {
  count_kinds(values, count, &accumulator->counts);
  qf_scan_kernels()->add_rows(values, count / width, width, width, false, columns);
  for (size_t i = 0; i < count; i++) {
    if (values[i] == 0 || !isfinite(values[i])) continue;
    uint32_t bin = qf_bin_of(values[i]);
    qf_histogram_page(&accumulator->histogram, bin / QF_PAGE_BINS)[bin % QF_PAGE_BINS]++;
  }
}

typedef uint32_t Page[QF_PAGE_BINS];

static bool is_empty_page(const Page page) {
  uint32_t any = 0;
  for (size_t i = 0; i < QF_PAGE_BINS; i++) any |= page[i];
  return !any;
}

static void scan_block(QfValueCounts *counts, const float *values, size_t rows, size_t width, QfColumnTotals columns,
                       Page *pages) {
  const QfScanKernels *kernels = qf_scan_kernels();
  kernels->count_bins(values, rows * width, (uint32_t *)pages);
  uint32_t *above = pages[QF_PAGE_COUNT / 2 - 1], *below = pages[QF_PAGE_COUNT - 1];  // The two that are not finite.
  bool all_finite = is_empty_page(above) && is_empty_page(below);
  kernels->add_rows(values, rows, width, width, all_finite, columns);
  if (all_finite) {
    counts->finite += rows * width;
    return;
  }
  count_kinds(values, rows * width, counts);
  memset(above, 0, sizeof(Page));
  memset(below, 0, sizeof(Page));
}

// The last row may be short.
static void scan_many(QfAccumulator *accumulator, const float *values, size_t count, size_t width,
                      QfColumnTotals columns) {
  Page pages[QF_PAGE_COUNT] = {0};
  size_t rows = count / width, block_rows = QF_MAX(BLOCK_VALUES / width, MIN_BLOCK_ROWS);
  for (size_t row = 0; row < rows; row += block_rows) {
    scan_block(&accumulator->counts, values + row * width, QF_MIN(block_rows, rows - row), width, columns, pages);
  }
  scan_block(&accumulator->counts, values + rows * width, 1, count % width, columns, pages);
  for (size_t page = 0; page < QF_PAGE_COUNT; page++) {
    if (is_empty_page(pages[page])) continue;
    uint64_t *target = qf_histogram_page(&accumulator->histogram, page);
    for (size_t i = 0; i < QF_PAGE_BINS; i++) target[i] += pages[page][i];
  }
}

static void add_columns(QfChannels *channels, QfColumnTotals columns, size_t width) {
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
  if (channels > QF_MAX_CHANNELS) channels = 0;
  bool by_channel = continue_channels(accumulator, channels);
  size_t width = scan_width(count, QF_MAX(channels, 1));
  double *sums = qf_alloc(2 * width, sizeof(double));
  float *bounds = qf_alloc(2 * width, sizeof(float));
  QfColumnTotals columns = {bounds, bounds + width, sums, sums + width};
  clear_columns(columns, width);
  // A bin of scan_many counts in 32 bits.
  bool is_many = count >= FEW_VALUES && count <= UINT32_MAX;
  (is_many ? scan_many : scan_few)(accumulator, values, count, is_many ? width : QF_MAX(channels, 1), columns);
  QfRange range = accumulator->range;
  for (size_t i = 0; i < width; i++)
    range = (QfRange){QF_MIN(range.min, columns.min[i]), QF_MAX(range.max, columns.max[i])};
  accumulator->range = unite(accumulator->range, range);
  if (by_channel) {
    add_columns(&accumulator->channels, columns, width);
    accumulator->channels.rows += count / accumulator->channels.count;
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

// Returns how many. The bins of a negative page run downwards.
static size_t list_page(const QfAccumulator *accumulator, size_t page, QfBin *out_bins) {
  const uint64_t *counts = qf_histogram_find_page(&accumulator->histogram, page);
  size_t listed = 0;
  for (size_t rank = 0; counts && rank < QF_PAGE_BINS; rank++) {
    size_t i = page < QF_PAGE_COUNT / 2 ? rank : QF_PAGE_BINS - 1 - rank;
    if (!counts[i]) continue;
    QfRange range = qf_bin_range(page * QF_PAGE_BINS + i), whole = accumulator->range;
    // Cut at both ends, so that a bin lies in the range even if a file's histogram does not.
    range = (QfRange){QF_MIN(QF_MAX(range.min, whole.min), whole.max), QF_MAX(QF_MIN(range.max, whole.max), whole.min)};
    out_bins[listed++] = (QfBin){range, counts[i]};
  }
  return listed;
}

QfBin *qf_accumulator_bins(const QfAccumulator *accumulator, size_t *out_count) {
  QfBin *bins = qf_alloc(accumulator->histogram.page_count * QF_PAGE_BINS + 1, sizeof *bins);
  uint64_t zeros = accumulator->counts.finite - qf_histogram_total(&accumulator->histogram);
  size_t count = 0;
  for (size_t page = QF_PAGE_COUNT; page-- > QF_PAGE_COUNT / 2;) count += list_page(accumulator, page, bins + count);
  if (zeros && !accumulator->is_rescaled) bins[count++] = (QfBin){.count = zeros};
  for (size_t page = 0; page < QF_PAGE_COUNT / 2; page++) count += list_page(accumulator, page, bins + count);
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
