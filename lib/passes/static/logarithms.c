// Finds the ops whose rounding a logarithm would magnify. It gives a quiet value the weight of a loud one, so a
// spectrum must keep small values exact up to it.
#include "passes/static/graph.h"

// The most ops between a Fourier transform and the real values that are taken from it.
enum { MAX_COMPLEX_OPS = 16 };

static bool has_weights(const QfNode *node) {
  QF_EACH_OPERAND (operand, node) {
    if (qf_operands_have(node->row->weights, (intptr_t)operand_at) && operand->origin == QF_CONSTANT) return true;
  }
  return false;
}

// By tensor: whether it holds magnitudes, or sums or roots of those, as a power spectrum does.
static bool *find_magnitudes(QfArena *arena, const QfGraph *graph) {
  bool *is_magnitude = QF_NEW(arena, bool, graph->tensors.count);
  QF_EACH (item, &graph->nodes) {
    const QfNode *node = *item;
    QfArithmetic arithmetic = node->row->arithmetic;
    bool squares = arithmetic == QF_TIMES && node->operand_count == 2 && node->operands[0] == node->operands[1];
    bool keeps = node->row->traits & QF_COPIES || arithmetic == QF_PLUS || arithmetic == QF_TIMES ||
                 arithmetic == QF_ROOT || arithmetic == QF_TOTAL || arithmetic == QF_AVERAGE;
    bool reads_some = false;
    QF_EACH_OPERAND (operand, node) {
      reads_some |= is_magnitude[operand->id];
      keeps &= is_magnitude[operand->id] || operand->origin == QF_CONSTANT;
    }
    QF_EACH_RESULT (result, node)
      is_magnitude[result->id] = node->row->traits & QF_MAGNITUDE || squares || (keeps && reads_some);
  }
  return is_magnitude;
}

// The real signal whose Fourier transform the op reads, or NULL.
static const QfTensor *transformed_signal(const QfGraph *graph, const QfNode *node) {
  MlirValue value = qf_operand(node->op, 0);
  int steps = 0;
  for (; value.ptr && qf_type_of(value).kind == QF_ELEMENT_OTHER && steps < MAX_COMPLEX_OPS; steps++)
    value = qf_operand(qf_producer(value), 0);
  return steps ? qf_graph_tensor(graph, value) : NULL;
}

// The way up ends at an exponential, which the logarithm only undoes. It ends after a layer too, unless that is a
// filter bank: then it goes on to the transform that made the spectrum.
bool *qf_nodes_before_logarithms(QfArena *arena, const QfGraph *graph, bool *is_logged) {
  const bool *is_magnitude = find_magnitudes(arena, graph);
  bool *is_before = QF_NEW(arena, bool, graph->nodes.count);
  for (size_t i = graph->nodes.count; i-- > 0;) {
    const QfNode *node = graph->nodes.items[i];
    if (node->row->link || node->row->traits & QF_EXPONENT) continue;
    QF_EACH_RESULT (result, node) is_before[i] |= is_logged[result->id];
    QF_EACH_OPERAND (operand, node)
      is_logged[operand->id] |= is_before[i] && (is_magnitude[operand->id] || !has_weights(node));
    const QfTensor *signal = is_before[i] ? transformed_signal(graph, node) : NULL;
    if (signal) is_logged[signal->id] = true;
  }
  return is_before;
}
