// tfl-prepare-quantize-dynamic-range: puts a quantize and a dequantize between each planned weight and its op.
#include <mlir-c/Dialect/Arith.h>

#include "ir/tensors.h"
#include "passes/rounding/choose_scales.h"
#include "passes/weights/check.h"
#include "passes/weights/custom_ops.h"
#include "passes/weights/passes.h"
#include "passes/weights/plan.h"
#include "passes/weights/tidy.h"

typedef struct {
  int64_t min_elements;
  bool per_channel, dense_per_channel, float16;
  QfStrings custom_operands;
  QfPolicyId policy;
  const char *recipe;
} Options;

static const QfOption options[] = {
    QF_INT_OPTION(Options, min_elements, "min-elements-for-weights", 1024, "The smallest weight to quantize"),
    QF_BOOL_OPTION(Options, per_channel, "enable-dynamic-range-per-channel-quantization", true,
                   "A scale for each channel, where the policy allows it"),
    QF_BOOL_OPTION(Options, dense_per_channel, "enable-dynamic-range-per-channel-quantization-for-dense-layers", true,
                   "The same for fully connected ops alone, under the converter's policy"),
    QF_BOOL_OPTION(Options, float16, "enable-float16-quantization", false, "Float16 weights instead of int8"),
    QF_LIST_OPTION(Options, custom_operands, "enable-custom-op-quantization",
                   "The operands of custom ops that are weights, such as MyOp=1-3 for operands 1 and 3",
                   .metavar = "CODE=I-J"),
    QF_POLICY_OPTION(Options, policy),
    QF_RECIPE_OPTION(Options, recipe),
    {0},
};

// One form of one constant.
typedef struct Pair {
  QfWeightForm form;
  int spread_axis;
  MlirValue dequantized;
  struct Pair *next;  // Of the same constant.
} Pair;

typedef struct {
  QfPassRun *run;
  const QfWeightPlan *plan;
  QfMap pairs;    // By constant.
  QfMap anchors;  // By function: the op that its pairs go before.
  QfOps sources, low_bit;
} Rewrite;

static QfBuilder builder_for(Rewrite *rewrite, MlirOperation constant) {
  QfBuilder builder = qf_builder_after(constant);
  MlirOperation function = mlirOperationGetParentOperation(constant);
  if (!rewrite->plan->policy->tidies_constants || !qf_is_function(function)) return builder;
  if (!mlirBlockEqual(builder.block, qf_op_block(function, 0))) return builder;
  if (!qf_map_get(&rewrite->anchors, QF_KEY(function)))
    qf_map_put(&rewrite->run->arena, &rewrite->anchors, QF_KEY(function), qf_after_constants(function).ptr);
  builder.before.ptr = qf_map_get(&rewrite->anchors, QF_KEY(function));
  return builder;
}

// The converter prints a float16 weight as an `arith.constant`, straight after this pass.
static QfStatus fold_to_arith(QfPassRun *run, MlirValue *value) {
  MlirValue folded = {0};
  QF_TRY(qf_fold_weight(run->job, qf_producer(*value), &folded));
  QfBuilder builder = qf_builder_before(qf_producer(folded));
  MlirNamedAttribute elements = qf_named("value", qf_attr(qf_producer(folded), "value"));
  *value = qf_build_value(&builder, (QfOpSpec){.name = "arith.constant",
                                               .results = QF_TYPES(mlirValueGetType(folded)),
                                               .attributes = QF_ATTRS(elements)});
  qf_tensor_set_info(*value, qf_tensor_info(folded));
  mlirOperationDestroy(qf_producer(folded));
  return QF_OK;
}

static QfStatus build_pair(Rewrite *rewrite, const QfWeightUse *use, MlirValue *out_dequantized) {
  QfPassRun *run = rewrite->run;
  const QfPolicy *policy = rewrite->plan->policy;
  const QfNumberFormat *format = qf_format_of_use(use);
  MlirType element;
  QF_TRY(qf_planned_type(run, rewrite->plan, use, &element));
  QfBuilder builder = builder_for(rewrite, qf_producer(use->value));
  MlirType type = qf_with_element(mlirValueGetType(use->value), element);
  QfBuilder beside = qf_builder_after(qf_producer(use->value));  // A float16 weight stays among the constants.
  MlirValue narrow =
      format->is_float
          ? qf_build_value(policy->tidies_constants ? &beside : &builder,
                           (QfOpSpec){.name = "tfl.cast", .operands = QF_VALUES(use->value), .results = QF_TYPES(type)})
          : qf_build_quantize(&builder, use->value, element);
  qf_tensor_set_info(narrow, qf_tensor_info(use->value));
  if (policy->follows_runtime || qf_is_low_bit(format)) qf_mark(qf_producer(narrow), QF_FOLD);
  if (use->has_late_scales) qf_mark(qf_producer(narrow), QF_LATE_SCALES);
  if (use->form.block_size)
    qf_set_attr(qf_producer(narrow), QF_BLOCK_SIZE, qf_int_attr(run->context, 32, use->form.block_size));
  if (qf_is_low_bit(format)) QF_PUSH(&run->arena, &rewrite->low_bit, qf_producer(narrow));
  if (format->is_float && !policy->follows_runtime) QF_TRY(fold_to_arith(run, &narrow));
  *out_dequantized = qf_build_dequantize(&builder, narrow);
  return QF_OK;
}

// XNNPACK spreads a hybrid weight's one scale along its reader's channels, in place. A reader with another channel axis
// then fails the load, so it needs a tensor of its own.
static int spread_axis(const QfWeightPlan *plan, const QfWeightUse *use) {
  bool is_spread = plan->policy->follows_runtime && qf_schemes[use->choice.scheme].hybrid &&
                   use->kernel.traits & QF_PER_CHANNEL && use->form.axis < 0;
  return is_spread ? QF_MAX(use->axis, 0) : 0;
}

static Pair *find_pair(const Rewrite *rewrite, const QfWeightUse *use) {
  Pair *pair = qf_map_get(&rewrite->pairs, QF_KEY(use->value));
  while (pair &&
         (pair->form.bits != use->form.bits || pair->form.axis != use->form.axis ||
          pair->form.block_size != use->form.block_size || pair->spread_axis != spread_axis(rewrite->plan, use)))
    pair = pair->next;
  return pair;
}

static QfStatus rewrite_use(Rewrite *rewrite, const QfWeightUse *use) {
  QfPassRun *run = rewrite->run;
  Pair *pair = find_pair(rewrite, use);
  if (!pair) {
    pair = QF_NEW(&run->arena, Pair, 1);
    *pair = (Pair){.form = use->form,
                   .spread_axis = spread_axis(rewrite->plan, use),
                   .next = qf_map_get(&rewrite->pairs, QF_KEY(use->value))};
    if (!pair->next) QF_PUSH(&run->arena, &rewrite->sources, qf_producer(use->value));
    qf_map_put(&run->arena, &rewrite->pairs, QF_KEY(use->value), pair);
    QF_TRY(build_pair(rewrite, use, &pair->dequantized));
  }
  mlirOperationSetOperand(use->op, use->operand, pair->dequantized);
  // Under the runtime's policy, tfl-quantize sets it on the ops that do become hybrid.
  if (!rewrite->plan->policy->follows_runtime && !qf_format_of_use(use)->is_float && use->kernel.traits & QF_ASYMMETRIC)
    qf_set_attr(use->op, "asymmetric_quantize_inputs", mlirBoolAttrGet(run->context, true));
  return QF_OK;
}

static QfStatus apply_plan(QfPassRun *run, const QfWeightPlan *plan) {
  Rewrite rewrite = {.run = run, .plan = plan};
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED) QF_TRY(rewrite_use(&rewrite, use));
  }
  QF_EACH (source, &rewrite.sources) qf_erase_if_unused(*source);
  return rewrite.low_bit.count ? qf_choose_low_bit_scales(run, rewrite.low_bit.items, rewrite.low_bit.count) : QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *given = run->options;
  QF_TRY(qf_check_custom_operands(&given->custom_operands));
  QfWeightPlan plan = {.policy = &qf_policies[given->policy],
                       .dense_per_tensor = !given->dense_per_channel,
                       .custom_operands = given->custom_operands};
  qf_normalize_attributes(run);
  qf_remove_stats(run);
  qf_check_weight_ops(run);
  if (run->failed) return QF_OK;
  if (plan.policy->tidies_constants) qf_hoist_constants(run);

  QfChoice choice = qf_default_choice(given->float16 ? QF_SCHEME_FLOAT16 : QF_SCHEME_DYNAMIC_INT8);
  choice.per_tensor = !given->per_channel;
  choice.min_elements = given->min_elements;
  QfPassRecipe recipe;
  QfStatus status = qf_pass_recipe(run, choice, given->recipe, &recipe);
  plan.recipe = recipe.recipe;
  if (!status) status = qf_plan_weights(run, &plan);
  if (!status) status = apply_plan(run, &plan);
  qf_recipe_free(&recipe.own);
  return status;
}

const QfPass qf_prepare_dynamic_range = {
    .name = "tfl-prepare-quantize-dynamic-range",
    .summary = "Mark the weights to quantize",
    .description =
        "Puts a `tfl.quantize` and a `tfl.dequantize` between each float32 weight and its op, and removes "
        "`quantfork.stats`. Weights become symmetric int8 in -127..127, or float16.\n\n"
        "An op whose kernel cannot mix float and int8 weights is quantized whole or not at all, with one warning that "
        "names the operand in the way. The converter applies that to `tfl.unidirectional_sequence_lstm` and the size "
        "threshold. `policy=runtime` applies it to all seven recurrent ops and every reason; it also gives a scale to "
        "each channel wherever a kernel takes that, applies the threshold to float16, and keeps in float32 a weight "
        "that float16 would overflow or flush to zero.",
    .options = options,
    .options_size = sizeof(Options),
    .dialects = {mlirGetDialectHandle__arith__},
    .nests = true,
    .run = run,
};
