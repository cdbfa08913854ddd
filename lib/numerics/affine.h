// The scale and zero point with which integers cover an interval of real numbers.
#ifndef QF_NUMERICS_AFFINE_H
#define QF_NUMERICS_AFFINE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  double min, max;
} QfInterval;

// Holds nothing, and so adds nothing to a hull.
#define QF_NO_INTERVAL ((QfInterval){INFINITY, -INFINITY})
#define QF_WHOLE_LINE ((QfInterval){-INFINITY, INFINITY})

static inline bool qf_interval_is_empty(QfInterval x) { return !(x.min <= x.max); }
static inline double qf_interval_magnitude(QfInterval x) { return fmax(fabs(x.min), fabs(x.max)); }
static inline QfInterval qf_interval_hull(QfInterval a, QfInterval b) {
  return (QfInterval){fmin(a.min, b.min), fmax(a.max, b.max)};
}
static inline QfInterval qf_interval_times(QfInterval x, double factor) {
  if (qf_interval_is_empty(x)) return x;
  return (QfInterval){fmin(x.min * factor, x.max * factor), fmax(x.min * factor, x.max * factor)};
}
// What is left of `x` when its values are clamped to `limits`.
static inline QfInterval qf_interval_clamp(QfInterval x, QfInterval limits) {
  return (QfInterval){fmin(fmax(x.min, limits.min), limits.max), fmax(fmin(x.max, limits.max), limits.min)};
}

// A signed integer q of `bits` bits stands for (q - zero_point) * scale. With 0 bits, the value is not quantized.
typedef struct {
  unsigned bits;
  double scale;  // Always a float32's value, as in the file.
  int64_t zero_point;
} QfAffine;

static inline bool qf_affine_equal(QfAffine a, QfAffine b) {
  return a.bits == b.bits && a.scale == b.scale && a.zero_point == b.zero_point;
}

// The distance between neighbouring integers when they cover `range` and zero; 0 if the range holds nothing else.
// 8 bits use a zero point. 16 bits are symmetric, because LiteRT's kernels demand it.
double qf_affine_step(QfInterval range, unsigned bits);

// Covers `range` and zero, with a scale of at least `min_scale`. A range that holds only zero is taken to reach 1.
QfAffine qf_affine_covering(QfInterval range, unsigned bits, double min_scale);

// As above with a zero point of 0, so that the lowest integer is not needed.
QfAffine qf_affine_symmetric(QfInterval range, unsigned bits, double min_scale);

// From the lowest integer's value to the highest one's.
QfInterval qf_affine_range(QfAffine affine);

#endif
