// Lowers the arithmetic on two tensors.
#include <math.h>
#include <string.h>

#include "ir/tensors.h"
#include "lowering/arithmetic.h"
#include "lowering/families.h"
#include "lowering/short_sum.h"

typedef struct {
  QfOperand operands[2];
  QfExtents shape;
  QfBounds bounds;
} Binary;

// Floats, and integers with no scale.
static bool is_plain(const QfLowering *l) {
  return l->format.is_float || (l->format.is_signed && !l->format.is_quantized);
}

static QfStatus read_binary(QfLowering *l, Binary *binary) {
  for (int i = 0; i < 2; i++)
    QF_TRY((is_plain(l) ? qf_read_like_result : qf_read_activation)(l, i, QF_ANY_RANK, &binary->operands[i]));
  QF_TRY(qf_broadcast_extents(&binary->operands[0].shape, &binary->operands[1].shape, &binary->shape));
  if (l->format.is_float || !is_plain(l)) return qf_read_fused_bounds(l, &binary->bounds);
  bool has_activation = strcmp(qf_as_string(qf_attr(l->op, "fused_activation_function"), "NONE"), "NONE") != 0;
  return has_activation ? qf_error("it has a fused activation on plain integers") : QF_OK;
}

typedef MlirValue Combine(const QfBuilder *b, const char *name, MlirValue left, MlirValue right);

// Combines the elements as they are stored.
static QfStatus lower_stored(QfLowering *l, Combine *combine, const char *name) {
  Binary binary;
  QF_TRY(read_binary(l, &binary));
  QfLoop loop = qf_loop_begin(l->b, &binary.shape);
  MlirValue left = qf_loop_read(&loop, binary.operands[0].value);
  MlirValue result = combine(&loop.body, name, left, qf_loop_read(&loop, binary.operands[1].value));
  l->result =
      qf_loop_end(&loop, l->format.is_float ? qf_saturate(&loop.body, result, binary.bounds, &l->format) : result);
  return QF_OK;
}

static QfStatus lower_plain(QfLowering *l, const char *of_floats, const char *of_integers) {
  return lower_stored(l, qf_arith, l->format.is_float ? of_floats : of_integers);
}

// In a file the option is on by default, but off if the op has no options at all. The converter's IR, which has no
// `qf.` attributes, always means off.
static bool allows_shifting(MlirOperation op) {
  return qf_as_bool(qf_attr(op, "qf.pot_scale_int16"), qf_has_attr(op, QF_TENSORS) && !qf_has_attr(op, "qf.options"));
}

// Whether the runtime takes its old int16 kernel, which only shifts one operand right.
static bool find_shifts(QfLowering *l, const Binary *binary, int shifts[2]) {
  int target = 0, source = 0;
  if (l->format.bits != 16 || !allows_shifting(l->op) || !qf_is_power_of_two(l->format.scale, &target)) return false;
  for (int i = 0; i < 2; i++) {
    if (!qf_is_power_of_two(binary->operands[i].format.scale, &source) || source > target) return false;
    shifts[i] = QF_MIN(target - source, 31);
  }
  return !shifts[0] || !shifts[1];
}

static MlirValue combine_by_shifting(QfLoop *loop, const Binary *binary, const char *name, const int shifts[2]) {
  MlirValue terms[2];
  for (int i = 0; i < 2; i++)
    terms[i] = qf_shift_ties_away(&loop->body, qf_loop_centered(loop, &binary->operands[i], 64), shifts[i]);
  return qf_arith(&loop->body, name, terms[0], terms[1]);
}

static double common_scale(const Binary *binary) {
  return 2.0 * fmaxf(binary->operands[0].format.scale, binary->operands[1].format.scale);
}

// Both operands go to a common scale, with room below the point.
static MlirValue combine_in_common(QfLoop *loop, const Binary *binary, const char *name, int headroom) {
  const QfBuilder *b = &loop->body;
  MlirValue terms[2];
  for (int i = 0; i < 2; i++) {
    const QfOperand *operand = &binary->operands[i];
    terms[i] = qf_rescale(b, qf_arith_by(b, "shli", qf_loop_centered(loop, operand, 64), headroom),
                          operand->format.scale / common_scale(binary));
  }
  return qf_arith(b, name, terms[0], terms[1]);
}

static int headroom_of(const QfFormat *result) { return result->bits == 16 ? 15 : 20; }

static double to_result(const Binary *binary, const QfFormat *result) {
  return common_scale(binary) / ldexp(result->scale, headroom_of(result));
}

static bool find_short_sum(const Binary *binary, const QfFormat *result, int sign, QfShortSum *out_sum) {
  if (result->bits != 8) return false;
  QfLongSum sum = {.to_result = qf_double_rounding(qf_q31_of(to_result(binary, result)))};
  for (int i = 0; i < 2; i++) {
    const QfFormat *format = &binary->operands[i].format;
    QfMultiplier to_common = qf_double_rounding(qf_q31_of(format->scale / common_scale(binary)));
    for (int64_t j = 0; j < 256; j++)
      sum.terms[i][j] = (i ? sign : 1) * qf_multiplier_apply(to_common, (format->min + j - format->zero_point) *
                                                                            (1 << headroom_of(result)));
    sum.slopes[i] = (i ? sign : 1) * (double)format->scale / result->scale;
  }
  return qf_find_short_sum(&sum, result, binary->bounds, out_sum);
}

// Gives the stored result, before it is clamped.
static MlirValue combine_shortly(QfLoop *loop, const Binary *binary, const QfShortSum *sum) {
  const QfBuilder *b = &loop->body;
  MlirValue terms[2];
  for (int i = 0; i < 2; i++) {
    const QfOperand *operand = &binary->operands[i];
    terms[i] = qf_arith_by(b, "muli", qf_resize(b, qf_loop_read(loop, operand->value), operand->format.is_signed, 32),
                           sum->factors[i]);
  }
  return qf_arith_by(b, "shrsi", qf_offset(b, qf_arith(b, "addi", terms[0], terms[1]), sum->offset), sum->shift);
}

static MlirValue combine_as_kernel(QfLowering *l, QfLoop *loop, const Binary *binary, const char *name) {
  int shifts[2];
  if (find_shifts(l, binary, shifts)) return combine_by_shifting(loop, binary, name, shifts);
  return qf_rescale(&loop->body, combine_in_common(loop, binary, name, headroom_of(&l->format)),
                    to_result(binary, &l->format));
}

// `sign` is that of the second operand.
static QfStatus lower_sum(QfLowering *l, int sign) {
  Binary binary;
  QfShortSum sum;
  QF_TRY(read_binary(l, &binary));
  QfLoop loop = qf_loop_begin(l->b, &binary.shape);
  MlirValue stored = find_short_sum(&binary, &l->format, sign, &sum)
                         ? combine_shortly(&loop, &binary, &sum)
                         : qf_offset(&loop.body, combine_as_kernel(l, &loop, &binary, sign > 0 ? "addi" : "subi"),
                                     l->format.zero_point);
  l->result = qf_loop_end(&loop, qf_saturate(&loop.body, stored, binary.bounds, &l->format));
  return QF_OK;
}

QfStatus qf_lower_add(QfLowering *l) { return is_plain(l) ? lower_plain(l, "addf", "addi") : lower_sum(l, 1); }

QfStatus qf_lower_sub(QfLowering *l) { return is_plain(l) ? lower_plain(l, "subf", "subi") : lower_sum(l, -1); }

QfStatus qf_lower_mul(QfLowering *l) {
  if (is_plain(l)) return lower_plain(l, "mulf", "muli");
  Binary binary;
  QF_TRY(read_binary(l, &binary));
  const QfOperand *left = &binary.operands[0], *right = &binary.operands[1];
  float multiplier = left->format.scale * right->format.scale / l->format.scale;
  QfLoop loop = qf_loop_begin(l->b, &binary.shape);
  MlirValue factor = qf_loop_centered(&loop, left, 64);
  MlirValue product = qf_arith(&loop.body, "muli", factor, qf_loop_centered(&loop, right, 64));
  l->result =
      qf_loop_end(&loop, qf_store(&loop.body, qf_rescale(&loop.body, product, multiplier), binary.bounds, &l->format));
  return QF_OK;
}

// Like the kernels, these two take no notice of scales.
QfStatus qf_lower_maximum(QfLowering *l) { return lower_plain(l, "maximumf", l->format.is_signed ? "maxsi" : "maxui"); }

QfStatus qf_lower_minimum(QfLowering *l) { return lower_plain(l, "minimumf", l->format.is_signed ? "minsi" : "minui"); }

QfStatus qf_lower_div(QfLowering *l) {
  return l->format.is_float ? lower_stored(l, qf_arith, "divf") : qf_error("only its float form is lowered");
}

static MlirValue emit_named(const QfBuilder *b, const char *name, MlirValue left, MlirValue right) {
  return qf_emit(b, name, (MlirValue[]){left, right}, 2, mlirValueGetType(left));
}

QfStatus qf_lower_pow(QfLowering *l) {
  return l->format.is_float ? lower_stored(l, emit_named, "math.powf") : qf_error("only its float form is lowered");
}

static MlirValue emit_squared(const QfBuilder *b, const char *name, MlirValue left, MlirValue right) {
  MlirValue result = qf_arith(b, name, left, right);
  return qf_arith(b, "mulf", result, result);
}

QfStatus qf_lower_squared_difference(QfLowering *l) {
  if (l->format.is_float) return lower_stored(l, emit_squared, "subf");
  if (!l->format.is_quantized || l->format.bits != 8) return qf_error("only its float and 8-bit forms are lowered");
  enum { HEADROOM = 7 };
  Binary binary;
  QF_TRY(read_binary(l, &binary));
  QfLoop loop = qf_loop_begin(l->b, &binary.shape);
  MlirValue difference = combine_in_common(&loop, &binary, "subi", HEADROOM);
  double multiplier = common_scale(&binary) * common_scale(&binary) / ldexp(l->format.scale, 2 * HEADROOM);
  MlirValue steps = qf_rescale(&loop.body, qf_arith(&loop.body, "muli", difference, difference), multiplier);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, binary.bounds, &l->format));
  return QF_OK;
}
