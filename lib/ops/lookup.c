// Finds an op's row, and applies the row's rules to the op.
#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

#include "ir/attributes.h"
#include "ir/types.h"
#include "ops/table.h"
#include "support/named_rows.h"

const QfOpRow *qf_op_row(MlirOperation op) { return QF_FIND_NAMED_ROW(qf_op_name(op), qf_op_rows, qf_op_row_count); }

const QfOpRow *qf_row_or_empty(MlirOperation op) {
  static const QfOpRow empty = {.name = ""};
  const QfOpRow *row = qf_op_row(op);
  return row ? row : &empty;
}

static int matmul_axis(MlirOperation op, intptr_t operand) {
  bool adjoint = qf_as_bool(qf_attr(op, operand ? "adj_y" : "adj_x"), false);
  return (operand == 1) == adjoint ? -2 : -1;
}

// Null unless the op has a map for this operand.
static MlirAffineMap map_of(MlirOperation op, intptr_t operand) {
  MlirAttribute map = qf_item(qf_attr(op, "indexing_maps"), operand);
  return map.ptr && mlirAttributeIsAAffineMap(map) ? mlirAffineMapAttrGetValue(map) : (MlirAffineMap){0};
}

static int mapped_axis(MlirOperation op, intptr_t operand) {
  MlirAffineMap weight = map_of(op, operand), result = map_of(op, 2);
  if (!weight.ptr || !result.ptr) return matmul_axis(op, operand);
  for (intptr_t axis = mlirAffineMapGetNumResults(weight); axis-- > 0;)
    for (intptr_t i = 0; i < mlirAffineMapGetNumResults(result); i++)
      if (mlirAffineExprEqual(mlirAffineMapGetResult(weight, axis), mlirAffineMapGetResult(result, i)))
        return (int)axis;
  return QF_MAX_TENSOR_RANK;
}

int qf_channel_axis(const QfOpRow *row, MlirOperation op, intptr_t operand) {
  int rank = qf_type_of(qf_operand(op, operand)).rank;
  int64_t axis = row->channel_axis;
  if (row->axis_rule == QF_AXIS_ATTRIBUTE) axis = qf_as_int(qf_attr(op, "axis"), 0);
  if (row->axis_rule == QF_AXIS_MATMUL) axis = matmul_axis(op, operand);
  if (row->axis_rule == QF_AXIS_MAPS) axis = mapped_axis(op, operand);
  if (axis < 0) axis += rank;
  return rank >= 2 && axis >= 0 && axis < rank ? (int)axis : -1;
}
