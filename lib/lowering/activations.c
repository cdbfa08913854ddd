// Lowers the activations that are made of straight lines, and hard swish.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

static QfStatus lower_clamp(QfLowering *l, float low, float high) {
  QfOperand x;
  QF_TRY(qf_read_number(l, 0, QF_ANY_RANK, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  MlirValue steps = qf_loop_centered(&loop, &x, 64);
  if (!l->format.is_float) steps = qf_rescale(&loop.body, steps, x.format.scale / l->format.scale);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, qf_bounds_of(&l->format, low, high), &l->format));
  return QF_OK;
}

QfStatus qf_lower_relu(QfLowering *l) { return lower_clamp(l, 0, INFINITY); }

QfStatus qf_lower_relu6(QfLowering *l) { return lower_clamp(l, 0, 6); }

QfStatus qf_lower_relu_n1_to_1(QfLowering *l) { return lower_clamp(l, -1, 1); }

QfStatus qf_lower_relu_0_to_1(QfLowering *l) { return lower_clamp(l, 0, 1); }

// Ends the loop with `below` for a negative input, and with the input itself otherwise.
static void finish_sloped(QfLowering *l, QfLoop *loop, const QfOperand *x, MlirValue centered, MlirValue below) {
  const QfBuilder *b = &loop->body;
  MlirValue above = l->format.is_float ? centered : qf_rescale(b, centered, x->format.scale / l->format.scale);
  MlirValue steps = qf_select(b, qf_is_negative(b, centered), below, above);
  l->result = qf_loop_end(loop, qf_store(b, steps, qf_whole_range(&l->format), &l->format));
}

static MlirValue leak(const QfBuilder *b, const QfLowering *l, const QfOperand *x, MlirValue centered, float alpha) {
  if (l->format.is_float) return qf_float_by(b, "mulf", centered, alpha);
  MlirValue steps = qf_rescale(b, centered, x->format.scale * fabsf(alpha) / l->format.scale);
  return alpha < 0 ? qf_arith_by(b, "muli", steps, -1) : steps;  // After rounding, as the kernel does.
}

QfStatus qf_lower_leaky_relu(QfLowering *l) {
  QfOperand x;
  float alpha;
  QF_TRY(qf_read_number(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_float(l, "alpha", &alpha));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  MlirValue centered = qf_loop_centered(&loop, &x, 64);
  finish_sloped(l, &loop, &x, centered, leak(&loop.body, l, &x, centered, alpha));
  return QF_OK;
}

QfStatus qf_lower_prelu(QfLowering *l) {
  QfOperand x, slopes;
  QfExtents shape;
  QF_TRY(qf_read_number(l, 0, QF_ANY_RANK, &x));
  QF_TRY(l->format.is_float ? qf_read_number(l, 1, QF_ANY_RANK, &slopes) : qf_read_operand(l, 1, QF_ANY_RANK, &slopes));
  if (!l->format.is_float) QF_TRY(qf_check_activation(&slopes.format, "operand 1"));
  QF_TRY(qf_broadcast_extents(&x.shape, &slopes.shape, &shape));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue centered = qf_loop_centered(&loop, &x, 64);
  MlirValue below =
      qf_arith(&loop.body, l->format.is_float ? "mulf" : "muli", centered, qf_loop_centered(&loop, &slopes, 64));
  if (!l->format.is_float)
    below = qf_rescale(&loop.body, below, x.format.scale * slopes.format.scale / l->format.scale);
  finish_sloped(l, &loop, &x, centered, below);
  return QF_OK;
}

static MlirValue hard_swish(const QfBuilder *b, MlirValue x) {
  MlirValue gate = qf_clamp_float(b, qf_float_by(b, "addf", x, 3), 0, 6);
  return qf_float_by(b, "divf", qf_arith(b, "mulf", x, gate), 6);
}

static int64_t saturated_int16(int64_t value) { return QF_MIN(QF_MAX(value, INT16_MIN), INT16_MAX); }

// By the top 15 bits of the significand, without the exponent.
static int64_t short_product(int64_t value, QfQ31 q31) {
  return qf_multiplier_apply(qf_short_rounding((QfQ31){q31.significand, 0}), value);
}

// The kernel works in 16 bits: the input, times a gate from 0 to 1.
static int64_t fixed_hard_swish(int64_t steps, QfQ31 to_gate, QfQ31 to_result) {
  int64_t fine = steps * 128, gate;
  if (to_gate.exponent > 0)
    gate = saturated_int16(2 * short_product(saturated_int16(fine * (1 << QF_MIN(to_gate.exponent - 1, 16))), to_gate));
  else
    gate = qf_halve(short_product(fine, to_gate), -to_gate.exponent);
  return qf_halve(((gate + 32768) >> 1) * short_product(fine, to_result) / 32768, -to_result.exponent);
}

QfStatus qf_lower_hard_swish(QfLowering *l) {
  if (l->format.is_float) return qf_lower_float_function(l, hard_swish);
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  if (l->format.bits != 8) return qf_error("the runtime has no 16-bit form");
  float fine = x.format.scale / 128;
  QfQ31 to_gate = qf_q31_of(fine / (3.0F / 32768)), to_result = qf_q31_of(fine / l->format.scale);
  if (to_result.exponent > 0) return qf_error("the result's scale is too small for the runtime's kernel");
  int64_t table[256];
  for (int i = 0; i < 256; i++) {
    int64_t stored =
        fixed_hard_swish(x.format.min + i - x.format.zero_point, to_gate, to_result) + l->format.zero_point;
    table[i] = QF_MIN(QF_MAX(stored, l->format.min), l->format.max);
  }
  l->result = qf_map_bytes(l->b, &x, table);
  return QF_OK;
}
