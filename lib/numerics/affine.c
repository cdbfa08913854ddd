// The scale and zero point with which integers cover an interval of real numbers.
#include "numerics/affine.h"

// Kernels multiply two or three scales in float32, and the product must stay a normal number.
#define SMALLEST_SCALE 0x1p-40

static double highest_level(unsigned bits) { return ldexp(1, (int)bits - 1) - 1; }

static QfInterval with_zero(QfInterval range) { return qf_interval_hull(range, (QfInterval){0, 0}); }

static QfInterval with_width(QfInterval range) {
  range = with_zero(range);
  return range.min == range.max ? (QfInterval){0, 1} : range;
}

static double stored_scale(double step, double min_scale) { return (float)fmax(fmax(step, min_scale), SMALLEST_SCALE); }

double qf_affine_step(QfInterval range, unsigned bits) {
  range = with_zero(range);
  return bits > 8 ? qf_interval_magnitude(range) / highest_level(bits) : (range.max - range.min) / 255;
}

QfAffine qf_affine_covering(QfInterval range, unsigned bits, double min_scale) {
  if (bits > 8) return qf_affine_symmetric(range, bits, min_scale);
  range = with_width(range);
  double levels_below_zero = 255 * -range.min / (range.max - range.min);
  return (QfAffine){bits, stored_scale(qf_affine_step(range, bits), min_scale), -128 + lround(levels_below_zero)};
}

QfAffine qf_affine_symmetric(QfInterval range, unsigned bits, double min_scale) {
  return (QfAffine){bits, stored_scale(qf_interval_magnitude(with_width(range)) / highest_level(bits), min_scale), 0};
}

QfInterval qf_affine_range(QfAffine affine) {
  double highest = highest_level(affine.bits), zero = (double)affine.zero_point;
  return (QfInterval){(-highest - 1 - zero) * affine.scale, (highest - zero) * affine.scale};
}
