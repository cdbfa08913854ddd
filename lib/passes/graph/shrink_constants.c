// qf-shrink-constants: stores the large constants that are not weights, such as position tables, in fewer bits.
#include "constants/deferred.h"
#include "constants/derived.h"
#include "ir/tensors.h"
#include "passes/graph/cleaner.h"
#include "passes/static/mask_limits.h"

enum {
  MIN_ELEMENTS = 4096,  // Above the vectors of norms, whose errors do not average out.
  MIN_PER_SCALE = 32,   // A scale and its zero point take 12 bytes.
  // Tables that are less than this part of a model's constants are not worth an error that shows.
  NOTABLE_PART = 100,
  // The same where int8 weights are the only error. Whisper's positions, 7% of it, would cost 0.4 dB there.
  NOTABLE_PART_IF_EXACT = 10,
};

// What becomes of a value.
enum {
  FEEDS_LAYER = 1 << 0,   // It is inside the network, where errors of 8 bits are the rule. Box priors are not.
  IS_LOGIT = 1 << 1,      // It is added to exponents.
  NEEDS_DIGITS = 1 << 2,  // It is added to angles or indices.
};

typedef struct {
  QfConstant constant;
  MlirOperation reader;  // The first.
  unsigned fate;
  bool is_factor, wants_float16, is_nearly_exact;
} Table;

typedef struct {
  QF_VEC(Table) tables;
  int64_t elements;
  QfMap fates;  // By op.
} Shrinking;

static bool is_linear(const QfOpRow *row) {
  return row->arithmetic == QF_PLUS || row->arithmetic == QF_MINUS || row->arithmetic == QF_TIMES ||
         (row->traits & QF_COPIES && !(row->traits & QF_CLAMPS) && !row->weights);
}

static unsigned fate_of(const Shrinking *s, MlirOperation reader) {
  const unsigned *fate = qf_map_get(&s->fates, QF_KEY(reader));
  return fate ? *fate : 0;
}

// For each op, the fate of its operands.
static void find_fates(QfCleaner *c, Shrinking *s) {
  QfOps ops = qf_ops_within(c->arena, c->run->root);
  for (size_t i = ops.count; i-- > 0;) {
    MlirOperation op = ops.items[i];
    const QfOpRow *row = qf_row_or_empty(op);
    unsigned *fate = QF_NEW(c->arena, unsigned, 1);
    for (intptr_t at = 0; at < mlirOperationGetNumResults(op); at++)
      QF_EACH_USE (use, qf_result(op, at)) *fate |= fate_of(s, mlirOpOperandGetOwner(use));
    if (!is_linear(row)) *fate &= FEEDS_LAYER;
    if (row->weights && !(row->traits & QF_LOOKS_UP)) *fate |= FEEDS_LAYER;
    if (row->arithmetic == QF_EXPONENTIALS) *fate |= IS_LOGIT;
    if (row->traits & QF_NEEDS_DIGITS) *fate |= NEEDS_DIGITS;
    qf_map_put(c->arena, &s->fates, QF_KEY(op), fate);
  }
}

// A mask has huge values, or only two. It stops at the first value that tells.
static bool has_two_values(const QfConstant *constant) {
  double first = qf_constant_float(constant, 0), second = first;
  for (int64_t i = 1; i < constant->type.count; i++) {
    double value = qf_constant_float(constant, i);
    if (value == first || value == second) continue;
    if (second != first) return false;
    second = value;
  }
  return true;
}

static void find_table(QfCleaner *c, MlirOperation op, const QfOpRow *own) {
  (void)own;
  MlirValue value = qf_result(op, 0);
  if (mlirOperationGetNumOperands(op) || !qf_is_used(value)) return;
  Table table = {.reader = mlirOpOperandGetOwner(mlirValueGetFirstUse(value))};
  if (!is_linear(qf_row_or_empty(table.reader)) || !qf_is_f32(value) || !qf_constant_of(value, &table.constant)) return;
  int64_t count = table.constant.type.count;
  if (count < MIN_ELEMENTS || table.constant.splat) return;
  QF_EACH_USE (use, value) {
    MlirOperation reader = mlirOpOperandGetOwner(use);
    QfChoice choice = qf_choice_of(c, reader);
    if (!is_linear(qf_row_or_empty(reader)) || choice.scheme == QF_SCHEME_FLOAT || count < choice.min_elements) return;
    table.is_factor |= qf_row_or_empty(reader)->arithmetic == QF_TIMES;
    table.is_nearly_exact |= choice.scheme == QF_SCHEME_WEIGHT_INT8;
    table.wants_float16 |= qf_scheme_format(choice.scheme)->is_float;
  }
  if (has_two_values(&table.constant)) return;
  Shrinking *s = c->context;
  s->elements += count;
  QF_PUSH(c->arena, &s->tables, table);
}

static double mean_square_magnitude(const QfRangeScan *scan) {
  double sum = 0;
  for (size_t i = 0; i < scan->channels; i++) sum += (double)scan->magnitudes[i] * scan->magnitudes[i];
  return sum / (double)scan->channels;
}

// Along the axis whose scales leave the least error.
static QfStatus scan_best_axis(QfCleaner *c, const QfConstant *constant, QfRangeScan *out_scan) {
  const QfTensorType *type = &constant->type;
  QfRangeScan *scans = QF_NEW(c->arena, QfRangeScan, (size_t)type->rank + 1);
  size_t count = 0;
  for (int axis = -1; axis < type->rank; axis++)
    if (axis < 0 || (type->shape[axis] > 1 && type->count / type->shape[axis] >= MIN_PER_SCALE))
      scans[count++] = (QfRangeScan){.constant = *constant, .axis = axis};
  QF_TRY(qf_scan_ranges(c->run->job, c->arena, scans, count));
  *out_scan = scans[0];
  for (size_t i = 1; i < count; i++)
    if (mean_square_magnitude(&scans[i]) < mean_square_magnitude(out_scan)) *out_scan = scans[i];
  return QF_OK;
}

static QfStatus int8_type(QfCleaner *c, const QfRangeScan *scan, MlirType *out_element) {
  double *scales = QF_NEW(c->arena, double, scan->channels);
  for (size_t i = 0; i < scan->channels; i++) scales[i] = (float)qf_symmetric_scale(scan->magnitudes[i], INT8_MAX);
  QfQuant quant = {.bits = 8, .narrow = true, .axis = scan->axis, .count = scan->channels, .scales = scales};
  return qf_quant_type(c->run->context, &quant, out_element);
}

// False, and nothing changes, if the target cannot dequantize that type.
static bool try_to_store(QfCleaner *c, const Table *table, MlirType element) {
  MlirValue value = qf_result(table->constant.op, 0);
  QfBuilder builder = qf_builder_after(table->constant.op);
  MlirValue narrow = qf_build_deferred(&builder, value, element);
  MlirOperation conversion = qf_producer(narrow);
  MlirValue floats = qf_build_dequantize(&builder, narrow);
  if (qf_float_objection(c, qf_producer(floats)) || !qf_readers_take(c, value, qf_form_of(narrow))) {
    mlirOperationDestroy(qf_producer(floats));
    mlirOperationDestroy(conversion);
    return false;
  }
  mlirValueReplaceAllUsesExcept(value, floats, 1, &conversion);
  QfDecision decision = {.kind = QF_WEIGHT_QUANTIZED, .format = qf_form_name(c->arena, qf_form_of(narrow))};
  qf_pass_decide(c->run, table->reader, value, decision);
  return true;
}

static QfStatus shrink(QfCleaner *c, const Table *table) {
  int64_t part = table->is_nearly_exact ? NOTABLE_PART_IF_EXACT : NOTABLE_PART;
  bool is_notable = ((const Shrinking *)c->context)->elements >= qf_constant_elements_in_all(c) / part;
  if (table->fate & NEEDS_DIGITS || (table->wants_float16 && !is_notable)) return QF_OK;
  QfRangeScan scan;
  QF_TRY(scan_best_axis(c, &table->constant, &scan));
  if (!(scan.largest < QF_MILD_MASK) || qf_float16_fit(scan.largest) != QF_FLOAT16_FITS) return QF_OK;
  if (is_notable && table->fate == FEEDS_LAYER && !table->is_factor && !table->wants_float16) {
    MlirType element;
    QF_TRY(int8_type(c, &scan, &element));
    if (try_to_store(c, table, element)) return QF_OK;
  }
  if (!qf_is_float16_as_stored(&table->constant)) try_to_store(c, table, mlirF16TypeGet(c->run->context));
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  Shrinking s = {0};
  QfCleaner c = qf_cleaner(run);
  c.context = &s;
  qf_sweep(&c, find_table);
  if (!s.tables.count) return QF_OK;
  find_fates(&c, &s);
  QF_EACH (table, &s.tables) {
    QF_EACH_USE (use, qf_result(table->constant.op, 0)) table->fate |= fate_of(&s, mlirOpOperandGetOwner(use));
  }
  QF_EACH (table, &s.tables) QF_TRY(qf_pass_at(run, table->reader, shrink(&c, table)));
  return QF_OK;
}

const QfPass qf_shrink_constants = {
    .name = "qf-shrink-constants",
    .summary = "Shrink the large constants that are not weights",
    .description =
        "Takes constants of 4,096 elements or more that float ops add, multiply or copy. One that is added on the way "
        "to a layer becomes int8, if such constants are at least 1% of the model (10% under `weight-int8`). The others "
        "become float16. Masks "
        "stay as they are, and so do values of 100 or more, and those that become angles or indices.",
    .run = run,
};
