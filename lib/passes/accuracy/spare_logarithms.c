// qf-spare-logarithms: keeps hybrid kernels from rounding the values that a logarithm magnifies.
#include "passes/accuracy/passes.h"
#include "passes/static/graph.h"
#include "recipe/pin.h"

static bool is_logarithm(const QfOpRow *row) { return row && row->traits & QF_LOGARITHM; }

static bool has_logarithm(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (is_logarithm(qf_op_row(*op))) return true;
  }
  return false;
}

// A lookup has no activations to round.
static bool rounds_activations(const QfNode *node) {
  if (!qf_schemes[node->choice.scheme].hybrid || !(node->kernel.traits & QF_HYBRID)) return false;
  bool has_weights = false;
  QF_EACH_OPERAND (operand, node)
    has_weights |= operand->origin == QF_CONSTANT && qf_operands_have(node->row->weights, (intptr_t)operand_at) &&
                   operand->constant.type.count >= node->choice.min_elements;
  return has_weights && !(node->row->traits & QF_LOOKS_UP);
}

static QfStatus run(QfPassRun *run) {
  if (!has_logarithm(run)) return QF_OK;
  QfGraph graph;
  QF_TRY(qf_graph_read(run, &(QfGraphOptions){0}, &graph));
  bool *is_logged = QF_NEW(&run->arena, bool, graph.tensors.count);
  QF_EACH (node, &graph.nodes)
    QF_EACH_OPERAND (operand, *node) is_logged[operand->id] |= is_logarithm((*node)->row);
  const bool *is_before = qf_nodes_before_logarithms(&run->arena, &graph, is_logged);
  int64_t count = 0;
  QF_EACH (node, &graph.nodes) {
    if (!is_before[(*node)->id] || !rounds_activations(*node)) continue;
    QfChoice choice = (*node)->choice;
    choice.scheme = QF_SCHEME_WEIGHT_INT8;
    qf_pin_choice((*node)->op, choice);
    count++;
  }
  if (count)
    qf_pass_note(
        run, false, "a logarithm would magnify the rounding of activations",
        qf_arena_format(&run->arena, "weight-int8 for %lld op%s before it", (long long)count, qf_plural(count)));
  return QF_OK;
}

const QfPass qf_spare_logarithms = {
    .name = "qf-spare-logarithms",
    .summary = "Keep hybrid kernels from rounding the values that a logarithm magnifies",
    .description =
        "A mel filter bank, and any layers that compute its spectrum, get `qf.choice` with `weight-int8` in place of a "
        "dynamic scheme.",
    .run = run,
};
