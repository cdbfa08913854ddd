// Balanced rounding: chooses between each weight's two nearest integers so that the errors of related weights cancel.
//
// Neighbouring pixels are alike, and rectified activations are all positive. So the sum of the errors of a kernel, or
// of a row, reaches a result more strongly than each error does. The idea is SQuant's (Guo et al., 2022).
#ifndef QF_NUMERICS_BALANCE_H
#define QF_NUMERICS_BALANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A tensor as rows of `taps` by `width` weights. A kernel is one column of a row: its weights meet one input channel.
typedef struct {
  size_t taps;  // Up to QF_MOST_BALANCED_TAPS; 0 for rounding to the nearest.
  size_t width;
  bool over_row;  // After each kernel's errors, those of the whole row cancel too. It then has one scale.
} QfBalance;

enum { QF_MOST_BALANCED_TAPS = 1024 };

static inline size_t qf_balanced_row_size(QfBalance balance) { return balance.taps * balance.width; }

typedef struct {
  const double *scales;
  bool by_column;  // There is one for each column, and not one in all.
  int min, max;    // Within int8.
} QfRowLevels;

// Rounds one row, to a level a byte. Each sum ends within half a step of zero, unless clipping prevents it. A weight
// that lies on a level, as zero does, stays there.
void qf_balance_row(QfBalance balance, QfRowLevels levels, const float *values, int8_t *out);

#endif
