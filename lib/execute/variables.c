// Whether a module's resource variables can be made fresh without loading it again.
#include "execute/variables.h"

#include "ir/variable_name.h"
#include "ops/table.h"

bool qf_assigns_variable(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  return row && row->link == QF_LINK_VARIABLE && !mlirOperationGetNumResults(op);
}

// The ops of a function and of all that it leads to, but for initializers.
static QfOps ops_from(QfArena *arena, const QfCallGraph *graph, size_t function) {
  QfFunctionNumbers reached = qf_functions_reached(arena, graph, graph->functions.items[function], false);
  QF_PUSH(arena, &reached, function);
  QfOps all = {0};
  QF_EACH (number, &reached) {
    QfOps ops = qf_ops_within(arena, graph->functions.items[*number]);
    QF_EACH (op, &ops) QF_PUSH(arena, &all, *op);
  }
  return all;
}

static void add_assigned(QfArena *arena, const QfCallGraph *graph, size_t initializer, QfMap *variables) {
  QfOps ops = ops_from(arena, graph, initializer);
  QF_EACH (op, &ops) {
    if (!qf_assigns_variable(*op)) continue;
    MlirAttribute variable = qf_variable_name(qf_producer(qf_operand(*op, 0)));
    if (variable.ptr) qf_map_add(arena, variables, QF_KEY(variable));
  }
}

bool qf_has_uninitialized_variable(const QfCallGraph *graph, size_t function) {
  QfArena arena = {0};
  QfOps ops = ops_from(&arena, graph, function);
  QfMap initialized = {0};
  QF_EACH (op, &ops) {
    size_t initializer;
    if (qf_callee(graph, *op, QF_INITIALIZER, &initializer)) add_assigned(&arena, graph, initializer, &initialized);
  }
  bool found = false;
  QF_EACH (op, &ops) {
    MlirAttribute variable = qf_variable_name(*op);
    found |= variable.ptr && !qf_map_get(&initialized, QF_KEY(variable));
  }
  qf_arena_free(&arena);
  return found;
}
