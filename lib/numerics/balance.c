// Balances a row: its kernels in the vector kernels, and then the row with one more move in some of them.
#include "numerics/balance.h"

#include <stdlib.h>

#include "numerics/kernels.h"

// Of the weights of a kernel that can move in the direction, moves the one that is nearest to a tie.
static bool move_one(const QfKernelColumns *columns, size_t column, int direction, int8_t *out) {
  int32_t farthest = 0;
  int8_t *chosen = NULL;
  for (size_t tap = 0, at = column; tap < columns->taps; tap++, at += columns->stride) {
    int32_t miss = direction * (qf_fine_steps(columns, columns->values[at], columns->inverse) - out[at] * QF_FINE_STEP);
    if (miss <= farthest || out[at] == (direction > 0 ? columns->max : columns->min)) continue;
    farthest = miss;
    chosen = &out[at];
  }
  if (chosen) *chosen = (int8_t)(*chosen + direction);
  return chosen;
}

// `total` is the miss of the row so far. Returns it with these columns' share.
static int64_t cancel_over_row(const QfKernelTable *kernels, const QfKernelColumns *columns, int32_t *misses,
                               int64_t total, int8_t *out) {
  for (size_t i = 0; i < columns->count; i++) total += misses[i];
  int direction = total < 0 ? -1 : 1;
  while (direction * total > QF_FINE_STEP / 2) {
    size_t column = kernels->farthest(misses, columns->count, direction);
    if (column == columns->count) break;
    misses[column] = 0;
    if (move_one(columns, column, direction, out)) total -= (int64_t)direction * QF_FINE_STEP;
  }
  return total;
}

static float fine_inverse(double scale) { return (float)(QF_FINE_STEP / scale); }

void qf_balance_row(QfBalance balance, QfRowLevels levels, const float *values, int8_t *out) {
  const QfKernelTable *kernels = qf_kernels();
  int32_t misses[QF_MOST_KERNEL_COLUMNS];
  float inverses[QF_MOST_KERNEL_COLUMNS];
  QfKernelColumns columns = {.taps = balance.taps,
                             .stride = balance.width,
                             .inverse = fine_inverse(levels.scales[0]),
                             .inverses = levels.by_column ? inverses : NULL,
                             .min = levels.min,
                             .max = levels.max};
  int64_t total = 0;
  for (size_t first = 0; first < balance.width; first += columns.count) {
    size_t left = balance.width - first;
    columns.values = values + first;
    columns.count = left < QF_MOST_KERNEL_COLUMNS ? left : QF_MOST_KERNEL_COLUMNS;
    for (size_t i = 0; levels.by_column && i < columns.count; i++) inverses[i] = fine_inverse(levels.scales[first + i]);
    kernels->balance_kernels(&columns, out + first, misses);
    if (balance.over_row) total = cancel_over_row(kernels, &columns, misses, total, out + first);
  }
}
