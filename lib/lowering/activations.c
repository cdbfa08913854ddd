// Lowers the ReLUs, which rescale and clamp, and logistic and tanh, which are tables.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

static QfStatus lower_clamp(QfLowering *l, float low, float high) {
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  float multiplier = x.format.scale / l->format.scale;
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  MlirValue steps = qf_rescale(&loop.body, qf_loop_centered(&loop, &x, 64), multiplier);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, qf_bounds_of(&l->format, low, high), &l->format));
  return QF_OK;
}

QfStatus qf_lower_relu(QfLowering *l) { return lower_clamp(l, 0, INFINITY); }

QfStatus qf_lower_relu6(QfLowering *l) { return lower_clamp(l, 0, 6); }

QfStatus qf_lower_relu_n1_to_1(QfLowering *l) { return lower_clamp(l, -1, 1); }

QfStatus qf_lower_relu_0_to_1(QfLowering *l) { return lower_clamp(l, 0, 1); }

QfStatus qf_lower_leaky_relu(QfLowering *l) {
  QfOperand x;
  float alpha;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_float(l, "alpha", &alpha));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  const QfBuilder *b = &loop.body;
  MlirValue centered = qf_loop_centered(&loop, &x, 64);
  MlirValue above = qf_rescale(b, centered, x.format.scale / l->format.scale);
  MlirValue below = qf_rescale(b, centered, x.format.scale * fabsf(alpha) / l->format.scale);
  if (alpha < 0) below = qf_arith_by(b, "muli", below, -1);  // After rounding, as the kernel does.
  MlirValue steps = qf_select(b, qf_is_negative(b, centered), below, above);
  l->result = qf_loop_end(&loop, qf_store(b, steps, (QfBounds){l->format.min, l->format.max}, &l->format));
  return QF_OK;
}

// The runtime fills its table in float32, so this does too.
static QfStatus lower_to_table(QfLowering *l, float (*function)(float)) {
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  const QfFormat *format = &l->format;
  if (format->bits != 8) return qf_error("only its 8-bit form is lowered");
  float inverse = 1 / format->scale;
  int64_t table[256];
  for (int i = 0; i < 256; i++) {
    float real = x.format.scale * (float)(x.format.min + i - x.format.zero_point);
    float stored = roundf(function(real) * inverse) + (float)format->zero_point;
    table[i] = (int64_t)fminf(fmaxf(stored, (float)format->min), (float)format->max);
  }
  l->result = qf_map_bytes(l->b, &x, table);
  return QF_OK;
}

static float logistic(float x) { return 1 / (1 + expf(-x)); }

QfStatus qf_lower_logistic(QfLowering *l) { return lower_to_table(l, logistic); }

QfStatus qf_lower_tanh(QfLowering *l) { return lower_to_table(l, tanhf); }
