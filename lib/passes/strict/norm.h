// A layer, RMS, group, instance or L2 norm, however it is spelled:
//   result = factor * c / sqrt(mean(c^2) + epsilon) * gain + shift,
// where c is a row of the input, less its mean if the norm centres it.
#ifndef QF_PASSES_STRICT_NORM_H
#define QF_PASSES_STRICT_NORM_H

#include "passes/accuracy/network.h"
#include "passes/strict/stretch.h"

typedef struct {
  MlirValue input;
  int64_t length;  // Of a row; -1 if it is dynamic.
  unsigned axes;   // Of a row. None has the size 1.
  bool centres, subtracts_shift;
  bool is_epsilon_close;  // The model guards its division in another way, which `epsilon` only comes close to.
  double factor, epsilon;
  MlirValue gain, shift;  // Either may be null. They broadcast to the input's shape.
  MlirValue result;       // It may have another shape than the input, and a fused activation.
  // The norm is known by its square root, which is (root_unit * (mean(c^2) + inner_epsilon)) ^ root_exponent.
  MlirValue root;
  double root_unit, root_exponent, inner_epsilon;
  bool is_one_op;  // Then its result stands for the root, whose own values are a part.
} QfNorm;

// find_norm.c
// False unless the op is the square root of a norm, or a whole norm.
bool qf_norm_at(MlirOperation op, QfNorm *out_norm);

// norm_variances.c
QfTensorKey qf_norm_key(const QfNetwork *network, const QfNorm *norm, QfPart part);
// With epsilon, of the rows whose variance is at least `floor`.
QfInterval qf_norm_variances(const QfNetwork *network, const QfNorm *norm, double floor);
// The least deviation of a row that is more than padding.
double qf_quietest_row(const QfNetwork *network, const QfNorm *norm);

// build_norm.c
// Whether the new form has this value, and the model has no tensor for it. Statistics hold it as a part of the root.
bool qf_norm_has_part(const QfNorm *norm, QfPart part);
// Builds those values before the norm's result, for calibration. The others become null.
void qf_build_norm_parts(QfArena *arena, const QfNorm *norm, MlirValue out_parts[QF_PART_COUNT]);

// What the samples showed of a norm.
typedef struct {
  QfMeasured parts[QF_PART_COUNT];
  double reach;         // The largest magnitude of c.
  double normal_reach;  // And of c / sqrt(variance).
  QfInterval variance;  // With epsilon.
} QfNormRanges;

// Builds the form for integers of this width, and returns what stands for the result.
MlirValue qf_build_integer_norm(QfReplacement *r, const QfNorm *norm, const QfNormRanges *ranges, unsigned bits,
                                MlirValue out_parts[QF_PART_COUNT]);

#endif
