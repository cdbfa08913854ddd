// Compares two models layer by layer.
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "compare/float_layers.h"
#include "compare/layer_meter.h"
#include "compare/rescaled.h"
#include "constants/constant.h"
#include "ir/tensors.h"
#include "targets/target.h"

// A language model's prefill has shown most of its layers already, so few decode steps are needed.
enum { LAYER_DECODE_STRIDE = 64 };

typedef enum { ORIGINAL_VALUE, QUANTIZED_VALUE, FLOAT_LAYER_VALUE, ROLES } Role;

typedef struct {
  size_t layer;
  Role role;
  QfPort port;
} Tap;

typedef struct {
  QF_VEC(QfProbe) probes;
  QF_VEC(Tap) taps;  // What each probe is for.
} Side;

// The values that a tensor took in one run: several, inside a loop.
typedef struct {
  float *values;
  size_t count;
} Trace;

typedef struct {
  Trace traces[ROLES];
} LayerRun;

typedef struct {
  QfArena arena;
  QfComparison *comparison;
  Side sides[QF_SIDES];
  QF_VEC(bool) is_model_input;  // For each layer. All the error of such a tensor is its own.
  uint64_t last_hash;           // Of the samples to take.
  pthread_mutex_t lock;         // Of the meters.
  QfLayerMeter *meters;
} Work;

static void add_tap(Work *work, Role role, MlirValue value) {
  Side *side = &work->sides[role == ORIGINAL_VALUE ? QF_ORIGINAL : QF_QUANTIZED];
  QF_PUSH(&work->arena, &side->probes, (QfProbe){.value = value});
  QF_PUSH(&work->arena, &side->taps,
          (Tap){work->comparison->layers.count, role, qf_port_of_type(mlirValueGetType(value))});
}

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
  layer->has_one_weight_scale = is_quantized && !block && quant.count == 1;
  const char *scales = block                         ? qf_arena_format(arena, " in blocks of %ld", (long)block)
                       : layer->has_one_weight_scale ? " per tensor"
                       : is_quantized                ? " per channel"
                                                     : "";
  layer->weights = qf_arena_format(arena, "%s%s", type_name(arena, &weights.type), scales);
  layer->weight_bits = weights.type.bits;
  layer->is_hybrid = is_read_directly && isnan(layer->scale) && qf_is_f32(qf_operand(op, 0));
}

static void add_layer(Work *work, const QfMatchedFunctions *functions, MlirValue value, MlirValue float_result) {
  MlirValue original = qf_counterpart(&functions->to_original, qf_look_through(value, QF_VIEW_CONVERSION));
  if (!qf_is_f32(original)) return;
  QfArena *arena = &work->comparison->arena;
  MlirOperation op = qf_producer(value);
  QfTensorType type = qf_type_of(value);
  bool is_exact = float_result.ptr && mlirValueEqual(float_result, value);
  QfLayerComparison layer = {
      .name = qf_arena_format(arena, "%s", qf_tensor_name(original)),
      .op = op.ptr ? qf_arena_format(arena, "%s", qf_op_name(op)) : "input",
      .subgraph = functions->subgraph,
      .index = qf_tensor_index(original),
      .type = type_name(arena, &type),
      .own_sqnr = is_exact ? INFINITY : NAN,
      .scale = NAN,
      .least = NAN,
      .greatest = NAN,
  };
  if (qf_scale_of(value, &layer.scale, &layer.zero_point)) {
    double levels = ldexp(1, type.bits), lowest = type.kind == QF_ELEMENT_UINT ? 0 : -levels / 2;
    layer.least = (lowest - (double)layer.zero_point) * layer.scale;
    layer.greatest = layer.least + (levels - 1) * layer.scale;
  } else if (!qf_is_f32(value) || !op.ptr) {
    return;
  }
  const QfOpRow *row = op.ptr ? qf_op_row(op) : NULL;
  layer.is_conversion = qf_is_view(op, QF_VIEW_CONVERSION);
  layer.is_rescaled = qf_is_rescaled(original);
  MlirValue input = row ? qf_operand(op, row->input) : (MlirValue){0};
  layer.rounds_input = qf_type_of(input).quantized && qf_is_view(qf_producer(input), QF_VIEW_CONVERSION) &&
                       !qf_counterpart(&functions->to_original, qf_look_through(input, QF_VIEW_CONVERSION)).ptr;
  layer.shares_scale = qf_kernel(&qf_target_litert, op).traits & QF_SAME_SCALE;
  describe_weights(arena, op, &layer);
  add_tap(work, ORIGINAL_VALUE, original);
  add_tap(work, QUANTIZED_VALUE, value);
  if (float_result.ptr && !is_exact) add_tap(work, FLOAT_LAYER_VALUE, float_result);
  QF_PUSH(&work->arena, &work->is_model_input, !op.ptr);
  QF_PUSH(arena, &work->comparison->layers, layer);
}

static bool is_entry(const QfInterface *interface, int32_t subgraph) {
  for (size_t i = 0; i < interface->entry_count; i++) {
    if (interface->entries[i].function == (size_t)subgraph) return true;
  }
  return false;
}

static void add_layers(Work *work, const QfMatchedFunctions *functions, const QfInterface *interface) {
  MlirBlock block = qf_op_block(functions->quantized, 0);
  QfOps ops = {0};
  QF_EACH_OP (op, block) QF_PUSH(&work->arena, &ops, op);
  QfMap float_results = qf_add_float_layers(&work->arena, functions);
  for (intptr_t i = 0; is_entry(interface, functions->subgraph) && i < mlirBlockGetNumArguments(block); i++) {
    add_layer(work, functions, mlirBlockGetArgument(block, i), (MlirValue){0});
  }
  QF_EACH (op, &ops) {
    for (intptr_t i = 0; qf_result(*op, i).ptr; i++) {
      MlirValue value = qf_result(*op, i);
      if (!qf_is_view(*op, QF_VIEW_CONVERSION)) {
        add_layer(work, functions, value, qf_counterpart(&float_results, value));
      } else if (!qf_is_f32(value)) {
        add_layer(work, functions, value, qf_operand(*op, 0));
      }
    }
  }
}

typedef struct {
  const Side *side;
  LayerRun *layers;
} Observation;

static QfStatus observe(void *context, size_t probe, const QfArray *array) {
  Observation *observation = context;
  const Tap *tap = &observation->side->taps.items[probe];
  Trace *trace = &observation->layers[tap->layer].traces[tap->role];
  size_t count = qf_dims_count(&array->dims);
  if (!count) return QF_OK;
  trace->values = qf_realloc(trace->values, trace->count + count, sizeof(float));
  qf_port_decode(&tap->port, array, trace->values + trace->count);
  trace->count += count;
  return QF_OK;
}

// Loops that turned a different number of times in the two models are not compared.
static void read_layer(Work *work, size_t index, const Trace traces[ROLES]) {
  const Trace *original = &traces[ORIGINAL_VALUE], *quantized = &traces[QUANTIZED_VALUE];
  const Trace *float_result = work->is_model_input.items[index] ? original : &traces[FLOAT_LAYER_VALUE];
  QfLayerReading reading = {0};
  if (original->count == quantized->count) {
    qf_layer_read_error(&reading, QF_TOTAL_ERROR, original->values, original->values, quantized->values,
                        original->count);
    qf_layer_read_clipping(&reading, &work->comparison->layers.items[index], original->values, original->count);
  }
  if (float_result->count == quantized->count) {
    const Trace *guide = original->count == float_result->count ? original : float_result;
    qf_layer_read_error(&reading, QF_OWN_ERROR, guide->values, float_result->values, quantized->values,
                        float_result->count);
  }
  pthread_mutex_lock(&work->lock);
  qf_layer_meter_add(&work->meters[index], &reading);
  if (original->count) qf_accumulator_add(work->meters[index].values, original->values, original->count, 0);
  pthread_mutex_unlock(&work->lock);
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  Work *work = context;
  size_t count = work->comparison->layers.count;
  LayerRun *layers = qf_alloc(count, sizeof *layers);
  Observation observations[QF_SIDES] = {{&work->sides[0], layers}, {&work->sides[1], layers}};
  QfObserver observers[QF_SIDES] = {{observe, &observations[0]}, {observe, &observations[1]}};
  const QfRun *runs[QF_SIDES];
  QfStatus status;
  do {
    status = qf_sessions_next_pair(visit->sessions, observers, runs);
    for (LayerRun *layer = layers; layer < layers + count; layer++) {
      if (!status && runs[0]) read_layer(work, (size_t)(layer - layers), layer->traces);
      for (int role = 0; role < ROLES; role++) free(layer->traces[role].values);
      *layer = (LayerRun){0};
    }
  } while (!status && runs[0]);
  free(layers);
  return status;
}

static bool wants_sample(void *context, size_t position, uint64_t hash) {
  (void)position;
  return hash <= ((Work *)context)->last_hash;
}

static QfStatus measure(QfRunner *runner, const QfComparedModel models[QF_SIDES], Work *work) {
  QfProgram *programs[QF_SIDES] = {0};
  QfStatus status = QF_OK;
  for (int side = 0; side < QF_SIDES && !status; side++) {
    QfProgramSource source = {
        .name = models[side].name,
        .module = models[side].module,
        .file = models[side].file,
        .probes = work->sides[side].probes.items,
        .probe_count = work->sides[side].probes.count,
    };
    status = qf_program_create(&source, &programs[side]);
  }
  QfComparison *comparison = work->comparison;
  work->meters = QF_NEW(&work->arena, QfLayerMeter, comparison->layers.count);
  for (size_t i = 0; i < comparison->layers.count; i++) work->meters[i].values = qf_accumulator_create();
  QfSampleLoop loop = {
      .label = "Comparing layers",
      .programs = (const QfProgram *const *)programs,
      .program_count = QF_SIDES,
      .wants = wants_sample,
      .wanted = comparison->layer_samples,
      .visit = visit_sample,
      .context = work,
      .decode_stride = LAYER_DECODE_STRIDE,
  };
  if (!status) status = qf_runner_for_each(runner, &loop);
  size_t kept = 0;
  for (size_t i = 0; i < comparison->layers.count; i++) {
    QfLayerComparison *layer = &comparison->layers.items[i];
    qf_layer_meter_finish(&work->meters[i], layer);
    if (layer->has_values) comparison->layers.items[kept++] = *layer;
  }
  comparison->layers.count = kept;
  for (int side = 0; side < QF_SIDES; side++) qf_program_destroy(programs[side]);
  return status;
}

static int compare_hashes(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

// Takes the samples with the lowest hashes, which are the same in any order.
static void choose_samples(Work *work, size_t max_samples) {
  QfComparison *comparison = work->comparison;
  uint64_t *hashes = comparison->sample_hashes.items;
  qsort(hashes, comparison->card.samples, sizeof *hashes, compare_hashes);
  size_t count = QF_MIN(max_samples, comparison->card.samples);
  work->last_hash = hashes[count - 1];
  while (count < comparison->card.samples && hashes[count] == work->last_hash) count++;
  comparison->layer_samples = count;
}

QfStatus qf_compare_layers(QfRunner *runner, const QfComparedModel models[QF_SIDES], size_t max_samples,
                           QfComparison *comparison) {
  if (!max_samples || !comparison->card.samples) return QF_OK;
  Work work = {.comparison = comparison, .lock = PTHREAD_MUTEX_INITIALIZER};
  QfInterface interface;
  QfStatus status = qf_interface_read(&work.arena, models[QF_ORIGINAL].module, &interface);
  if (!status) {
    QfTensorMatches matches = qf_match_tensors(&work.arena, models[QF_ORIGINAL].module, models[QF_QUANTIZED].module);
    bool changed = false;
    QF_EACH (functions, &matches) changed |= qf_mirror_rescaling(&work.arena, functions);
    if (changed) matches = qf_match_tensors(&work.arena, models[QF_ORIGINAL].module, models[QF_QUANTIZED].module);
    QF_EACH (functions, &matches) add_layers(&work, functions, &interface);
    choose_samples(&work, max_samples);
    if (comparison->layers.count) status = measure(runner, models, &work);
  }
  qf_arena_free(&work.arena);
  return status;
}
