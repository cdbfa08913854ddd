// Finds the ops for whose operands the target has an integer kernel, and the magnitudes of their weights.
#include "ops/views.h"
#include "passes/legalize/passes.h"
#include "passes/static/scale_plan.h"

static const char already_quantized[] = "it already has quantized operands that no integer kernel takes";
static const char not_measured[] = "no sample reached it";

void qf_keep_float(QfScalePlan *plan, const QfNode *node, const char *reason) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  if (planned->bits || planned->hybrid) planned->reason = reason;
  planned->bits = 0;
  planned->hybrid = false;
}

QfTensor *qf_table_of(const QfNode *node) {
  if (!(node->row->traits & QF_LOOKS_UP)) return NULL;
  QF_EACH_OPERAND (operand, node) return operand->origin == QF_CONSTANT ? operand : NULL;
  return NULL;
}

// The quantized constant that is the operand, or is dequantized to it; or null.
static MlirValue stored_weights(const QfNode *node, size_t at) {
  MlirValue value = qf_look_through(qf_through_stats(qf_operand(node->op, (intptr_t)at)), QF_VIEW_DEQUANTIZE);
  return qf_type_of(value).quantized && qf_is_constant_op(qf_producer(value)) ? value : (MlirValue){0};
}

static const char *take_stored_weights(QfScalePlan *plan, const QfNode *node, size_t at, QfUsePlan *use) {
  QfQuant quant;
  if (!qf_quant_of(plan->arena, mlirValueGetType(use->stored), &quant) || quant.bits != (int)use->bits ||
      quant.is_unsigned || qf_has_attr(qf_producer(use->stored), QF_BLOCK_SIZE))
    return already_quantized;
  bool has_channels = node->row->traits & QF_FILTERS;
  if (quant.axis >= 0 && !(has_channels && quant.axis == qf_channel_axis(node->row, node->op, (intptr_t)at)))
    return already_quantized;
  for (size_t i = 0; i < quant.count; i++)
    if (quant.zero_points[i]) return already_quantized;
  use->axis = quant.axis;
  use->scale_count = quant.count;
  use->scales = qf_arena_copy(plan->arena, quant.scales, quant.count * sizeof *quant.scales);
  return NULL;
}

static const char *take_weights(QfScalePlan *plan, const QfNode *node, size_t at, QfUsePlan *use) {
  const QfTensor *tensor = node->operands[at];
  use->stored = stored_weights(node, at);
  if (use->stored.ptr) return take_stored_weights(plan, node, at, use);
  if (!tensor) return already_quantized;
  if (tensor->origin != QF_CONSTANT) {
    if (node->row->state) return "its weights are not constant";
    return qf_has_range(tensor) ? NULL : not_measured;
  }
  if (node->row->traits & QF_FILTERS && !node->choice.per_tensor)
    use->axis = qf_channel_axis(node->row, node->op, (intptr_t)at);
  return NULL;
}

static const char *take_bias(const QfNode *node, QfTensor *bias, QfOperandRule rule) {
  if (!bias) return already_quantized;
  if (bias->origin != QF_CONSTANT) return "its bias is not constant";
  if (!isfinite(qf_interval_magnitude(qf_tensor_range(bias)))) return "its bias is not finite";
  QfTensorType weights = qf_type_of(qf_operand(node->op, rule.weights));
  int axis = qf_channel_axis(node->row, node->op, rule.weights);
  bool fits = bias->constant.type.rank == 1 && axis >= 0 && weights.shape[axis] == bias->constant.type.count;
  if (weights.element.ptr && (fits || !(node->row->traits & QF_FILTERS))) return NULL;
  return "its bias does not match its weights";
}

static const char *take_state(const QfTensor *state, QfRole role) {
  if (!state || state->origin != QF_STATE || state->use_count != 1) return "its state is not a variable of its own";
  if (role != QF_ROLE_OUTPUT_STATE && !state->stats.ptr) return not_measured;
  return NULL;
}

// Why the integer kernel cannot take the operand, or NULL.
static const char *take_operand(QfScalePlan *plan, const QfNode *node, size_t at) {
  QfUsePlan *use = &qf_node_plan(plan, node)->uses[at];
  QfTensor *tensor = node->operands[at];
  QfOperandRule rule = qf_operand_rule(node->row, (intptr_t)at);
  QfTensorType type = qf_type_of(qf_operand(node->op, (intptr_t)at));
  if (!type.element.ptr) return NULL;
  switch (rule.role) {
    case QF_ROLE_ACTIVATION:
      if (type.quantized) return already_quantized;
      if (!tensor && type.kind == QF_ELEMENT_FLOAT) return "it has operands of another float type";
      return tensor && !qf_has_range(tensor) ? not_measured : NULL;
    case QF_ROLE_WEIGHTS:
    case QF_ROLE_WIDE_WEIGHTS:
      use->bits = rule.role == QF_ROLE_WEIGHTS ? 8 : 16;
      return take_weights(plan, node, at, use);
    case QF_ROLE_BIAS:
      return take_bias(node, tensor, rule);
    default:
      return take_state(tensor, rule.role);
  }
}

static bool has_operand(const QfNode *node, int at) { return (size_t)at < node->operand_count && node->operands[at]; }

// Whether the op has the operands that the others' scales follow from.
static bool is_complete(const QfNode *node) {
  const QfOpRow *row = node->row;
  bool has_real_operand = false;
  QF_EACH_OPERAND (operand, node) has_real_operand = true;
  if (!has_real_operand || (!qf_first_result(node) && !(row->traits & QF_DISCRETE))) return false;
  if (!(row->traits & QF_FILTERS) && !row->operands) return true;
  for (int i = 0; i < row->operand_count; i++)
    if (qf_operands_have(row->state, i) && !has_operand(node, i)) return false;
  return has_operand(node, row->input) && node->result_count == 1 &&
         (row->operands || qf_operand(node->op, __builtin_ctzll(row->weights)).ptr);
}

// Why the target has no kernel of this width for the op, or NULL.
static const char *missing_kernel(const QfKernel *kernel, unsigned bits) {
  const char *usual = bits == 8 ? "it has no int8 kernel" : "it has no int16 kernel";
  return qf_kernel_lacks(kernel, qf_integer_trait(bits),
                         kernel->traits & QF_ANY_INTEGER ? usual : "it has no integer kernel");
}

const char *qf_integer_fault(const QfNode *node, unsigned bits, QfFaultKind kind) {
  const QfKernelCall call = {.row = node->row, .op = node->op, .kernel = qf_integer_trait(bits)};
  return qf_kernel_fault(node->kernel.target, &call, kind);
}

static const char *fault_to_avoid(const QfScalePlan *plan, const QfNode *node, unsigned bits) {
  return qf_integer_fault(node, bits, plan->strict ? QF_AVOIDED : QF_DOUBTFUL);
}

bool qf_takes_width(const QfScalePlan *plan, const QfNode *node, unsigned bits) {
  bool spoils = bits < qf_node_plan(plan, node)->bits && bits <= qf_most_fragile(node).bits;
  return qf_has_kernel(&node->kernel, bits) && !fault_to_avoid(plan, node, bits) && !spoils &&
         qf_compared_step(node, bits) <= qf_max_compared_step(plan, node, bits);
}

static const char *obstacle(QfScalePlan *plan, const QfNode *node, unsigned bits) {
  const char *missing = missing_kernel(&node->kernel, bits);
  if (missing) return missing;
  for (size_t i = 0; i < node->operand_count; i++) {
    const char *reason = take_operand(plan, node, i);
    if (reason) return reason;
  }
  if (!is_complete(node)) return "it has no integer kernel for these operands";
  QF_EACH_RESULT (result, node) {
    if (!qf_has_range(result)) return not_measured;
  }
  const char *fault = fault_to_avoid(plan, node, bits);
  if (fault || !qf_has_role(node->row, QF_ROLE_CELL_STATE)) return fault;
  QfInterval ranges[QF_INTERMEDIATE_COUNT];
  return qf_stats_op_read_intermediates(qf_first_result(node)->stats, ranges) ? NULL : not_measured;
}

// Where float is no way round a fault of an int16 kernel, the int8 one may be.
static unsigned strict_width(const QfScalePlan *plan, const QfNode *node, unsigned bits) {
  const char *fault = fault_to_avoid(plan, node, bits), *detail = "it is int8, since --strict forbids float";
  if (fault && (node->row->weights || !qf_takes_width(plan, node, 8))) return bits;
  if (fault) {
    bits = 8;
  } else if (qf_has_kernel(&node->kernel, bits)) {
    fault = qf_integer_fault(node, bits, QF_DOUBTFUL);
    detail = "it is used all the same, since --strict forbids float";
  }
  if (fault && !plan->only_foresees)
    qf_pass_decide(plan->run, node->op, qf_result(node->op, 0),
                   (QfDecision){.kind = QF_NOTE, .reason = fault, .detail = detail, .warns = true});
  return bits;
}

static void plan_node(QfScalePlan *plan, const QfNode *node) {
  QfNodePlan *planned = qf_node_plan(plan, node);
  unsigned bits = qf_wanted_bits(node);
  if (!bits || node->row->link) return;
  const QfTensor *table = qf_table_of(node);
  // In int8 a table is as exact as other weights are, and in float all of it would be dequantized.
  if (table && !qf_has_kernel(&node->kernel, bits)) bits = 8;
  if (plan->strict) bits = strict_width(plan, node, bits);
  planned->reason = obstacle(plan, node, bits);
  if (planned->reason) return;
  // Only the kernel that gives floats reads a scale for each row.
  planned->hybrid = table && node->kernel.traits & QF_HYBRID && node->kernel.traits & QF_PER_CHANNEL && !plan->strict &&
                    !node->choice.per_tensor;
  planned->bits = planned->hybrid ? 0 : table && table->constant.type.count >= QF_LARGE_TABLE ? 8 : bits;
  QF_EACH_OPERAND (operand, node) {
    if (operand != table || planned->bits == 16) continue;
    planned->uses[operand_at].bits = 8;
    if (planned->hybrid) planned->uses[operand_at].axis = qf_channel_axis(node->row, node->op, (intptr_t)operand_at);
  }
}

// Whether the use is of a float constant that gets symmetric scales.
static bool needs_scan(const QfScalePlan *plan, const QfNode *node, size_t at) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  return (planned->bits || planned->hybrid) && planned->uses[at].bits && node->operands[at]->origin == QF_CONSTANT;
}

// A table that is read with one scale keeps it as weights too, so that the file holds it once.
static void tie_tables(QfScalePlan *plan) {
  QfMap tables = {0};
  QF_EACH (node, &plan->graph.nodes) {
    const QfTensor *table = qf_table_of(*node);
    if (table && qf_node_plan(plan, *node)->bits == 8)
      qf_map_add(plan->arena, &tables, (uintptr_t)table->constant.data);
  }
  QF_EACH (node, &plan->graph.nodes)
    QF_EACH_OPERAND (operand, *node) {
      if (needs_scan(plan, *node, operand_at) && qf_map_get(&tables, (uintptr_t)operand->constant.data))
        qf_node_plan(plan, *node)->uses[operand_at].axis = -1;
    }
}

void qf_spare_scales(QfScalePlan *plan, const QfNode *node, size_t at) {
  QfUsePlan *use = &qf_node_plan(plan, node)->uses[at];
  unsigned kernel = qf_integer_trait(qf_node_plan(plan, node)->bits);
  const QfKernelCall call = {node->row, node->op, kernel, (intptr_t)at, {(int)use->bits, use->axis, 0}};
  const char *fault = kernel && use->axis >= 0 ? qf_kernel_fault(node->kernel.target, &call, QF_WRONG) : NULL;
  if (!fault || (qf_can_become_convolution(node->op) && !qf_one_scale_will_do(use->scan))) return;
  use->fallback = fault;
  use->axis = use->scan->axis = -1;
  use->scan->channels = 1;
  use->scan->magnitudes = &use->scan->largest;
}

static QfStatus scan_weights(QfScalePlan *plan) {
  QF_VEC(QfRangeScan) scans = {0};
  QF_EACH (node, &plan->graph.nodes)
    QF_EACH_OPERAND (operand, *node) {
      int axis = qf_node_plan(plan, *node)->uses[operand_at].axis;
      if (needs_scan(plan, *node, operand_at))
        QF_PUSH(plan->arena, &scans, (QfRangeScan){.constant = operand->constant, .axis = axis});
    }
  if (!scans.count) return QF_OK;
  QF_TRY(qf_scan_ranges(plan->run->job, plan->arena, scans.items, scans.count));
  QfRangeScan *next = scans.items;
  QF_EACH (node, &plan->graph.nodes) {
    bool finite = true;
    QF_EACH_OPERAND (operand, *node) {
      if (!needs_scan(plan, *node, operand_at)) continue;
      finite = finite && isfinite(next->largest);
      qf_node_plan(plan, *node)->uses[operand_at].scan = next++;
      qf_spare_scales(plan, *node, operand_at);
    }
    if (!finite) qf_keep_float(plan, *node, "its weights are not finite");
  }
  return QF_OK;
}

static void make_records(QfScalePlan *plan) {
  plan->tensors = QF_NEW(plan->arena, QfTensorPlan, plan->graph.tensors.count);
  plan->nodes = QF_NEW(plan->arena, QfNodePlan, plan->graph.nodes.count);
  QF_EACH (tensor, &plan->graph.tensors) {
    QfGroup *group = qf_tensor_plan(plan, *tensor)->group = qf_group_new(plan, (*tensor)->measured.range);
    group->pinned = (*tensor)->measured.by_hand;
    // Their small values need every bit.
    if ((*tensor)->measured.outliers || (*tensor)->measured.fragile.bits) group->headroom = 1;
  }
  QF_EACH (node, &plan->graph.nodes) {
    QfUsePlan *uses = qf_node_plan(plan, *node)->uses = QF_NEW(plan->arena, QfUsePlan, (*node)->operand_count);
    for (size_t i = 0; i < (*node)->operand_count; i++) uses[i].axis = -1;
  }
}

QfStatus qf_plan_kernels(QfScalePlan *plan) {
  make_records(plan);
  QF_EACH (node, &plan->graph.nodes) plan_node(plan, *node);
  tie_tables(plan);
  return scan_weights(plan);
}
