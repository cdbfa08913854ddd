// The tables that LiteRT's kernels fill when they are prepared, and the look-ups in them.
#ifndef QF_LOWERING_TABLES_H
#define QF_LOWERING_TABLES_H

#include "lowering/lowering.h"

// A real function as a kernel tabulates it.
typedef struct {
  double (*at)(double x);
  bool is_float64;  // Otherwise every step rounds to float32.
  // If set, the result for an input that is not positive is this end of the result's range: -1 or 1.
  int end_for_non_positive;
} QfTabulated;

// Applies the function to an 8-bit operand by a table of 256 entries, or to a 16-bit one by interpolating among 513.
MlirValue qf_map_by_table(const QfBuilder *b, const QfOperand *x, const QfFormat *result, QfTabulated function);

// The constant for `qf_interpolate`.
MlirValue qf_interpolation_table(const QfBuilder *b, QfTabulated function, double input_scale, int64_t input_zero_point,
                                 double result_scale);
// `stored` is an i32 that holds an int16, and so is the result.
MlirValue qf_interpolate(QfLoop *loop, MlirValue table, MlirValue stored);

// The int16 kernels of logistic and of tanh, which share a table.
MlirValue qf_map_by_sigmoid(const QfBuilder *outer, const QfOperand *x, bool is_tanh);

#endif
