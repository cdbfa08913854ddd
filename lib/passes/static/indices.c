// Finds the indices that arrive as floats, as Keras gives token ids, and keeps them from being rounded.
#include "ops/views.h"
#include "passes/static/scale_plan.h"

// Bounds the walk from a cast to its tables.
enum { MAX_STEPS = 64 };

static bool copies(const QfOpRow *row) { return row && row->traits & QF_COPIES && !(row->traits & QF_LOOKS_UP); }

static bool casts_to_integer(const QfNode *node) {
  QfElementKind kind = qf_type_of(qf_result(node->op, 0)).kind;
  return qf_is_view(node->op, QF_VIEW_CAST) && (kind == QF_ELEMENT_INT || kind == QF_ELEMENT_UINT);
}

// Of the largest table that the integers index; 0 if there is none. The samples may never name its last rows.
static int64_t table_rows(MlirValue integers, int *steps) {
  int64_t rows = 0;
  QF_EACH_USE (use, integers) {
    MlirOperation op = mlirOpOperandGetOwner(use);
    const QfOpRow *row = qf_op_row(op);
    if (++*steps > MAX_STEPS || !qf_result(op, 0).ptr) break;
    if (row && row->traits & QF_LOOKS_UP && row->weights && (int)mlirOpOperandGetOperandNumber(use) == row->input) {
      QfTensorType table = qf_type_of(qf_operand(op, __builtin_ctzll(row->weights)));
      int64_t axis = qf_as_int(qf_attr(op, "axis"), 0);
      if (axis >= -table.rank && axis < table.rank)
        rows = QF_MAX(rows, table.shape[axis < 0 ? axis + table.rank : axis]);
    } else if (qf_is_view(op, QF_VIEW_CAST) || (copies(row) && !qf_is_f32(qf_result(op, 0)))) {
      int64_t further = table_rows(qf_result(op, 0), steps);
      rows = QF_MAX(rows, further);
    }
  }
  return rows;
}

static void add_use(QfIndexUse *into, QfIndexUse use) {
  into->is_cast |= use.is_cast;
  into->is_computed_with |= use.is_computed_with;
  into->rows = QF_MAX(into->rows, use.rows);
}

static QfIndexUse use_by(const QfScalePlan *plan, const QfNode *node) {
  if (casts_to_integer(node))
    return (QfIndexUse){.is_cast = true, .rows = table_rows(qf_result(node->op, 0), &(int){0})};
  // An op that gives no float only tests the values, as for a padding mask.
  QfIndexUse use = {.is_computed_with = !copies(node->row) && qf_first_result(node)};
  QF_EACH_RESULT (result, node) {
    if (copies(node->row)) add_use(&use, qf_tensor_plan(plan, result)->indices);
  }
  return use;
}

void qf_plan_indices(QfScalePlan *plan) {
  for (size_t i = plan->graph.nodes.count; i-- > 0;) {
    const QfNode *node = plan->graph.nodes.items[i];
    QfIndexUse use = use_by(plan, node);
    QF_EACH_OPERAND (operand, node) add_use(&qf_tensor_plan(plan, operand)->indices, use);
  }
  bool *is_given = QF_NEW(plan->arena, bool, plan->graph.tensors.count);
  QF_EACH (item, &plan->graph.nodes) {
    const QfNode *node = *item;
    bool reads_indices = false, hands_them_on = false;
    QF_EACH_OPERAND (operand, node) {
      bool is_input = operand->origin == QF_ARGUMENT || is_given[operand->id];
      reads_indices |= is_input && qf_tensor_plan(plan, operand)->indices.is_cast;
    }
    QF_EACH_RESULT (result, node) {
      is_given[result->id] = reads_indices && copies(node->row);
      hands_them_on |= is_given[result->id] && qf_tensor_plan(plan, result)->indices.is_cast;
    }
    if (hands_them_on || (reads_indices && node->row->traits & QF_DISCRETE))
      qf_keep_float(plan, node, "it takes indices as floats, which rounding would change");
  }
}
