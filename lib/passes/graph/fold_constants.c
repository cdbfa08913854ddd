// qf-fold-constants: replaces ops that read only constants with their results, and drops the constants that nothing
// reads.
#include <stdlib.h>

#include "constants/derived.h"
#include "ir/tensors.h"
#include "ops/folding.h"
#include "passes/graph/cleaner.h"

// A result of up to this many elements is always worth its room.
enum { SMALL = QF_DEFAULT_MIN_ELEMENTS };
// Results that are computed stay in memory. Together they may be this many times the model's constants.
enum { MAX_GROWTH = 4 };

typedef struct {
  int64_t computed;  // Elements, so far.
} Folding;

// A large result that follows from the stored values without a copy of them; or null.
static MlirValue derive(QfCleaner *c, MlirOperation op, const QfOpRow *row, const QfConstant *operands) {
  QfBuilder builder = qf_builder_before(op);
  MlirValue result = qf_result(op, 0);
  QfTensorType type = qf_type_of(result);
  intptr_t count = mlirOperationGetNumOperands(op);
  bool multiplies = row->arithmetic == QF_TIMES && count == 2 && qf_clamps_nothing(qf_fused_limits(op));
  int at = multiplies && operands[1].type.count > operands[0].type.count;
  const QfConstant *source = &operands[at];
  if (type.count <= SMALL || type.count != source->type.count || !qf_is_f32(result) || !qf_is_f32(qf_operand(op, at)))
    return (MlirValue){0};
  int64_t permutation[QF_MAX_TENSOR_RANK];
  if (row->idiom == QF_RESHAPES) return qf_build_reshaped(&builder, source, mlirValueGetType(result));
  if (row->idiom == QF_TRANSPOSES && qf_permutation_of(op, permutation))
    return qf_build_transposed(&builder, source, permutation, mlirValueGetType(result));
  if (!multiplies || !mlirTypeEqual(mlirValueGetType(result), mlirValueGetType(qf_operand(op, at))))
    return (MlirValue){0};

  // The other operand must run along one axis.
  const QfTensorType *other = &operands[1 - at].type;
  int axis = other->rank - 1, added = type.rank - other->rank;
  while (axis >= 0 && other->shape[axis] != other->count) axis--;
  bool fits = added >= 0 && (other->count == 1 || (axis >= 0 && type.shape[added + axis] == other->count));
  if (!fits || other->count == type.count) return (MlirValue){0};
  float *values = QF_NEW(c->arena, float, (size_t)other->count);
  for (int64_t i = 0; i < other->count; i++) values[i] = (float)qf_constant_float(&operands[1 - at], i);
  size_t inner = other->count == 1 ? (size_t)type.count : qf_inner_size(&type, added + axis);
  return qf_build_scaled(&builder, source, (QfFactors){values, (size_t)other->count, inner});
}

// Whether the file is no larger with the results than with the operands, and memory has room for them.
static bool is_worth_computing(QfCleaner *c, MlirOperation op, const QfOpRow *row, const QfConstant *operands) {
  int64_t read = 0, written = 0;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    int64_t count = qf_type_of(qf_result(op, i)).count;
    if (count < 1 || count > QF_MAX_EXPANDED) return false;
    written += count;
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    const QfConstant *operand = &operands[i];
    if (operand->type.count > SMALL && operand->splat) return false;
    // Another subgraph would compute its own copy of what the two now share.
    if (written > SMALL && operand->type.count > SMALL && qf_is_tied(c, operand)) return false;
    read += operand->type.count;
  }
  if (written <= SMALL) return true;
  if (row->traits & QF_LOOKS_UP) read /= (int64_t)sizeof(float);  // As a table, it would have a byte for each element.
  Folding *folding = c->context;
  if (written > read || folding->computed + written > MAX_GROWTH * qf_constant_elements_in_all(c)) return false;
  folding->computed += written;
  return true;
}

static void take_place(QfCleaner *c, MlirOperation op, MlirValue result, MlirValue constant) {
  qf_note_expanded(c, op, result, "constants folded");
  qf_tensor_set_info(constant, qf_tensor_info(result));
  mlirValueReplaceAllUsesOfWith(result, constant);
}

static void fold(QfCleaner *c, MlirOperation op, const QfOpRow *row, QfConstant *operands) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (!qf_constant_of(qf_operand(op, i), &operands[i]) || !qf_is_foldable_type(&operands[i].type)) return;
  MlirValue derived = mlirOperationGetNumResults(op) == 1 ? derive(c, op, row, operands) : (MlirValue){0};
  if (derived.ptr) {
    take_place(c, op, qf_result(op, 0), derived);
  } else if (is_worth_computing(c, op, row, operands)) {
    for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
      MlirValue constant = qf_is_used(qf_result(op, i)) ? qf_fold_result(op, operands, i) : (MlirValue){0};
      if (constant.ptr) take_place(c, op, qf_result(op, i), constant);
    }
  }
  qf_erase_with_constants(op);
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  intptr_t count = mlirOperationGetNumOperands(op);
  if (!count) {
    if (qf_is_constant_op(op) && !qf_has_attr(op, QF_VARIABLE)) qf_erase_if_unused(op);
    return;
  }
  if (!qf_is_constant_op(qf_producer(qf_operand(op, 0))) || !qf_is_foldable(op) || !qf_may_fold(op)) return;
  QfConstant *operands = qf_alloc((size_t)count, sizeof *operands);
  fold(c, op, row, operands);
  free(operands);
}

// Only the details of a quantization refer to a tensor that no op uses.
static bool has_hidden_references(QfCleaner *c, MlirOperation function) {
  QfOps ops = qf_ops_within(c->arena, function);
  QF_EACH (op, &ops) {
    if (qf_entry(qf_entry(qf_tensor_info(qf_result(*op, 0)), "quantization"), "details").ptr) return true;
  }
  return false;
}

// Import lists the tensors that no op reads, so that they survive a round trip.
static void drop_unused_tensors(QfCleaner *c, MlirOperation function) {
  MlirAttribute unused = qf_attr(function, QF_UNUSED_TENSORS_ATTR);
  if (!qf_item_count(unused) || has_hidden_references(c, function)) return;
  QF_VEC(MlirAttribute) kept = {0};
  for (intptr_t i = 0; i < qf_item_count(unused); i++) {
    if (qf_entry(qf_item(unused, i), "data").ptr ||
        qf_entry(qf_entry(qf_item(unused, i), "quantization"), "details").ptr)
      qf_pass_decide(c->run, (MlirOperation){0}, (MlirValue){0},
                     (QfDecision){.kind = QF_CLEANED, .reason = "unused constants dropped"});
    else
      QF_PUSH(c->arena, &kept, qf_item(unused, i));
  }
  qf_set_attr(function, QF_UNUSED_TENSORS_ATTR,
              kept.count ? mlirArrayAttrGet(c->run->context, (intptr_t)kept.count, kept.items) : (MlirAttribute){0});
}

static QfStatus run(QfPassRun *run) {
  Folding folding = {0};
  QfCleaner c = qf_cleaner(run);
  c.context = &folding;
  qf_sweep(&c, clean);
  QfOps functions = qf_functions(c.arena, run->root);
  QF_EACH (function, &functions) drop_unused_tensors(&c, *function);
  return QF_OK;
}

const QfPass qf_fold_constants = {
    .name = "qf-fold-constants",
    .summary = "Compute the ops that read only constants, and drop unused constants",
    .description =
        "Large weights that are only transposed, reshaped or scaled become `qf.derived` constants, and are not copied. "
        "Other results are computed, unless they are larger than their operands.",
    .run = run,
};
