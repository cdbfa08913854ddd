// qf-attach-stats: states each tensor's measured range in a `quantfork.stats` op.
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "constants/constant.h"
#include "ir/tensors.h"
#include "ops/table.h"
#include "passes/static/passes.h"
#include "passes/static/stats_op.h"
#include "stats/file.h"
#include "stats/ranges.h"

typedef struct {
  const char *stats;
  QfStrings ranges;
} Options;

typedef struct {
  QfPassRun *run;
  const QfStats *stats;  // May be NULL.
  QfHandRange *ranges;
  bool *range_used;
  size_t range_count;
  int32_t subgraph;
  QfMap output_names;  // From a returned value to its name in the signature.
} Attaching;

QfStatus qf_parse_hand_range(QfArena *arena, const char *text, QfHandRange *out_range) {
  const char *equals = strrchr(text, '=');
  char *colon = NULL, *end = NULL;
  double min = equals ? strtod(equals + 1, &colon) : NAN;
  double max = equals && colon > equals + 1 && *colon == ':' ? strtod(colon + 1, &end) : NAN;
  if (!end || end == colon + 1 || *end || equals == text)
    return qf_usage_error("the range '%s' is not of the form NAME=MIN:MAX", text);
  if (!(-FLT_MAX <= min && min < max && max <= FLT_MAX))
    return qf_usage_error("the range '%s' needs a finite MIN below a finite MAX", text);
  *out_range = (QfHandRange){qf_arena_copy(arena, text, (size_t)(equals - text)), {min, max}};
  return QF_OK;
}

static QfInterval interval_of(QfRange range) { return (QfInterval){range.min, range.max}; }

static const QfAccumulator *find(const Attaching *a, MlirValue value, QfPart part) {
  int32_t index = qf_measured_index(value);
  return a->stats && index >= 0 ? qf_stats_find(a->stats, (QfTensorKey){a->subgraph, index, part}) : NULL;
}

// An LSTM's cell state is measured over all steps, as a part of the op's result.
static const QfAccumulator *find_values(const Attaching *a, MlirValue value) {
  MlirOpOperand use = mlirValueGetFirstUse(value);
  MlirOperation user = use.ptr ? mlirOpOperandGetOwner(use) : (MlirOperation){0};
  const QfOpRow *row = qf_op_row(user);
  if (row && qf_operand_rule(row, mlirOpOperandGetOperandNumber(use)).role == QF_ROLE_CELL_STATE)
    return find(a, qf_through_stats(qf_result(user, 0)), QF_PART_CELL);
  return find(a, value, QF_PART_TENSOR);
}

static void attach_intermediates(const Attaching *a, MlirValue value, MlirOperation stats_op) {
  if (!find(a, value, QF_PART_HIDDEN)) return;
  QfInterval ranges[QF_INTERMEDIATE_COUNT];
  for (int i = 0; i < QF_INTERMEDIATE_COUNT; i++) {
    const QfAccumulator *part = find(a, value, (QfPart)(QF_PART_INPUT_GATE + i));
    ranges[i] = part ? interval_of(qf_accumulator_range(part)) : (QfInterval){0, 0};  // A coupled gate has none.
  }
  qf_stats_op_write_intermediates(stats_op, ranges);
}

static QfMeasured measure(const QfAccumulator *values) {
  QfRange unmasked;
  bool masked = qf_range_without_mask(values, &unmasked);
  return (QfMeasured){.range = interval_of(qf_accumulator_range(values)),
                      .masked = masked,
                      .unmasked = interval_of(unmasked),
                      .outliers = !masked && qf_has_outliers(values)};
}

// A clean-up may have multiplied the channels of the measured tensor by factors.
static QfMeasured measure_value(const Attaching *a, MlirValue value, const QfAccumulator *values) {
  size_t channels = qf_has_factors(value) ? qf_accumulator_channel_count(values) : 0;
  const float *factors = channels ? qf_tensor_factors(&a->run->arena, value, channels) : NULL;
  if (!factors) return measure(values);
  QfAccumulator *scaled = qf_accumulator_rescaled(values, factors);
  QfMeasured measured = {.range = interval_of(qf_accumulator_range(scaled))};
  qf_accumulator_destroy(scaled);
  return measured;
}

// `port` is the value's name in a signature, or NULL.
static void attach(Attaching *a, MlirValue value, const char *port) {
  if (!qf_is_f32(value)) return;
  const QfAccumulator *values = find_values(a, value);
  QfMeasured measured = values ? measure_value(a, value, values) : (QfMeasured){0};
  for (size_t i = 0; i < a->range_count; i++) {
    const char *name = a->ranges[i].name;
    if (strcmp(name, qf_tensor_name(value)) != 0 && (!port || strcmp(name, port) != 0)) continue;
    measured = (QfMeasured){.range = a->ranges[i].range, .by_hand = true};
    a->range_used[i] = true;
  }
  if (!values && !measured.by_hand) return;
  MlirOperation op = qf_has_one_use(value) ? mlirOpOperandGetOwner(mlirValueGetFirstUse(value)) : (MlirOperation){0};
  if (qf_is_stats_op(op))
    qf_stats_op_write(op, measured);
  else
    op = qf_stats_op_insert(value, measured);
  attach_intermediates(a, value, op);
}

static void attach_function(Attaching *a, MlirOperation function) {
  MlirBlock body = qf_op_block(function, 0);
  MlirOperation end = qf_function_return(function);
  if (!end.ptr) return;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    const char *port = qf_port_name(function, QF_OUTPUTS, i);
    if (port) qf_map_put(&a->run->arena, &a->output_names, QF_KEY(qf_through_stats(qf_operand(end, i))), port);
  }
  QF_EACH_OP (op, body) {
    if (qf_is_stats_op(op) || (qf_is_constant_op(op) && !qf_has_attr(op, QF_VARIABLE))) continue;
    for (intptr_t i = mlirOperationGetNumResults(op); i-- > 0;)
      attach(a, qf_result(op, i), qf_map_get(&a->output_names, QF_KEY(qf_result(op, i))));
  }
  for (intptr_t i = mlirBlockGetNumArguments(body); i-- > 0;)
    attach(a, mlirBlockGetArgument(body, i), qf_port_name(function, QF_INPUTS, i));
}

static QfStatus attach_all(QfPassRun *run, const QfStats *stats) {
  const QfStrings *texts = &((const Options *)run->options)->ranges;
  Attaching a = {.run = run,
                 .stats = stats,
                 .ranges = QF_NEW(&run->arena, QfHandRange, texts->count),
                 .range_used = QF_NEW(&run->arena, bool, texts->count),
                 .range_count = texts->count};
  for (size_t i = 0; i < texts->count; i++) QF_TRY(qf_parse_hand_range(&run->arena, texts->items[i], &a.ranges[i]));
  QfOps functions = qf_functions(&run->arena, run->root);
  for (; (size_t)a.subgraph < functions.count; a.subgraph++) attach_function(&a, functions.items[a.subgraph]);
  for (size_t i = 0; i < texts->count; i++)
    if (!a.range_used[i])
      return qf_error("a range is set for '%s', but no float input, output or activation has that name",
                      a.ranges[i].name);
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *options = run->options;
  if (!options->stats) return attach_all(run, run->job->stats);
  QfStats *stats;
  QF_TRY(qf_stats_load(options->stats, &stats));
  QfStatus status = attach_all(run, stats);
  qf_stats_destroy(stats);
  return status;
}

static const QfOption options[] = {
    QF_STRING_OPTION(Options, stats, "stats", NULL, "Statistics from `quantfold calibrate`", .metavar = "FILE"),
    QF_LIST_OPTION(Options, ranges, "range", "Ranges to use in place of the measured ones", .metavar = "NAME=MIN:MAX"),
    {0},
};

const QfPass qf_attach_stats = {
    .name = "qf-attach-stats",
    .summary = "State each tensor's measured range in a quantfork.stats op",
    .description =
        "Finds a tensor's statistics by its function's position and the index in `qf.tensors`. The passes that follow "
        "read ranges only from these ops.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
