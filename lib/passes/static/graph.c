// Reads a module's float32 tensors, their ranges, and the ops between them.
#include "passes/static/graph.h"

static const char *const scheme_names[] = {"int8", "int16x8", "int8x4", NULL};
static const QfSchemeId schemes[] = {QF_SCHEME_INT8, QF_SCHEME_INT16X8, QF_SCHEME_INT8X4};

const QfOption qf_graph_options[] = {
    QF_CHOICE_OPTION(QfGraphOptions, scheme, "scheme", "int8", scheme_names, "The scheme of every op"),
    {0},
};

typedef struct {
  QfPassRun *run;
  QfGraph *graph;
  const QfRecipe *recipe;
} GraphReader;

QfTensor *qf_graph_tensor(const QfGraph *graph, MlirValue value) {
  return value.ptr ? qf_map_get(&graph->by_value, QF_KEY(value)) : NULL;
}

static QfTensor *add_tensor(const GraphReader *r, MlirValue value, QfOrigin origin) {
  if (!qf_is_f32(value)) return NULL;
  QfTensor *tensor = QF_NEW(&r->run->arena, QfTensor, 1);
  *tensor = (QfTensor){
      .id = r->graph->tensors.count, .value = value, .origin = origin, .measured = {.range = QF_NO_INTERVAL}};
  QF_PUSH(&r->run->arena, &r->graph->tensors, tensor);
  qf_map_put(&r->run->arena, &r->graph->by_value, QF_KEY(value), tensor);
  return tensor;
}

static QfStatus add_stats(const GraphReader *r, MlirOperation op) {
  QfMeasured measured;
  QfTensor *tensor = qf_graph_tensor(r->graph, qf_operand(op, 0));
  if (!qf_stats_op_read(op, &measured) || !tensor || tensor->stats.ptr)
    return qf_pass_error(r->run, op, "must be the only one of a float32 tensor, and hold a finite minimum and maximum");
  tensor->stats = op;
  if (tensor->origin != QF_CONSTANT) tensor->measured = measured;
  qf_map_put(&r->run->arena, &r->graph->by_value, QF_KEY(qf_result(op, 0)), tensor);
  return QF_OK;
}

static bool float_constant_of(MlirOperation op, const QfOpRow *row, QfConstant *out_constant) {
  MlirValue source = row->link == QF_LINK_DEQUANTIZE ? qf_operand(op, 0) : qf_result(op, 0);
  return mlirOperationGetNumResults(op) == 1 && qf_constant_of(source, out_constant) &&
         out_constant->type.kind == QF_ELEMENT_FLOAT && out_constant->type.count == qf_type_of(qf_result(op, 0)).count;
}

static void add_node(const GraphReader *r, MlirOperation op, const QfOpRow *row, int32_t subgraph) {
  QfArena *arena = &r->run->arena;
  QfNode *node = QF_NEW(arena, QfNode, 1);
  *node = (QfNode){.id = r->graph->nodes.count,
                   .op = op,
                   .row = row,
                   .operand_count = (size_t)mlirOperationGetNumOperands(op),
                   .result_count = (size_t)mlirOperationGetNumResults(op)};
  node->operands = QF_NEW(arena, QfTensor *, node->operand_count);
  node->results = QF_NEW(arena, QfTensor *, node->result_count);
  for (size_t i = 0; i < node->operand_count; i++)
    node->operands[i] = qf_graph_tensor(r->graph, qf_operand(op, (intptr_t)i));
  for (size_t i = 0; i < node->result_count; i++)
    node->results[i] = add_tensor(r, qf_result(op, (intptr_t)i), QF_COMPUTED);
  size_t tensors = 0;
  QF_EACH_OPERAND (operand, node) {
    operand->use_count++;
    tensors++;
  }
  QF_EACH_RESULT (result, node) {
    result->producer = node;
    tensors++;
  }
  if (!tensors && !row->link) return;
  node->kernel = qf_kernel(qf_job_target(r->run->job), op);
  node->choice = qf_recipe_choose(r->recipe, op, subgraph);
  QF_PUSH(arena, &r->graph->nodes, node);
}

static QfStatus add_op(const GraphReader *r, MlirOperation op, int32_t subgraph) {
  if (qf_is_stats_op(op)) return add_stats(r, op);
  const QfOpRow *row = qf_row_or_empty(op);
  QfConstant constant;
  if (qf_is_constant_op(op) && qf_has_attr(op, QF_VARIABLE)) {
    add_tensor(r, qf_result(op, 0), QF_STATE);
  } else if (float_constant_of(op, row, &constant)) {
    QfTensor *tensor = add_tensor(r, qf_result(op, 0), QF_CONSTANT);
    if (tensor) tensor->constant = constant;
  } else {
    add_node(r, op, row, subgraph);
  }
  return QF_OK;
}

QfStatus qf_graph_read(QfPassRun *run, const QfGraphOptions *options, QfGraph *out_graph) {
  *out_graph = (QfGraph){0};
  const QfRecipe uniform = {.fallback = qf_default_choice(schemes[options->scheme])};
  const GraphReader r = {run, out_graph, run->job->recipe ? run->job->recipe : &uniform};
  QfOps functions = qf_functions(&run->arena, run->root);
  for (size_t i = 0; i < functions.count; i++) {
    MlirBlock body = qf_op_block(functions.items[i], 0);
    if (!body.ptr) continue;
    if (mlirBlockGetNextInRegion(body).ptr) return qf_pass_error(run, functions.items[i], "must have one block");
    for (intptr_t j = 0; j < mlirBlockGetNumArguments(body); j++)
      add_tensor(&r, mlirBlockGetArgument(body, j), QF_ARGUMENT);
    QF_EACH_OP (op, body) QF_TRY(add_op(&r, op, (int32_t)i));
  }
  return QF_OK;
}

static QfInterval constant_range(const QfConstant *constant) {
  QfInterval range = {0, 0};
  int64_t stored = constant->splat ? QF_MIN(1, constant->type.count) : constant->type.count;
  for (int64_t i = 0; i < stored; i++) {
    double value = qf_constant_float(constant, i);
    if (isnan(value)) return QF_WHOLE_LINE;
    if (i == 0 || value < range.min) range.min = value;
    if (i == 0 || value > range.max) range.max = value;
  }
  return range;
}

QfInterval qf_tensor_range(QfTensor *tensor) {
  if (tensor->origin == QF_CONSTANT && !tensor->scanned) {
    tensor->measured.range = constant_range(&tensor->constant);
    tensor->scanned = true;
  }
  return tensor->measured.range;
}

void qf_tensor_remeasure(QfTensor *tensor, QfMeasured measured) {
  tensor->measured = measured;
  qf_stats_op_write(tensor->stats, measured);
}

QfTensor *qf_first_result(const QfNode *node) {
  QF_EACH_RESULT (result, node) return result;
  return NULL;
}

QfTensor *qf_weighted_input(const QfNode *node) {
  bool has_input = node->row->weights && (size_t)node->row->input < node->operand_count;
  return has_input ? node->operands[node->row->input] : NULL;
}

bool qf_linear_step_of(const QfNode *node, QfLinearStep *out_step) {
  if (node->operand_count != 2 || node->result_count != 1 || !node->results[0]) return false;
  if (!node->operands[0] || !node->operands[1] || node->row->weights) return false;
  size_t at = node->operands[0]->origin == QF_CONSTANT;
  if (node->operands[at]->origin == QF_CONSTANT || node->operands[!at]->origin != QF_CONSTANT) return false;
  QfInterval constant = qf_tensor_range(node->operands[!at]);
  *out_step = (QfLinearStep){node->operands[at], {1, 1}, {0, 0}};
  switch (node->row->arithmetic) {
    case QF_PLUS:
      out_step->offset = constant;
      break;
    case QF_MINUS:
      out_step->offset = qf_interval_times(constant, at ? 1 : -1);
      if (at) out_step->factor = (QfInterval){-1, -1};
      break;
    case QF_TIMES:
      out_step->factor = constant;
      break;
    case QF_OVER:
      if (at || (constant.min <= 0 && constant.max >= 0)) return false;
      out_step->factor = (QfInterval){1 / constant.max, 1 / constant.min};
      break;
    default:
      return false;
  }
  return isfinite(qf_interval_magnitude(constant));
}

QfMap qf_shared_constants(QfArena *arena, const QfGraph *graph) {
  QfMap seen = {0}, shared = {0};
  QF_EACH (node, &graph->nodes)
    QF_EACH_OPERAND (operand, *node) {
      uint64_t key = (uintptr_t)operand->constant.data;
      if (operand->origin == QF_CONSTANT && !qf_map_add(arena, &seen, key)) qf_map_add(arena, &shared, key);
    }
  return shared;
}
