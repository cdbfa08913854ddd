// qf-lower-to-linalg: builds each op's replacement aside, and changes the module only once all are known.
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Linalg.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/Tensor.h>
#include <string.h>

#include "ir/context.h"
#include "ir/pass.h"
#include "lowering/boundaries.h"
#include "lowering/families.h"
#include "lowering/passes.h"

typedef struct {
  MlirOperation op;
  MlirBlock block;  // Owned by the plan. Its ops use the results of earlier replacements.
  MlirValue *results;
} Replacement;

typedef struct {
  QF_VEC(Replacement) replacements;
  QfOps boundaries;
  QfMap lowered, visited;
  size_t refused;
} Plan;

static bool in_dialect(MlirOperation op, const char *prefix) {
  return !strncmp(qf_op_name(op), prefix, strlen(prefix));
}

// Whether the op may not stay in lowered IR.
static bool needs_lowering(MlirOperation op) {
  if (mlirTypeIDIsNull(mlirOperationGetTypeID(op)) || in_dialect(op, "quant.")) return true;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (qf_type_of(qf_operand(op, i)).quantized) return true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (qf_type_of(qf_result(op, i)).quantized) return true;
  return false;
}

static QfStatus check_form(const Plan *plan, MlirOperation op, const QfLoweringRow *row) {
  if (!row) return qf_error("there is no lowering for this op");
  intptr_t results = mlirOperationGetNumResults(op);
  if (!results || (results > 1 && !row->has_several_results) || mlirOperationGetNumRegions(op) ||
      mlirOperationGetNumSuccessors(op))
    return qf_error("it must have one result, and no regions or successors");
  if (mlirOperationGetNumOperands(op) > row->max_operands) return qf_error("it has too many operands");
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirOperation producer = qf_producer(qf_operand(op, i));
    if (producer.ptr && !qf_map_get(&plan->visited, QF_KEY(producer)))
      return qf_error("operand %d comes from a later op", (int)i);
  }
  return QF_OK;
}

static QfStatus check_result(const QfLowering *l) {
  QfTensorType declared = qf_type_of(qf_result(l->op, l->position)), built = qf_type_of(l->result);
  bool fits = declared.rank < 0 || declared.rank == built.rank;
  for (int i = 0; fits && i < declared.rank; i++)
    fits = declared.shape[i] < 0 || built.shape[i] < 0 || declared.shape[i] == built.shape[i];
  if (fits) return QF_OK;
  QfText type = {0};
  mlirTypePrint(mlirValueGetType(l->result), qf_append_to_text, &type);
  return qf_error("the result's shape is not that of %s, which its operands give", qf_text_move_to(&type, l->arena));
}

static QfStatus build(QfLowering *l, const QfLoweringRow *row) {
  QF_TRY(qf_status_within(qf_read_format(l->arena, qf_result(l->op, l->position), &l->format), "the result"));
  QF_TRY(row->lower(l));
  QF_TRY(check_result(l));
  // Later ops see every size that either the type or the lowering knows.
  QfTensorType declared = qf_type_of(qf_result(l->op, l->position)), known = qf_type_of(l->result);
  for (int i = 0; i < declared.rank; i++) known.shape[i] = QF_MAX(known.shape[i], declared.shape[i]);
  l->result = qf_cast_shape(l->b, l->result, qf_tensor_type_get(known.rank, known.shape, known.element));
  return QF_OK;
}

static QfStatus plan_replacement(QfPassRun *run, Plan *plan, MlirOperation op) {
  const QfLoweringRow *row = qf_find_lowering(op);
  QF_TRY(check_form(plan, op, row));
  QfBuilder b = qf_builder_at_end(mlirBlockCreate(0, NULL, NULL), mlirOperationGetLocation(op));
  QfLowering l = {.b = &b, .arena = &run->arena, .options = run->options, .lowered = &plan->lowered, .op = op};
  intptr_t count = mlirOperationGetNumResults(op);
  MlirValue *results = QF_NEW(&run->arena, MlirValue, (size_t)count);
  for (; l.position < count; results[l.position++] = l.result) {
    QfStatus refusal = build(&l, row);
    if (refusal) {
      mlirBlockDestroy(b.block);
      return refusal;
    }
  }
  QF_PUSH(&run->arena, &plan->replacements, (Replacement){op, b.block, results});
  for (intptr_t i = 0; i < count; i++) qf_map_put(&run->arena, &plan->lowered, QF_KEY(qf_result(op, i)), &results[i]);
  return QF_OK;
}

static Plan plan_module(QfPassRun *run) {
  const QfLoweringOptions *options = run->options;
  Plan plan = {0};
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    QfStatus refusal = QF_OK;
    if (qf_is_boundary(*op)) {
      QF_PUSH(&run->arena, &plan.boundaries, *op);
    } else if (needs_lowering(*op) && !qf_is_no_value(*op)) {
      refusal = plan_replacement(run, &plan, *op);
    }
    if (refusal && !options->keep_unsupported) qf_pass_fail(run, *op, "cannot be lowered: %s", refusal->message);
    plan.refused += refusal != QF_OK;
    qf_status_free(refusal);
    qf_map_put(&run->arena, &plan.visited, QF_KEY(*op), op);
  }
  return plan;
}

// Ops that stay in place get a value of the old type. They keep a constant, since they may need it to be one.
static void retire(const Replacement *replacement) {
  if (qf_erase_if_unused(replacement->op) || qf_is_constant_op(replacement->op)) return;
  QfBuilder b = qf_builder_before(replacement->op);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(replacement->op); i++) {
    MlirValue old = qf_result(replacement->op, i);
    MlirType type = mlirValueGetType(old);
    MlirValue value = qf_cast_shape(&b, replacement->results[i], qf_lowered_type(type));
    mlirValueReplaceAllUsesOfWith(old, qf_type_of(old).quantized ? qf_emit(&b, "quant.scast", &value, 1, type) : value);
  }
  mlirOperationDestroy(replacement->op);
}

static void remove_dead_ops(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  for (size_t i = ops.count; i-- > 0;) {
    MlirOperation op = ops.items[i];
    bool is_pure = in_dialect(op, "arith.") || in_dialect(op, "tensor.") || in_dialect(op, "linalg.") ||
                   qf_op_is(op, "quant.scast") || qf_is_no_value(op);
    if (is_pure && mlirOperationGetNumResults(op) == 1) qf_erase_if_unused(op);
  }
}

static void apply_plan(QfPassRun *run, const Plan *plan) {
  QF_EACH (replacement, &plan->replacements) {
    QF_EACH_OP (op, replacement->block) mlirOperationMoveBefore(op, replacement->op);
  }
  QF_EACH (op, &plan->boundaries) qf_lower_boundary_operands(&plan->lowered, *op);
  for (size_t i = plan->replacements.count; i-- > 0;) retire(&plan->replacements.items[i]);
  qf_lower_signatures(&run->arena, run->root);
  remove_dead_ops(run);
  if (!plan->refused) qf_strip_model_attributes(&run->arena, run->root);
}

static QfStatus lower_module(QfPassRun *run) {
  const QfLoweringOptions *options = run->options;
  if (options->count_include_pad && options->rounding != QF_ROUND_AS_PYTORCH)
    return qf_error("count-include-pad needs rounding=pytorch");
  Plan plan = plan_module(run);
  if (!run->failed) apply_plan(run, &plan);
  for (size_t i = plan.replacements.count; i-- > 0;) mlirBlockDestroy(plan.replacements.items[i].block);
  return QF_OK;
}

static const char *const roundings[] = {"litert", "pytorch", "truncate", NULL};

static const QfOption option_table[] = {
    QF_CHOICE_OPTION(QfLoweringOptions, rounding, "rounding", "litert", roundings,
                     "How average pools round; pytorch also changes how floats are quantized"),
    QF_BOOL_OPTION(QfLoweringOptions, count_include_pad, "count-include-pad", false,
                   "With rounding=pytorch, divide by the whole window, padding included"),
    QF_BOOL_OPTION(QfLoweringOptions, rescale, "rescale", false,
                   "Let an average pool's input and result differ in scale or zero point"),
    QF_BOOL_OPTION(QfLoweringOptions, keep_unsupported, "keep-unsupported", false,
                   "Leave ops that cannot be lowered in place, behind quant.scast, instead of failing"),
    {0},
};

const QfPass qf_lower_to_linalg = {
    .name = "qf-lower-to-linalg",
    .summary = "Lower tfl ops to linalg, arith, math and tensor, with the bits of LiteRT's reference kernels",
    .description =
        "Quantized arguments and results become tensors of their storage type. Every op that cannot be lowered gets "
        "an error, and then nothing is changed. [Lowering](lowering.md) lists the ops, and "
        "[Average pooling](lowering.md#average-pooling) the three roundings.",
    .options = option_table,
    .options_size = sizeof(QfLoweringOptions),
    .dialects = {mlirGetDialectHandle__arith__, mlirGetDialectHandle__linalg__, mlirGetDialectHandle__math__,
                 mlirGetDialectHandle__tensor__},
    .run = lower_module,
};
