// Lowers quantize, requantize and dequantize.
#include "lowering/arithmetic.h"
#include "lowering/families.h"

static QfStatus check_convention(const QfLowering *l, const QfFormat *format) {
  if (l->options->rounding != QF_ROUND_AS_PYTORCH || format->bits == 8) return QF_OK;
  return qf_error("rounding=pytorch is for 8-bit types only");
}

// LiteRT divides by the scale and sends ties away from zero. PyTorch multiplies by its inverse and sends them to even.
static MlirValue steps_of(QfLowering *l, QfLoop *loop, MlirValue real) {
  const QfFormat *format = &l->format;
  const QfBuilder *b = &loop->body;
  MlirType f32 = mlirValueGetType(real);
  if (l->options->rounding != QF_ROUND_AS_PYTORCH) {
    MlirValue scale = qf_loop_floats(loop, f32, format->scales, format->channels, format->axis);
    return qf_round_float(b, qf_arith(b, "divf", real, scale), QF_TIES_AWAY);
  }
  double *inverses = QF_NEW(l->arena, double, (size_t)format->channels);
  for (int64_t i = 0; i < format->channels; i++) inverses[i] = 1.0F / (float)format->scales[i];
  MlirValue inverse = qf_loop_floats(loop, f32, inverses, format->channels, format->axis);
  return qf_round_float(b, qf_arith(b, "mulf", real, inverse), QF_TIES_TO_EVEN);
}

static QfStatus quantize_floats(QfLowering *l, const QfOperand *x) {
  const QfFormat *format = &l->format;
  QF_TRY(qf_check_quantized(format, "the result"));
  QF_TRY(check_convention(l, format));
  if (!mlirTypeIsAF32(x->format.storage)) return qf_error("operand 0 is neither float32 nor quantized");
  if (format->channels > 1 && (format->axis >= x->shape.rank || x->shape.axes[format->axis].count != format->channels))
    return qf_error("the scales of the result do not fit its shape");
  QfLoop loop = qf_loop_begin(l->b, &x->shape);
  MlirValue steps = steps_of(l, &loop, qf_loop_read(&loop, x->value));
  MlirValue zero_point = qf_loop_ints(&loop, 32, format->zero_points, format->channels, format->axis);
  MlirValue stored = qf_arith(&loop.body, "addi", steps, zero_point);
  l->result = qf_loop_end(&loop, qf_saturate(&loop.body, stored, qf_whole_range(format), format));
  return QF_OK;
}

static QfStatus check_requantized(const QfFormat *format, const char *what) {
  bool is_int32 = format->is_quantized && format->is_signed && format->bits == 32 && format->channels == 1;
  return is_int32 ? QF_OK : qf_check_activation(format, what);
}

static QfStatus requantize(QfLowering *l, const QfOperand *x) {
  QF_TRY(check_requantized(&x->format, "operand 0"));
  QF_TRY(check_requantized(&l->format, "the result"));
  QfLoop loop = qf_loop_begin(l->b, &x->shape);
  MlirValue steps = qf_rescale(&loop.body, qf_loop_centered(&loop, x, 64), (double)x->format.scale / l->format.scale);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, qf_whole_range(&l->format), &l->format));
  return QF_OK;
}

QfStatus qf_lower_quantize(QfLowering *l) {
  if (qf_has_attr(l->op, "qf.fold"))
    return qf_error("it is a weight that is yet to be rounded; run tfl-post-quantize first");
  QfOperand x;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &x));
  return x.format.is_quantized ? requantize(l, &x) : quantize_floats(l, &x);
}

QfStatus qf_lower_dequantize(QfLowering *l) {
  QfOperand x;
  QF_TRY(qf_read_operand(l, 0, QF_ANY_RANK, &x));
  MlirType f32 = l->format.storage;
  if (!mlirTypeIsAF32(f32)) return qf_error("the result is not float32");
  if (mlirTypeIsAF16(x.format.storage)) return qf_lower_cast(l);
  QF_TRY(qf_check_quantized(&x.format, "operand 0"));
  QF_TRY(check_convention(l, &x.format));
  l->result = qf_dequantized(l->b, &x);
  return QF_OK;
}
