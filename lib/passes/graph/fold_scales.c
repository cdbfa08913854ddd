// qf-fold-scales: moves a multiplication by a constant, or the addition of one, into a layer's weights and bias.
#include <stdlib.h>
#include <string.h>

#include "constants/derived.h"
#include "ir/tensors.h"
#include "passes/graph/affine_op.h"
#include "stats/stats.h"

// A tensor whose channels differ by more than this, and by several times more than its operand's, is one that a single
// scale cannot hold, such as boxes beside scores. It must remain the result of an op that can stay float alone.
#define UNEVEN_SPREAD 32.0
#define SPREAD_GROWTH 4.0
// A layer's sums are about 1 in size. If a shift's terms are larger than this, it removes an offset that dwarfs the
// signal, as of raw readings, and rounding the weights or the input would magnify it.
#define MAX_SHIFT_TERMS 2.0

static const char what[] = "factors and shifts folded";

typedef struct {
  QfLayer shape;
  QfConstant weights;
  float *bias;  // Zeros if it has none.
} Layer;

static bool read_layer(QfCleaner *c, MlirOperation op, Layer *layer) {
  QfLayer *shape = &layer->shape;
  if (!qf_layer_of(op, shape) || mlirOperationGetNumOperands(op) <= shape->bias.index) return false;
  if (!qf_is_f32(shape->weights.read) || !qf_constant_of(shape->weights.read, &layer->weights)) return false;
  QfConstant bias = {0};
  if (shape->bias.read.ptr && (!qf_is_f32(shape->bias.read) || !qf_constant_of(shape->bias.read, &bias) ||
                               bias.type.count != (int64_t)shape->outputs))
    return false;
  if (layer->weights.splat || shape->outputs > QF_MAX_CHANNELS) return false;
  layer->bias = QF_NEW(c->arena, float, shape->outputs);
  for (int64_t i = 0; i < bias.type.count; i++) layer->bias[i] = (float)qf_constant_float(&bias, i);
  return true;
}

// Scaling weights that another op reads too would store them twice.
static bool may_scale(QfCleaner *c, const Layer *layer) {
  return qf_has_one_use(layer->shape.weights.read) && !qf_is_tied(c, &layer->weights);
}

static void replace_operand(MlirOperation op, intptr_t operand, MlirValue value) {
  MlirValue old = qf_operand(op, operand);
  if (old.ptr) qf_tensor_set_info(value, qf_tensor_info(old));
  mlirOperationSetOperand(op, operand, value);
  qf_erase_if_unused(qf_producer(old));
}

static void scale_weights(const Layer *layer, QfFactors factors) {
  QfBuilder builder = qf_builder_before(layer->shape.op);
  replace_operand(layer->shape.op, layer->shape.weights.index, qf_build_scaled(&builder, &layer->weights, factors));
}

static void set_vector(QfCleaner *c, MlirOperation op, intptr_t operand, const float *values, size_t count) {
  QfBuilder builder = qf_builder_before(op);
  MlirType type = qf_tensor_type_get(1, &(int64_t){(int64_t)count}, mlirF32TypeGet(builder.context));
  const char *resource = qf_resource_name(c->arena, qf_result(op, 0), "folded");
  MlirValue old = qf_operand(op, operand);
  const char *name = old.ptr && qf_has_one_use(old)
                         ? qf_tensor_name(old)
                         : qf_arena_format(c->arena, "%s/constant", qf_tensor_name(qf_result(op, 0)));
  MlirValue vector =
      qf_build_constant(&builder, type, qf_elements_copy(type, values, count * sizeof *values, resource));
  replace_operand(op, operand, vector);
  qf_tensor_set_name(vector, name, -1);
}

static const QfAccumulator *channels_of(QfCleaner *c, MlirValue value) {
  const QfStats *stats = c->run->job->stats;
  QfTensorKey key = {qf_pass_subgraph(c->run, qf_producer(value)), qf_measured_index(value), QF_PART_TENSOR};
  const QfAccumulator *values = stats && key.index >= 0 ? qf_stats_find(stats, key) : NULL;
  return values && qf_accumulator_channel_count(values) ? values : NULL;
}

static int by_size(const void *a, const void *b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// The largest channel over a small one; not the smallest, since a few are often dead. 1 without statistics.
static double spread_of(QfCleaner *c, MlirValue value) {
  const QfAccumulator *values = channels_of(c, value);
  if (!values) return 1;
  size_t count = qf_accumulator_channel_count(values);
  float *sizes = QF_NEW(c->arena, float, count);
  for (size_t i = 0; i < count; i++) {
    QfRange range = qf_accumulator_channel(values, i).range;
    sizes[i] = fmaxf(-range.min, range.max);
  }
  qsort(sizes, count, sizeof *sizes, by_size);
  return sizes[count - 1] > 0 ? sizes[count - 1] / sizes[count / 8] : 1;
}

static bool costs_accuracy(QfCleaner *c, const Layer *layer, const QfAffineOp *affine) {
  MlirOperation op = layer->shape.op;
  bool has_one_scale = qf_choice_of(c, op).per_tensor || !(qf_kernel(c->target, op).traits & QF_PER_CHANNEL);
  if (has_one_scale && !qf_has_even_factors(affine)) return true;
  if (affine->is_uniform || !qf_activation_bits(c, op)) return false;
  return spread_of(c, qf_result(affine->op, 0)) > fmax(UNEVEN_SPREAD, SPREAD_GROWTH * spread_of(c, affine->input));
}

static void apply_to_outputs(QfCleaner *c, const Layer *layer, const float *factors, const float *shifts) {
  const QfLayer *shape = &layer->shape;
  for (size_t i = 0; i < shape->outputs; i++)
    layer->bias[i] = layer->bias[i] * (factors ? factors[i] : 1) + (shifts ? shifts[i] : 0);
  if (factors) scale_weights(layer, (QfFactors){factors, shape->outputs, shape->output_stride});
  if (shifts || shape->bias.read.ptr) set_vector(c, shape->op, shape->bias.index, layer->bias, shape->outputs);
}

// Only the factors' sizes pass through a ReLU, so their signs stay in the op. That still evens out what is rounded.
static void fold_sizes(QfCleaner *c, const Layer *layer, const QfAffineOp *affine) {
  MlirValue value = affine->input;
  if (!qf_activation_bits(c, affine->op) || qf_producer(value).ptr != layer->shape.op.ptr ||
      qf_has_even_factors(affine))
    return;
  if (qf_tensor_index(value) < 0 || qf_has_factors(value) || (c->run->job->stats && !channels_of(c, value))) return;
  float *signs = QF_NEW(c->arena, float, affine->channels);
  for (size_t i = 0; i < affine->channels; i++) {
    signs[i] = copysignf(1, affine->factors[i]);
    affine->factors[i] = fabsf(affine->factors[i]);
  }
  qf_note_cleaned(c, affine->op, what);
  apply_to_outputs(c, layer, affine->factors, NULL);
  set_vector(c, affine->op, affine->constant, signs, affine->channels);
  qf_mark_scaled(c->arena, value, value, affine->factors, affine->channels);
}

static bool has_negative_factor(const QfAffineOp *affine) {
  for (size_t i = 0; i < affine->channels; i++)
    if (affine->factors[i] < 0) return true;
  return false;
}

static void fold_into_source(QfCleaner *c, MlirOperation op) {
  MlirOperation source = qf_mergeable_source(c, qf_affine_input(op), op);
  Layer layer;
  QfAffineOp affine;
  if (!source.ptr || !read_layer(c, source, &layer) || !qf_affine_op_of(c->arena, op, layer.shape.outputs, &affine))
    return;
  QfInterval limits = qf_fused_limits(source);
  bool is_relu = limits.min == 0 && limits.max == INFINITY;
  if (!qf_clamps_nothing(limits) && (!is_relu || affine.shifts)) return;
  if ((affine.factors && !may_scale(c, &layer)) || costs_accuracy(c, &layer, &affine)) return;
  if (is_relu && has_negative_factor(&affine)) {
    fold_sizes(c, &layer, &affine);
  } else if (qf_try_to_clamp(c, source, qf_fused_limits(op))) {
    qf_note_cleaned(c, op, what);
    apply_to_outputs(c, &layer, affine.factors, affine.shifts);
    qf_absorb_op(c, op, affine.input, source);
  }
}

// By output: the weights times the shifts of their inputs, and the squares of those terms.
typedef struct {
  const QfLayer *shape;
  const float *shifts;
  double *sums, *squares;
} Shifting;

static QfStatus shift_piece(void *context, const QfConstantPiece *piece) {
  const Shifting *s = context;
  const float *weights = qf_piece_floats(piece);
  QfOutputSpan outputs = qf_layer_outputs_in(s->shape, piece);
  for (size_t output = outputs.first; output < outputs.end; output++) {
    const float *shifts = s->shifts + qf_layer_first_input(s->shape, output);
    double sum = 0, squares = 0;
    for (size_t tap = 0; tap < s->shape->taps; tap++) {
      const float *row = weights + qf_layer_offset_in(s->shape, piece, output, tap);
      for (size_t i = 0; i < s->shape->width; i++) {
        double term = (double)row[i] * shifts[i];
        sum += term, squares += term * term;
      }
    }
    s->sums[output] = sum, s->squares[output] = squares;
  }
  return QF_OK;
}

// Padding is not shifted, so the layer must have none.
static bool add_shifts_to_bias(QfCleaner *c, const Layer *layer, const float *shifts) {
  const QfLayer *shape = &layer->shape;
  QfConvolution convolution;
  if (!shape->is_matrix && (!qf_convolution_of(shape->op, &convolution) || (convolution.pads && shape->taps > 1)))
    return false;
  Shifting s = {shape, shifts, QF_NEW(c->arena, double, shape->outputs), QF_NEW(c->arena, double, shape->outputs)};
  QfPieceSource source = qf_layer_pieces(shape, &layer->weights);
  QfStatus status = qf_for_each_piece(c->run->job, &(QfPieceLoop){NULL, &source, 1, shift_piece, &s});
  qf_status_free(qf_pass_at(c->run, shape->op, status));
  double squares = 0;
  for (size_t i = 0; i < shape->outputs; i++) squares += s.squares[i] / (double)shape->outputs;
  if (status || !(sqrt(squares) <= MAX_SHIFT_TERMS)) return false;
  for (size_t i = 0; i < shape->outputs; i++) layer->bias[i] = (float)(layer->bias[i] + s.sums[i]);
  set_vector(c, shape->op, shape->bias.index, layer->bias, shape->outputs);
  return true;
}

// False for a grouped convolution, whose weights meet the inputs in no simple period.
static bool input_factors(QfCleaner *c, const QfLayer *shape, const QfAffineOp *affine, QfFactors *out_factors) {
  *out_factors = (QfFactors){affine->factors, shape->inputs, 1};
  if (affine->is_uniform) *out_factors = (QfFactors){affine->factors, 1, shape->outputs * qf_layer_columns(shape)};
  if (affine->is_uniform || shape->width == shape->inputs) return true;
  float *by_output = QF_NEW(c->arena, float, shape->outputs);
  for (size_t i = 0; i < shape->outputs; i++) by_output[i] = affine->factors[qf_layer_first_input(shape, i)];
  *out_factors = (QfFactors){by_output, shape->outputs, shape->output_stride};
  return shape->width == 1;
}

// Uneven factors stay: they even out the input, which has one scale.
static bool fold_into_reader(QfCleaner *c, MlirOperation reader, const QfOpRow *row) {
  MlirValue value = qf_operand(reader, row->input);
  MlirOperation op = qf_producer(value);
  Layer layer;
  QfAffineOp affine;
  QfFactors factors = {0};
  if (!qf_affine_input(op).ptr || !qf_may_merge(c, value, reader) || !qf_clamps_nothing(qf_fused_limits(op)))
    return false;
  if (!read_layer(c, reader, &layer) || !qf_affine_op_of(c->arena, op, layer.shape.inputs, &affine)) return false;
  if (!mlirTypeEqual(mlirValueGetType(affine.input), mlirValueGetType(value)) || !qf_has_even_factors(&affine))
    return false;
  if (affine.factors && (!may_scale(c, &layer) || !input_factors(c, &layer.shape, &affine, &factors))) return false;
  if (affine.shifts && !add_shifts_to_bias(c, &layer, affine.shifts)) return false;
  qf_note_cleaned(c, op, what);
  if (affine.factors) scale_weights(&layer, factors);
  mlirOperationSetOperand(reader, row->input, affine.input);
  qf_erase_with_constants(op);
  return true;
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  if (!(row->traits & QF_FILTERS))
    fold_into_source(c, op);
  else
    while (fold_into_reader(c, op, row)) continue;
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_fold_scales = {
    .name = "qf-fold-scales",
    .summary = "Fold a constant factor or shift into the layer beside it",
    .description =
        "A `tfl.mul`, `div`, `add` or `sub` of a constant for each channel goes into the layer before it, also through "
        "reshapes. Positive factors pass through a ReLU too. Otherwise it goes into the layer after it, unless it "
        "evens out that layer's input or removes a large offset from it. Masks stay, and so do shared weights.",
    .run = run,
};
