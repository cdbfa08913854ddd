// Writes a plan into the IR: quantize and dequantize ops around each integer op, and the types of ports.
#include "ir/tensors.h"
#include "passes/static/scale_plan.h"
#include "targets/hybrid.h"

// A tensor in one quantized type.
typedef struct {
  MlirType element;
  bool is_int64;
  MlirValue integers, real;  // `real` is made when it is first needed.
} Form;

typedef struct {
  MlirValue real;  // What float ops read: after rounding, if the tensor is produced as integers.
  QF_VEC(Form) forms;
} Forms;

typedef struct {
  QfScalePlan *plan;
  Forms *tensors;
} Rewriting;

static QfStatus affine_type(const Rewriting *r, QfAffine affine, bool is_unsigned, MlirType *out_element) {
  int64_t zero_point = affine.zero_point + (is_unsigned ? 128 : 0);
  QfQuant quant = {.bits = (int)affine.bits,
                   .is_unsigned = is_unsigned,
                   .axis = -1,
                   .count = 1,
                   .scales = &affine.scale,
                   .zero_points = &zero_point};
  return qf_quant_type(r->plan->run->context, &quant, out_element);
}

static QfStatus use_type(const Rewriting *r, const QfUsePlan *use, MlirType *out_element) {
  if (!use->scales) return affine_type(r, qf_group_affine(use->group, use->bits), false, out_element);
  QfQuant quant = {.bits = (int)QF_MIN(use->bits, 32U),
                   .narrow = use->searched ? qf_is_narrow_range(qf_weight_format((int)use->bits)) : use->bits < 32,
                   .axis = use->axis,
                   .count = use->scale_count,
                   .scales = use->scales};
  return qf_quant_type(r->plan->run->context, &quant, out_element);
}

static Form *add_form(const Rewriting *r, const QfTensor *tensor, Form form) {
  Forms *forms = &r->tensors[tensor->id];
  QF_PUSH(r->plan->arena, &forms->forms, form);
  return &forms->forms.items[forms->forms.count - 1];
}

static Form *find_form(const Rewriting *r, const QfTensor *tensor, MlirType element, bool is_int64) {
  QF_EACH (form, &r->tensors[tensor->id].forms) {
    if (mlirTypeEqual(form->element, element) && form->is_int64 == is_int64) return form;
  }
  return NULL;
}

// The form stays valid until the tensor gets another.
static Form *form_of(const Rewriting *r, const QfBuilder *builder, const QfTensor *tensor, MlirType element,
                     bool is_int64) {
  Form *known = find_form(r, tensor, element, is_int64);
  if (known) return known;
  bool is_constant = tensor->origin == QF_CONSTANT;
  MlirValue source = is_constant ? qf_result(tensor->constant.op, 0) : r->tensors[tensor->id].real;
  MlirValue integers = qf_build_quantize(builder, source, element);
  if (is_constant) {
    qf_mark(qf_producer(integers), QF_FOLD);
    qf_tensor_set_info(integers, qf_tensor_info(tensor->value));
  }
  if (is_int64) qf_mark(qf_producer(integers), QF_INT64);
  return add_form(r, tensor, (Form){.element = element, .is_int64 = is_int64, .integers = integers});
}

static MlirValue real_of(const QfBuilder *builder, Form *form) {
  if (!form->real.ptr) form->real = qf_build_dequantize(builder, form->integers);
  return form->real;
}

// Makes the tensor's producer give integers, and all its users read those dequantized.
static QfStatus produce(const Rewriting *r, const QfTensor *tensor) {
  const QfTensorPlan *planned = qf_tensor_plan(r->plan, tensor);
  MlirValue value = tensor->value;
  if (!planned->bits) return QF_OK;
  if (tensor->producer && tensor->producer->row->link == QF_LINK_DEQUANTIZE) {
    MlirValue integers = qf_operand(tensor->producer->op, 0);
    add_form(r, tensor, (Form){qf_type_of(integers).element, false, integers, value});
    return QF_OK;
  }
  bool is_input = tensor->origin == QF_ARGUMENT && !planned->is_port;
  Form form = {.integers = value};
  QF_TRY(affine_type(r, qf_group_affine(planned->group, planned->bits), planned->is_unsigned, &form.element));
  QfBuilder builder = qf_builder_after_value(value);
  if (is_input || planned->is_port)
    mlirValueSetType(value, qf_with_element(mlirValueGetType(value), form.element));
  else
    form.integers = qf_build_quantize(&builder, value, form.element);
  r->tensors[tensor->id].real = real_of(&builder, &form);
  MlirOperation first_reader = qf_producer(is_input || planned->is_port ? form.real : form.integers);
  mlirValueReplaceAllUsesExcept(value, form.real, 1, &first_reader);
  add_form(r, tensor, form);
  return QF_OK;
}

static MlirValue integer_state(const QfTensor *state, MlirType element) {
  MlirOperation old = qf_producer(state->value);
  QfBuilder builder = qf_builder_before(old);
  MlirType type = mlirValueGetType(state->value), storage = qf_storage_type(element);
  MlirAttribute zeros = mlirDenseElementsAttrSplatGet(qf_with_element(type, storage), mlirIntegerAttrGet(storage, 0));
  MlirValue variable = qf_build_constant(&builder, qf_with_element(type, element), zeros);
  qf_mark(qf_producer(variable), QF_VARIABLE);
  qf_set_attr(qf_producer(variable), "tfl.is_variable", qf_attr(old, "tfl.is_variable"));
  qf_tensor_set_info(variable, qf_tensor_info(state->value));
  return variable;
}

static void report_weights(const Rewriting *r, const QfNode *node, const QfTensor *tensor, const QfUsePlan *use) {
  const char *format = use->bits == 16 ? "int16" : use->axis < 0 ? "int8" : "int8 per channel";
  if (use->searched) format = qf_form_name(r->plan->arena, (QfWeightForm){(int)use->bits, use->axis, 0});
  QfDecision decision = {.kind = QF_WEIGHT_QUANTIZED, .format = format, .reason = use->fallback};
  qf_pass_decide(r->plan->run, node->op, tensor->value, decision);
}

// An output is known by its tensor's name, so the value that is now returned has it too.
static void name_output(const QfTensor *tensor, MlirValue returned) {
  MlirAttribute info = qf_tensor_info(tensor->value);
  if (info.ptr && qf_producer(returned).ptr) qf_tensor_set_info(returned, info);
}

static QfStatus take_output(const Rewriting *r, const QfNode *node, size_t at) {
  const QfUsePlan *use = &qf_node_plan(r->plan, node)->uses[at];
  const QfTensor *tensor = node->operands[at];
  QfBuilder builder = qf_builder_before(node->op);
  MlirValue returned = r->tensors[tensor->id].real;
  if (use->bits) {
    QfAffine affine = qf_group_affine(use->group, use->bits);
    bool is_unsigned = use->is_unsigned;
    MlirType element;
    // LiteRT has no conversion from int16 to uint8, so that goes by way of int8.
    bool by_int8 = is_unsigned && qf_tensor_plan(r->plan, tensor)->bits == 16;
    QF_TRY(affine_type(r, affine, is_unsigned && !by_int8, &element));
    Form *form = form_of(r, &builder, tensor, element, false);
    QF_TRY(affine_type(r, affine, is_unsigned, &element));
    returned = by_int8 ? qf_build_quantize(&builder, real_of(&builder, form), element) : form->integers;
  }
  mlirOperationSetOperand(node->op, (intptr_t)at, returned);
  name_output(tensor, returned);
  return QF_OK;
}

static QfStatus take_operand(const Rewriting *r, const QfNode *node, size_t at) {
  const QfNodePlan *planned = qf_node_plan(r->plan, node);
  const QfUsePlan *use = &planned->uses[at];
  const QfTensor *tensor = node->operands[at];
  if (planned->leaves_model) return take_output(r, node, at);
  if (!use->bits || !(planned->bits || planned->hybrid || node->row->link)) return QF_OK;
  MlirValue operand = use->stored;
  if (!operand.ptr) {
    MlirType element;
    QF_TRY(use_type(r, use, &element));
    QfBuilder builder = qf_builder_before(node->op);
    if (use->scan && !find_form(r, tensor, element, false)) report_weights(r, node, tensor, use);
    if (qf_operands_have(node->row->state, (intptr_t)at)) {
      operand = integer_state(tensor, element);
    } else {
      Form *form = form_of(r, &builder, tensor, element, use->bits == 64);
      operand = planned->bits ? real_of(&builder, form) : form->integers;
    }
  }
  mlirOperationSetOperand(node->op, (intptr_t)at, operand);
  return QF_OK;
}

static QfStatus set_intermediates(const Rewriting *r, const QfNode *node) {
  for (int i = 0; i < QF_INTERMEDIATE_COUNT; i++) {
    QfAffine affine = qf_intermediate_affine(r->plan, node, i);
    MlirType element = mlirF32TypeGet(r->plan->run->context);
    if (affine.bits) QF_TRY(affine_type(r, affine, false, &element));
    qf_set_attr(node->op, qf_intermediate_names[i], mlirTypeAttrGet(qf_tensor_type_get(1, (int64_t[]){0}, element)));
  }
  return QF_OK;
}

// Each of a loop's regions holds a call, which must agree with the function that it calls.
static void retype_regions(const QfNode *node, const QfOps *callees) {
  for (size_t region = 0; region < callees->count; region++) {
    MlirBlock block = qf_op_block(node->op, (intptr_t)region);
    MlirOperation call = qf_first_op(block), end = qf_function_return(callees->items[region]);
    for (intptr_t i = 0; i < mlirBlockGetNumArguments(block); i++)
      mlirValueSetType(mlirBlockGetArgument(block, i),
                       mlirValueGetType(mlirBlockGetArgument(qf_op_block(callees->items[region], 0), i)));
    for (intptr_t i = 0; i < mlirOperationGetNumResults(call); i++)
      mlirValueSetType(qf_result(call, i), mlirValueGetType(mlirOperationGetOperand(end, i)));
  }
}

QfStatus qf_apply_scale_plan(QfScalePlan *plan) {
  const Rewriting r = {plan, QF_NEW(plan->arena, Forms, plan->graph.tensors.count)};
  QF_EACH (node, &plan->graph.nodes) {
    if (qf_node_plan(plan, *node)->bits && qf_has_role((*node)->row, QF_ROLE_CELL_STATE))
      QF_TRY(qf_pass_at(plan->run, (*node)->op, set_intermediates(&r, *node)));
  }
  QF_EACH (tensor, &plan->graph.tensors) {
    if ((*tensor)->stats.ptr) qf_stats_op_erase((*tensor)->stats);
    r.tensors[(*tensor)->id].real = (*tensor)->value;
    QF_TRY(produce(&r, *tensor));
  }
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    QF_EACH_OPERAND (operand, node) QF_TRY(qf_pass_at(plan->run, node->op, take_operand(&r, node, operand_at)));
    if (qf_node_plan(plan, node)->bits) qf_mark(node->op, QF_INTEGER);
    if (node->row->link == QF_LINK_RETURN) qf_function_update_type(qf_function_of(node->op));
  }
  QF_EACH (node, &plan->graph.nodes) retype_regions(*node, &qf_node_plan(plan, *node)->callees);
  return QF_OK;
}
