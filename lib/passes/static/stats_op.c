// Builds, reads and erases `quantfork.stats`.
#include "passes/static/stats_op.h"

#include <float.h>
#include <string.h>

#include "ir/builder.h"
#include "ir/types.h"

#define STATS_OP "quantfork.stats"
#define RANGE "layerStats"
#define UNMASKED "qf.unmasked"
#define BY_HAND "qf.by_hand"
#define OUTLIERS "qf.outliers"
#define FRAGILE "qf.fragile"
#define INTERMEDIATES "qf.intermediates"

static const char *const causes[] = {[QF_UNEVEN] = "uneven", [QF_UNSCALED] = "unscaled", [QF_FAINT] = "faint"};

bool qf_is_stats_op(MlirOperation op) { return qf_op_is(op, STATS_OP); }

MlirValue qf_through_stats(MlirValue value) {
  return qf_is_stats_op(qf_producer(value)) ? qf_operand(qf_producer(value), 0) : value;
}

static void write_ranges(MlirOperation op, const char *name, const QfInterval *ranges, int64_t count) {
  float ends[2 * QF_INTERMEDIATE_COUNT];
  for (int64_t i = 0; i < count; i++) {
    QfInterval range = qf_interval_clamp(ranges[i], (QfInterval){-FLT_MAX, FLT_MAX});
    ends[2 * i] = (float)range.min;
    ends[2 * i + 1] = (float)range.max;
  }
  MlirType f32 = mlirF32TypeGet(mlirOperationGetContext(op));
  const int64_t shape[] = {count, 2};
  MlirType type = count == 1 ? qf_tensor_type_get(1, shape + 1, f32) : qf_tensor_type_get(2, shape, f32);
  qf_set_attr(op, name, mlirDenseElementsAttrFloatGet(type, 2 * count, ends));
}

static bool read_ranges(MlirOperation op, const char *name, QfInterval *out_ranges, int64_t count) {
  MlirAttribute ends = qf_attr(op, name);
  if (!ends.ptr || !mlirAttributeIsADenseFPElements(ends)) return false;
  QfTensorType type = qf_tensor_type(mlirAttributeGetType(ends));
  if (type.kind != QF_ELEMENT_FLOAT || type.bits != 32 || type.count != 2 * count) return false;
  for (int64_t i = 0; i < count; i++) {
    QfInterval range = {mlirDenseElementsAttrGetFloatValue(ends, 2 * i),
                        mlirDenseElementsAttrGetFloatValue(ends, 2 * i + 1)};
    if (qf_interval_is_empty(range) || !isfinite(qf_interval_magnitude(range))) return false;
    out_ranges[i] = range;
  }
  return true;
}

static MlirAttribute fragile_attr(MlirContext context, QfFragile fragile) {
  if (!fragile.bits) return (MlirAttribute){0};
  MlirAttribute attribute = qf_with_entry(context, (MlirAttribute){0}, "bits", qf_int_attr(context, 64, fragile.bits));
  return qf_with_entry(context, attribute, "cause", qf_string_attr(context, causes[fragile.cause]));
}

static QfFragile read_fragile(MlirAttribute attribute) {
  int64_t bits = qf_as_int(qf_entry(attribute, "bits"), 0);
  QfFragile fragile = {.bits = bits == 8 || bits == 16 ? (unsigned)bits : 0};
  for (size_t i = 0; i < QF_COUNT(causes); i++)
    if (!strcmp(qf_as_string(qf_entry(attribute, "cause"), ""), causes[i])) fragile.cause = (QfFragility)i;
  return fragile;
}

MlirOperation qf_stats_op_insert(MlirValue value, QfMeasured measured) {
  QfBuilder builder = qf_builder_after_value(value);
  MlirOperation op = qf_build(
      &builder,
      (QfOpSpec){.name = STATS_OP, .operands = QF_VALUES(value), .results = QF_TYPES(mlirValueGetType(value))});
  mlirValueReplaceAllUsesExcept(value, qf_result(op, 0), 1, &op);
  qf_stats_op_write(op, measured);
  return op;
}

void qf_stats_op_write(MlirOperation op, QfMeasured measured) {
  write_ranges(op, RANGE, &measured.range, 1);
  qf_set_attr(op, UNMASKED, (MlirAttribute){0});
  if (measured.masked) write_ranges(op, UNMASKED, &measured.unmasked, 1);
  if (measured.by_hand) qf_mark(op, BY_HAND);
  qf_set_attr(op, OUTLIERS, (MlirAttribute){0});
  if (measured.outliers) qf_mark(op, OUTLIERS);
  qf_set_attr(op, FRAGILE, fragile_attr(mlirOperationGetContext(op), measured.fragile));
}

bool qf_stats_op_read(MlirOperation op, QfMeasured *out_measured) {
  MlirValue operand = qf_operand(op, 0);
  if (mlirOperationGetNumResults(op) != 1 || !qf_is_f32(operand) || qf_is_stats_op(qf_producer(operand)) ||
      !mlirTypeEqual(mlirValueGetType(operand), mlirValueGetType(qf_result(op, 0))))
    return false;
  *out_measured = (QfMeasured){.masked = qf_has_attr(op, UNMASKED),
                               .by_hand = qf_has_attr(op, BY_HAND),
                               .outliers = qf_has_attr(op, OUTLIERS),
                               .fragile = read_fragile(qf_attr(op, FRAGILE))};
  return read_ranges(op, RANGE, &out_measured->range, 1) &&
         (!out_measured->masked || read_ranges(op, UNMASKED, &out_measured->unmasked, 1));
}

void qf_stats_op_erase(MlirOperation op) {
  mlirValueReplaceAllUsesOfWith(qf_result(op, 0), qf_operand(op, 0));
  mlirOperationDestroy(op);
}

void qf_stats_op_write_intermediates(MlirOperation op, const QfInterval ranges[QF_INTERMEDIATE_COUNT]) {
  write_ranges(op, INTERMEDIATES, ranges, QF_INTERMEDIATE_COUNT);
}

bool qf_stats_op_read_intermediates(MlirOperation op, QfInterval out_ranges[QF_INTERMEDIATE_COUNT]) {
  return read_ranges(op, INTERMEDIATES, out_ranges, QF_INTERMEDIATE_COUNT);
}
