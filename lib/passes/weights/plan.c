// The planner's steps: a form for each weight, its range, and the ops that must stay float as a whole.
#include "passes/weights/plan.h"

#include <math.h>

#include "numerics/scale_search.h"

// Below this, a scale would be too near the end of float32 for the kernels' products.
static const float least_magnitude = 1e-24F;

static bool is_hybrid(const QfWeightUse *use) {
  return qf_schemes[use->choice.scheme].hybrid && use->kernel.traits & QF_HYBRID;
}

static QfWeightForm channel_form(const QfWeightPlan *plan, const QfWeightUse *use, int bits) {
  bool per_channel = use->kernel.traits & QF_PER_CHANNEL || (plan->policy->follows_runtime && !is_hybrid(use));
  if (use->choice.per_tensor || (plan->dense_per_tensor && use->kernel.traits & QF_DENSE)) per_channel = false;
  return (QfWeightForm){.bits = bits, .axis = per_channel ? use->axis : -1};
}

static void fall_back_to_int8(const QfWeightPlan *plan, QfWeightUse *use, const char *reason) {
  use->form = channel_form(plan, use, 8);
  use->fallback = reason;
}

static void choose_form(const QfWeightPlan *plan, QfWeightUse *use) {
  const QfScheme *scheme = &qf_schemes[use->choice.scheme];
  use->form = scheme->weight_bits == 16 ? (QfWeightForm){16, -1, 0} : channel_form(plan, use, scheme->weight_bits);
  if (scheme->weight_bits != 4) return;
  if (!scheme->hybrid) {
    if (use->form.axis > 0)
      fall_back_to_int8(plan, use, "int4 is only for weights whose channels are on the first axis");
    return;
  }
  if (use->choice.block_size && !use->choice.per_tensor) use->form = (QfWeightForm){4, -1, use->choice.block_size};
  const char *fault = "only fully connected and embedding kernels run int4 fast";
  if (use->kernel.traits & QF_BLOCKS) fault = qf_hybrid_fault(&use->kernel, use->operand, use->form);
  QfTensorType type = qf_type_of(use->value);
  if (!fault && (type.rank != 2 || type.shape[1] % 2)) fault = "XNNPACK takes int4 only in rows of even length";
  if (!fault && !qf_hybrid_is_best(&use->kernel, use->operand, use->form))
    fault = "its op cannot be hybrid, and needs a dequantize";
  if (fault) fall_back_to_int8(plan, use, fault);
}

static QfStatus scan_ranges(QfPassRun *run, QfWeightPlan *plan) {
  size_t count = 0;
  QF_EACH (use, &plan->uses) count += use->verdict == QF_USE_QUANTIZED;
  QfRangeScan *scans = QF_NEW(&run->arena, QfRangeScan, count);
  QfRangeScan *next = scans;
  QF_EACH (use, &plan->uses) {
    if (use->verdict != QF_USE_QUANTIZED) continue;
    qf_constant_of(use->value, &next->constant);
    // Blocks may yet give way to int8, which needs each channel's range.
    next->axis = use->form.block_size ? channel_form(plan, use, 8).axis : use->form.axis;
    use->range = next++;
  }
  return qf_scan_ranges(run->job, &run->arena, scans, count);
}

static void judge_values(const QfWeightPlan *plan, QfWeightUse *use) {
  float largest = use->range->largest;
  if (use->form.bits == 16 && plan->policy->float16_everywhere) return;
  if (!isfinite(largest)) {
    use->verdict = QF_USE_NOT_FINITE;
  } else if (use->form.bits == 16 && qf_float16_fit(largest) != QF_FLOAT16_FITS) {
    use->verdict = qf_float16_fit(largest) == QF_FLOAT16_OVERFLOWS ? QF_USE_OVERFLOWS : QF_USE_FLUSHES;
  } else if (use->form.block_size && !qf_fits_block_scales(qf_weight_format(use->form.bits), largest)) {
    fall_back_to_int8(plan, use, "its values are out of the range of float16 block scales");
  }
}

// A tied weight is smaller as one int8 tensor than as an int8 and an int4 one.
static void unify_tied_weights(QfPassRun *run, QfWeightPlan *plan) {
  QfMap in_int8 = {0};
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED && use->form.bits == 8)
      qf_map_add(&run->arena, &in_int8, (uintptr_t)use->data);
  }
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED && use->form.bits == 4 && qf_map_get(&in_int8, (uintptr_t)use->data))
      fall_back_to_int8(plan, use, "it is tied to a weight in int8");
  }
}

static bool blocks_group(const QfWeightPlan *plan, const QfWeightUse *use) {
  // Behind a dequantize each weight stands alone. A skipped op would have had the recipe's general scheme.
  QfSchemeId scheme = use->verdict == QF_USE_SKIPPED ? plan->recipe->fallback.scheme : use->choice.scheme;
  if (use->verdict == QF_USE_QUANTIZED || !(use->kernel.traits & QF_WHOLE) || !qf_schemes[scheme].hybrid) return false;
  return plan->policy->follows_runtime ||
         (use->verdict != QF_USE_NOT_CONSTANT && use->verdict != QF_USE_ALREADY_QUANTIZED);
}

static void keep_groups_whole(QfPassRun *run, QfWeightPlan *plan) {
  QfMap float_ops = {0}, with_floats = {0};
  QF_EACH (use, &plan->uses) {
    if (use->data) qf_map_add(&run->arena, &with_floats, QF_KEY(use->op));
  }
  QF_EACH (use, &plan->uses) {
    if (!blocks_group(plan, use) || !qf_map_get(&with_floats, QF_KEY(use->op))) continue;
    if (qf_map_add(&run->arena, &float_ops, QF_KEY(use->op))) qf_warn_float_group(run, use);
  }
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED && qf_map_get(&float_ops, QF_KEY(use->op)))
      use->verdict = QF_USE_IN_FLOAT_GROUP;
  }
}

QfStatus qf_plan_weights(QfPassRun *run, QfWeightPlan *plan) {
  qf_find_weight_uses(run, plan);
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED) choose_form(plan, use);
  }
  QF_TRY(scan_ranges(run, plan));
  QF_EACH (use, &plan->uses) {
    if (use->verdict == QF_USE_QUANTIZED) judge_values(plan, use);
  }
  keep_groups_whole(run, plan);
  unify_tied_weights(run, plan);
  qf_report_weight_plan(run, plan);
  return QF_OK;
}

static double scale_for(const QfPolicy *policy, float magnitude) {
  if (!policy->follows_runtime) return qf_symmetric_scale(magnitude, INT8_MAX);
  return (float)(magnitude < least_magnitude ? qf_symmetric_scale(0, INT8_MAX) : (double)magnitude / INT8_MAX);
}

QfStatus qf_planned_type(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, MlirType *out_element) {
  QfWeightForm form = use->form;
  if (form.bits == 16) {
    *out_element = mlirF16TypeGet(run->context);
    return QF_OK;
  }
  size_t count = form.axis < 0 ? 1 : use->range->channels;
  QfArena scratch = {0};
  double *scales = QF_NEW(&scratch, double, count);
  for (size_t i = 0; i < count; i++)
    scales[i] =
        form.bits == 4 ? 1 : scale_for(plan->policy, form.axis < 0 ? use->range->largest : use->range->magnitudes[i]);
  QfQuant quant = {.bits = form.bits, .narrow = form.bits == 8, .axis = form.axis, .count = count, .scales = scales};
  QfStatus status = qf_quant_type(run->context, &quant, out_element);
  qf_arena_free(&scratch);
  return qf_pass_at(run, use->op, status);
}
