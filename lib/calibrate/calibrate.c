// Measures the statistics of a float model's tensors.
#include "calibrate/calibrate.h"

#include <stdlib.h>

#include "constants/constant.h"
#include "execute/function_piece.h"
#include "ir/tensors.h"
#include "passes/strict/norm.h"

// Prefill sees every token. Decode is there for the last layer's and the head's inputs, and costs a pass over all
// weights for each token.
enum { DECODE_STRIDE = 8 };
enum { MAX_MEASURED_CONSTANT = 1 << 18 };

// The first sample that made a tensor NaN or infinite, and the first such tensor in it.
typedef struct {
  char *sample;  // NULL if there was none. Owned.
  size_t position, probe;
} Fault;

typedef struct Calibrator Calibrator;

typedef struct {
  const Calibrator *calibrator;
  QfStats *stats;
  const QfSampleVisit *visit;
  bool sample_is_faulty;
  size_t faulty_samples;
  Fault fault;
} Lane;

typedef struct {
  QfTensorKey key;
  // Inside a model -inf is how masks and padding are written, and no fault.
  bool is_input;
} Target;

struct Calibrator {
  QfArena arena;
  QF_VEC(QfProbe) probes;
  QF_VEC(Target) targets;  // By probe.
  Lane *lanes;
  QfCoveredShard shard;
  uint64_t samples;
};

static void probe_value(Calibrator *calibrator, size_t function, MlirValue value, bool is_input) {
  if (!qf_is_f32(value) || qf_tensor_index(value) < 0) return;
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++) {
    if (!qf_probe_has_part(value, part)) continue;
    QF_PUSH(&calibrator->arena, &calibrator->probes, (QfProbe){value, part});
    QF_PUSH(&calibrator->arena, &calibrator->targets,
            (Target){{(int32_t)function, qf_tensor_index(value), part}, is_input});
  }
}

// Adds the values that the integer form of a norm has, and the model has not. They have no index of their own.
static void probe_norm(Calibrator *calibrator, size_t function, MlirOperation root) {
  QfNorm norm;
  MlirValue parts[QF_PART_COUNT];
  if (!qf_norm_at(root, &norm)) return;
  qf_build_norm_parts(&calibrator->arena, &norm, parts);
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++) {
    if (!parts[part].ptr) continue;
    QF_PUSH(&calibrator->arena, &calibrator->probes, (QfProbe){parts[part], QF_PART_TENSOR});
    QF_PUSH(&calibrator->arena, &calibrator->targets,
            (Target){{(int32_t)function, qf_tensor_index(norm.root), part}, false});
  }
}

// A small constant behind a DEQUANTIZE may well be added like an activation, and is measured like one. The passes
// read float16 weights themselves. A float16 bias stays probed: beside probed sparse weights, XNNPACK misreads it
// otherwise.
static bool is_constant(MlirOperation op) {
  if (!qf_is_repeatable(op) || qf_has_attr(op, QF_VARIABLE)) return false;
  QfConstant stored;
  if (qf_constant_of(qf_operand(op, 0), &stored) && stored.type.kind == QF_ELEMENT_FLOAT && stored.type.rank > 1)
    return true;
  return !mlirOperationGetNumOperands(op) || qf_type_of(qf_result(op, 0)).count > MAX_MEASURED_CONSTANT;
}

static void choose_probes(Calibrator *calibrator, MlirModule module) {
  QfOps functions = qf_functions(&calibrator->arena, mlirModuleGetOperation(module));
  for (size_t f = 0; f < functions.count; f++) {
    MlirBlock body = qf_op_block(functions.items[f], 0);
    bool is_entry = !f || qf_has_attr(functions.items[f], "tf_saved_model.exported_names");
    for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
      probe_value(calibrator, f, mlirBlockGetArgument(body, i), is_entry);
    QF_EACH_OP (op, body) {
      if (is_constant(op)) continue;
      if (qf_tensor_index(qf_result(op, 0)) >= 0) probe_norm(calibrator, f, op);
      for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) probe_value(calibrator, f, qf_result(op, i), false);
    }
  }
}

static uint64_t fault_count(const QfAccumulator *accumulator, const Target *target) {
  QfValueCounts counts = qf_accumulator_counts(accumulator);
  return counts.nan + counts.positive_infinity + (target->is_input ? counts.negative_infinity : 0);
}

static QfStatus observe(void *context, size_t probe, const QfArray *array) {
  Lane *lane = context;
  const Target *target = &lane->calibrator->targets.items[probe];
  size_t count = qf_dims_count(&array->dims);
  if (array->type != QF_DTYPE_FLOAT32 || !count) return QF_OK;
  QfAccumulator *accumulator = qf_stats_accumulator(lane->stats, target->key);
  uint64_t faults = fault_count(accumulator, target);
  qf_accumulator_add(accumulator, array->data, count,
                     array->dims.rank ? (size_t)array->dims.sizes[array->dims.rank - 1] : 1);
  if (lane->sample_is_faulty || fault_count(accumulator, target) == faults) return QF_OK;
  lane->sample_is_faulty = true;
  if (!lane->faulty_samples++) {
    QfText name = {0};
    qf_text_add(&name, "%s", lane->visit->sample->name);
    lane->fault = (Fault){qf_text_release(&name), lane->visit->position, probe};
  }
  return QF_OK;
}

static QfStatus visit(void *context, const QfSampleVisit *visit) {
  Lane *lane = &((Calibrator *)context)->lanes[visit->lane];
  lane->visit = visit;
  lane->sample_is_faulty = false;
  return qf_session_finish(visit->sessions[0], &(QfObserver){observe, lane});
}

static bool is_in_shard(void *context, size_t position, uint64_t hash) {
  Calibrator *calibrator = context;
  QfCoveredShard *shard = &calibrator->shard;
  shard->data_digest += hash;
  if (position % shard->shard.count != shard->shard.index) return false;
  shard->digest += hash;
  calibrator->samples++;
  return true;
}

static void warn_of_faults(const Calibrator *calibrator, const QfRunner *runner) {
  const Fault *first = NULL;
  size_t samples = 0;
  for (size_t i = 0; i < qf_runner_lanes(runner); i++) {
    const Lane *lane = &calibrator->lanes[i];
    samples += lane->faulty_samples;
    if (lane->fault.sample && (!first || lane->fault.position < first->position)) first = &lane->fault;
  }
  if (!first) return;
  QfText others = {0};
  if (samples > 1) qf_text_add(&others, " (%zu samples have such values)", samples);
  qf_warn(qf_runner_console(runner), "%s: tensor '%s' has NaN or infinite values, which are left out of the ranges%s",
          first->sample, qf_tensor_name(calibrator->probes.items[first->probe].value), qf_text_string(&others));
  qf_text_free(&others);
}

// A few bad values are left out. But where no sample gives a tensor a finite value, it has no range at all.
static QfStatus check_finite(const Calibrator *calibrator, const QfRunner *runner, const QfStats *stats) {
  bool has_bad_input = false;
  for (size_t i = 0; i < calibrator->targets.count; i++) {
    const Target *target = &calibrator->targets.items[i];
    const QfAccumulator *values = qf_stats_find(stats, target->key);
    if (!values || !fault_count(values, &(Target){0})) continue;
    has_bad_input |= target->is_input;
    if (has_bad_input && !qf_accumulator_counts(values).finite)
      return qf_error("%s: every sample has NaN or infinite values, so the tensor '%s' has no finite one",
                      qf_runner_data(runner), qf_tensor_name(calibrator->probes.items[i].value));
  }
  return QF_OK;
}

static QfStatus measure(Calibrator *calibrator, QfRunner *runner, const QfCalibration *calibration) {
  QfProgram *program;
  QfProgramSource source = {calibration->name,        calibration->module,      calibration->file,
                            calibrator->probes.items, calibrator->probes.count, QF_BACKEND_XNNPACK};
  QF_TRY(qf_program_create(&source, &program));
  size_t shards = calibrator->shard.shard.count;
  QfStatus status = qf_runner_for_each(runner, &(QfSampleLoop){
                                                   .label = "calibrating",
                                                   .programs = (const QfProgram *[]){program},
                                                   .program_count = 1,
                                                   .wants = is_in_shard,
                                                   .expected = (qf_runner_sample_count(runner) + shards - 1) / shards,
                                                   .visit = visit,
                                                   .context = calibrator,
                                                   .decode_stride = DECODE_STRIDE,
                                               });
  qf_program_destroy(program);
  QF_TRY(status);
  QfStats *stats = calibrator->lanes[0].stats;
  for (size_t i = 1; i < qf_runner_lanes(runner); i++) QF_TRY(qf_stats_merge(stats, calibrator->lanes[i].stats));
  qf_stats_set_coverage(stats, qf_coverage_of_shard(calibrator->samples, calibrator->shard));
  QfSampleAccount account;
  QF_TRY(qf_runner_account(runner, &account));
  QF_EACH (flag, &account.flags) qf_stats_add_flag(stats, *flag);
  if (shards == 1) QF_TRY(check_finite(calibrator, runner, stats));
  warn_of_faults(calibrator, runner);
  return QF_OK;
}

QfStatus qf_calibrate(QfRunner *runner, const QfCalibration *calibration, QfStats **out_stats) {
  Calibrator calibrator = {.shard.shard = calibration->shard.count ? calibration->shard : (QfShard){0, 1}};
  size_t lanes = qf_runner_lanes(runner);
  calibrator.lanes = QF_NEW(&calibrator.arena, Lane, lanes);
  for (size_t i = 0; i < lanes; i++)
    calibrator.lanes[i] = (Lane){.calibrator = &calibrator, .stats = qf_stats_create(calibration->fingerprint)};
  QfCalibration probed = *calibration;
  probed.module = mlirModuleFromOperation(mlirOperationClone(mlirModuleGetOperation(calibration->module)));
  choose_probes(&calibrator, probed.module);
  QfStatus status = measure(&calibrator, runner, &probed);
  mlirModuleDestroy(probed.module);
  *out_stats = status ? NULL : calibrator.lanes[0].stats;
  for (size_t i = 0; i < lanes; i++) {
    if (calibrator.lanes[i].stats != *out_stats) qf_stats_destroy(calibrator.lanes[i].stats);
    free(calibrator.lanes[i].fault.sample);
  }
  qf_arena_free(&calibrator.arena);
  return status;
}
