// qf-expand-powers: writes a small whole power as products, which have integer kernels.
#include "ir/tensors.h"
#include "passes/graph/cleaner.h"
#include "passes/static/stats_op.h"

// Up to here it takes at most four products.
enum { MAX_EXPONENT = 8 };

// 0 unless the op raises every element to the same small whole power, and broadcasts nothing.
static int exponent_of(MlirOperation op) {
  MlirValue base = qf_operand(op, 0), result = qf_result(op, 0);
  QfConstant exponents;
  if (!qf_is_plain_tensor(base) || mlirOperationGetNumResults(op) != 1 || !qf_is_plain_tensor(result)) return 0;
  if (!qf_constant_of(qf_operand(op, 1), &exponents) || exponents.type.count < 1) return 0;
  if (!mlirTypeEqual(mlirValueGetType(base), mlirValueGetType(result))) return 0;
  if (qf_type_of(base).count < 0 &&
      (exponents.type.count > 1 || exponents.type.rank > QF_MAX(qf_type_of(base).rank, 0)))
    return 0;
  double exponent = qf_constant_float(&exponents, 0);
  for (int64_t i = 1; !exponents.splat && i < exponents.type.count; i++)
    if (qf_constant_float(&exponents, i) != exponent) return 0;
  return exponent >= 2 && exponent <= MAX_EXPONENT && exponent == floor(exponent) ? (int)exponent : 0;
}

static QfInterval range_of_power(QfInterval range, int exponent) {
  QfInterval ends = {1, 1};
  for (int i = 0; i < exponent; i++) ends = (QfInterval){ends.min * range.min, ends.max * range.max};
  QfInterval hull = {fmin(ends.min, ends.max), fmax(ends.min, ends.max)};
  return range.min < 0 && range.max > 0 ? qf_interval_hull(hull, (QfInterval){0, 0}) : hull;
}

static MlirValue build_product(QfCleaner *c, MlirOperation op, int exponent);

// No sample has shown a lower power, but its range follows from that of the base.
static MlirValue build_lower_power(QfCleaner *c, MlirOperation op, int exponent) {
  MlirValue base = qf_operand(op, 0);
  if (exponent == 1) return base;
  MlirValue power = build_product(c, op, exponent);
  qf_tensor_set_name(power, qf_arena_format(c->arena, "%s/power_%d", qf_tensor_name(qf_result(op, 0)), exponent), -1);
  QfMeasured measured;
  if (!qf_is_stats_op(qf_producer(base)) || !qf_stats_op_read(qf_producer(base), &measured)) return power;
  return qf_result(qf_stats_op_insert(power, (QfMeasured){.range = range_of_power(measured.range, exponent)}), 0);
}

static MlirValue build_product(QfCleaner *c, MlirOperation op, int exponent) {
  MlirValue left = build_lower_power(c, op, exponent % 2 ? exponent - 1 : exponent / 2);
  MlirValue right = exponent % 2 ? qf_operand(op, 0) : left;
  MlirValue product = qf_build_like(
      op,
      (QfOpSpec){.name = "tfl.mul", .operands = QF_VALUES(left, right), .results = QF_TYPES(mlirValueGetType(left))});
  qf_set_fused_limits(qf_producer(product), QF_WHOLE_LINE);
  return product;
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  int exponent = row->idiom == QF_RAISES ? exponent_of(op) : 0;
  if (!exponent || qf_choice_of(c, op).scheme == QF_SCHEME_FLOAT || !qf_has_float_op(c->target, "tfl.mul")) return;
  qf_note_cleaned(c, op, "powers written as products");
  qf_replace_op(op, build_product(c, op, exponent));
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_expand_powers = {
    .name = "qf-expand-powers",
    .summary = "Write a small whole power as products",
    .description =
        "Takes `tfl.pow` with an exponent from 2 to 8. If the base has a `quantfork.stats`, the powers on the way get "
        "theirs from it, so they need no samples of their own.",
    .run = run,
};
