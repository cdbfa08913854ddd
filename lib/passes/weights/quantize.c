// tfl-quantize: lets hybrid kernels read their weights directly, and folds the marked weights into constants.
#include "constants/deferred.h"
#include "ir/tensors.h"
#include "ops/layer.h"
#include "passes/weights/custom_ops.h"
#include "passes/weights/passes.h"
#include "passes/weights/policy.h"
#include "passes/weights/tidy.h"
#include "targets/hybrid.h"

typedef struct {
  bool dynamic_range, weight_only, float16, fold_weights;
  QfStrings blocked_ops, blocked_names, custom_weight_only;
  QfPolicyId policy;
  const char *recipe;
} Options;

static const QfOption options[] = {
    QF_BOOL_OPTION(Options, dynamic_range, "enable-dynamic-range-quantization", false,
                   "Let ops with a hybrid kernel read their weights directly"),
    QF_BOOL_OPTION(Options, weight_only, "enable-weight-only-quantization", false, "Keep every dequantize"),
    QF_BOOL_OPTION(Options, float16, "enable-float16-quantization", false,
                   "Accepted, as by the converter; float16 weights always keep their dequantize"),
    QF_LIST_OPTION(Options, blocked_ops, "ops-blocklist", "Ops that keep their dequantize", .metavar = "tfl.OP"),
    QF_LIST_OPTION(Options, blocked_names, "locs-blocklist", "The same, by the op's location or tensor name",
                   .metavar = "NAME"),
    QF_LIST_OPTION(Options, custom_weight_only, "enable-custom-op-weight-only",
                   "Whether a custom op keeps its dequantize, as it does by default", .metavar = "CODE=false"),
    QF_BOOL_OPTION(Options, fold_weights, "fold-weights", true,
                   "Round the weights now. Otherwise they are marked qf.fold, and rounded by export as it writes"),
    QF_POLICY_OPTION(Options, policy),
    QF_RECIPE_OPTION(Options, recipe),
    {0},
};

static const QfPolicy *policy_of(const QfPassRun *run) { return &qf_policies[((const Options *)run->options)->policy]; }

static bool is_listed(const QfStrings *list, MlirStringRef name) {
  QF_EACH (item, list) {
    if (qf_ref_is(name, *item)) return true;
  }
  return false;
}

static bool is_blocked(const Options *given, MlirOperation op) {
  MlirLocation location = mlirOperationGetLocation(op);
  if (is_listed(&given->blocked_ops, qf_ref(qf_op_name(op)))) return true;
  if (!given->blocked_names.count) return false;
  return is_listed(&given->blocked_names, qf_ref(qf_tensor_name(qf_result(op, 0)))) ||
         (mlirLocationIsAName(location) &&
          is_listed(&given->blocked_names, mlirIdentifierStr(mlirLocationNameGetName(location))));
}

// Whether the op converts a constant, and the policy takes it for a weight. Under the runtime's policy, what the input
// had quantized already is left alone.
static bool is_weight_conversion(const QfPolicy *policy, MlirOperation op) {
  if (qf_result(op, 0).ptr && qf_is_deferred(qf_result(op, 0))) return true;
  QfConstant source;
  return !policy->follows_runtime && qf_is_view(op, QF_VIEW_QUANTIZE) && qf_is_f32(qf_operand(op, 0)) &&
         qf_constant_of(qf_operand(op, 0), &source);
}

// The quantized weight behind the operand's dequantize, or null.
static MlirValue quantized_weight(const QfPolicy *policy, MlirOperation op, intptr_t operand) {
  MlirValue weight = qf_dequantized_from(qf_layer_operand(op, operand));
  if (!qf_type_of(weight).quantized) return (MlirValue){0};
  bool is_stored = !policy->follows_runtime && qf_is_constant_op(qf_producer(weight));
  return is_stored || is_weight_conversion(policy, qf_producer(weight)) ? weight : (MlirValue){0};
}

// The operands that a builtin op should read directly.
static uint64_t direct_operands(const QfPolicy *policy, const QfOpRow *row, const QfKernel *kernel) {
  MlirOperation op = kernel->op;
  uint64_t direct = 0;
  for (intptr_t i = 0; kernel->traits & QF_HYBRID && i < mlirOperationGetNumOperands(op); i++) {
    if (!qf_operands_have(row->weights & ~kernel->float_weights, i) || !qf_operand(op, i).ptr) continue;
    MlirValue weight = quantized_weight(policy, op, i);
    if (weight.ptr && (!policy->follows_runtime || qf_hybrid_is_best(kernel, i, qf_form_of(weight))))
      direct |= QF_OPERAND(i);
    else if (kernel->traits & QF_WHOLE)
      return 0;
  }
  return direct;
}

static uint64_t choose_operands(QfPassRun *run, const QfRecipe *recipe, MlirOperation op) {
  const Options *given = run->options;
  const QfOpRow *row = qf_op_row(op);
  if (!qf_custom_code(op) && (!row || !row->weights)) return 0;
  if (!given->dynamic_range || is_blocked(given, op)) return 0;
  if (!row) return qf_custom_flag(&given->custom_weight_only, op, true) ? 0 : UINT64_MAX;
  bool hybrid = qf_schemes[qf_recipe_choose(recipe, op, qf_pass_subgraph(run, op)).scheme].hybrid;
  QfKernel kernel = qf_kernel(qf_policy_target(policy_of(run), run), op);
  return hybrid || kernel.traits & QF_NEVER_DEQUANTIZED ? direct_operands(policy_of(run), row, &kernel) : 0;
}

static void make_ops_hybrid(QfPassRun *run, const QfRecipe *recipe) {
  const QfPolicy *policy = policy_of(run);
  QfOps ops = qf_ops_within(&run->arena, run->root), bypassed = {0};
  QfMap is_bypassed = {0};
  QF_EACH (op, &ops) {
    uint64_t direct = choose_operands(run, recipe, *op);
    for (intptr_t i = 0; direct && i < mlirOperationGetNumOperands(*op); i++) {
      MlirValue weight = quantized_weight(policy, *op, i);
      if (!weight.ptr || !qf_operands_have(direct, i)) continue;
      MlirOperation dequantize = qf_producer(qf_operand(*op, i));
      if (qf_map_add(&run->arena, &is_bypassed, QF_KEY(dequantize))) QF_PUSH(&run->arena, &bypassed, dequantize);
      mlirOperationSetOperand(*op, i, weight);
    }
    // XNNPACK always gives each input row a zero point; with this, the other kernels agree with it.
    if (direct && policy->follows_runtime && qf_kernel(qf_policy_target(policy, run), *op).traits & QF_ASYMMETRIC)
      qf_set_attr(*op, "asymmetric_quantize_inputs", mlirBoolAttrGet(run->context, true));
  }
  QF_EACH (dequantize, &bypassed) qf_erase_if_unused(*dequantize);
}

static QfStatus fold_weights(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root), conversions = {0};
  QF_EACH (op, &ops) {
    if (is_weight_conversion(policy_of(run), *op)) QF_PUSH(&run->arena, &conversions, *op);
  }
  QF_EACH (op, &conversions) {
    MlirOperation source = qf_producer(qf_operand(*op, 0));
    if (((const Options *)run->options)->fold_weights) {
      QF_TRY(qf_pass_at(run, *op, qf_fold_weight(run->job, *op, NULL)));
      qf_erase_if_unused(source);
    } else {
      qf_mark(*op, QF_FOLD);
    }
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *given = run->options;
  QF_TRY(qf_check_custom_flags(&given->custom_weight_only));
  qf_normalize_attributes(run);
  QfPassRecipe recipe;
  QfChoice choice = qf_default_choice(given->weight_only ? QF_SCHEME_WEIGHT_INT8 : QF_SCHEME_DYNAMIC_INT8);
  QfStatus status = qf_pass_recipe(run, choice, given->recipe, &recipe);
  if (!status) make_ops_hybrid(run, recipe.recipe);
  qf_recipe_free(&recipe.own);
  return status ? status : fold_weights(run);
}

const QfPass qf_quantize = {
    .name = "tfl-quantize",
    .summary = "Fold the marked weights into quantized constants and hybrid ops",
    .description =
        "Turns each `tfl.quantize` of a constant into a `tfl.pseudo_qconst`. With `enable-dynamic-range-quantization`, "
        "an op that has a hybrid kernel reads it with no `tfl.dequantize`. Unlike the converter's pass, it does not "
        "quantize activations: the `qf-` static passes do.\n\n"
        "`policy=runtime` folds only what the prepare pass marked `qf.fold`. It keeps the dequantize wherever the "
        "hybrid kernel would misread the weight, and for depthwise convolutions, whose hybrid form XNNPACK does not "
        "take.",
    .options = options,
    .options_size = sizeof(Options),
    .nests = true,
    .run = run,
};
