// Finds a softmax whose result is multiplied with values.
#include "passes/accuracy/attention.h"

// The most ops between the softmax of attention and its product with the values.
enum { MAX_ATTENTION_OPS = 6 };

static bool reaches_product(const QfNetwork *network, const QfTensor *tensor) {
  for (int i = 0; tensor && i < MAX_ATTENTION_OPS && network->uses[tensor->id].count; i++) {
    QF_EACH (use, &network->uses[tensor->id]) {
      if (use->node->row->traits & QF_MATRIX && !(use->node->row->traits & QF_FILTERS)) return true;
    }
    const QfNode *next = network->uses[tensor->id].items[0].node;
    tensor = next->kernel.traits & QF_SAME_SCALE || next->row->arithmetic == QF_TIMES ? qf_first_result(next) : NULL;
  }
  return false;
}

bool qf_is_attention(const QfNetwork *network, const QfNode *node) {
  return node->row->arithmetic == QF_EXPONENTIALS && reaches_product(network, qf_first_result(node));
}

bool qf_has_attention(const QfNetwork *network) {
  QF_EACH (node, &network->graph.nodes) {
    if (qf_is_attention(network, *node)) return true;
  }
  return false;
}
