// Lists the layers of a quantized model, with where each lies in the two modules and how they feed each other.
#include "compare/layer_list.h"

#include <math.h>

#include "compare/float_layers.h"
#include "compare/rescaled.h"
#include "constants/constant.h"
#include "ir/tensors.h"
#include "ops/layer.h"
#include "passes/static/demands.h"
#include "targets/target.h"

// Where few tensors match, one layer may stand for much of a model. The limits keep the lists short.
enum { MAX_INPUTS = 256, MAX_FLOAT_OPS = 32 };

typedef struct {
  QfArena *arena;
  QfComparison *comparison;
  QfInterface interface;
  QfMeanings meanings;
  QfLayerSites sites;
  // Of the function that is being listed.
  const QfMatchedFunctions *functions;
  QfMap sources;  // From a quantized value to the nearest layers that it comes from.
} Lister;

static const char *type_name(QfArena *arena, const QfTensorType *type) {
  return qf_arena_format(arena, "%s%d",
                         type->kind == QF_ELEMENT_FLOAT  ? "float"
                         : type->kind == QF_ELEMENT_UINT ? "uint"
                                                         : "int",
                         type->bits);
}

// The op's weights are its largest constant of real numbers with more than one axis.
static void describe_weights(QfArena *arena, MlirOperation op, QfLayerComparison *layer) {
  QfConstant weights = {0}, constant;
  bool is_read_directly = false;
  for (intptr_t i = 0; op.ptr && i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = qf_operand(op, i);
    if (!operand.ptr || !qf_constant_of(qf_look_through(operand, QF_VIEW_CONVERSION), &constant)) continue;
    bool is_real = constant.type.quantized || constant.type.kind == QF_ELEMENT_FLOAT;
    if (!is_real || constant.type.rank < 2 || constant.type.count <= weights.type.count) continue;
    weights = constant;
    is_read_directly = !qf_is_f32(operand);
  }
  if (!weights.op.ptr) return;
  QfQuant quant = {0};
  int64_t block = qf_as_int(qf_attr(weights.op, "qf.block_size"), 0);
  bool is_quantized = qf_quant_of(arena, weights.type.element, &quant) || weights.type.quantized;
  bool has_one_scale = is_quantized && !block && quant.count == 1;
  QfLayer shape;
  layer->could_scale_channels = has_one_scale && qf_layer_of(op, &shape) && shape.outputs > 1;
  const char *scales = block           ? qf_arena_format(arena, " in blocks of %ld", (long)block)
                       : has_one_scale ? " per tensor"
                       : is_quantized  ? " per channel"
                                       : "";
  layer->weights = qf_arena_format(arena, "%s%s", type_name(arena, &weights.type), scales);
  layer->weight_bits = weights.type.bits;
  layer->is_hybrid = is_read_directly && isnan(layer->scale) && qf_is_f32(qf_operand(op, 0));
}

// Goes up from the value through the float ops whose results have no match.
static void find_float_ops(Lister *lister, MlirValue original, QfLayerComparison *layer) {
  QfArena *arena = &lister->comparison->arena;
  QfValues values = {0};
  QfMap seen = {0};
  QF_PUSH(lister->arena, &values, original);
  for (size_t i = 0; i < QF_MIN(values.count, MAX_FLOAT_OPS); i++) {
    MlirValue value = values.items[i];
    MlirOperation op = qf_producer(value);
    if (!op.ptr || (mlirOperationGetNumOperands(op) == 1 && qf_is_from_constant(qf_layer_operand(op, 0)))) continue;
    const QfOpRow *row = qf_op_row(op);
    QfFloatOp item = {qf_arena_format(arena, "%s", qf_tensor_name(value)), qf_arena_format(arena, "%s", qf_op_name(op)),
                      qf_tensor_index(value), row && row->weights};
    if (item.index >= 0 && !qf_is_rescaled(value)) QF_PUSH(arena, &layer->float_ops, item);
    for (intptr_t at = 0; at < mlirOperationGetNumOperands(op); at++) {
      MlirValue operand = qf_operand(op, at);
      if (qf_is_f32(operand) && !qf_is_constant_op(qf_producer(operand)) &&
          !qf_counterpart(&lister->functions->to_quantized, operand).ptr &&
          qf_map_add(lister->arena, &seen, QF_KEY(operand)))
        QF_PUSH(lister->arena, &values, operand);
    }
  }
}

static void describe_op(const Lister *lister, MlirOperation op, const QfOpRow *row, QfLayerComparison *layer) {
  MlirValue input = row ? qf_operand(op, row->input) : (MlirValue){0};
  layer->is_conversion = qf_is_view(op, QF_VIEW_CONVERSION);
  layer->only_moves = layer->is_conversion || (row && row->traits & QF_COPIES);
  layer->rounds_input =
      qf_type_of(input).quantized && qf_is_view(qf_producer(input), QF_VIEW_CONVERSION) &&
      !qf_counterpart(&lister->functions->to_original, qf_look_through(input, QF_VIEW_CONVERSION)).ptr;
  layer->shares_scale = qf_kernel(&qf_target_litert, op).traits & QF_SAME_SCALE;
  describe_weights(&lister->comparison->arena, op, layer);
}

// False if the value is no layer.
static bool add_layer(Lister *lister, MlirValue value, MlirValue float_result, QfLayerNumbers inputs) {
  MlirValue original = qf_counterpart(&lister->functions->to_original, qf_look_through(value, QF_VIEW_CONVERSION));
  if (!qf_is_f32(original)) return false;
  QfComparison *comparison = lister->comparison;
  QfArena *arena = &comparison->arena;
  MlirOperation op = qf_producer(value);
  QfTensorType type = qf_type_of(value);
  QfLayerComparison layer = {
      .name = qf_arena_format(arena, "%s", qf_tensor_name(original)),
      .op = op.ptr ? qf_arena_format(arena, "%s", qf_op_name(op)) : "input",
      .subgraph = lister->functions->subgraph,
      .index = qf_tensor_index(original),
      .type = type_name(arena, &type),
      .own_sqnr = float_result.ptr && mlirValueEqual(float_result, value) ? INFINITY : NAN,
      .scale = NAN,
      .least = NAN,
      .greatest = NAN,
      .is_rescaled = qf_is_rescaled(original),
  };
  if (qf_scale_of(value, &layer.scale, &layer.zero_point)) {
    double levels = ldexp(1, type.bits), lowest = type.kind == QF_ELEMENT_UINT ? 0 : -levels / 2;
    layer.least = (lowest - (double)layer.zero_point) * layer.scale;
    layer.greatest = layer.least + (levels - 1) * layer.scale;
  } else if (!qf_is_f32(value) || !op.ptr) {
    return false;
  }
  const QfOpRow *row = op.ptr ? qf_op_row(op) : NULL;
  describe_op(lister, op, row, &layer);
  if (op.ptr && !layer.is_conversion) find_float_ops(lister, original, &layer);
  QfLayerNumbers *itself = QF_NEW(lister->arena, QfLayerNumbers, 1);
  QF_PUSH(lister->arena, itself, comparison->layers.count);
  qf_map_put(lister->arena, &lister->sources, QF_KEY(value), itself);
  QF_EACH (input, &inputs) QF_PUSH(arena, &comparison->layers.items[*input].readers, comparison->layers.count);
  QF_PUSH(arena, &comparison->layers, layer);
  QF_PUSH(lister->arena, &lister->sites,
          (QfLayerSite){lister->functions, original, value, float_result, row, inputs, .demand = QF_NO_INTERVAL});
  return true;
}

static QfLayerNumbers sources_of(const Lister *lister, MlirValue value) {
  const QfLayerNumbers *sources = qf_map_get(&lister->sources, QF_KEY(value));
  return sources ? *sources : (QfLayerNumbers){0};
}

static QfLayerNumbers inputs_of(const Lister *lister, MlirOperation op) {
  QfLayerNumbers inputs = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    QfLayerNumbers sources = sources_of(lister, mlirOperationGetOperand(op, i));
    QF_EACH (source, &sources) {
      bool is_new = inputs.count < MAX_INPUTS;
      QF_EACH (input, &inputs) is_new &= *input != *source;
      if (is_new) QF_PUSH(lister->arena, &inputs, *source);
    }
  }
  return inputs;
}

static void add_op(Lister *lister, MlirOperation op, const QfMap *float_results) {
  QfLayerNumbers inputs = inputs_of(lister, op);
  bool is_conversion = qf_is_view(op, QF_VIEW_CONVERSION), is_listed = qf_result(op, 0).ptr;
  for (intptr_t i = 0; qf_result(op, i).ptr; i++) {
    MlirValue value = qf_result(op, i);
    bool is_dequantize = is_conversion && qf_is_f32(value);
    MlirValue float_result = is_conversion ? qf_operand(op, 0) : qf_counterpart(float_results, value);
    if (!is_dequantize && add_layer(lister, value, float_result, inputs)) continue;
    qf_map_put(lister->arena, &lister->sources, QF_KEY(value), qf_arena_copy(lister->arena, &inputs, sizeof inputs));
    is_listed &= is_dequantize;
  }
  if (is_listed) return;
  QF_EACH (input, &inputs) lister->sites.items[*input].demand = QF_WHOLE_LINE;
}

// NULL unless the function is an entry, and this result of it has a score.
static const QfOutputScore *score_at(const Lister *lister, size_t position) {
  QF_EACH (output, &lister->comparison->card.outputs) {
    size_t function = lister->interface.entries[output->entry].function;
    if (function == (size_t)lister->functions->subgraph && output->position == position) return output;
  }
  return NULL;
}

// The float function's results are the ones that have scores, and another tool may have changed their order.
static void add_ends(Lister *lister) {
  MlirOperation end = qf_function_return(lister->functions->quantized);
  MlirOperation float_end = qf_function_return(lister->functions->original);
  intptr_t count = mlirOperationGetNumOperands(float_end);
  QfMap returned = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    MlirValue value = mlirOperationGetOperand(end, i);
    qf_map_put(lister->arena, &returned, QF_KEY(qf_look_through(value, QF_VIEW_CONVERSION)), value.ptr);
  }
  for (intptr_t i = 0; i < count; i++) {
    MlirValue match = qf_counterpart(&lister->functions->to_quantized, mlirOperationGetOperand(float_end, i));
    QfLayerNumbers sources = sources_of(lister, qf_counterpart(&returned, match));
    const QfOutputScore *output = score_at(lister, (size_t)i);
    bool is_logits =
        output && output->is_real && output->meaning->use == QF_USE_SIGMOID && !output->meaning->is_applied;
    QF_EACH (source, &sources) {
      QfLayerSite *site = &lister->sites.items[*source];
      site->end_loss += output ? output->loss / (double)sources.count : 0;
      site->end_share += output ? 0 : 1 / (double)count;
      site->demand =
          qf_interval_hull(site->demand, is_logits ? (QfInterval){-QF_SIGMOID_FLAT, QF_SIGMOID_FLAT} : QF_WHOLE_LINE);
      if (is_logits) lister->comparison->layers.items[*source].sigmoid_output = output->name;
    }
  }
}

static bool is_entry(const QfInterface *interface, int32_t subgraph) {
  for (size_t i = 0; i < interface->entry_count; i++) {
    if (interface->entries[i].function == (size_t)subgraph) return true;
  }
  return false;
}

static void add_function(Lister *lister, const QfMatchedFunctions *functions) {
  lister->functions = functions;
  MlirBlock block = qf_op_block(functions->quantized, 0);
  QfOps ops = {0};
  QF_EACH_OP (op, block) {
    if (!qf_is_return(op)) QF_PUSH(lister->arena, &ops, op);
  }
  QfMap float_results = qf_add_float_layers(lister->arena, functions);
  for (intptr_t i = 0; is_entry(&lister->interface, functions->subgraph) && i < mlirBlockGetNumArguments(block); i++)
    add_layer(lister, mlirBlockGetArgument(block, i), (MlirValue){0}, (QfLayerNumbers){0});
  QF_EACH (op, &ops) add_op(lister, *op, &float_results);
  add_ends(lister);
}

static void trace_sigmoid_outputs(QfComparison *comparison) {
  for (size_t i = comparison->layers.count; i-- > 0;) {
    QfLayerComparison *layer = &comparison->layers.items[i];
    const QfLayerComparison *reader =
        layer->readers.count == 1 ? &comparison->layers.items[layer->readers.items[0]] : NULL;
    if (reader && reader->only_moves && !layer->sigmoid_output) layer->sigmoid_output = reader->sigmoid_output;
  }
}

static QfStatus find_what_is_told_apart(MlirModule original, const QfLayerSites *sites) {
  QfPassRun run = {mlirModuleGetContext(original), mlirModuleGetOperation(original), .job = &(QfJob){0}};
  QfGraph graph = {0};
  QfStatus status = qf_graph_read(&run, &(QfGraphOptions){0}, &graph);
  QfInterval *demands = qf_no_demands(&run.arena, &graph);
  for (size_t i = graph.nodes.count; !status && i-- > 0;) qf_add_demands(graph.nodes.items[i], demands);
  QF_EACH (site, sites) {
    const QfTensor *tensor = status ? NULL : qf_graph_tensor(&graph, site->original);
    site->told_apart = tensor && !qf_interval_is_empty(demands[tensor->id]) ? demands[tensor->id] : QF_WHOLE_LINE;
  }
  qf_arena_free(&run.arena);
  return status;
}

QfStatus qf_list_layers(QfArena *arena, const QfLayerStudy *study, QfComparison *comparison, QfLayerSites *out_sites) {
  MlirModule original = study->models[QF_ORIGINAL].module, quantized = study->models[QF_QUANTIZED].module;
  Lister lister = {.arena = arena, .comparison = comparison};
  QF_TRY(qf_interface_read(arena, original, &lister.interface));
  qf_mirror_rescaling(original, quantized);
  QfTensorMatches matches = qf_match_tensors(arena, original, quantized);
  QF_EACH (functions, &matches) add_function(&lister, functions);
  trace_sigmoid_outputs(comparison);
  *out_sites = lister.sites;
  return find_what_is_told_apart(original, out_sites);
}
