// Plans the model's own inputs and outputs: their types, and the state that is fed back from one to the other.
#include <string.h>

#include "ir/tensors.h"
#include "passes/static/scale_plan.h"

static const char *const side_nouns[] = {[QF_INPUTS] = "input", [QF_OUTPUTS] = "output"};

const char *qf_model_port_name(const QfModelPort *port) {
  const char *name = qf_port_name(port->function, port->side, port->position);
  return name ? name : qf_tensor_name(port->tensor->value);
}

// By its name in the signature, with or without "SIGNATURE/", or by its tensor's.
static bool is_named(const QfModelPort *port, QfPortSide side, const char *name) {
  if (port->side != side) return false;
  const char *own = qf_model_port_name(port);
  MlirAttribute signatures = qf_attr(port->function, "tf_saved_model.exported_names");
  for (intptr_t i = 0; i < qf_item_count(signatures); i++) {
    const char *signature = qf_as_string(qf_item(signatures, i), "");
    size_t length = strlen(signature);
    if (!strncmp(name, signature, length) && name[length] == '/' && !strcmp(name + length + 1, own)) return true;
  }
  return !strcmp(name, own) || !strcmp(name, qf_tensor_name(port->tensor->value));
}

static QfStatus check_name(const QfScalePlan *plan, QfPortSide side, const char *name, const char *flag) {
  enum { MAX_LISTED = 12 };
  QF_EACH (port, &plan->ports) {
    if (is_named(port, side, name)) return QF_OK;
  }
  QfText others = {0};
  size_t count = 0;
  QF_EACH (port, &plan->ports) {
    if (port->side == side && count++ < MAX_LISTED)
      qf_text_add(&others, "%s'%s'", count > 1 ? ", " : "; there is ", qf_model_port_name(port));
  }
  return qf_error("%s: no float %s is named '%s'%s%s", flag, side_nouns[side], name,
                  qf_text_move_to(&others, plan->arena), count > MAX_LISTED ? " and more" : "");
}

static QfStatus check_names(const QfScalePlan *plan) {
  for (QfPortSide side = QF_INPUTS; side <= QF_OUTPUTS; side++) {
    QF_EACH (rule, &plan->port_rules.types[side]) {
      if (rule->name) QF_TRY(check_name(plan, side, rule->name, side == QF_INPUTS ? "--input-type" : "--output-type"));
    }
    QF_EACH (state, &plan->port_rules.states) QF_TRY(check_name(plan, side, state->names[side], "--state"));
  }
  return QF_OK;
}

// The last rule with its name, or else the last with none.
static QfIoType type_of(const QfScalePlan *plan, const QfModelPort *port) {
  const QfPortType *general = NULL, *named = NULL;
  QF_EACH (rule, &plan->port_rules.types[port->side]) {
    if (!rule->name) general = rule;
    if (rule->name && is_named(port, port->side, rule->name)) named = rule;
  }
  return named ? named->type : general ? general->type : QF_IO_FLOAT32;
}

static void find_ports(QfScalePlan *plan, const QfNode *end) {
  MlirOperation function = qf_function_of(end->op);
  MlirBlock body = qf_op_block(function, 0);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    QfTensor *input = qf_graph_tensor(&plan->graph, mlirBlockGetArgument(body, i));
    if (input) QF_PUSH(plan->arena, &plan->ports, (QfModelPort){function, QF_INPUTS, i, .tensor = input});
  }
  QF_EACH_OPERAND (output, end) {
    QfUsePlan *use = &qf_node_plan(plan, end)->uses[output_at];
    QF_PUSH(plan->arena, &plan->ports, (QfModelPort){function, QF_OUTPUTS, (intptr_t)output_at, output, .use = use});
  }
}

QfStatus qf_refuse_port(const QfModelPort *port, const char *why) {
  return qf_error("cannot make the %s '%s' %s: %s", side_nouns[port->side], qf_model_port_name(port),
                  qf_io_type_names[port->type], why);
}

static QfStatus make_integer(QfScalePlan *plan, const QfModelPort *port) {
  QfTensorPlan *planned = qf_tensor_plan(plan, port->tensor);
  if (planned->extreme)
    return qf_refuse_port(port, "mask or padding values would swallow its range; set its range with --range");
  if (!qf_has_range(port->tensor)) return qf_refuse_port(port, "no sample reached it; set its range with --range");
  *(port->use ? &port->use->bits : &planned->bits) = qf_io_bits(port->type);
  *(port->use ? &port->use->is_unsigned : &planned->is_unsigned) = port->type == QF_IO_UINT8;
  return port->use ? QF_OK : qf_plan_input_scale(plan, port);
}

static bool is_end_of(const QfStatePair *state, const QfModelPort *port) {
  return is_named(port, port->side, state->names[port->side]);
}

static QfStatus check_state(QfScalePlan *plan, const QfStatePair *state) {
  const QfModelPort *first = NULL;
  QfInterval ranges[] = {QF_NO_INTERVAL, QF_NO_INTERVAL};
  QF_EACH (port, &plan->ports) {
    if (!is_end_of(state, port)) continue;
    if (!first) first = port;
    if (port->type != first->type)
      return qf_error("--state: both ends need one type, but '%s' is %s and '%s' is %s", qf_model_port_name(first),
                      qf_io_type_names[first->type], qf_model_port_name(port), qf_io_type_names[port->type]);
    ranges[port->side] = qf_interval_hull(ranges[port->side], qf_tensor_range(port->tensor));
  }
  if (ranges[QF_INPUTS].min == ranges[QF_INPUTS].max && ranges[QF_OUTPUTS].min < ranges[QF_OUTPUTS].max)
    qf_pass_note(
        plan->run, true,
        qf_arena_format(plan->arena, "the samples hold only one value for the state '%s'", state->names[QF_INPUTS]),
        "later steps may be clipped; record the state while the model runs on a stream");
  return QF_OK;
}

QfStatus qf_plan_model_ports(QfScalePlan *plan) {
  QF_EACH (node, &plan->graph.nodes) {
    if (qf_node_plan(plan, *node)->leaves_model) find_ports(plan, *node);
  }
  QF_TRY(check_names(plan));
  QF_EACH (port, &plan->ports) {
    port->type = type_of(plan, port);
    if (port->type != QF_IO_FLOAT32) QF_TRY(make_integer(plan, port));
    if (!port->use) qf_check_pixel_range(plan, port);
  }
  QF_EACH (state, &plan->port_rules.states) QF_TRY(check_state(plan, state));
  return QF_OK;
}

// Where the output cannot be computed in the state's scale, it is requantized to it.
static QfStatus tie_state(QfScalePlan *plan, const QfStatePair *state) {
  QfGroup *shared = qf_group_new(plan, QF_NO_INTERVAL);
  for (QfPortSide side = QF_INPUTS; side <= QF_OUTPUTS; side++) {
    QF_EACH (port, &plan->ports) {
      if (port->side != side || !is_end_of(state, port)) continue;
      QfGroup *own = qf_group_of(plan, port->tensor);
      bool is_float = qf_tensor_plan(plan, port->tensor)->extreme || !qf_has_range(port->tensor);
      if (is_float) continue;
      if (qf_groups_fit(shared, own, false))
        shared = qf_group_join(shared, own);
      else if (side == QF_INPUTS && port->type != QF_IO_FLOAT32)
        return qf_refuse_port(port, "--state ties it to an input that has another range");
      else
        qf_group_widen(shared, qf_tensor_range(port->tensor));
      if (port->use && port->use->bits) port->use->group = shared;
    }
  }
  return QF_OK;
}

QfStatus qf_tie_states(QfScalePlan *plan) {
  QF_EACH (state, &plan->port_rules.states) QF_TRY(tie_state(plan, state));
  return QF_OK;
}
