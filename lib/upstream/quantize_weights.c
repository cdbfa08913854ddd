// qf-quantize-weights: stores the weights of linalg and TOSA ops as int8.
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Tensor.h>
#include <string.h>

#include "upstream/forms.h"

typedef struct {
  int64_t min_elements;
  bool per_channel;
} Options;

static const QfOption options[] = {
    QF_INT_OPTION(Options, min_elements, "min-elements-for-weights", 1024, "The smallest weight to quantize"),
    QF_BOOL_OPTION(Options, per_channel, "per-channel", true,
                   "A scale for each output channel, not one for the weight"),
    {0},
};

typedef struct {
  QfMap replacements;  // By a constant or a view of one, and the constant's axis.
  QfMap layouts;       // The int8 constants of mixed products.
  QfOps replaced;      // Each after the op that it reads.
  QfMap seen;
} Rewrite;

// A view's other users keep the float weight, so it is copied.
static MlirValue copy_view(MlirOperation view, MlirValue source) {
  MlirOperation copy = mlirOperationClone(view);
  mlirBlockInsertOwnedOperationAfter(mlirOperationGetBlock(view), view, copy);
  mlirOperationSetOperand(copy, 0, source);
  return qf_result(copy, 0);
}

// What takes the place of `value`, which is the use's constant or a view of it.
static QfStatus replacement_for(QfPassRun *run, const QfWeightPlan *plan, Rewrite *rewrite, const QfWeightUse *use,
                                MlirValue value, MlirValue *out_value) {
  uint64_t key = QF_KEY(value) * 32 + (uint64_t)(use->form.axis + 1);
  out_value->ptr = qf_map_get(&rewrite->replacements, key);
  if (out_value->ptr) return QF_OK;
  MlirOperation op = qf_producer(value);
  if (mlirValueEqual(value, use->value)) {
    QfInt8Weight weight;
    QF_TRY(qf_int8_weight_of(run, plan, use, &weight));
    *out_value = qf_build_dequantized_weight(&weight, use);
  } else {
    QF_TRY(replacement_for(run, plan, rewrite, use, qf_operand(op, 0), out_value));
    *out_value = copy_view(op, *out_value);
  }
  qf_map_put(&run->arena, &rewrite->replacements, key, out_value->ptr);
  return QF_OK;
}

static void note_replaced(QfArena *arena, Rewrite *rewrite, const QfWeightUse *use, MlirValue value) {
  MlirOperation op = qf_producer(value);
  if (!mlirValueEqual(value, use->value)) note_replaced(arena, rewrite, use, qf_operand(op, 0));
  if (qf_map_add(arena, &rewrite->seen, QF_KEY(op))) QF_PUSH(arena, &rewrite->replaced, op);
}

static bool has_other_weight(const QfWeightPlan *plan, const QfWeightUse *use) {
  const QfWeightUse *other = use->operand ? use - 1 : use + 1;
  return other >= plan->uses.items && other < plan->uses.items + plan->uses.count && other->op.ptr == use->op.ptr &&
         other->verdict == QF_USE_QUANTIZED;
}

static QfStatus rewrite_use(QfPassRun *run, const QfWeightPlan *plan, Rewrite *rewrite, const QfWeightUse *use) {
  MlirValue operand = qf_operand(use->op, use->operand);
  note_replaced(&run->arena, rewrite, use, operand);
  bool is_mixed = false;
  if (!has_other_weight(plan, use)) QF_TRY(qf_replace_with_mixed_product(run, plan, use, &rewrite->layouts, &is_mixed));
  if (is_mixed) return QF_OK;
  QF_TRY(replacement_for(run, plan, rewrite, use, operand, &operand));
  mlirOperationSetOperand(use->op, use->operand, operand);
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *given = run->options;
  QfRecipe recipe = {.fallback = {QF_SCHEME_WEIGHT_INT8, !given->per_channel, .min_elements = given->min_elements}};
  QfWeightPlan plan = {.policy = &qf_upstream_policy, .recipe = &recipe};
  QF_TRY(qf_plan_weights(run, &plan));
  Rewrite rewrite = {0};
  QF_EACH (use, &plan.uses) {
    if (use->verdict == QF_USE_QUANTIZED) QF_TRY(rewrite_use(run, &plan, &rewrite, use));
  }
  if (!rewrite.replaced.count) {
    qf_pass_note(run, true, "qf-quantize-weights changed nothing",
                 plan.uses.count ? "no matmul or convolution has constant float32 weights of the least size"
                                 : "it knows the named matmuls and convolutions of linalg and TOSA, and found none; "
                                   "convert other dialects, such as StableHLO, to linalg first");
  }
  for (size_t i = rewrite.replaced.count; i-- > 0;) qf_erase_if_unused(rewrite.replaced.items[i]);
  return QF_OK;
}

const QfPass qf_quantize_weights = {
    .name = "qf-quantize-weights",
    .summary = "Store the constant weights of linalg and TOSA ops as int8",
    .description =
        "For the float32 weights, dense or `dense_resource`, of matmuls and convolutions, also behind transposes, "
        "reshapes and broadcasts. Each becomes symmetric int8 with a scale for each output channel. A linalg op "
        "becomes a `linalg.generic` that reads the integers, with channels last, and its sums are scaled afterwards. "
        "Where that cannot be, as for TOSA, the weight is dequantized first. It warns if it changes nothing. "
        "[Lowering](lowering.md#weights-of-linalg-and-tosa) shows it with IREE.",
    .options = options,
    .options_size = sizeof(Options),
    .dialects = {mlirGetDialectHandle__arith__, mlirGetDialectHandle__tensor__},
    .nests = true,
    .run = run,
};
