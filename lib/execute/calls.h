// Which functions of a module an op or a function leads to.
#ifndef QF_EXECUTE_CALLS_H
#define QF_EXECUTE_CALLS_H

#include "ir/ops.h"
#include "support/map.h"

typedef struct {
  QfOps functions;
  QfMap by_name;  // From a string attribute to an item of `functions`.
} QfCallGraph;

typedef QF_VEC(size_t) QfFunctionNumbers;

QfCallGraph qf_call_graph(QfArena *arena, MlirModule module);

// The function that an op's attribute names, by symbol or string. False if there is none.
bool qf_callee(const QfCallGraph *graph, MlirOperation op, const char *attribute, size_t *out_function);

// Every function that the ops inside `root` lead to, directly or not, each once. With `initializers`, also those that
// CALL_ONCE runs.
QfFunctionNumbers qf_functions_reached(QfArena *arena, const QfCallGraph *graph, MlirOperation root, bool initializers);

#define QF_INITIALIZER "session_init_function"

#endif
