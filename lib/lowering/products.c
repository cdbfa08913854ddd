// Reads a layer's operands, sums its products, and turns the sums into stored integers.
#include "lowering/products.h"

#include <string.h>

#include "lowering/arithmetic.h"

static QfStatus check_weights(const QfProducts *layer, int channel_axis) {
  const QfFormat *weights = &layer->weights.format, *input = &layer->input.format;
  QF_TRY(qf_check_quantized(weights, "the weight operand"));
  if (weights->is_signed != input->is_signed || weights->bits > input->bits)
    return qf_error("the types of the input and the weights do not go together");
  if (weights->channels == 1) return QF_OK;
  if (channel_axis < 0) return qf_error("the weights have a scale for each channel, which its kernel misreads");
  if (weights->axis != channel_axis) return qf_error("the weights' scales do not run along the output channels");
  for (int64_t i = 0; i < weights->channels; i++)
    if (weights->zero_points[i] || !weights->is_signed)
      return qf_error("weights with a scale for each channel must be symmetric");
  return QF_OK;
}

static QfStatus read_bias(QfLowering *l, QfProductOperands operands, QfProducts *layer) {
  bool asks_for_32 = !strcmp(qf_as_string(qf_attr(l->op, "qf.quantized_bias_type"), ""), "INT32");
  layer->sum_type =
      l->format.is_float ? l->format.storage : qf_integer_type(l->b, l->format.bits == 16 && !asks_for_32 ? 64 : 32);
  if (!qf_operand(l->op, operands.bias).ptr) return QF_OK;
  QF_TRY((l->format.is_float ? qf_read_number : qf_read_operand)(l, operands.bias, QF_ANY_RANK, &layer->bias));
  const QfFormat *bias = &layer->bias.format;
  layer->sum_type = bias->storage;
  if (!l->format.is_float && !(bias->is_signed && (bias->bits == 32 || (bias->bits == 64 && l->format.bits == 16))))
    return qf_error("the bias must be int32, or int64 for an int16 input");
  layer->bias.value = qf_flatten(l->b, layer->bias.value);
  if (!qf_extents_agree(qf_extents_of(l->b, layer->bias.value).axes[0],
                        layer->weights.shape.axes[operands.channel_axis]))
    return qf_error("the bias does not have one element for each output channel");
  return QF_OK;
}

// Flipping the top bit takes 128 off a uint8, and so off its zero point.
static void shift_to_signed(const QfBuilder *b, QfOperand *operand) {
  if (operand->format.is_signed || operand->format.is_float) return;
  QfLoop loop = qf_loop_begin(b, &operand->shape);
  operand->value = qf_loop_end(&loop, qf_arith_by(&loop.body, "xori", qf_loop_read(&loop, operand->value), INT8_MIN));
  operand->format.zero_point += INT8_MIN;
}

QfStatus qf_read_products(QfLowering *l, QfProductOperands operands, QfProducts *out_layer) {
  *out_layer = (QfProducts){0};
  QF_TRY(qf_read_number(l, operands.input, operands.input_rank, &out_layer->input));
  QF_TRY((l->format.is_float ? qf_read_weights_as_floats : qf_read_operand)(l, operands.weights, operands.weights_rank,
                                                                            &out_layer->weights));
  if (!l->format.is_float) QF_TRY(check_weights(out_layer, operands.channel_axis));
  QF_TRY(read_bias(l, operands, out_layer));
  shift_to_signed(l->b, &out_layer->input);
  shift_to_signed(l->b, &out_layer->weights);
  return qf_read_fused_bounds(l, &out_layer->bounds);
}

MlirValue qf_contract(const QfBuilder *b, const QfProducts *layer, QfContraction contraction, const QfExtents *shape) {
  QfNamedLinalgOp op = {.name = contraction.plain,
                        .inputs = {layer->input.value, layer->weights.value},
                        .input_count = 2,
                        .initial = qf_filled(b, shape, layer->sum_type, 0),
                        .strides = contraction.strides,
                        .dilations = contraction.dilations};
  if (layer->input.format.zero_point || layer->weights.format.zero_point) {
    op.name = contraction.with_zero_points;
    op.inputs[op.input_count++] = qf_int(b, qf_integer_type(b, 32), layer->input.format.zero_point);
    op.inputs[op.input_count++] = qf_int(b, qf_integer_type(b, 32), layer->weights.format.zero_point);
  }
  return qf_named_linalg(b, &op);
}

static const double *real_multipliers(QfLowering *l, const QfProducts *layer, QfRequantization requantization) {
  const QfFormat *weights = &layer->weights.format;
  double *reals = QF_NEW(l->arena, double, (size_t)weights->channels);
  for (int64_t i = 0; i < weights->channels; i++) {
    double product = layer->input.format.scale * weights->scales[i];
    reals[i] = (requantization == QF_REQUANTIZE_FIXED_FROM_FLOAT32 ? (float)product : product) / l->format.scale;
  }
  return reals;
}

static MlirValue rescale_in_float64(QfLoop *loop, MlirValue sum, const double *reals, int64_t count) {
  const QfBuilder *b = &loop->body;
  MlirType f64 = mlirF64TypeGet(b->context);
  MlirValue multiplier = qf_loop_floats(loop, f64, reals, count, loop->shape.rank - 1);
  return qf_round_float(b, qf_arith(b, "mulf", qf_convert(b, "sitofp", sum, f64), multiplier), QF_TIES_AWAY);
}

static MlirValue rescale_in_fixed_point(QfArena *arena, QfLoop *loop, MlirValue sum, const double *reals,
                                        int64_t count) {
  QfMultiplier *multipliers = QF_NEW(arena, QfMultiplier, (size_t)count);
  for (int64_t i = 0; i < count; i++)
    multipliers[i] = (qf_integer_bits(sum) == 64 ? qf_short_rounding : qf_double_rounding)(qf_q31_of(reals[i]));
  return qf_multiply_channels(loop, qf_resize(&loop->body, sum, true, 64), multipliers, count);
}

static MlirValue rescale(QfLowering *l, QfLoop *loop, const QfProducts *layer, MlirValue sum,
                         QfRequantization requantization) {
  const double *reals = real_multipliers(l, layer, requantization);
  int64_t count = layer->weights.format.channels;
  return requantization == QF_REQUANTIZE_FLOAT64 ? rescale_in_float64(loop, sum, reals, count)
                                                 : rescale_in_fixed_point(l->arena, loop, sum, reals, count);
}

void qf_finish_products(QfLowering *l, const QfProducts *layer, MlirValue sums, QfRequantization requantization) {
  QfExtents shape = qf_extents_of(l->b, sums);
  QfLoop loop = qf_loop_begin(l->b, &shape);
  MlirValue sum = qf_loop_read(&loop, sums);
  if (layer->bias.value.ptr)
    sum = qf_arith(&loop.body, l->format.is_float ? "addf" : "addi", sum, qf_loop_read(&loop, layer->bias.value));
  MlirValue steps = l->format.is_float ? sum : rescale(l, &loop, layer, sum, requantization);
  l->result = qf_loop_end(&loop, qf_store(&loop.body, steps, layer->bounds, &l->format));
}
