// Lowers add, sub and mul.
#include <math.h>

#include "ir/tensors.h"
#include "lowering/arithmetic.h"
#include "lowering/families.h"

typedef struct {
  QfOperand operands[2];
  QfExtents shape;
  QfBounds bounds;
} Binary;

static QfStatus read_binary(QfLowering *l, Binary *binary) {
  for (int i = 0; i < 2; i++) QF_TRY(qf_read_activation(l, i, QF_ANY_RANK, &binary->operands[i]));
  QF_TRY(qf_broadcast_extents(&binary->operands[0].shape, &binary->operands[1].shape, &binary->shape));
  return qf_read_fused_bounds(l, &binary->bounds);
}

// With the runtime's tolerance.
static bool is_power_of_two(float scale, int *out_exponent) {
  *out_exponent = (int)lroundf(log2f(scale));
  return fabsf(log2f(scale) - (float)*out_exponent) < 1e-3F;
}

// In a file the option is on by default, but off if the op has no options at all. The converter's IR, which has no
// `qf.` attributes, always means off.
static bool allows_shifting(MlirOperation op) {
  return qf_as_bool(qf_attr(op, "qf.pot_scale_int16"), qf_has_attr(op, QF_TENSORS) && !qf_has_attr(op, "qf.options"));
}

// Whether the runtime takes its old int16 kernel, which only shifts one operand right.
static bool find_shifts(QfLowering *l, const Binary *binary, int shifts[2]) {
  int target = 0, source = 0;
  if (l->format.bits != 16 || !allows_shifting(l->op) || !is_power_of_two(l->format.scale, &target)) return false;
  for (int i = 0; i < 2; i++) {
    if (!is_power_of_two(binary->operands[i].format.scale, &source) || source > target) return false;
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

// Both operands go to a common scale, with room below the point, and the sum to the result's.
static MlirValue combine_by_rescaling(QfLoop *loop, const Binary *binary, const char *name, const QfFormat *result) {
  const QfBuilder *b = &loop->body;
  int headroom = result->bits == 16 ? 15 : 20;
  double common = 2.0 * fmaxf(binary->operands[0].format.scale, binary->operands[1].format.scale);
  MlirValue terms[2];
  for (int i = 0; i < 2; i++) {
    const QfOperand *operand = &binary->operands[i];
    terms[i] = qf_rescale(b, qf_arith_by(b, "shli", qf_loop_centered(loop, operand, 64), headroom),
                          operand->format.scale / common);
  }
  return qf_rescale(b, qf_arith(b, name, terms[0], terms[1]), common / ldexp(result->scale, headroom));
}

static QfStatus lower_sum(QfLowering *l, const char *name) {
  Binary binary;
  QF_TRY(read_binary(l, &binary));
  int shifts[2];
  QfLoop loop = qf_loop_begin(l->b, &binary.shape);
  MlirValue steps = find_shifts(l, &binary, shifts) ? combine_by_shifting(&loop, &binary, name, shifts)
                                                    : combine_by_rescaling(&loop, &binary, name, &l->format);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, binary.bounds, &l->format));
  return QF_OK;
}

QfStatus qf_lower_add(QfLowering *l) { return lower_sum(l, "addi"); }

QfStatus qf_lower_sub(QfLowering *l) { return lower_sum(l, "subi"); }

QfStatus qf_lower_mul(QfLowering *l) {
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
