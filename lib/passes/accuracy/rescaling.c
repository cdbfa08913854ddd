// Writes the chosen factors into constants, names and ranges.
#include "passes/accuracy/rescaling.h"

#include <stdlib.h>

#include "ir/tensors.h"
#include "recipe/pin.h"

// Takes over `data`. Other readers keep the old constant.
static void replace_constant(QfArena *arena, QfUse use, float *data) {
  const QfTensor *old = use.node->operands[use.operand];
  MlirType type = mlirValueGetType(old->value);
  QfBuilder builder = qf_builder_before(use.node->op);
  size_t size = (size_t)old->constant.type.count * sizeof *data;
  MlirAttribute elements = qf_elements_take(type, data, size, qf_resource_name(arena, old->value, "scaled"));
  MlirValue value = qf_build_constant(&builder, type, elements);
  qf_tensor_set_info(value, qf_scaled_info(arena, old->value));
  qf_pin_choice(use.node->op, use.node->choice);
  mlirOperationSetOperand(use.node->op, (intptr_t)use.operand, value);
  qf_erase_if_unused(qf_producer(old->value));
}

static void rescale_constant(QfArena *arena, QfUse use, const float *factors, size_t channels) {
  const QfConstant *constant = &use.node->operands[use.operand]->constant;
  float *data = qf_alloc((size_t)constant->type.count, sizeof *data);
  for (int64_t i = 0; i < constant->type.count; i++)
    data[i] = (float)qf_constant_float(constant, i) * factors[(size_t)i % channels];
  replace_constant(arena, use, data);
}

void qf_rescale_region(const QfChannelRescaling *rescaling, const QfRegion *region) {
  QF_EACH (member, &region->tensors) {
    QfTensor *tensor = member->tensor;
    qf_pin_choice(tensor->producer->op, tensor->producer->choice);
    qf_mark_scaled(rescaling->network->arena, tensor->value, tensor->value, region->factors, region->channels);
    qf_tensor_remeasure(tensor, (QfMeasured){.range = qf_scaled_range(member->channels, region->factors)});
  }
  QF_EACH (use, &region->constants)
    rescale_constant(rescaling->network->arena, *use, region->factors, region->channels);
  QF_EACH (layer, &region->sources) (*layer)->output_factors = region->factors;
  QF_EACH (layer, &region->readers) (*layer)->input_factors = region->factors;
}

typedef struct {
  const QfScalableLayer *layer;
  const float *reciprocals;  // Of the input's factors.
  float *weights;
} Rewrite;

static QfStatus rescale_piece(void *context, const QfConstantPiece *piece) {
  const Rewrite *rewrite = (const Rewrite *)context + piece->source;
  const QfLayer *shape = &rewrite->layer->shape;
  const float *from = qf_piece_floats(piece);
  float *to = rewrite->weights + piece->first;
  QfOutputSpan outputs = qf_layer_outputs_in(shape, piece);
  for (size_t output = outputs.first; output < outputs.end; output++) {
    const float *reciprocals = rewrite->reciprocals + qf_layer_first_input(shape, output);
    float factor = rewrite->layer->output_factors ? rewrite->layer->output_factors[output] : 1;
    for (size_t tap = 0; tap < shape->taps; tap++) {
      size_t at = qf_layer_offset_in(shape, piece, output, tap);
      for (size_t i = 0; i < shape->width; i++) to[at + i] = from[at + i] * (factor * reciprocals[i]);
    }
  }
  return QF_OK;
}

static Rewrite start_rewrite(QfArena *arena, const QfScalableLayer *layer) {
  float *reciprocals = QF_NEW(arena, float, layer->shape.inputs);
  for (size_t i = 0; i < layer->shape.inputs; i++)
    reciprocals[i] = layer->input_factors ? 1 / layer->input_factors[i] : 1;
  return (Rewrite){layer, reciprocals, qf_alloc((size_t)layer->weights->type.count, sizeof(float))};
}

static void finish_rewrite(QfArena *arena, const Rewrite *rewrite) {
  const QfScalableLayer *layer = rewrite->layer;
  const QfNode *node = layer->node;
  replace_constant(arena, (QfUse){node, (size_t)layer->shape.weights.index}, rewrite->weights);
  if (layer->output_factors && layer->shape.bias.read.ptr)
    rescale_constant(arena, (QfUse){node, (size_t)layer->shape.bias.index}, layer->output_factors,
                     layer->shape.outputs);
}

QfStatus qf_rescale_layers(const QfChannelRescaling *rescaling) {
  QfNetwork *network = rescaling->network;
  QF_VEC(Rewrite) rewrites = {0};
  QF_VEC(QfPieceSource) sources = {0};
  for (size_t i = 0; i < network->graph.nodes.count; i++) {
    const QfScalableLayer *layer = rescaling->layers[i];
    if (!layer || (!layer->input_factors && !layer->output_factors)) continue;
    QF_PUSH(network->arena, &rewrites, start_rewrite(network->arena, layer));
    QF_PUSH(network->arena, &sources, qf_layer_pieces(&layer->shape, layer->weights));
  }
  QfPieceLoop loop = {"Rescaling weights", sources.items, sources.count, rescale_piece, rewrites.items};
  QfStatus status = qf_for_each_piece(network->run->job, &loop);
  QF_EACH (rewrite, &rewrites) {
    if (status)
      free(rewrite->weights);
    else
      finish_rewrite(network->arena, rewrite);
  }
  return status;
}
