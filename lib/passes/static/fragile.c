// Spares the tensors that one scale cannot hold: in float, or under --strict in int16. Warns where neither can be.
#include "passes/static/scale_plan.h"
#include "recipe/pin.h"

static const char *const reasons[] = {
    [QF_UNEVEN] = "one scale cannot hold parts of such different sizes",
    [QF_UNSCALED] = "one scale cannot hold features of such different sizes, nor the weights that even them out",
    [QF_FAINT] = "rounding would lose much of a softmax's sum",
};

QfFragile qf_most_fragile(const QfNode *node) {
  QfFragile worst = {0};
  QF_EACH_OPERAND (operand, node) {
    if (operand->measured.fragile.bits > worst.bits) worst = operand->measured.fragile;
  }
  QF_EACH_RESULT (result, node) {
    if (result->measured.fragile.bits > worst.bits) worst = result->measured.fragile;
  }
  return worst;
}

static bool spoils(unsigned bits, const QfTensor *tensor) { return bits && bits <= tensor->measured.fragile.bits; }

static unsigned taken_bits(const QfScalePlan *plan, const QfNode *node, size_t at) {
  const QfNodePlan *planned = qf_node_plan(plan, node);
  return node->row->link ? planned->uses[at].bits : planned->bits;
}

static bool can_spare(const QfScalePlan *plan, const QfNode *node) {
  unsigned bits = qf_node_plan(plan, node)->bits, coarse = qf_most_fragile(node).bits;
  if (!bits || bits > coarse) return false;
  return !plan->strict || (bits < 16 && qf_is_weightless_integer(plan, node) && qf_takes_width(plan, node, 16));
}

// By node. It is no use to spare uneven parts that every reader rounds, as an integer output does. Probabilities do
// gain, from a scale that fits their range.
static bool *find_worthwhile(const QfScalePlan *plan) {
  bool *is_worthwhile = QF_NEW(plan->arena, bool, plan->graph.nodes.count);
  bool *is_read_finely = QF_NEW(plan->arena, bool, plan->graph.tensors.count);
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    bool helps = !qf_first_result(node);
    QF_EACH_RESULT (result, node) {
      QfFragile fragile = result->measured.fragile;
      helps |= !fragile.bits || fragile.cause == QF_FAINT || is_read_finely[result->id];
    }
    is_worthwhile[i] = helps && can_spare(plan, node);
    QF_EACH_OPERAND (operand, node)
      is_read_finely[operand->id] |= is_worthwhile[i] || !spoils(taken_bits(plan, node, operand_at), operand);
  }
  return is_worthwhile;
}

static bool reads_spoiled_int8(const QfScalePlan *plan, const QfNode *node) {
  QF_EACH_OPERAND (operand, node) {
    const QfNode *producer = operand->producer;
    unsigned bits = producer ? qf_node_plan(plan, producer)->bits : qf_tensor_plan(plan, operand)->bits;
    if (bits == 8 && spoils(bits, operand)) return true;
  }
  return false;
}

static bool evens_out_features(const QfNode *node) {
  const QfTensor *input = qf_weighted_input(node);
  return input && input->measured.fragile.bits && input->measured.fragile.cause == QF_UNSCALED;
}

void qf_plan_fragile(QfScalePlan *plan) {
  const bool *is_worthwhile = find_worthwhile(plan);
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    QfNodePlan *planned = qf_node_plan(plan, node);
    if (is_worthwhile[node->id] && !plan->strict) qf_keep_float(plan, node, reasons[qf_most_fragile(node).cause]);
    if (is_worthwhile[node->id] && plan->strict && !reads_spoiled_int8(plan, node)) planned->bits = 16;
    if (planned->reason && evens_out_features(node)) qf_pin_float(node->op, QF_UNEVEN_WEIGHTS);
  }
}

// Probabilities that stay under a quarter get a scale that is finer than the softmax's own.
static bool is_spoiled(const QfScalePlan *plan, const QfNode *reader, size_t at) {
  const QfTensor *tensor = reader->operands[at];
  if (spoils(qf_tensor_plan(plan, tensor)->bits, tensor)) return true;
  bool rescales = tensor->measured.fragile.cause == QF_FAINT && tensor->measured.range.max < 0.25;
  return spoils(taken_bits(plan, reader, at), tensor) && !rescales;
}

// Once for each cause, at the tensor nearest to the outputs.
void qf_warn_fragile(const QfScalePlan *plan) {
  bool is_said[QF_COUNT(reasons)] = {0};
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    QF_EACH_OPERAND (operand, node) {
      QfFragility cause = operand->measured.fragile.cause;
      if (is_said[cause] || !is_spoiled(plan, node, operand_at)) continue;
      is_said[cause] = true;
      const char *detail = plan->strict ? "small values will be lost, since --strict forbids float"
                                        : "small values will be lost unless it is float32; see --io-type";
      qf_pass_decide(plan->run, operand->producer ? operand->producer->op : node->op, operand->value,
                     (QfDecision){.kind = QF_NOTE, .reason = reasons[cause], .detail = detail, .warns = true});
    }
  }
}
