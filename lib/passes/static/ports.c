// Plans the places where values cross a boundary: loops, branches, calls and resource variables.
#include <string.h>

#include "ir/attributes.h"
#include "ir/variable_name.h"
#include "passes/static/scale_plan.h"

typedef struct {
  MlirOperation op;
  QfNode *end;  // Its return.
  bool is_entry;
} Function;

typedef struct {
  QfScalePlan *plan;
  QfMap functions;  // By name, as an attribute.
  QfMap variables;  // From container and name, as one attribute, to the group.
  bool has_unknown_variable;
} Ports;

static MlirAttribute symbol_name(MlirAttribute reference) {
  if (!reference.ptr || !mlirAttributeIsAFlatSymbolRef(reference)) return reference;
  return mlirStringAttrGet(mlirAttributeGetContext(reference), mlirFlatSymbolRefAttrGetValue(reference));
}

static const Function *function_named(const Ports *p, MlirAttribute reference) {
  return reference.ptr ? qf_map_get(&p->functions, QF_KEY(symbol_name(reference))) : NULL;
}

// The function that a loop's region hands its arguments to and yields the results of, or NULL.
static const Function *region_callee(const Ports *p, MlirOperation loop, intptr_t region) {
  MlirBlock block = qf_op_block(loop, region);
  MlirOperation call = qf_first_op(block), yield = qf_next_op(call);
  if (!qf_is_call(call) || !yield.ptr || qf_next_op(yield).ptr) return NULL;
  intptr_t count = mlirBlockGetNumArguments(block);
  if (count != mlirOperationGetNumOperands(call) || count != mlirOperationGetNumOperands(loop)) return NULL;
  for (intptr_t i = 0; i < count; i++)
    if (!mlirValueEqual(mlirOperationGetOperand(call, i), mlirBlockGetArgument(block, i))) return NULL;
  return function_named(p, qf_attr(call, "callee"));
}

static QfGroup *port_of_tensor(QfScalePlan *plan, const QfTensor *tensor) {
  if (!tensor) return NULL;
  qf_tensor_plan(plan, tensor)->is_port = true;
  QfGroup *group = qf_group_of(plan, tensor);
  group->is_port = true;
  group->must_be_float |= qf_tensor_plan(plan, tensor)->extreme;
  return group;
}

static QfGroup *port_of_use(QfScalePlan *plan, const QfNode *node, size_t at) {
  QfTensor *tensor = at < node->operand_count ? node->operands[at] : NULL;
  if (!tensor) return NULL;
  QfUsePlan *use = &qf_node_plan(plan, node)->uses[at];
  if (!use->group) {
    use->group = qf_group_new(plan, qf_tensor_range(tensor));
    use->group->is_port = true;
    use->group->must_be_float = !qf_has_range(tensor) || qf_tensor_plan(plan, tensor)->extreme;
  }
  return use->group;
}

// A side that is missing, or is not float32, leaves the other float.
static void tie(QfGroup *a, QfGroup *b, unsigned bits) {
  QfGroup *port = a && b ? qf_group_join(a, b) : a || b ? qf_group_root(a ? a : b) : NULL;
  if (!port) return;
  port->bits = QF_MAX(port->bits, bits);
  port->must_be_float |= !a || !b || !bits;
}

static QfGroup *port_of_result(QfScalePlan *plan, const QfNode *node, size_t at) {
  return port_of_tensor(plan, at < node->result_count ? node->results[at] : NULL);
}

static QfGroup *port_of_argument(QfScalePlan *plan, const Function *callee, size_t at) {
  MlirBlock body = callee ? qf_op_block(callee->op, 0) : (MlirBlock){0};
  if (!callee || callee->is_entry || (intptr_t)at >= mlirBlockGetNumArguments(body)) return NULL;
  return port_of_tensor(plan, qf_graph_tensor(&plan->graph, mlirBlockGetArgument(body, (intptr_t)at)));
}

static void tie_arguments(QfScalePlan *plan, const QfNode *node, size_t first, const Function *callee) {
  for (size_t i = first; i < node->operand_count; i++)
    tie(port_of_use(plan, node, i), port_of_argument(plan, callee, i - first), qf_wanted_bits(node));
}

static void tie_results(QfScalePlan *plan, const QfNode *node, const Function *callee) {
  for (size_t i = 0; i < node->result_count; i++) {
    QfGroup *returned = callee && !callee->is_entry ? port_of_use(plan, callee->end, i) : NULL;
    tie(port_of_result(plan, node, i), returned, qf_wanted_bits(node));
  }
}

static void tie_call(const Ports *p, const QfNode *node, size_t first, const char *attribute) {
  const Function *callee = function_named(p, qf_attr(node->op, attribute));
  tie_arguments(p->plan, node, first, callee);
  tie_results(p->plan, node, callee);
}

static void tie_loop(const Ports *p, const QfNode *node) {
  const Function *callees[] = {region_callee(p, node->op, 0), region_callee(p, node->op, 1)};
  for (size_t i = 0; i < QF_COUNT(callees); i++) {
    tie_arguments(p->plan, node, 0, callees[i]);
    if (callees[0] && callees[1]) QF_PUSH(p->plan->arena, &qf_node_plan(p->plan, node)->callees, callees[i]->op);
  }
  tie_results(p->plan, node, callees[1]);
  if (callees[1]) qf_node_plan(p->plan, callees[1]->end)->ends_loop_body = true;
  for (size_t i = 0; i < node->operand_count; i++)
    tie(port_of_use(p->plan, node, i), port_of_result(p->plan, node, i), qf_wanted_bits(node));
}

// The variable that the op reads or assigns; null if its handle comes from elsewhere.
static MlirAttribute variable_of(const QfNode *node) { return qf_variable_name(qf_producer(qf_operand(node->op, 0))); }

static void tie_variable(Ports *p, const QfNode *node) {
  QfGroup *own = node->result_count ? port_of_result(p->plan, node, 0) : port_of_use(p->plan, node, 1);
  if (!own) return;
  if (p->has_unknown_variable) {
    tie(own, NULL, 0);
    return;
  }
  uint64_t key = QF_KEY(variable_of(node));
  if (!qf_map_get(&p->variables, key)) qf_map_put(p->plan->arena, &p->variables, key, own);
  tie(qf_map_get(&p->variables, key), own, qf_wanted_bits(node));
}

static void find_functions(Ports *p) {
  QF_EACH (item, &p->plan->graph.nodes) {
    QfNode *node = *item;
    if (node->row->link == QF_LINK_VARIABLE && !variable_of(node).ptr) p->has_unknown_variable = true;
    if (node->row->link != QF_LINK_RETURN) continue;
    Function *function = QF_NEW(p->plan->arena, Function, 1);
    MlirOperation op = qf_function_of(node->op);
    *function = (Function){op, node, strcmp(qf_as_string(qf_attr(op, "sym_visibility"), ""), "private") != 0};
    qf_map_put(p->plan->arena, &p->functions, QF_KEY(qf_attr(op, "sym_name")), function);
    qf_node_plan(p->plan, node)->leaves_model = function->is_entry;
  }
}

// The sides of a float port share no scale, so the masks on one must not widen the range of another.
static void untie(QfScalePlan *plan, const QfTensor *tensor) {
  qf_group_of(plan, tensor)->bits = 0;
  QfGroup *own = qf_tensor_plan(plan, tensor)->group = qf_group_new(plan, tensor->measured.range);
  own->pinned = tensor->measured.by_hand;
  own->is_port = own->must_be_float = true;
}

QfStatus qf_plan_ports(QfScalePlan *plan) {
  Ports p = {.plan = plan};
  find_functions(&p);
  QF_TRY(qf_plan_model_ports(plan));
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    QfValueLink link = node->row->link;
    if (link == QF_LINK_LOOP) tie_loop(&p, node);
    if (link == QF_LINK_CALL) tie_call(&p, node, 0, "decomposition");
    if (link == QF_LINK_BRANCH) tie_call(&p, node, 1, "then_branch");
    if (link == QF_LINK_BRANCH) tie_call(&p, node, 1, "else_branch");
    if (link == QF_LINK_VARIABLE) tie_variable(&p, node);
  }
  QF_EACH (tensor, &plan->graph.tensors) {
    if (qf_group_of(plan, *tensor)->must_be_float) untie(plan, *tensor);
  }
  return QF_OK;
}
