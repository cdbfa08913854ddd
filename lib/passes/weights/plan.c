// The planner's steps: a form for each weight, its range, and the ops that must stay float as a whole.
#include "passes/weights/plan.h"

#include <math.h>

#include "ir/tensors.h"
#include "numerics/scale_search.h"
#include "passes/graph/cleaner.h"
#include "passes/legalize/passes.h"

// A smaller weight is read in next to no time.
enum { LEAST_LATE_ELEMENTS = 1 << 14 };

static bool is_hybrid(const QfWeightUse *use) {
  return (qf_schemes[use->choice.scheme].hybrid || use->kernel.traits & QF_NEVER_DEQUANTIZED) &&
         use->kernel.traits & QF_HYBRID;
}

static QfWeightForm channel_form(const QfWeightPlan *plan, const QfWeightUse *use, int bits) {
  bool per_channel = use->kernel.traits & QF_PER_CHANNEL || (plan->policy->follows_runtime && !is_hybrid(use));
  if (use->choice.per_tensor || (plan->dense_per_tensor && use->kernel.traits & QF_DENSE)) per_channel = false;
  return (QfWeightForm){.bits = bits, .axis = per_channel ? use->axis : -1};
}

static QfWeightForm fallback_form(const QfWeightPlan *plan, const QfWeightUse *use) {
  return channel_form(plan, use, qf_format_of_use(use)->fallback_bits);
}

static void fall_back(const QfWeightPlan *plan, QfWeightUse *use, const char *reason) {
  use->form = fallback_form(plan, use);
  use->fallback = reason;
}

// Why a hybrid op should not read the weight in its low-bit form, or NULL.
static const char *low_bit_fault(QfArena *arena, const QfWeightUse *use) {
  const QfNumberFormat *format = qf_format_of_use(use);
  if (!(use->kernel.traits & QF_BLOCKS))
    return qf_arena_format(arena, "only fully connected and embedding kernels run %s fast", format->name);
  const char *fault = qf_hybrid_fault(&use->kernel, use->operand, use->form);
  if (fault) return fault;
  QfTensorType type = qf_type_of(use->value);
  int per_byte = qf_elements_per_byte(format);
  if (type.rank != 2 || type.shape[1] % per_byte)
    return qf_arena_format(arena, "XNNPACK takes %s only in rows of %s", format->name,
                           per_byte == 2 ? "even length" : "whole bytes");
  return qf_hybrid_is_best(&use->kernel, use->operand, use->form) ? NULL
                                                                  : "its op cannot be hybrid, and needs a dequantize";
}

// Why the weight can reach its op neither directly nor through a dequantize, or NULL.
static const char *form_fault(const QfWeightUse *use, QfWeightForm form) {
  if (!use->kernel.target || (is_hybrid(use) && qf_hybrid_is_best(&use->kernel, use->operand, form))) return NULL;
  return qf_dequantize_fault(&use->kernel, form);
}

// qf-legalize-scales gives each channel its scale after a dequantize that reads only one.
static bool is_usable(const QfWeightUse *use, QfWeightForm form) {
  return !form_fault(use, form) || !qf_dequantize_fault(&use->kernel, (QfWeightForm){form.bits, -1, form.block_size});
}

static void fit_target(QfWeightUse *use) {
  if (is_usable(use, use->form)) return;
  const QfWeightForm plainest = {.bits = 8, .axis = use->axis};
  use->fallback = form_fault(use, use->form);
  if (!qf_format_of_use(use)->is_float && is_usable(use, plainest))
    use->form = plainest;
  else
    use->verdict = QF_USE_UNFIT;
}

static void spare_scales(QfWeightUse *use) {
  const char *fault = form_fault(use, use->form);
  if (!fault || use->form.axis < 0 || !qf_one_scale_will_do(use->range)) return;
  use->form.axis = -1;
  use->fallback = fault;
}

static void choose_form(QfArena *arena, const QfWeightPlan *plan, QfWeightUse *use) {
  const QfScheme *scheme = &qf_schemes[use->choice.scheme];
  const QfNumberFormat *format = qf_weight_format(scheme->weight_bits);
  use->form = format->is_float ? (QfWeightForm){format->bits, -1, 0} : channel_form(plan, use, format->bits);
  if (!qf_is_low_bit(format)) return;
  if (!scheme->hybrid) {
    if (use->form.axis > 0)
      fall_back(plan, use,
                qf_arena_format(arena, "%s is only for weights whose channels are on the first axis", format->name));
    return;
  }
  if (format->block_size && use->choice.block_size && !use->choice.per_tensor)
    use->form = (QfWeightForm){format->bits, -1, use->choice.block_size};
  const char *fault = low_bit_fault(arena, use);
  if (fault) fall_back(plan, use, fault);
}

// Whether nothing before export needs the weight's scales. Tied weights of one form get the same answer.
static bool takes_late_scales(const QfPassRun *run, const QfWeightUse *use) {
  QfTensorType type = qf_type_of(use->value);
  if (!run->job->defers_scales || use->verdict != QF_USE_QUANTIZED || use->form.bits != 8 || use->form.axis != 0)
    return false;
  bool is_stored_sparse = qf_entry(qf_tensor_info(use->value), QF_PRUNED).ptr;
  return type.count >= LEAST_LATE_ELEMENTS && type.shape[0] > 1 && type.count / type.shape[0] > QF_SHORT_CHANNEL &&
         !is_stored_sparse;
}

static QfStatus scan_ranges(QfPassRun *run, QfWeightPlan *plan) {
  QfRangeScan *scans = QF_NEW(&run->arena, QfRangeScan, plan->uses.count);
  QfRangeScan *next = scans;
  QF_EACH (use, &plan->uses) {
    if (use->verdict != QF_USE_QUANTIZED || takes_late_scales(run, use)) continue;
    qf_constant_of(use->value, &next->constant);
    // Blocks may yet give way to the fallback, which needs each channel's range.
    next->axis = use->form.block_size ? fallback_form(plan, use).axis : use->form.axis;
    use->range = next++;
  }
  return qf_scan_ranges(run->job, &run->arena, scans, (size_t)(next - scans));
}

static void judge_values(const QfWeightPlan *plan, QfWeightUse *use) {
  float largest = use->range->largest;
  if (qf_format_of_use(use)->is_float && plan->policy->float16_everywhere) return;
  if (!isfinite(largest)) {
    use->verdict = QF_USE_NOT_FINITE;
  } else if (qf_format_of_use(use)->is_float && qf_float16_fit(largest) != QF_FLOAT16_FITS) {
    use->verdict = qf_float16_fit(largest) == QF_FLOAT16_OVERFLOWS ? QF_USE_OVERFLOWS : QF_USE_FLUSHES;
  } else if (use->form.block_size && !qf_fits_block_scales(qf_weight_format(use->form.bits), largest)) {
    fall_back(plan, use, "its values are out of the range of float16 block scales");
  }
}

// A tied weight is smaller as one tensor in the wider format than as one in each.
static void unify_tied_weights(QfPassRun *run, QfWeightPlan *plan) {
  QfMap wide = {0};
  QF_EACH (use, &plan->uses) {
    const QfNumberFormat *format = qf_format_of_use(use);
    if (use->verdict == QF_USE_QUANTIZED && !format->is_float && !qf_is_low_bit(format))
      qf_map_add(&run->arena, &wide, (uintptr_t)use->data);
  }
  QF_EACH (use, &plan->uses) {
    const QfNumberFormat *format = qf_format_of_use(use);
    if (use->verdict != QF_USE_QUANTIZED || !qf_is_low_bit(format) || !qf_map_get(&wide, (uintptr_t)use->data))
      continue;
    fall_back(
        plan, use,
        qf_arena_format(&run->arena, "it is tied to a weight in %s", qf_weight_format(format->fallback_bits)->name));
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
    if (use->verdict == QF_USE_QUANTIZED) choose_form(&run->arena, plan, use);
    if (use->verdict == QF_USE_QUANTIZED) fit_target(use);
  }
  QF_TRY(scan_ranges(run, plan));
  QF_EACH (use, &plan->uses) {
    if (use->range) judge_values(plan, use);
    if (use->range && use->verdict == QF_USE_QUANTIZED) spare_scales(use);
  }
  keep_groups_whole(run, plan);
  unify_tied_weights(run, plan);
  QF_EACH (use, &plan->uses) use->has_late_scales = takes_late_scales(run, use);
  qf_report_weight_plan(run, plan);
  return QF_OK;
}

static double scale_for(const QfPolicy *policy, const QfWeightUse *use, size_t channel) {
  const QfNumberFormat *format = qf_format_of_use(use);
  if (qf_is_low_bit(format) || use->has_late_scales) return 1;
  float magnitude = use->form.axis < 0 ? use->range->largest : use->range->magnitudes[channel];
  return policy->follows_runtime ? qf_channel_scale(magnitude, format->max)
                                 : qf_symmetric_scale(magnitude, format->max);
}

QfStatus qf_planned_type(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, MlirType *out_element) {
  QfWeightForm form = use->form;
  const QfNumberFormat *format = qf_format_of_use(use);
  if (format->is_float) {
    *out_element = mlirF16TypeGet(run->context);
    return QF_OK;
  }
  size_t count = form.axis < 0 ? 1 : (size_t)qf_type_of(use->value).shape[form.axis];
  QfArena scratch = {0};
  double *scales = QF_NEW(&scratch, double, count);
  for (size_t i = 0; i < count; i++) scales[i] = scale_for(plan->policy, use, i);
  QfQuant quant = {
      .bits = form.bits, .narrow = qf_is_narrow_range(format), .axis = form.axis, .count = count, .scales = scales};
  QfStatus status = qf_quant_type(run->context, &quant, out_element);
  qf_arena_free(&scratch);
  return qf_pass_at(run, use->op, status);
}
