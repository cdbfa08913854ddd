// The accumulator's inner loops in plain C, and the choice of a faster twin.
#include "stats/scan.h"

#include <math.h>

static void count_bins(const float *values, size_t count, uint32_t *bins) {
  for (size_t i = 0; i < count; i++) bins[qf_bin_of(values[i])] += values[i] != 0;
}

static void add_rows(const float *values, size_t rows, size_t width, size_t stride, bool all_finite,
                     QfColumnTotals columns) {
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < width; i++) {
      float value = values[row * stride + i];
      if (!all_finite && !isfinite(value)) continue;
      columns.min[i] = value < columns.min[i] ? value : columns.min[i];
      columns.max[i] = value > columns.max[i] ? value : columns.max[i];
      columns.sum[i] += value;
      columns.sum_of_squares[i] += (double)value * value;
    }
  }
}

const QfScanKernels qf_scalar_scan = {count_bins, add_rows};

const QfScanKernels *qf_scan_kernels(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &qf_avx2_scan;
#endif
  return &qf_scalar_scan;
}
