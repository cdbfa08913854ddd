// Counts of finite, non-zero floats in bins that are fixed by their bit patterns.
#include "stats/histogram.h"

#include <stdlib.h>

#include "numerics/kernels.h"
#include "support/memory.h"

void qf_histogram_release(QfHistogram *histogram) {
  free(histogram->pages);
  *histogram = (QfHistogram){0};
}

QfRange qf_bin_range(size_t bin) {
  uint32_t first = (uint32_t)bin << QF_BIN_SHIFT;
  float inner = qf_float_from_bits(first), outer = qf_float_from_bits(first | ((1u << QF_BIN_SHIFT) - 1));
  return bin < QF_BIN_COUNT / 2 ? (QfRange){inner, outer} : (QfRange){outer, inner};
}

const uint64_t *qf_histogram_find_page(const QfHistogram *histogram, size_t page) {
  return histogram->slots[page] ? histogram->pages[histogram->slots[page] - 1] : NULL;
}

uint64_t *qf_histogram_page(QfHistogram *histogram, size_t page) {
  if (!histogram->slots[page]) {
    histogram->pages = qf_realloc(histogram->pages, histogram->page_count + 1, sizeof *histogram->pages);
    memset(histogram->pages[histogram->page_count], 0, sizeof *histogram->pages);
    histogram->slots[page] = (uint16_t)++histogram->page_count;
  }
  return histogram->pages[histogram->slots[page] - 1];
}

void qf_histogram_merge(QfHistogram *into, const QfHistogram *from) {
  for (size_t page = 0; page < QF_PAGE_COUNT; page++) {
    const uint64_t *source = qf_histogram_find_page(from, page);
    if (!source) continue;
    uint64_t *target = qf_histogram_page(into, page);
    for (size_t i = 0; i < QF_PAGE_BINS; i++) target[i] += source[i];
  }
}

uint64_t qf_histogram_total(const QfHistogram *histogram) {
  uint64_t total = 0;
  for (size_t page = 0; page < histogram->page_count; page++) {
    for (size_t i = 0; i < QF_PAGE_BINS; i++) total += histogram->pages[page][i];
  }
  return total;
}
