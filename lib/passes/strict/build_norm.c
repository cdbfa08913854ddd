// Builds a norm from MEAN, SUB, MUL, ADD and RSQRT, so that no variance rounds to zero.
//
// Loud and quiet rows share a scale, and their variances differ by the square of their sizes. But a norm cancels any
// factor of a row. So a round first multiplies each row by rsqrt(its variance + a floor), which integers can compute
// since the floor bounds the spread. Loud rows come out near 1, and quiet ones keep their ratios. Rounds follow until
// the true norm is within reach. Epsilon takes the same factors, so the result is the same in float.
#include "passes/strict/norm.h"

// Rows may be this much louder or quieter than any sample's before a value of the form saturates.
#define HEADROOM 1.5
// A round leaves variances of at most 1, but for the errors of its own steps.
#define ROUND_CEILING 1.125
// An epsilon below this share of the least variance changes no result by more than a step of int16.
#define NEGLIGIBLE 0x1p-14
// Six rounds span all the variances that int16 rows can have.
enum { MAX_ROUNDS = 6 };

// What the integers of one width can do.
typedef struct {
  double steps;         // From 0 to the end of a range.
  double rough_spread;  // Of a variance whose reciprocal root need only be roughly right,
  double fine_spread;   // and of one where it should be within 0.3%, or for int8 within 3%.
} Precision;

// LiteRT's int16 RSQRT interpolates between 256 points, so it needs two of those, or four, below its least operand.
static const Precision int16_precision = {32767, 128, 64}, int8_precision = {255, 64, 16};

// Rows on their way through the form.
typedef struct {
  MlirValue values;
  double reach;         // Their largest magnitude.
  QfInterval variance;  // With epsilon.
  MlirValue epsilon;    // After their factors; null where it is negligible.
  double largest_epsilon;
} Rows;

static bool changes_values(const QfNorm *norm) {
  return norm->gain.ptr || norm->shift.ptr || qf_formula_behind(norm->result).activates;
}

bool qf_norm_has_part(const QfNorm *norm, QfPart part) {
  if (part == QF_PART_INVERSE_RMS) return norm->is_one_op;
  if (part == QF_PART_ROW_MEAN || part == QF_PART_CENTRED) return norm->centres;
  if (part == QF_PART_NORMALIZED) return norm->gain.ptr || norm->shift.ptr;
  return part == QF_PART_GAINED && norm->gain.ptr && norm->shift.ptr;
}

static MlirValue emit_centred(QfReplacement *r, const QfNorm *norm, const QfNormRanges *ranges, MlirValue *parts) {
  if (!norm->centres) return norm->input;
  MlirValue mean = parts[QF_PART_ROW_MEAN] =
      qf_emit_reduction(r, "tfl.mean", norm->input, norm->axes, ranges->parts[QF_PART_ROW_MEAN]);
  return parts[QF_PART_CENTRED] = qf_emit_arithmetic(r, "tfl.sub", norm->input, mean, ranges->parts[QF_PART_CENTRED]);
}

// rsqrt(mean(rows^2) + addend). `sums` is the range of that sum, and `top` the largest result to provide for.
static MlirValue emit_reciprocal_root(QfReplacement *r, const QfNorm *norm, const Rows *rows, MlirValue addend,
                                      QfInterval sums, double top) {
  MlirValue squares =
      qf_emit_arithmetic(r, "tfl.mul", rows->values, rows->values, qf_exactly(0, rows->reach * rows->reach));
  MlirValue variance = qf_emit_reduction(r, "tfl.mean", squares, norm->axes, qf_exactly(0, rows->variance.max));
  MlirValue sum = qf_emit_arithmetic(r, "tfl.add", variance, addend, qf_exactly(sums.min, sums.max));
  return qf_emit_function(r, "tfl.rsqrt", sum, qf_exactly(1 / sqrt(sums.max), top));
}

// The least variance that a norm of these rows gets right. A square below half a step is lost.
static double least_resolved(const Rows *rows, const Precision *precision) {
  return fmax(rows->variance.max / precision->fine_spread, 4 * rows->reach * rows->reach / precision->steps);
}

static double floor_for(const Rows *rows, const Precision *precision) {
  double floor = fmax(rows->variance.max / precision->rough_spread, rows->reach * rows->reach / precision->steps);
  return fmax(floor, rows->largest_epsilon);
}

// The figures of the rows after a round. None is louder than its normalized form.
static Rows after_round(const Rows *rows, double floor, double normal_reach) {
  return (Rows){.reach = fmin(rows->reach / sqrt(floor), normal_reach),
                .variance = {rows->variance.min / (rows->variance.min + floor), ROUND_CEILING},
                .largest_epsilon = rows->largest_epsilon / floor};
}

static Rows emit_round(QfReplacement *r, const QfNorm *norm, const Rows *rows, double floor, Rows next) {
  double top = 1 / sqrt(floor);
  QfInterval sums = {floor, rows->variance.max + floor};
  MlirValue factor = emit_reciprocal_root(r, norm, rows, qf_emit_scalar(r, (float)floor), sums, top);
  next.values = qf_emit_arithmetic(r, "tfl.mul", rows->values, factor, qf_exactly(-next.reach, next.reach));
  if (!rows->epsilon.ptr) return next;
  MlirValue once = qf_emit_arithmetic(r, "tfl.mul", factor, rows->epsilon, qf_exactly(0, rows->largest_epsilon * top));
  next.epsilon = qf_emit_arithmetic(r, "tfl.mul", once, factor, qf_exactly(0, next.largest_epsilon));
  return next;
}

static Rows emit_rounds(QfReplacement *r, const QfNorm *norm, Rows rows, double normal_reach, const Precision *p) {
  for (int i = 0; i < MAX_ROUNDS; i++) {
    double floor = floor_for(&rows, p), shortfall = least_resolved(&rows, p) / rows.variance.min;
    Rows next = after_round(&rows, floor, normal_reach);
    if (shortfall <= 1 || least_resolved(&next, p) / next.variance.min > shortfall / 2) break;
    rows = emit_round(r, norm, &rows, floor, next);
  }
  return rows;
}

// From the rows to the norm's result, in the input's shape and before any activation.
static MlirValue emit_result(QfReplacement *r, const QfNorm *norm, const Rows *rows, const QfNormRanges *ranges,
                             MlirValue *parts) {
  double top = HEADROOM / sqrt(rows->variance.min);
  // Even a negligible epsilon keeps a row of zeros from NaN, where a runtime computes in float.
  MlirValue epsilon = rows->epsilon.ptr ? rows->epsilon : qf_emit_scalar(r, (float)(NEGLIGIBLE * rows->variance.min));
  MlirValue factor = emit_reciprocal_root(r, norm, rows, epsilon, rows->variance, top);
  if (norm->factor != 1) {
    top *= fabs(norm->factor);
    factor = qf_emit_arithmetic(r, "tfl.mul", factor, qf_emit_scalar(r, (float)norm->factor), qf_exactly(-top, top));
  }
  MlirValue value = qf_emit_arithmetic(r, "tfl.mul", rows->values, factor, ranges->parts[QF_PART_NORMALIZED]);
  parts[QF_PART_NORMALIZED] = value;
  if (norm->gain.ptr)
    value = parts[QF_PART_GAINED] = qf_emit_arithmetic(r, "tfl.mul", value, norm->gain, ranges->parts[QF_PART_GAINED]);
  if (!norm->shift.ptr) return value;
  return qf_emit_arithmetic(r, norm->subtracts_shift ? "tfl.sub" : "tfl.add", value, norm->shift, r->measured);
}

void qf_build_norm_parts(QfArena *arena, const QfNorm *norm, MlirValue out_parts[QF_PART_COUNT]) {
  QfReplacement r = qf_replacement_of(arena, qf_emitted_op(norm->result));
  const QfNormRanges no_ranges = {0};
  MlirValue parts[QF_PART_COUNT] = {0};
  r.is_measured = false;
  Rows rows = {.values = emit_centred(&r, norm, &no_ranges, parts), .variance = {1, 1}};
  if (qf_norm_has_part(norm, QF_PART_NORMALIZED) || norm->is_one_op)
    rows.epsilon = qf_emit_scalar(&r, (float)norm->epsilon);
  if (qf_norm_has_part(norm, QF_PART_NORMALIZED)) emit_result(&r, norm, &rows, &no_ranges, parts);
  if (norm->is_one_op)
    parts[QF_PART_INVERSE_RMS] = emit_reciprocal_root(&r, norm, &rows, rows.epsilon, rows.variance, 1);
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++)
    out_parts[part] = qf_norm_has_part(norm, part) ? parts[part] : (MlirValue){0};
}

// An activation hides a part of the result's range, but no value of a row is more than sqrt(length) deviations.
static double normal_reach_of(const QfNorm *norm, const QfNormRanges *ranges) {
  double bound = norm->length > 0 ? sqrt((double)norm->length) : ranges->reach / sqrt(ranges->variance.min);
  bool is_seen = qf_norm_has_part(norm, QF_PART_NORMALIZED) || !changes_values(norm);
  double seen = qf_interval_magnitude(ranges->parts[QF_PART_NORMALIZED].range) / fabs(norm->factor);
  return is_seen ? fmin(bound, HEADROOM * fmax(seen, 1)) : bound;
}

MlirValue qf_build_integer_norm(QfReplacement *r, const QfNorm *norm, const QfNormRanges *ranges, unsigned bits,
                                MlirValue out_parts[QF_PART_COUNT]) {
  Rows rows = {.values = emit_centred(r, norm, ranges, out_parts),
               .reach = HEADROOM * ranges->reach,
               .variance = {ranges->variance.min, HEADROOM * HEADROOM * ranges->variance.max}};
  if (norm->epsilon > NEGLIGIBLE * rows.variance.min) {
    rows.largest_epsilon = fmin(norm->epsilon, rows.variance.min);
    rows.epsilon = qf_emit_scalar(r, (float)rows.largest_epsilon);
  }
  rows = emit_rounds(r, norm, rows, normal_reach_of(norm, ranges), bits == 16 ? &int16_precision : &int8_precision);
  MlirValue value = emit_result(r, norm, &rows, ranges, out_parts);
  if (qf_formula_behind(norm->result).activates)
    qf_set_attr(qf_emitted_op(value), "fused_activation_function", qf_attr(r->op, "fused_activation_function"));
  if (mlirTypeEqual(mlirValueGetType(value), mlirValueGetType(norm->result))) return value;
  return qf_emit_reshape(r, value, r->type.rank, r->type.shape);
}
