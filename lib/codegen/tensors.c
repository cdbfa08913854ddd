// Lists the tensors of a function, and refuses what code cannot be generated for.
#include "codegen/tensors.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Linalg.h>
#include <string.h>

static const struct {
  const char *name;
  QfTensorSource source;
} sources[] = {
    {"arith.constant", QF_FROM_CONSTANT},
    {"tensor.cast", QF_FROM_RESHAPE},
    {"tensor.collapse_shape", QF_FROM_RESHAPE},
    {"tensor.concat", QF_FROM_CONCAT},
    {"tensor.empty", QF_FROM_EMPTY},
    {"tensor.expand_shape", QF_FROM_RESHAPE},
    {"tensor.extract_slice", QF_FROM_SLICE},
    {"tensor.from_elements", QF_FROM_ELEMENTS},

    {"tensor.pad", QF_FROM_PAD},
};

static bool in_dialect(MlirOperation op, const char *prefix) {
  return !strncmp(qf_op_name(op), prefix, strlen(prefix));
}

static bool only_forgets_sizes(MlirOperation op) {
  return qf_op_is(op, "tensor.cast") && qf_type_of(qf_result(op, 0)).count < 0;
}

MlirValue qf_sized_value(MlirValue value) {
  while (only_forgets_sizes(qf_producer(value))) value = qf_operand(qf_producer(value), 0);
  return value;
}

QfTensorPlan *qf_tensor_plan(const QfFunctionPlan *plan, MlirValue value) {
  return qf_map_get(&plan->by_value, QF_KEY(qf_sized_value(value)));
}

int64_t qf_static_size(MlirOperation op, const char *name, int axis) {
  return mlirDenseI64ArrayGetElement(qf_attr(op, name), axis);
}

QfPlace qf_dense_place(QfStorage *storage, int64_t offset, const QfTensorType *type) {
  QfPlace place = {.storage = storage, .offset = offset};
  for (int64_t i = type->rank - 1, stride = 1; i >= 0; stride *= type->shape[i--]) place.strides[i] = stride;
  return place;
}

static QfStatus add_tensor(QfFunctionPlan *plan, MlirValue value, QfTensorSource source, QfTensorPlan **out_tensor) {
  QfTensorPlan *tensor = *out_tensor = QF_NEW(plan->arena, QfTensorPlan, 1);
  *tensor = (QfTensorPlan){value, qf_type_of(value), .source = source};
  if (tensor->type.count < 1 || tensor->type.count > INT32_MAX || tensor->type.rank > QF_MAX_LOWERED_RANK)
    return qf_error("it needs tensors of a static shape, with 1 to 2^31 elements and at most %d axes",
                    QF_MAX_LOWERED_RANK);
  if (!qf_element_from_type(tensor->type.element, &tensor->element))
    return qf_error("a tensor holds neither floats nor signless integers");
  QF_PUSH(plan->arena, &plan->tensors, tensor);
  qf_map_put(plan->arena, &plan->by_value, QF_KEY(value), tensor);
  return QF_OK;
}

static void add_port(QfFunctionPlan *plan, const QfTensorPlan *tensor) {
  QfStorage *storage = qf_storage_create(plan->arena, tensor->element, tensor->type.count);
  QF_PUSH(plan->arena, &plan->ports, storage);
  storage->port = (int)plan->ports.count;
}

static QfStatus add_argument(QfFunctionPlan *plan, MlirValue argument) {
  QfTensorPlan *tensor;
  QF_TRY(add_tensor(plan, argument, QF_FROM_ARGUMENT, &tensor));
  add_port(plan, tensor);
  tensor->place = qf_dense_place(plan->ports.items[plan->input_count++], 0, &tensor->type);
  return QF_OK;
}

static QfStatus read_constant(QfFunctionPlan *plan, QfTensorPlan *tensor) {
  QfConstant constant;
  if (!qf_constant_of(tensor->value, &constant)) return qf_error("its data is elided");
  QfStorage *storage = qf_storage_of_constant(plan->arena, &constant, tensor->element);
  tensor->place = constant.splat ? (QfPlace){.storage = storage} : qf_dense_place(storage, 0, &tensor->type);
  return QF_OK;
}

// Each axis that a loop indexes by itself gives that loop's size.
static void read_map(QfLinalgLoops *loops, MlirAffineMap map, const QfTensorType *type, bool is_result) {
  for (int i = 0; i < mlirAffineMapGetNumResults(map); i++) {
    MlirAffineExpr index = mlirAffineMapGetResult(map, i);
    if (!mlirAffineExprIsADim(index)) continue;
    intptr_t loop = mlirAffineDimExprGetPosition(index);
    loops->sizes[loop] = type->shape[i];
    if (is_result) loops->result_axes[loop] = i;
  }
}

static QfStatus read_loops(MlirOperation op, QfLinalgLoops *loops) {
  MlirBlock body = qf_op_block(op, 0);
  intptr_t operands = mlirOperationGetNumOperands(op);
  if (body.ptr) loops->maps = mlirLinalgGetIndexingMapsAttribute(op);
  if (!loops->maps.ptr || mlirBlockGetNumArguments(body) != operands) return qf_error("its loops cannot be read");
  MlirAffineMap result = mlirAffineMapAttrGetValue(qf_item(loops->maps, operands - 1));
  loops->count = (int)mlirAffineMapGetNumDims(result);
  if (loops->count > QF_MAX_LOWERED_RANK || !mlirAffineMapIsProjectedPermutation(result))
    return qf_error("it has more than %d loops, or they do not index its result directly", QF_MAX_LOWERED_RANK);
  for (int i = 0; i < loops->count; i++) loops->result_axes[i] = -1;
  for (intptr_t i = 0; i < operands; i++) {
    QfTensorType type = qf_type_of(qf_operand(op, i));
    read_map(loops, mlirAffineMapAttrGetValue(qf_item(loops->maps, i)), &type, i == operands - 1);
  }
  for (int i = 0; i < loops->count; i++) {
    if (loops->sizes[i] < 1) return qf_error("the size of loop %d is not known", i);
    loops->reduces |= loops->result_axes[i] < 0;
  }
  QF_EACH_OP (inner, body) loops->looks_up |= qf_op_is(inner, "tensor.extract");
  return QF_OK;
}

static QfStatus check_static_part(const QfFunctionPlan *plan, const QfTensorPlan *tensor) {
  MlirOperation op = qf_producer(tensor->value);
  if (mlirOperationGetNumOperands(op) != 1 || qf_operand_plan(plan, tensor, 0)->type.rank != tensor->type.rank)
    return qf_error("its bounds must be static, and it must keep the rank");
  for (int i = 0; tensor->source == QF_FROM_PAD && i < tensor->type.rank; i++)
    if (qf_static_size(op, "static_low", i) < 0 || qf_static_size(op, "static_high", i) < 0)
      return qf_error("a padding is negative");
  return QF_OK;
}

static QfStatus check_operands(const QfFunctionPlan *plan, MlirOperation op) {
  bool takes_casts = qf_is_return(op) || qf_op_is(op, "tensor.cast");
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = mlirOperationGetOperand(op, i);
    bool is_tensor = qf_is_return(op) || mlirTypeIsAShaped(mlirValueGetType(operand));
    if (is_tensor && (!qf_tensor_plan(plan, operand) || (!takes_casts && qf_type_of(operand).count < 0)))
      return qf_error("operand %d is not a tensor of a static shape", (int)i);
  }
  return QF_OK;
}

static QfStatus add_op(QfFunctionPlan *plan, MlirOperation op) {
  QF_TRY(check_operands(plan, op));
  if (qf_is_return(op) || only_forgets_sizes(op)) return QF_OK;
  bool is_linalg = in_dialect(op, "linalg.");
  if (mlirOperationGetNumResults(op) != 1 || mlirTypeIDIsNull(mlirOperationGetTypeID(op)) ||
      !(is_linalg || in_dialect(op, "tensor.") || in_dialect(op, "arith.")))
    return qf_error("only ops of linalg, tensor and arith with one result are; run qf-lower-to-linalg first");
  if (!mlirTypeIsAShaped(mlirValueGetType(qf_result(op, 0)))) return QF_OK;  // It is read where it is used.
  size_t row = 0;
  while (row < QF_COUNT(sources) && !qf_op_is(op, sources[row].name)) row++;
  if (row == QF_COUNT(sources) && !is_linalg) return qf_error("there is no code for this op");
  QfTensorPlan *tensor;
  QF_TRY(add_tensor(plan, qf_result(op, 0), is_linalg ? QF_FROM_LINALG : sources[row].source, &tensor));
  switch (tensor->source) {
    case QF_FROM_LINALG:
      return read_loops(op, &tensor->loops);
    case QF_FROM_CONSTANT:
      return read_constant(plan, tensor);
    case QF_FROM_RESHAPE:
      qf_operand_plan(plan, tensor, 0)->is_reshaped = true;
      return qf_operand_plan(plan, tensor, 0)->type.count == tensor->type.count ? QF_OK
                                                                                : qf_error("it changes the size");
    case QF_FROM_SLICE:
    case QF_FROM_PAD:
      return check_static_part(plan, tensor);
    default:
      return QF_OK;
  }
}

QfStatus qf_refusal_at(QfPassRun *run, MlirOperation op, QfStatus status) {
  return qf_pass_at(run, op, qf_status_within(status, "cannot be compiled"));
}

QfStatus qf_list_tensors(QfPassRun *run, MlirOperation function, QfFunctionPlan *out_plan) {
  *out_plan = (QfFunctionPlan){.arena = &run->arena, .terminator = qf_function_return(function)};
  MlirBlock body = qf_op_block(function, 0);
  if (mlirBlockGetNextInRegion(body).ptr || !out_plan->terminator.ptr)
    return qf_refusal_at(run, function, qf_error("it has branches"));
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
    QF_TRY(qf_refusal_at(run, function, add_argument(out_plan, mlirBlockGetArgument(body, i))));
  QF_EACH_OP (op, body) QF_TRY(qf_refusal_at(run, op, add_op(out_plan, op)));
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(out_plan->terminator); i++)
    add_port(out_plan, qf_tensor_plan(out_plan, qf_operand(out_plan->terminator, i)));
  return QF_OK;
}
