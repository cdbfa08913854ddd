// Tells a transformer by its attention.
#ifndef QF_PASSES_ACCURACY_ATTENTION_H
#define QF_PASSES_ACCURACY_ATTENTION_H

#include "passes/accuracy/network.h"

// Whether the op is the softmax of attention.
bool qf_is_attention(const QfNetwork *network, const QfNode *node);
bool qf_has_attention(const QfNetwork *network);

#endif
