// qf-correct-bias: takes out of each bias the mean error that rounding the layer's weights adds to its result.
#include "constants/deferred.h"
#include "ir/tensors.h"
#include "passes/accuracy/network.h"
#include "passes/accuracy/passes.h"
#include "passes/static/passes.h"

// A layer without a bias gets one only for a shift of at least this many steps of its result.
#define MIN_NEW_SHIFT 0.5

typedef struct {
  QfNetworkOptions network;
  bool float_layers;
} Options;

typedef struct {
  QfLayer shape;
  bool is_float;
  QfWeight weights;
  MlirValue bias;  // The deferred integers, or a float layer's constant; null if there is no bias.
  QfConstant old_bias;
  double input_scale, result_scale;
  const double *means;   // By input channel.
  const double *shares;  // By tap.
  double *shifts;        // By output channel.
} Correction;

// A fully connected op may read several positions of its input as one row.
static const double *input_means(const QfNetwork *network, const QfLayer *shape) {
  MlirValue input = shape->input.read;
  while (qf_tensor_index(input) < 0 && qf_viewed(input, QF_VIEW_CONVERSION).ptr)
    input = qf_viewed(input, QF_VIEW_CONVERSION);
  QfChannelStats channels = qf_channel_stats(network, input);
  if (!channels.count || shape->inputs % channels.count) return NULL;
  double *means = QF_NEW(network->arena, double, shape->inputs);
  for (size_t i = 0; i < shape->inputs; i++) means[i] = channels.items[i % channels.count].mean;
  return means;
}

static bool has_rounded_weights(const QfNetwork *network, Correction *c) {
  MlirValue weights = qf_dequantized_from(c->shape.weights);
  if (!qf_is_deferred(weights)) return false;
  QfStatus status = qf_weight_of(network->arena, weights, &c->weights);
  qf_status_free(status);  // Folding reports it.
  // With the samples, qf-compensate rounds low-bit weights anew, and corrects their biases.
  if (network->run->job->sampler && c->weights.bits < 8) return false;
  const QfGrid *grid = &c->weights.grid;
  bool is_per_output = grid->channels == c->shape.outputs && grid->inner == c->shape.output_stride;
  return !status && c->weights.conversion == QF_TO_GRID && c->weights.bits <= 8 &&
         (grid->channels == 1 || is_per_output) && c->weights.count == c->shape.outputs * qf_layer_columns(&c->shape);
}

static bool has_changeable_bias(Correction *c) {
  QfLayerOperand bias = c->shape.bias;
  if (mlirOperationGetNumOperands(c->shape.op) <= bias.index) return false;
  if (!bias.read.ptr) return !c->is_float;
  c->bias = c->is_float ? bias.read : qf_dequantized_from(bias);
  const QfTensorType *type = &c->old_bias.type;
  return (c->is_float || qf_is_deferred(c->bias)) && qf_constant_of(bias.source, &c->old_bias) &&
         type->kind == QF_ELEMENT_FLOAT && type->count == (int64_t)c->shape.outputs && qf_type_of(c->bias).rank == 1 &&
         qf_type_of(c->bias).count == type->count;
}

static bool takes_token_ids(MlirOperation function) {
  MlirBlock body = qf_op_block(function, 0);
  for (intptr_t i = 0; body.ptr && i < mlirBlockGetNumArguments(body); i++) {
    QfTensorType type = qf_type_of(mlirBlockGetArgument(body, i));
    if (type.kind == QF_ELEMENT_INT && type.bits >= 32 && type.rank > 0) return true;
  }
  return false;
}

// The means of a sequence count its padding tokens, which the outputs ignore. The error that this brings is lost in
// the rounding of 8-bit activations, but not beside wider ones.
static bool is_misled_by_padding(const QfLayer *shape) {
  if (!shape->is_matrix || qf_type_of(shape->input.stored).bits == 8) return false;
  MlirOperation function = qf_function_of(shape->op);
  bool has_one_row = qf_type_of(shape->input.read).count == (int64_t)shape->inputs;
  return !has_one_row && function.ptr && takes_token_ids(function);
}

static bool read_scales(const QfNetwork *network, const QfNode *node, Correction *c) {
  const QfUses *uses = &network->uses[node->results[0]->id];
  int64_t zero_point;
  return uses->count == 1 && qf_scale_of(qf_result(uses->items[0].node->op, 0), &c->result_scale, &zero_point) &&
         qf_scale_of(c->shape.input.stored, &c->input_scale, &zero_point);
}

static bool plan_correction(const QfNetwork *network, const QfNode *node, Correction *c) {
  *c = (Correction){.is_float = ((const Options *)network->run->options)->float_layers};
  bool is_marked = qf_has_attr(node->op, QF_INTEGER);
  if (!(c->is_float ? !is_marked && qf_wanted_bits(node) : is_marked) || !qf_float_layer_of(node, &c->shape))
    return false;
  if ((!c->is_float && !read_scales(network, node, c)) || !has_rounded_weights(network, c) || !has_changeable_bias(c) ||
      is_misled_by_padding(&c->shape))
    return false;
  c->means = input_means(network, &c->shape);
  c->shares = qf_layer_tap_shares(network->arena, &c->shape);
  c->shifts = QF_NEW(network->arena, double, c->shape.outputs);
  return c->means;
}

// Each output is summed by one thread, in a fixed order.
static QfStatus measure_piece(void *context, const QfConstantPiece *piece) {
  const Correction *c = (const Correction *)context + piece->source;
  const QfLayer *shape = &c->shape;
  const QfGrid *grid = &c->weights.grid;
  const float *exact = qf_piece_floats(piece);
  int8_t *rounded = qf_piece_scratch(piece, piece->count);
  QfGrid unpacked = *grid;
  unpacked.bits = 8;
  qf_round_to_grid(&unpacked, exact, piece->first, piece->count, rounded);
  QfOutputSpan outputs = qf_layer_outputs_in(shape, piece);
  for (size_t output = outputs.first; output < outputs.end; output++) {
    const double *means = c->means + qf_layer_first_input(shape, output);
    double scale = grid->scales[output % grid->channels];
    for (size_t tap = 0; tap < shape->taps; tap++) {
      size_t at = qf_layer_offset_in(shape, piece, output, tap);
      double sum = 0;
      for (size_t i = 0; i < shape->width; i++) sum += (rounded[at + i] * scale - exact[at + i]) * means[i];
      c->shifts[output] += c->shares[tap] * sum;
    }
  }
  return QF_OK;
}

static bool is_worthwhile(const Correction *c) {
  double largest = 0;
  for (size_t i = 0; i < c->shape.outputs; i++) {
    if (!isfinite(c->shifts[i])) return false;
    largest = fmax(largest, fabs(c->shifts[i]));
  }
  return largest > (c->bias.ptr ? 0 : MIN_NEW_SHIFT * c->result_scale);
}

static QfStatus bias_type(const QfNetwork *network, const Correction *c, MlirType *out_element) {
  *out_element = qf_type_of(c->bias).element;
  if (c->bias.ptr) return QF_OK;
  const QfGrid *grid = &c->weights.grid;
  double *scales = QF_NEW(network->arena, double, grid->channels);
  for (size_t i = 0; i < grid->channels; i++) scales[i] = (float)(c->input_scale * grid->scales[i]);
  QfQuant quant = {.bits = 32, .axis = grid->channels > 1 ? 0 : -1, .count = grid->channels, .scales = scales};
  return qf_quant_type(network->run->context, &quant, out_element);
}

static MlirValue corrected_bias(const QfNetwork *network, const QfBuilder *builder, const Correction *c) {
  size_t count = c->shape.outputs;
  float *values = qf_alloc(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)((c->bias.ptr ? qf_constant_float(&c->old_bias, (int64_t)i) : 0) - c->shifts[i]);
  MlirType type = qf_tensor_type_get(1, (int64_t[]){(int64_t)count}, mlirF32TypeGet(network->run->context));
  const char *resource = qf_resource_name(network->arena, qf_result(c->shape.op, 0), "bias");
  return qf_build_constant(builder, type, qf_elements_take(type, values, count * sizeof *values, resource));
}

// The old bias stays for any other op that reads it.
static QfStatus apply_correction(const QfNetwork *network, const Correction *c) {
  MlirType element;
  QF_TRY(bias_type(network, c, &element));
  QfBuilder builder = qf_builder_before(c->shape.op);
  MlirValue bias = corrected_bias(network, &builder, c);
  if (!c->is_float) {
    bias = qf_build_quantize(&builder, bias, element);
    qf_mark(qf_producer(bias), QF_FOLD);
    if (c->bias.ptr ? qf_has_attr(qf_producer(c->bias), QF_INT64) : qf_type_of(c->shape.input.stored).bits == 16)
      qf_mark(qf_producer(bias), QF_INT64);
  }
  if (c->bias.ptr)
    qf_tensor_set_info(bias, qf_tensor_info(c->bias));
  else
    qf_tensor_set_name(bias, qf_arena_format(network->arena, "%s/bias", qf_tensor_name(qf_result(c->shape.op, 0))), -1);
  mlirOperationSetOperand(c->shape.op, c->shape.bias.index, c->is_float ? bias : qf_build_dequantize(&builder, bias));
  if (c->is_float) qf_erase_if_unused(qf_producer(c->bias));
  return QF_OK;
}

static QfStatus correct_biases(QfNetwork *network) {
  QF_VEC(Correction) corrections = {0};
  QF_EACH (node, &network->graph.nodes) {
    Correction correction;
    if (plan_correction(network, *node, &correction)) QF_PUSH(network->arena, &corrections, correction);
  }
  QfPieceSource *sources = QF_NEW(network->arena, QfPieceSource, corrections.count);
  QF_EACH (c, &corrections) sources[c - corrections.items] = qf_layer_pieces(&c->shape, &c->weights.source);
  QfPieceLoop loop = {"Correcting biases", sources, corrections.count, measure_piece, corrections.items};
  QF_TRY(qf_for_each_piece(network->run->job, &loop));
  QF_EACH (c, &corrections) {
    if (is_worthwhile(c)) QF_TRY(qf_pass_at(network->run, c->shape.op, apply_correction(network, c)));
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  return qf_with_network(run, &((const Options *)run->options)->network, correct_biases);
}

static const QfOption options[] = {
    QF_OPTION_GROUP_OF(Options, network, qf_network_options),
    QF_BOOL_OPTION(Options, float_layers, "float-layers", false,
                   "Take the layers that stayed float instead, after the passes for their weights"),
    {0},
};

const QfPass qf_correct_bias = {
    .name = "qf-correct-bias",
    .summary = "Take the mean error of rounded weights out of each bias",
    .description =
        "Runs after `qf-choose-params`, on the convolutions and fully connected ops that it marked. The error is each "
        "weight's rounding error times the mean of its input channel, less the taps that fall on padding.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
