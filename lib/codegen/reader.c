// Reads IR into expressions. An inlined tensor is read by reading the op that makes it, at the same indices.
#include "codegen/reader.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <string.h>

enum { MAX_DEPTH = 400, PREDICATE_UNSIGNED_LESS = 6 };

static const QfElement index_type = {64, false}, boolean = {1, false};

// The body of a linalg op at one point of its loops. `tensor` is NULL outside any.
typedef struct {
  QfExprReader *reader;
  const QfTensorPlan *tensor;
  const QfExpr *loops[QF_MAX_AXES];
  QfMap known;
} Scope;

static const QfExpr *refuse(QfExprReader *reader, QfElement type, QfStatus status) {
  reader->status = qf_status_first(reader->status, status);
  return qf_expr(reader->nest, (QfExpr){QF_EXPR_CONSTANT, .type = type});
}

static const QfExpr *compare(QfNest *nest, const QfExpr *left, int predicate, int64_t right) {
  return qf_expr(
      nest,
      (QfExpr){
          QF_EXPR_COMPARE, boolean, {left, qf_expr_int(nest, left->type, right)}, "arith.cmpi", .integer = predicate});
}

static const QfExpr *choose(QfNest *nest, const QfExpr *condition, const QfExpr *then, const QfExpr *otherwise) {
  return qf_expr(nest, (QfExpr){QF_EXPR_SELECT, then->type, .operands = {condition, then, otherwise}});
}

// Adds index * factor to a read's address: to its strides as far as that is linear, and else to its operand.
static void add_to_address(QfNest *nest, QfExpr *read, const QfExpr *index, int64_t factor) {
  const QfExpr *left = index->operands[0], *right = index->operands[1];
  bool is_small =
      qf_range_fits(index->range, 32) && qf_range_fits(qf_expr_by(nest, QF_EXPR_MULTIPLY, index, factor)->range, 32);
  if (is_small && index->kind == QF_EXPR_CONSTANT) {
    read->address.offset += index->integer * factor;
  } else if (is_small && index->kind == QF_EXPR_INDEX) {
    for (int i = 0; i < nest->axis_count; i++) read->address.strides[i] += index->address.strides[i] * factor;
  } else if (is_small && index->kind == QF_EXPR_ADD) {
    add_to_address(nest, read, left, factor);
    add_to_address(nest, read, right, factor);
  } else if (is_small && index->kind == QF_EXPR_MULTIPLY && right->kind == QF_EXPR_CONSTANT) {
    add_to_address(nest, read, left, factor * right->integer);
  } else {
    const QfExpr *part = qf_expr_by(nest, QF_EXPR_MULTIPLY, index, factor);
    read->operands[0] = read->operands[0] ? qf_expr_binary(nest, QF_EXPR_ADD, read->operands[0], part) : part;
  }
}

const QfExpr *qf_read_place(QfExprReader *reader, const QfPlace *place, const QfTensorPlan *tensor,
                            const QfExpr *const *indices) {
  QfExpr read = {QF_EXPR_READ, tensor->element, .storage = place->storage, .address.offset = place->offset};
  for (int i = 0; i < tensor->type.rank; i++)
    if (place->strides[i]) add_to_address(reader->nest, &read, indices[i], place->strides[i]);
  if (!read.operands[0] &&
      !qf_range_within(qf_address_range(reader->nest, &read.address), 0, place->storage->count - 1))
    return refuse(reader, read.type, qf_error("it reads outside a tensor"));
  return qf_expr(reader->nest, read);
}

const QfExpr *qf_read_element(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices) {
  if (tensor->is_inlined) return qf_compute_element(reader, tensor, indices);
  return qf_read_place(reader, &tensor->place, tensor, indices);
}

static const QfExpr *read_value(Scope *scope, MlirValue value);

static const QfExpr *read_index(Scope *scope, MlirAffineExpr index) {
  QfNest *nest = scope->reader->nest;
  if (mlirAffineExprIsADim(index)) return scope->loops[mlirAffineDimExprGetPosition(index)];
  if (mlirAffineExprIsAConstant(index)) return qf_expr_int(nest, index_type, mlirAffineConstantExprGetValue(index));
  if (!mlirAffineExprIsAAdd(index) && !mlirAffineExprIsAMul(index))
    return refuse(scope->reader, index_type, qf_error("an indexing map is not linear"));
  const QfExpr *left = read_index(scope, mlirAffineBinaryOpExprGetLHS(index));
  const QfExpr *right = read_index(scope, mlirAffineBinaryOpExprGetRHS(index));
  return qf_expr_binary(nest, mlirAffineExprIsAAdd(index) ? QF_EXPR_ADD : QF_EXPR_MULTIPLY, left, right);
}

static const QfExpr *read_operand(Scope *scope, intptr_t position) {
  const QfTensorPlan *operand = qf_operand_plan(scope->reader->plan, scope->tensor, position);
  if (!operand)
    return qf_read_scalar(scope->reader, mlirOperationGetOperand(qf_producer(scope->tensor->value), position));
  MlirAffineMap map = mlirAffineMapAttrGetValue(qf_item(scope->tensor->loops.maps, position));
  const QfExpr *indices[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < operand->type.rank; i++) indices[i] = read_index(scope, mlirAffineMapGetResult(map, i));
  return qf_read_element(scope->reader, operand, indices);
}

static const QfExpr *read_extract(Scope *scope, MlirOperation op, QfElement type) {
  const QfTensorPlan *tensor = qf_tensor_plan(scope->reader->plan, qf_operand(op, 0));
  if (!tensor) return refuse(scope->reader, type, qf_error("it makes a tensor within a loop"));
  const QfExpr *indices[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < tensor->type.rank; i++) indices[i] = read_value(scope, qf_operand(op, 1 + i));
  return qf_read_element(scope->reader, tensor, indices);
}

// Sets the kind and the name. False if the op is none that works element by element.
static bool classify(MlirOperation op, QfExpr *model) {
  static const char *const float_ops[] = {"addf",     "subf",    "mulf",    "divf",   "negf",   "maximumf",
                                          "minimumf", "maxnumf", "minnumf", "sitofp", "uitofp", "fptosi",
                                          "fptoui",   "extf",    "truncf",  "bitcast"};
  static const struct {
    const char *name;
    QfExprKind kind;
  } others[] = {{"extsi", QF_EXPR_RESIZE},          {"trunci", QF_EXPR_RESIZE}, {"index_cast", QF_EXPR_RESIZE},
                {"extui", QF_EXPR_EXTEND_UNSIGNED}, {"cmpi", QF_EXPR_COMPARE},  {"cmpf", QF_EXPR_COMPARE},
                {"select", QF_EXPR_SELECT}};
  model->name = qf_op_name(op);
  model->kind = QF_EXPR_FLOAT;
  if (mlirOperationGetNumOperands(op) > QF_MAX_EXPR_OPERANDS || mlirTypeIDIsNull(mlirOperationGetTypeID(op)))
    return false;
  if (!strncmp(model->name, "math.", 5)) return model->type.is_float;
  if (strncmp(model->name, "arith.", 6) != 0) return false;
  const char *name = model->name + 6;
  for (size_t i = 0; i < QF_COUNT(float_ops); i++)
    if (!strcmp(name, float_ops[i])) return true;
  for (model->kind = QF_EXPR_ADD; qf_binary_name(model->kind); model->kind++)
    if (!strcmp(name, qf_binary_name(model->kind)))
      return model->type.bits > 1 || (model->kind >= QF_EXPR_AND && model->kind <= QF_EXPR_XOR);
  for (size_t i = 0; i < QF_COUNT(others); i++) {
    model->kind = others[i].kind;
    if (!strcmp(name, others[i].name)) return true;
  }
  return false;
}

static const QfExpr *read_op(Scope *scope, MlirOperation op, QfElement type) {
  QfNest *nest = scope->reader->nest;
  if (qf_op_is(op, "arith.constant")) {
    MlirAttribute value = qf_attr(op, "value");
    if (!type.is_float) return qf_expr_int(nest, type, qf_as_int(value, 0));
    return qf_expr(nest, (QfExpr){QF_EXPR_CONSTANT, type, .real = qf_as_float(value, 0)});
  }
  if (qf_op_is(op, "tensor.extract")) return read_extract(scope, op, type);
  if (qf_op_is(op, "linalg.index") && scope->tensor) return scope->loops[qf_as_int(qf_attr(op, "dim"), 0)];
  QfExpr model = {.type = type, .integer = qf_as_int(qf_attr(op, "predicate"), 0)};
  if (!classify(op, &model)) return refuse(scope->reader, type, qf_error("there is no code for '%s'", qf_op_name(op)));
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    model.operands[i] = read_value(scope, qf_operand(op, i));
  // A boolean is 0 or 1 here, where its sign would make it -1.
  if (model.kind == QF_EXPR_RESIZE && model.operands[0]->type.bits == 1)
    return choose(nest, model.operands[0], qf_expr_int(nest, type, -1), qf_expr_int(nest, type, 0));
  return qf_expr(nest, model);
}

static const QfExpr *read_new_value(Scope *scope, MlirValue value) {
  QfExprReader *reader = scope->reader;
  QfElement type;
  if (!qf_element_from_type(mlirValueGetType(value), &type))
    return refuse(reader, type, qf_error("it computes with what is neither a float nor a signless integer"));
  if (reader->depth > MAX_DEPTH) return refuse(reader, type, qf_error("its body is too long"));
  if (qf_producer(value).ptr) return read_op(scope, qf_producer(value), type);
  if (scope->tensor &&
      mlirBlockEqual(mlirBlockArgumentGetOwner(value), qf_op_block(qf_producer(scope->tensor->value), 0)))
    return read_operand(scope, mlirBlockArgumentGetArgNumber(value));
  return refuse(reader, type, qf_error("its padding varies"));
}

static const QfExpr *read_value(Scope *scope, MlirValue value) {
  const QfExpr *expr = qf_map_get(&scope->known, QF_KEY(value));
  if (expr) return expr;
  scope->reader->depth++;
  expr = read_new_value(scope, value);
  scope->reader->depth--;
  qf_map_put(scope->reader->nest->arena, &scope->known, QF_KEY(value), expr);
  return expr;
}

const QfExpr *qf_read_scalar(QfExprReader *reader, MlirValue value) {
  return read_value(&(Scope){.reader = reader}, value);
}

static MlirValue yielded(const QfTensorPlan *tensor) {
  return qf_operand(mlirBlockGetTerminator(qf_op_block(qf_producer(tensor->value), 0)), 0);
}

const QfExpr *qf_read_fill(QfExprReader *reader, const QfTensorPlan *pad) {
  return qf_read_scalar(reader, yielded(pad));
}

static bool can_combine(const QfExpr *combine) {
  if (combine->kind == QF_EXPR_FLOAT)
    return !strcmp(combine->name, "arith.addf") || !strncmp(combine->name, "arith.max", 9) ||
           !strncmp(combine->name, "arith.min", 9);
  return combine->kind == QF_EXPR_ADD || (combine->kind >= QF_EXPR_MIN && combine->kind <= QF_EXPR_MAX_UNSIGNED);
}

static QfIntRange range_of_total(QfNest *nest) {
  const QfExpr *term = nest->term;
  if (nest->combine->kind == QF_EXPR_MIN || nest->combine->kind == QF_EXPR_MAX) return term->range;
  if (nest->combine->kind != QF_EXPR_ADD) return qf_range_of_bits(term->type.bits);
  const QfExpr *count = qf_expr_int(nest, index_type, qf_point_count(nest, qf_reduced_axes(nest)));
  return qf_expr_range(nest, &(QfExpr){QF_EXPR_MULTIPLY, term->type, .operands = {term, count}});
}

// The body must be combine(term, result), with the operands in either order.
static const QfExpr *read_reduction(Scope *scope) {
  QfNest *nest = scope->reader->nest;
  MlirBlock body = qf_op_block(qf_producer(scope->tensor->value), 0);
  MlirValue so_far = mlirBlockGetArgument(body, mlirBlockGetNumArguments(body) - 1);
  MlirOperation op = qf_producer(yielded(scope->tensor));
  QfExpr combine = {.type = scope->tensor->element};
  if (!op.ptr || !classify(op, &combine) || !can_combine(&combine) || !qf_has_one_use(so_far) ||
      !mlirOperationEqual(mlirOpOperandGetOwner(mlirValueGetFirstUse(so_far)), op))
    return refuse(scope->reader, combine.type,
                  qf_error("it reduces by something other than a sum, a minimum or a maximum"));
  nest->combine = qf_arena_copy(nest->arena, &combine, sizeof combine);
  nest->term = read_value(scope, qf_operand(op, mlirValueEqual(qf_operand(op, 0), so_far)));
  nest->total = combine.operands[0] =
      qf_expr(nest, (QfExpr){QF_EXPR_TOTAL, combine.type, .range = range_of_total(nest)});
  combine.operands[1] = read_value(scope, so_far);
  return qf_expr(nest, combine);
}

static const QfExpr *compute_loops(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices) {
  QfNest *nest = reader->nest;
  const QfLinalgLoops *loops = &tensor->loops;
  if (loops->reduces && nest->axis_count > nest->parallel_count)
    return refuse(reader, tensor->element, qf_error("it reduces twice"));
  Scope scope = {.reader = reader, .tensor = tensor};
  for (int i = 0; i < loops->count; i++) {
    if (loops->result_axes[i] < 0) nest->sizes[nest->axis_count++] = loops->sizes[i];
    scope.loops[i] =
        loops->result_axes[i] < 0 ? qf_expr_axis(nest, nest->axis_count - 1) : indices[loops->result_axes[i]];
  }
  return loops->reduces ? read_reduction(&scope) : read_value(&scope, yielded(tensor));
}

static const QfExpr *compute_slice(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices) {
  MlirOperation op = qf_producer(tensor->value);
  const QfExpr *moved[QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < tensor->type.rank; i++) {
    moved[i] = qf_expr_by(reader->nest, QF_EXPR_MULTIPLY, indices[i], qf_static_size(op, "static_strides", i));
    moved[i] = qf_expr_by(reader->nest, QF_EXPR_ADD, moved[i], qf_static_size(op, "static_offsets", i));
  }
  return qf_read_element(reader, qf_operand_plan(reader->plan, tensor, 0), moved);
}

static const QfExpr *compute_pad(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices) {
  QfNest *nest = reader->nest;
  const QfTensorPlan *inner = qf_operand_plan(reader->plan, tensor, 0);
  const QfExpr *moved[QF_MAX_LOWERED_RANK] = {0}, *is_inside = NULL;
  for (int i = 0; i < tensor->type.rank; i++) {
    moved[i] =
        qf_expr_by(nest, QF_EXPR_SUBTRACT, indices[i], qf_static_size(qf_producer(tensor->value), "static_low", i));
    if (qf_range_within(moved[i]->range, 0, inner->type.shape[i] - 1)) continue;
    const QfExpr *fits = compare(nest, moved[i], PREDICATE_UNSIGNED_LESS, inner->type.shape[i]);
    moved[i] = choose(nest, fits, moved[i], qf_expr_int(nest, index_type, 0));
    is_inside = is_inside ? qf_expr_binary(nest, QF_EXPR_AND, is_inside, fits) : fits;
  }
  const QfExpr *element = qf_read_element(reader, inner, moved);
  return is_inside ? choose(nest, is_inside, element, qf_read_fill(reader, tensor)) : element;
}

const QfExpr *qf_compute_element(QfExprReader *reader, const QfTensorPlan *tensor, const QfExpr *const *indices) {
  switch (tensor->source) {
    case QF_FROM_LINALG:
      return compute_loops(reader, tensor, indices);
    case QF_FROM_SLICE:
      return compute_slice(reader, tensor, indices);
    case QF_FROM_PAD:
      return compute_pad(reader, tensor, indices);
    default:
      return qf_expr(reader->nest, (QfExpr){QF_EXPR_CONSTANT, .type = tensor->element});
  }
}
