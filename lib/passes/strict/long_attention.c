// qf-long-attention: takes out the weight that an int16 softmax gives to keys that should have none.
//
// The kernel's exponentials end at e^-10, which its table holds as 2^-14 of the row's largest. Over 1,500 keys, masked
// ones too, that adds up to 9% of it.
#include "ops/activation.h"
#include "passes/strict/passes.h"
#include "passes/strict/term.h"
#include "recipe/pin.h"

#define LEAST_WEIGHT 0x1p-14
// With fewer keys, the stray weight stays under 3% of the largest.
enum { MIN_KEYS = 512 };

static int64_t last_size(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  return type.rank > 0 ? type.shape[type.rank - 1] : -1;
}

static bool weighs_many_values(const QfGraph *graph, const QfNode *node) {
  if (!(node->row->traits & QF_MATRIX) || node->row->traits & QF_FILTERS || qf_wanted_bits(node) != 16) return false;
  if (node->operand_count != 2 || node->result_count != 1 || !node->results[0] || !node->results[0]->stats.ptr)
    return false;
  MlirValue weights = qf_operand(node->op, 0);
  const QfTensor *source = qf_graph_tensor(graph, qf_before_reshapes(weights));
  const QfNode *softmax = source ? source->producer : NULL;
  if (!softmax || softmax->row->arithmetic != QF_EXPONENTIALS || softmax->kernel.fixed.min < 0) return false;
  int rank = qf_type_of(weights).rank;
  return qf_wanted_bits(softmax) == 16 && qf_channel_axis(node->row, node->op, 0) == rank - 2 &&
         last_size(weights) >= MIN_KEYS && last_size(weights) == last_size(source->value);
}

static void rewrite(QfPassRun *run, const QfNode *node) {
  qf_pin_choice(node->op, node->choice);
  qf_pass_decide(run, node->op, qf_result(node->op, 0),
                 (QfDecision){.kind = QF_OP_REWRITTEN, .reason = "an int16 softmax gives some weight to every key"});
  QfReplacement r = qf_replacement_of(&run->arena, node->op);
  MlirValue weights = qf_old_operand(&r, 0);
  unsigned keys = 1U << (qf_type_of(weights).rank - 1);
  MlirValue peak = qf_emit_reduction(&r, "tfl.reduce_max", weights, keys, qf_within(0, 1));
  MlirValue stray =
      qf_emit_arithmetic(&r, "tfl.mul", peak, qf_emit_scalar(&r, LEAST_WEIGHT), qf_exactly(0, LEAST_WEIGHT));
  weights = qf_emit_arithmetic(&r, "tfl.sub", weights, stray, qf_exactly(0, 1));
  qf_set_fused_limits(qf_emitted_op(weights), (QfInterval){0, INFINITY});
  // Most weights are a few steps, and would not take a factor near 1. So it is the product that is divided.
  MlirValue total = qf_emit_reduction(&r, "tfl.sum", weights, keys, qf_exactly(0.25, 1.5));
  MlirValue product = qf_emit_copy(&r, r.type, r.measured);
  mlirOperationSetOperand(qf_emitted_op(product), 0, weights);
  qf_replacement_finish(&r, qf_emit_arithmetic(&r, "tfl.div", product, total, r.measured));
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  QfKernel peak = qf_kernel_named(qf_job_target(run->job), "tfl.reduce_max");
  QF_VEC(const QfNode *) products = {0};
  QF_EACH (node, &graph.nodes) {
    if (qf_has_kernel(&peak, 16) && weighs_many_values(&graph, *node)) QF_PUSH(&run->arena, &products, *node);
  }
  QF_EACH (product, &products) rewrite(run, *product);
  return QF_OK;
}

const QfPass qf_long_attention = {
    .name = "qf-long-attention",
    .summary = "Take out the weight that an int16 softmax gives to keys that should have none",
    .description =
        "For attention over 512 keys or more, it subtracts the kernel's least weight from each row, and divides the "
        "product with the values by the sum that is left.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
