// Finds the operands that hold weights, and judges what can be judged without reading their values.
#include "constants/derived.h"
#include "ops/layer.h"
#include "ops/views.h"
#include "passes/weights/custom_ops.h"
#include "passes/weights/plan.h"

// The values that feed state operands: without the importer's mark, that is how a variable is known.
static QfMap find_state(QfArena *arena, const QfOps *ops) {
  QfMap state = {0};
  QF_EACH (op, ops) {
    const QfOpRow *row = qf_op_row(*op);
    for (intptr_t i = 0; row && row->state && i < mlirOperationGetNumOperands(*op); i++)
      if (qf_operands_have(row->state, i)) qf_map_add(arena, &state, QF_KEY(mlirOperationGetOperand(*op, i)));
  }
  return state;
}

static bool is_stored_narrow(const QfWeightUse *use) {
  QfLayerOperand weight = qf_layer_operand(use->op, use->operand);
  QfTensorType type = qf_type_of(weight.stored);
  bool is_cast = qf_is_view(qf_producer(weight.stored), QF_VIEW_CAST);
  return (type.quantized || (type.kind == QF_ELEMENT_FLOAT && type.bits == 16)) && !is_cast &&
         qf_is_from_constant(weight);
}

static QfUseVerdict first_verdict(const QfPolicy *policy, QfWeightUse *use) {
  QfConstant constant;
  if (is_stored_narrow(use)) return QF_USE_ALREADY_QUANTIZED;
  if (!qf_is_f32(use->value) || !qf_constant_of(use->value, &constant)) return QF_USE_NOT_CONSTANT;
  if (use->choice.scheme == QF_SCHEME_FLOAT16 && qf_is_float16_as_stored(&constant)) return QF_USE_ALREADY_QUANTIZED;
  use->data = constant.data;
  if (use->choice.scheme == QF_SCHEME_FLOAT) return QF_USE_SKIPPED;
  // The threshold does not apply to a scheme with integer activations, even where an op of it stayed float.
  bool any_size = qf_schemes[use->choice.scheme].activation_bits ||
                  (policy->float16_everywhere && use->choice.scheme == QF_SCHEME_FLOAT16);
  return constant.type.count < (any_size ? 1 : QF_MAX(use->choice.min_elements, 1)) ? QF_USE_TOO_SMALL
                                                                                    : QF_USE_QUANTIZED;
}

static uint64_t weight_operands(const QfWeightPlan *plan, const QfWeightUse *use) {
  if (!use->row) return qf_custom_operands(&plan->custom_operands, use->op);
  if (!(use->kernel.traits & QF_QUANTIZES)) return 0;
  return use->row->weights & ~(plan->policy->follows_runtime ? 0 : use->kernel.float_weights);
}

void qf_find_weight_uses(QfPassRun *run, QfWeightPlan *plan) {
  const QfPolicy *policy = plan->policy;
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QfMap state = policy->follows_runtime ? find_state(&run->arena, &ops) : (QfMap){0};
  QF_EACH (op, &ops) {
    QfWeightUse base = {.op = *op, .row = qf_op_row(*op)};
    if (base.row && base.row->weights) base.kernel = qf_kernel(qf_policy_target(policy, run), *op);
    uint64_t weights = weight_operands(plan, &base);
    if (!weights && !policy->float16_everywhere) continue;
    base.choice = qf_recipe_choose(plan->recipe, *op, qf_pass_subgraph(run, *op));
    bool everywhere = policy->float16_everywhere && base.choice.scheme == QF_SCHEME_FLOAT16 && !qf_is_return(*op);
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(*op); i++) {
      QfWeightUse use = base;
      use.operand = i;
      use.value = qf_operand(*op, i);
      if (!use.value.ptr || !(everywhere || qf_operands_have(weights, i))) continue;
      use.axis = use.row ? qf_channel_axis(use.row, *op, i) : -1;
      if (policy->follows_views) use.value = qf_look_through_with_axis(use.value, QF_VIEW_LAYOUT, &use.axis);
      use.verdict = first_verdict(policy, &use);
      if (qf_map_get(&state, QF_KEY(use.value))) use.verdict = QF_USE_NOT_CONSTANT;
      QF_PUSH(&run->arena, &plan->uses, use);
    }
  }
}
