// The accumulator's inner loops in plain C, and the choice of a faster twin.
#include "stats/scan.h"

static void count_bins(const float *values, size_t count, uint32_t *bins) {
  for (size_t i = 0; i < count; i++) bins[qf_bin_of(values[i])] += values[i] != 0;
}

static void add_rows(const float *values, size_t rows, size_t width, size_t stride, QfColumns columns) {
  for (size_t row = 0; row < rows; row++) {
    for (size_t column = 0; column < width; column++) qf_column_add(columns, column, values[row * stride + column]);
  }
}

const QfScanKernels qf_scalar_scan = {count_bins, add_rows};

const QfScanKernels *qf_scan_kernels(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &qf_avx2_scan;
#endif
  return &qf_scalar_scan;
}
