// Which functions of a module an op or a function leads to.
#include "execute/calls.h"

#include "ir/attributes.h"
#include "ir/bridge.h"

QfCallGraph qf_call_graph(QfArena *arena, MlirModule module) {
  QfCallGraph graph = {.functions = qf_functions(arena, mlirModuleGetOperation(module))};
  QF_EACH (function, &graph.functions)
    qf_map_put(arena, &graph.by_name, QF_KEY(qf_attr(*function, "sym_name")), function);
  return graph;
}

static bool function_named(const QfCallGraph *graph, MlirAttribute name, size_t *out_function) {
  if (name.ptr && mlirAttributeIsAFlatSymbolRef(name)) {
    name = mlirStringAttrGet(mlirAttributeGetContext(name), mlirFlatSymbolRefAttrGetValue(name));
  }
  const MlirOperation *function = name.ptr ? qf_map_get(&graph->by_name, QF_KEY(name)) : NULL;
  if (function) *out_function = (size_t)(function - graph->functions.items);
  return function;
}

bool qf_callee(const QfCallGraph *graph, MlirOperation op, const char *attribute, size_t *out_function) {
  return function_named(graph, qf_attr(op, attribute), out_function);
}

typedef struct {
  QfArena *arena;
  const QfCallGraph *graph;
  bool initializers;
  QfMap seen;
  QfFunctionNumbers reached;
} Search;

static void reach(Search *search, size_t function) {
  if (qf_map_add(search->arena, &search->seen, function + 1)) QF_PUSH(search->arena, &search->reached, function);
}

static void follow_symbols(Search *search, MlirAttribute attribute) {
  size_t function;
  if (!attribute.ptr) return;
  if (mlirAttributeIsAFlatSymbolRef(attribute) && function_named(search->graph, attribute, &function))
    reach(search, function);
  for (intptr_t i = 0; i < qf_item_count(attribute); i++) follow_symbols(search, qf_item(attribute, i));
  for (intptr_t i = 0; mlirAttributeIsADictionary(attribute) && i < mlirDictionaryAttrGetNumElements(attribute); i++) {
    follow_symbols(search, mlirDictionaryAttrGetElement(attribute, i).attribute);
  }
}

static void follow_ops(Search *search, MlirOperation root) {
  QfArena scratch = {0};
  QfOps ops = qf_ops_within(&scratch, root);
  QF_EACH (op, &ops) {
    size_t function;
    if (search->initializers && qf_callee(search->graph, *op, QF_INITIALIZER, &function)) reach(search, function);
    follow_symbols(search, qf_bridge_properties(*op));
    for (intptr_t i = 0; i < mlirOperationGetNumDiscardableAttributes(*op); i++) {
      follow_symbols(search, mlirOperationGetDiscardableAttribute(*op, i).attribute);
    }
  }
  qf_arena_free(&scratch);
}

QfFunctionNumbers qf_functions_reached(QfArena *arena, const QfCallGraph *graph, MlirOperation root,
                                       bool initializers) {
  Search search = {.arena = arena, .graph = graph, .initializers = initializers};
  follow_ops(&search, root);
  for (size_t i = 0; i < search.reached.count; i++)
    follow_ops(&search, graph->functions.items[search.reached.items[i]]);
  return search.reached;
}
