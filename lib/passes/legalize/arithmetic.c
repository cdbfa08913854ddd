// Other forms of the ops that compute element by element. A new value's range follows from those of its operands.
#include "ops/formula.h"
#include "passes/legalize/replacement.h"
#include "targets/target.h"

// Past this magnitude, a GELU is 0 or its operand, to a part in 50,000.
#define GELU_GATE_END 4.0
// The least operand then lies a whole segment up the table of LiteRT's int16 RSQRT, even with headroom.
#define MAX_ROOT_SPREAD 128.0

enum { MAX_RECIPROCALS = 1 << 20 };

static QfInterval range_of(MlirValue value) { return qf_measured_of(value).range; }

// `a` has the result's shape.
static MlirValue emit_binary(QfReplacement *r, const char *name, MlirValue a, MlirValue b, QfInterval range) {
  QfOpSpec spec = {.name = name, .operands = QF_VALUES(a, b)};
  return qf_emit_op(r, spec, r->type, qf_within(range.min, range.max));
}

static MlirValue without_activation(const QfReplacement *r, MlirValue value) {
  qf_set_attr(qf_emitted_op(value), "fused_activation_function", qf_no_activation(r).attribute);
  return value;
}

static MlirValue emit_sum(QfReplacement *r, MlirValue a, MlirValue b) {
  QfInterval x = range_of(a), y = range_of(b);
  return without_activation(r, emit_binary(r, "tfl.add", a, b, (QfInterval){x.min + y.min, x.max + y.max}));
}

static MlirValue emit_product(QfReplacement *r, MlirValue a, MlirValue b) {
  QfInterval x = range_of(a), y = range_of(b);
  QfInterval range = {fmin(fmin(x.min * y.min, x.min * y.max), fmin(x.max * y.min, x.max * y.max)),
                      fmax(fmax(x.min * y.min, x.min * y.max), fmax(x.max * y.min, x.max * y.max))};
  if (mlirValueEqual(a, b)) range.min = 0;
  return without_activation(r, emit_binary(r, "tfl.mul", a, b, range));
}

// A product whose readers cannot tell values beyond `limit` apart, so that its range need not hold them.
static MlirValue emit_saturating(QfReplacement *r, MlirValue a, MlirValue b, double limit) {
  MlirValue product = emit_product(r, a, b);
  QfInterval range = range_of(product);
  if (r->bits == 8)
    limit = fmax(limit, qf_interval_magnitude(range) / qf_scale_limits(&qf_target_litert)->max_overshoot);
  range = qf_interval_clamp(range, (QfInterval){-limit, limit});
  if (qf_is_stats_op(qf_producer(product))) qf_stats_op_write(qf_producer(product), qf_within(range.min, range.max));
  return product;
}

static MlirValue emit_unary(QfReplacement *r, const char *name, MlirValue value, QfMeasured measured) {
  return qf_emit_op(r, (QfOpSpec){.name = name, .operands = QF_VALUES(value)}, r->type, measured);
}

// Null unless the op takes float32 of its result's rank.
static MlirValue real_input(const QfReplacement *r) {
  MlirValue x = qf_old_operand(r, 0);
  return qf_is_f32(x) && qf_is_f32(qf_result(r->op, 0)) && qf_type_of(x).rank == r->type.rank ? x : (MlirValue){0};
}

static MlirValue clamp_below_one(QfReplacement *r, float least) {
  MlirValue x = real_input(r);
  if (!x.ptr) return x;
  MlirValue raised = emit_binary(r, "tfl.maximum", x, qf_emit_scalar(r, least), r->measured.range);
  return emit_binary(r, "tfl.minimum", raised, qf_emit_scalar(r, 1), r->measured.range);
}

static MlirValue clamp_from_zero(QfReplacement *r) { return clamp_below_one(r, 0); }
static MlirValue clamp_from_minus_one(QfReplacement *r) { return clamp_below_one(r, -1); }

static MlirValue square_as_product(QfReplacement *r) {
  MlirValue x = real_input(r);
  return x.ptr ? emit_product(r, x, x) : x;
}

static MlirValue negative_as_product(QfReplacement *r) {
  MlirValue x = real_input(r);
  return x.ptr ? emit_product(r, x, qf_emit_scalar(r, -1)) : x;
}

static MlirValue simple_power(QfReplacement *r) {
  MlirValue x = real_input(r);
  QfConstant constant;
  if (!x.ptr || !qf_constant_of(qf_through_stats(qf_old_operand(r, 1)), &constant) || constant.type.count != 1)
    return (MlirValue){0};
  double exponent = qf_constant_float(&constant, 0);
  if (exponent == 2) return emit_product(r, x, x);
  if (fabs(exponent) != 0.5) return (MlirValue){0};
  return emit_unary(r, exponent > 0 ? "tfl.sqrt" : "tfl.rsqrt", x, r->measured);
}

static MlirValue sum_in_pairs(QfReplacement *r) {
  MlirValue sum = real_input(r);
  intptr_t count = mlirOperationGetNumOperands(r->op);
  if (count < 2) return (MlirValue){0};
  for (intptr_t i = 1; i < count && sum.ptr; i++)
    sum = qf_old_operand(r, i).ptr ? emit_sum(r, sum, qf_old_operand(r, i)) : (MlirValue){0};
  return sum;
}

// max(x, 0) + slopes * min(x, 0)
static MlirValue two_halves(QfReplacement *r) {
  MlirValue x = real_input(r), slopes = qf_old_operand(r, 1);
  if (!x.ptr || !qf_is_f32(slopes)) return (MlirValue){0};
  QfInterval range = range_of(x);
  MlirValue upper = emit_unary(r, "tfl.relu", x, qf_within(0, fmax(range.max, 0)));
  MlirValue lower = emit_binary(r, "tfl.minimum", x, qf_emit_scalar(r, 0), (QfInterval){fmin(range.min, 0), 0});
  return emit_sum(r, upper, emit_product(r, lower, slopes));
}

// The approximate form is x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))), and (1 + tanh(u)) / 2 is logistic(2u).
// The exact form is within 0.0005 of it, which is a small part of an integer step, so it serves an op that gets
// integers.
static MlirValue gelu_by_logistic(QfReplacement *r) {
  const double slope = 2 * sqrt(2 / M_PI);
  MlirValue x = real_input(r);
  if (!x.ptr || !(r->bits || qf_as_bool(qf_attr(r->op, "approximate"), false))) return (MlirValue){0};
  MlirValue square = emit_saturating(r, x, x, GELU_GATE_END * GELU_GATE_END);
  MlirValue bend = emit_product(r, square, qf_emit_scalar(r, (float)(slope * 0.044715)));
  MlirValue factor = emit_sum(r, bend, qf_emit_scalar(r, (float)slope));
  MlirValue logits = emit_saturating(r, x, factor, GELU_GATE_END * range_of(factor).max);
  return emit_product(r, x, emit_unary(r, "tfl.logistic", logits, qf_within(0, 1)));
}

static MlirValue gap_then_square(QfReplacement *r) {
  MlirValue a = qf_old_operand(r, 0), b = qf_old_operand(r, 1);
  if (!qf_is_f32(a) || !qf_is_f32(b)) return (MlirValue){0};
  double reach = sqrt(fabs(r->measured.range.max));
  MlirValue gap = without_activation(r, emit_binary(r, "tfl.sub", a, b, (QfInterval){-reach, reach}));
  return emit_product(r, gap, gap);
}

// Null unless the value is positive, and spreads no more than an int16 reciprocal root resolves.
static MlirValue emit_reciprocal_root(QfReplacement *r, MlirValue x) {
  QfInterval range = range_of(x);
  if (r->bits != 16 || !qf_is_f32(x) || !qf_is_stats_op(qf_producer(x)) || !(range.min > 0) ||
      range.max > MAX_ROOT_SPREAD * range.min)
    return (MlirValue){0};
  QfOpSpec spec = {.name = "tfl.rsqrt", .operands = QF_VALUES(x)};
  return qf_emit_op(r, spec, qf_type_of(x), qf_within(1 / sqrt(range.max), 1 / sqrt(range.min)));
}

static MlirValue root_by_reciprocal(QfReplacement *r) {
  MlirValue x = real_input(r), reciprocal = x.ptr ? emit_reciprocal_root(r, x) : x;
  return reciprocal.ptr ? emit_product(r, x, reciprocal) : reciprocal;
}

// Null unless the value is a constant with a normal reciprocal in every place.
static MlirValue emit_reciprocals(QfReplacement *r, MlirValue x) {
  QfConstant constant;
  if (!qf_is_f32(x) || !qf_constant_of(qf_through_stats(x), &constant) || constant.type.count < 1 ||
      constant.type.count > MAX_RECIPROCALS)
    return (MlirValue){0};
  float *reciprocals = QF_NEW(r->arena, float, (size_t)constant.type.count);
  for (int64_t i = 0; i < constant.type.count; i++) {
    reciprocals[i] = (float)(1 / qf_constant_float(&constant, i));
    if (!isnormal(reciprocals[i])) return (MlirValue){0};
  }
  return qf_emit_floats(r, reciprocals, constant.type);
}

// Attention divides by the root of its depth, and a mean over unmasked tokens by their number.
static MlirValue quotient_as_product(QfReplacement *r) {
  QfFormula f = qf_formula_of(r->op);
  if (!f.kind || f.activates || !r->bits) return (MlirValue){0};
  if (f.kind == QF_FORMULA_LINEAR) return emit_product(r, qf_old_operand(r, 0), qf_emit_scalar(r, (float)f.factor));
  MlirValue reciprocals = emit_reciprocals(r, qf_old_operand(r, 1));
  if (reciprocals.ptr) return emit_product(r, qf_old_operand(r, 0), reciprocals);
  MlirValue root = emit_reciprocal_root(r, qf_old_operand(r, 1));
  if (!root.ptr) return root;
  double reach = qf_interval_magnitude(r->measured.range) / range_of(root).min;
  MlirValue half = emit_binary(r, "tfl.mul", qf_old_operand(r, 0), root, (QfInterval){-reach, reach});
  return emit_product(r, without_activation(r, half), root);
}

static MlirValue scale_logits_first(QfReplacement *r) {
  MlirValue x = real_input(r);
  double beta = qf_as_float(qf_attr(r->op, "beta"), 1);
  if (!x.ptr || beta == 1) return (MlirValue){0};
  MlirValue scaled = emit_product(r, x, qf_emit_scalar(r, (float)beta)), value = qf_emit_copy(r, r->type, r->measured);
  mlirOperationSetOperand(qf_emitted_op(value), 0, scaled);
  qf_set_attr(qf_emitted_op(value), "beta", qf_f32_attr(r->builder.context, 1));
  return value;
}

// Neighbouring axes that are averaged become the width of one image, with the others as its height and depth.
static MlirValue mean_over_width(QfReplacement *r) {
  MlirValue x = qf_old_operand(r, 0);
  QfTensorType type = qf_type_of(x), image = {.element = r->type.element, .rank = 4, .shape = {1, 1, 1, 1}};
  int64_t axes[QF_MAX_TENSOR_RANK];
  size_t count;
  if (type.count < 1 || !qf_constant_ints(qf_old_operand(r, 1), axes, QF_COUNT(axes), &count)) return (MlirValue){0};
  unsigned averaged = 0;
  for (size_t i = 0; i < count; i++)
    if (axes[i] >= -type.rank && axes[i] < type.rank) averaged |= 1U << (axes[i] + type.rank) % type.rank;
  for (int axis = 0, part = 1; axis < type.rank; axis++) {
    if (averaged >> axis & 1 && part == 3) return (MlirValue){0};
    part = averaged >> axis & 1 ? 2 : part == 1 ? 1 : 3;
    image.shape[part] *= type.shape[axis];
  }
  if (type.rank == 4 && averaged == 1U << 2 && type.shape[0] == 1) return (MlirValue){0};
  MlirValue rows = qf_emit_reshape(r, x, image.rank, image.shape), width = qf_emit_ints(r, (int64_t[]){2}, 1, 0);
  image.shape[2] = 1;
  QfOpSpec spec = {.name = "tfl.mean",
                   .operands = QF_VALUES(rows, width),
                   .attributes = QF_ATTRS(qf_named("keep_dims", mlirBoolAttrGet(r->builder.context, true)))};
  return qf_emit_reshape(r, qf_emit_op(r, spec, image, r->measured), r->type.rank, r->type.shape);
}

const QfEqualForm qf_arithmetic_forms[] = {
    {"tfl.add_n", sum_in_pairs},
    {"tfl.div", quotient_as_product},
    {"tfl.gelu", gelu_by_logistic},
    {"tfl.mean", mean_over_width},
    {"tfl.neg", negative_as_product},
    {"tfl.pow", simple_power},
    {"tfl.prelu", two_halves},
    {"tfl.relu_0_to_1", clamp_from_zero},
    {"tfl.relu_n1_to_1", clamp_from_minus_one},
    {"tfl.softmax", scale_logits_first},
    {"tfl.sqrt", root_by_reciprocal},
    {"tfl.square", square_as_product},
    {"tfl.squared_difference", gap_then_square},
    {0},
};
