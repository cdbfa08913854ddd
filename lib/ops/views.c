// The rows of the views, and the one walk that follows a value and one of its axes back through them.
#include "ops/views.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <string.h>

#include "ir/attributes.h"
#include "ir/types.h"
#include "support/named_rows.h"

// Ops outside a function may form a cycle.
enum { MAX_VIEWS = 8 };

// The axis of operand 0 that an axis of the result runs along, or -1. Layout ops are registered, and so verified.
typedef int SourceAxis(MlirOperation op, int axis);

static int same_axis(MlirOperation op, int axis) { return axis < qf_type_of(qf_operand(op, 0)).rank ? axis : -1; }

static int linalg_permuted_axis(MlirOperation op, int axis) {
  return (int)mlirDenseI64ArrayGetElement(qf_attr(op, "permutation"), axis);
}

static int tosa_permuted_axis(MlirOperation op, int axis) {
  return mlirDenseI32ArrayGetElement(qf_attr(op, "perms"), axis);
}

static int broadcast_axis(MlirOperation op, int axis) {
  MlirAttribute added = qf_attr(op, "dimensions");
  int source = axis;
  for (intptr_t i = 0; i < mlirDenseArrayGetNumElements(added); i++) {
    if (mlirDenseI64ArrayGetElement(added, i) == axis) return -1;
    source -= mlirDenseI64ArrayGetElement(added, i) < axis;
  }
  return source;
}

static int copied_axis(MlirOperation op, int axis) {
  MlirAttribute maps = qf_attr(op, "indexing_maps");
  MlirAffineMap source = mlirAffineMapAttrGetValue(qf_item(maps, 0));
  MlirAffineExpr index = mlirAffineMapGetResult(mlirAffineMapAttrGetValue(qf_item(maps, 1)), axis);
  for (int i = 0; i < mlirAffineMapGetNumResults(source); i++)
    if (mlirAffineExprEqual(mlirAffineMapGetResult(source, i), index)) return i;
  return -1;
}

static int64_t stride_of(const QfTensorType *type, int axis) {
  int64_t stride = 1;
  for (int i = axis + 1; i < type->rank; i++) stride *= type->shape[i];
  return stride;
}

// The axis with the same stride. It may be longer, as when filters are split into groups, but a longer last axis would
// take a scale for nearly every element.
static int reshaped_axis(MlirOperation op, int axis) {
  QfTensorType source = qf_type_of(qf_operand(op, 0)), result = qf_type_of(qf_result(op, 0));
  if (source.count < 1 || result.count < 1) return -1;
  int64_t stride = stride_of(&result, axis);
  for (int i = 0; i < source.rank; i++) {
    if (source.shape[i] == 1 || stride_of(&source, i) != stride) continue;
    return stride > 1 || source.shape[i] <= result.shape[axis] ? i : -1;
  }
  return -1;
}

static bool only_copies(MlirOperation generic) {
  MlirBlock body = qf_op_block(generic, 0);
  MlirOperation first = qf_first_op(body);
  return mlirOperationGetNumOperands(generic) == 2 && mlirOperationGetNumResults(generic) == 1 &&
         qf_op_is(first, "linalg.yield") && mlirValueEqual(qf_operand(first, 0), mlirBlockGetArgument(body, 0));
}

typedef struct {
  const char *name;
  QfViewKind kind;
  SourceAxis *source_axis;
  bool (*applies)(MlirOperation op);  // NULL if every op of this name is a view.
} View;

// Sorted by name.
static const View views[] = {
    {"linalg.broadcast", QF_VIEW_LAYOUT, broadcast_axis, NULL},
    {"linalg.generic", QF_VIEW_LAYOUT, copied_axis, only_copies},
    {"linalg.transpose", QF_VIEW_LAYOUT, linalg_permuted_axis, NULL},
    {"tensor.cast", QF_VIEW_LAYOUT, same_axis, NULL},
    {"tensor.collapse_shape", QF_VIEW_LAYOUT, reshaped_axis, NULL},
    {"tensor.expand_shape", QF_VIEW_LAYOUT, reshaped_axis, NULL},
    {"tfl.cast", QF_VIEW_CAST, same_axis, NULL},
    {"tfl.densify", QF_VIEW_DENSIFY, same_axis, NULL},
    {"tfl.dequantize", QF_VIEW_DEQUANTIZE, same_axis, NULL},
    {"tfl.quantize", QF_VIEW_QUANTIZE, same_axis, NULL},
    {"tosa.reshape", QF_VIEW_LAYOUT, reshaped_axis, NULL},
    {"tosa.tile", QF_VIEW_LAYOUT, same_axis, NULL},
    {"tosa.transpose", QF_VIEW_LAYOUT, tosa_permuted_axis, NULL},
};

static const View *find_view(MlirOperation op, unsigned kinds) {
  const View *view = QF_FIND_NAMED_ROW(qf_op_name(op), views, QF_COUNT(views));
  return view && view->kind & kinds && qf_operand(op, 0).ptr && (!view->applies || view->applies(op)) ? view : NULL;
}

bool qf_is_view(MlirOperation op, unsigned kinds) { return find_view(op, kinds); }

MlirValue qf_viewed(MlirValue value, unsigned kinds) {
  MlirOperation op = qf_producer(value);
  return find_view(op, kinds) ? qf_operand(op, 0) : (MlirValue){0};
}

MlirValue qf_look_through_with_axis(MlirValue value, unsigned kinds, int *axis) {
  for (int step = 0; step < MAX_VIEWS; step++) {
    MlirOperation op = qf_producer(value);
    const View *view = find_view(op, kinds);
    if (!view) break;
    if (*axis >= 0) *axis = *axis < qf_type_of(value).rank ? view->source_axis(op, *axis) : -1;
    value = qf_operand(op, 0);
    if (*axis >= 0 && qf_type_of(value).rank < 2) *axis = -1;  // A vector would take a scale for each element.
  }
  return value;
}

MlirValue qf_look_through(MlirValue value, unsigned kinds) {
  return qf_look_through_with_axis(value, kinds, &(int){-1});
}
