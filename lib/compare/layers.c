// Compares two models layer by layer.
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "compare/harm.h"
#include "compare/layer_meter.h"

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
  QfInterval asks;  // The values of its inputs that make a difference to it.
} LayerRun;

typedef struct {
  QfArena arena;
  QfComparison *comparison;
  QfLayerSites sites;
  Side sides[QF_SIDES];
  pthread_mutex_t *locks;  // Of each meter.
  QfLayerMeter *meters;
} Work;

static void add_tap(Work *work, size_t layer, Role role, MlirValue value) {
  Side *side = &work->sides[role == ORIGINAL_VALUE ? QF_ORIGINAL : QF_QUANTIZED];
  QF_PUSH(&work->arena, &side->probes, (QfProbe){.value = value});
  QF_PUSH(&work->arena, &side->taps, (Tap){layer, role, qf_port_of_type(mlirValueGetType(value))});
}

static bool is_exact(const QfLayerSite *site) {
  return site->float_result.ptr && mlirValueEqual(site->float_result, site->quantized);
}

static void add_taps(Work *work) {
  for (size_t i = 0; i < work->sites.count; i++) {
    const QfLayerSite *site = &work->sites.items[i];
    add_tap(work, i, ORIGINAL_VALUE, site->original);
    add_tap(work, i, QUANTIZED_VALUE, site->quantized);
    if (site->float_result.ptr && !is_exact(site)) add_tap(work, i, FLOAT_LAYER_VALUE, site->float_result);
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

static QfInterval range_of(const Trace *trace) {
  float min = INFINITY, max = -INFINITY;
  for (size_t i = 0; i < trace->count; i++) {
    min = trace->values[i] < min ? trace->values[i] : min;
    max = trace->values[i] > max ? trace->values[i] : max;
  }
  return (QfInterval){min, max};
}

static void clamp(Trace *trace, QfInterval limits) {
  float min = (float)limits.min, max = (float)limits.max;
  for (float *value = trace->values; value < trace->values + trace->count; value++)
    *value = *value < min ? min : *value > max ? max : *value;
}

// Makes the values equal that no reader tells apart, and gives the range of what is left. The readers come first.
static QfInterval drop_needless_values(const Work *work, LayerRun *layers, size_t index) {
  const QfLayerComparison *layer = &work->comparison->layers.items[index];
  const QfLayerSite *site = &work->sites.items[index];
  LayerRun *run = &layers[index];
  QfInterval demand = site->demand, range = range_of(&run->traces[ORIGINAL_VALUE]), limits = QF_WHOLE_LINE;
  QF_EACH (reader, &layer->readers) demand = qf_interval_hull(demand, layers[*reader].asks);
  if (!qf_interval_is_empty(demand)) demand = qf_interval_clamp(demand, site->told_apart);
  // An end that the float values do not pass says nothing of what lies beyond it.
  if (!qf_interval_is_empty(demand) && range.min < demand.min) limits.min = demand.min;
  if (!qf_interval_is_empty(demand) && range.max > demand.max) limits.max = demand.max;
  for (int role = 0; role < ROLES && (isfinite(limits.min) || isfinite(limits.max)); role++)
    clamp(&run->traces[role], limits);
  if (!qf_interval_is_empty(range)) range = qf_interval_clamp(range, limits);
  bool is_copy = layer->only_moves && layer->float_ops.count <= 1;
  run->asks = is_copy ? range : QF_WHOLE_LINE;
  return range;
}

// Loops that turned a different number of times in the two models are not compared.
static void read_errors(const Work *work, size_t index, const Trace traces[ROLES], QfLayerReading *reading) {
  const QfLayerComparison *layer = &work->comparison->layers.items[index];
  const Trace *original = &traces[ORIGINAL_VALUE], *quantized = &traces[QUANTIZED_VALUE];
  // All the error of a model's input is its own.
  const Trace *float_result =
      qf_producer(work->sites.items[index].quantized).ptr ? &traces[FLOAT_LAYER_VALUE] : original;
  size_t count = quantized->count;
  if (original->count == count) {
    qf_layer_read_error(reading, QF_TOTAL_ERROR, original->values, original->values, quantized->values, count);
    qf_layer_read_clipping(reading, layer, original->values, count);
  }
  if (float_result->count != count) return;
  const Trace *guide = original->count == count ? original : float_result;
  qf_layer_read_error(reading, QF_OWN_ERROR, guide->values, float_result->values, quantized->values, count);
  qf_layer_read_error(reading, QF_INHERITED_ERROR, guide->values, guide->values, float_result->values, count);
}

static void read_layer(Work *work, LayerRun *layers, size_t index) {
  const Trace *original = &layers[index].traces[ORIGINAL_VALUE];
  QfLayerMeter *meter = &work->meters[index];
  pthread_mutex_lock(&work->locks[index]);
  if (original->count) qf_accumulator_add(meter->values, original->values, original->count, 0);
  QfLayerReading reading = {.needed = drop_needless_values(work, layers, index)};
  read_errors(work, index, layers[index].traces, &reading);
  qf_layer_meter_add(meter, &reading);
  pthread_mutex_unlock(&work->locks[index]);
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  Work *work = context;
  size_t count = work->sites.count;
  LayerRun *layers = qf_alloc(count, sizeof *layers);
  Observation observations[QF_SIDES] = {{&work->sides[0], layers}, {&work->sides[1], layers}};
  QfObserver observers[QF_SIDES] = {{observe, &observations[0]}, {observe, &observations[1]}};
  const QfRun *runs[QF_SIDES];
  QfStatus status;
  do {
    status = qf_sessions_next_pair(visit->sessions, observers, runs);
    for (size_t i = count; i-- > 0;) {
      if (!status && runs[0]) read_layer(work, layers, i);
      for (int role = 0; role < ROLES; role++) free(layers[i].traces[role].values);
      layers[i] = (LayerRun){.asks = layers[i].asks};
    }
  } while (!status && runs[0]);
  free(layers);
  return status;
}

static QfStatus run_samples(const QfLayerStudy *study, Work *work) {
  QfProgram *programs[QF_SIDES] = {0};
  QfStatus status = QF_OK;
  for (int side = 0; side < QF_SIDES && !status; side++) {
    const QfComparedModel *model = &study->models[side];
    QfProgramSource source = {
        .name = model->name,
        .module = model->module,
        .file = model->file,
        .probes = work->sides[side].probes.items,
        .probe_count = work->sides[side].probes.count,
    };
    status = qf_program_create(&source, &programs[side]);
  }
  QfSampleLoop loop = {
      .label = "Comparing layers",
      .programs = (const QfProgram *const *)programs,
      .program_count = QF_SIDES,
      .positions = study->samples.items,
      .wanted = study->samples.count,
      .visit = visit_sample,
      .context = work,
      .decode_stride = LAYER_DECODE_STRIDE,
  };
  if (!status) status = qf_runner_for_each(study->runner, &loop);
  for (int side = 0; side < QF_SIDES; side++) qf_program_destroy(programs[side]);
  return status;
}

static QfStatus measure(const QfLayerStudy *study, Work *work) {
  size_t count = work->sites.count;
  add_taps(work);
  work->meters = QF_NEW(&work->arena, QfLayerMeter, count);
  work->locks = QF_NEW(&work->arena, pthread_mutex_t, count);
  for (size_t i = 0; i < count; i++) {
    work->meters[i] = (QfLayerMeter){.values = qf_accumulator_create(), .needed = QF_NO_INTERVAL};
    pthread_mutex_init(&work->locks[i], NULL);
  }
  QfStatus status = run_samples(study, work);
  for (size_t i = 0; i < count; i++)
    qf_layer_meter_finish(&work->meters[i], &work->comparison->layers.items[i], &work->sites.items[i]);
  return status;
}

// Drops the layers that no sample reached.
static void drop_unreached(Work *work) {
  QfComparison *comparison = work->comparison;
  size_t kept = 0, *numbers = QF_NEW(&work->arena, size_t, comparison->layers.count);
  for (size_t i = 0; i < comparison->layers.count; i++) {
    numbers[i] = comparison->layers.items[i].has_values ? kept : SIZE_MAX;
    if (numbers[i] != SIZE_MAX) comparison->layers.items[kept++] = comparison->layers.items[i];
  }
  comparison->layers.count = kept;
  QF_EACH (layer, &comparison->layers) {
    size_t readers = 0;
    QF_EACH (reader, &layer->readers) {
      if (numbers[*reader] != SIZE_MAX) layer->readers.items[readers++] = numbers[*reader];
    }
    layer->readers.count = readers;
  }
}

QfStatus qf_compare_layers(const QfLayerStudy *study, QfComparison *comparison) {
  if (!study->samples.count) return QF_OK;
  Work work = {.comparison = comparison};
  comparison->layer_samples = study->samples.count;
  QfStatus status = qf_list_layers(&work.arena, study, comparison, &work.sites);
  if (!status && work.sites.count) status = measure(study, &work);
  if (!status && work.sites.count) status = qf_find_harm(study, &work.sites, comparison);
  if (!status) drop_unreached(&work);
  qf_arena_free(&work.arena);
  return status;
}
