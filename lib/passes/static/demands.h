// A tensor's demand: the values that its readers can tell apart. Those beyond an end count as that end.
#ifndef QF_PASSES_STATIC_DEMANDS_H
#define QF_PASSES_STATIC_DEMANDS_H

#include "passes/static/graph.h"

// An empty one for each tensor.
QfInterval *qf_no_demands(QfArena *arena, const QfGraph *graph);
// Widens the demands on the op's operands. Call it for each op, from the last to the first.
void qf_add_demands(const QfNode *node, QfInterval *demands);

#endif
