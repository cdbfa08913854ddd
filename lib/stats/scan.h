// The accumulator's inner loops, as one table per instruction set; every table gives the scalar one's bits.
#ifndef QF_STATS_SCAN_H
#define QF_STATS_SCAN_H

#include "stats/histogram.h"

// One running value of each kind for each column of a matrix.
typedef struct {
  float *min, *max;
  double *sum, *sum_of_squares;
} QfColumnTotals;

typedef struct {
  // Counts each value but zeros in `bins`, of QF_BIN_COUNT entries.
  void (*count_bins)(const float *values, size_t count, uint32_t *bins);
  // Adds the finite values of rows to their columns, from the first row to the last. Rows start `stride` values apart.
  // `all_finite` is a promise that saves time.
  void (*add_rows)(const float *values, size_t rows, size_t width, size_t stride, bool all_finite,
                   QfColumnTotals columns);
} QfScanKernels;

extern const QfScanKernels qf_scalar_scan;
extern const QfScanKernels qf_avx2_scan;  // Only on x86-64.

// The fastest that this CPU runs.
const QfScanKernels *qf_scan_kernels(void);

static inline QfColumnTotals qf_columns_from(QfColumnTotals columns, size_t first) {
  return (QfColumnTotals){columns.min + first, columns.max + first, columns.sum + first,
                          columns.sum_of_squares + first};
}

#endif
