// Counts of finite, non-zero floats in bins that are fixed by their bit patterns.
#ifndef QF_STATS_HISTOGRAM_H
#define QF_STATS_HISTOGRAM_H

#include <string.h>

#include "stats/accumulator.h"

// A bin's number is the float's sign, exponent and five highest bits of mantissa. A page is one sign and exponent.
enum { QF_BIN_SHIFT = 18, QF_PAGE_BINS = 32, QF_PAGE_COUNT = 512, QF_BIN_COUNT = QF_PAGE_COUNT * QF_PAGE_BINS };

// `{0}` is empty. Real tensors use a few dozen pages, so only those are stored.
typedef struct {
  uint16_t slots[QF_PAGE_COUNT];  // One more than the page's position in `pages`, or 0.
  uint64_t (*pages)[QF_PAGE_BINS];
  size_t page_count;
} QfHistogram;

void qf_histogram_release(QfHistogram *histogram);

static inline uint32_t qf_bin_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits >> QF_BIN_SHIFT;
}

// False for the two pages that infinities and NaNs would fall in.
static inline bool qf_page_is_finite(size_t page) { return (page & 0xff) != 0xff; }

QfRange qf_bin_range(size_t bin);

// NULL if the page has no counts.
const uint64_t *qf_histogram_find_page(const QfHistogram *histogram, size_t page);
// Makes the page if it is new. Valid until the next one is made.
uint64_t *qf_histogram_page(QfHistogram *histogram, size_t page);

void qf_histogram_merge(QfHistogram *into, const QfHistogram *from);
uint64_t qf_histogram_total(const QfHistogram *histogram);

#endif
