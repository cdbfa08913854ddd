// Plans and writes one function as a subgraph.
#include <string.h>

#include "ir/tensors.h"
#include "tflite/export/exporter.h"

// The converter's IR has no tensor names, but for a list of those of the interface: "a,b".
static const char **entry_names(QfExporter *exporter, MlirOperation function, const char *side, size_t count) {
  const char **names = QF_NEW(&exporter->arena, const char *, count);
  const char *list = qf_as_string(qf_entry(qf_attr(function, "tf.entry_function"), side), "");
  for (size_t i = 0; i < count && *list && !exporter->is_imported; i++) {
    size_t length = strcspn(list, ",");
    names[i] = qf_arena_copy(&exporter->arena, list, length);
    list += length + (list[length] == ',');
  }
  return names;
}

static bool is_statistics(MlirOperation op) {
  return (qf_op_is(op, "quantfork.stats") || qf_op_is(op, "quant.stats")) && qf_operand(op, 0).ptr &&
         mlirOperationGetNumResults(op) == 1;
}

// Notes which values are returned, and gives the map from each to the name that the converter lists for it.
static QfMap plan_interface(QfExporter *exporter, QfExportedGraph *graph, MlirOperation terminator) {
  QfMap names = {0};
  size_t count = (size_t)mlirOperationGetNumOperands(terminator);
  const char **listed = entry_names(exporter, graph->function, "outputs", count);
  for (size_t i = count; i-- > 0;) {
    MlirValue value = mlirOperationGetOperand(terminator, (intptr_t)i);
    if (is_statistics(qf_producer(value))) value = qf_operand(qf_producer(value), 0);
    if (listed[i]) qf_map_put(&exporter->arena, &names, QF_KEY(value), listed[i]);
    if (qf_tensor_index(value) < 0 || qf_entry(qf_tensor_info(value), "alias").ptr) continue;
    qf_map_put(&exporter->arena, &graph->interface_owners, (uint64_t)qf_tensor_index(value), value.ptr);
  }
  return names;
}

static QfStatus plan_arguments(QfExporter *exporter, QfExportedGraph *graph, MlirBlock body) {
  size_t count = (size_t)mlirBlockGetNumArguments(body);
  const char **names = entry_names(exporter, graph->function, "inputs", count);
  for (size_t i = 0; i < count; i++) {
    MlirValue argument = mlirBlockGetArgument(body, (intptr_t)i);
    if (qf_tensor_index(argument) >= 0)
      qf_map_put(&exporter->arena, &graph->interface_owners, (uint64_t)qf_tensor_index(argument), argument.ptr);
    QF_TRY(qf_status_within(qf_plan_definition(exporter, graph, argument, names[i]), "argument %zu", i));
  }
  return QF_OK;
}

// Leaves out what import added to make the converter's op: absent operands at the end, and the shape of a RESHAPE.
static QfStatus count_operands(QfExportedOp *planned) {
  MlirOperation op = planned->op;
  intptr_t count = mlirOperationGetNumOperands(op),
           imported = (intptr_t)qf_as_int(qf_attr(op, QF_OPERAND_COUNT_ATTR), -1);
  size_t required = qf_op_form(planned->builtin).required;
  if (imported < 0 && (size_t)count < required)
    return qf_error("it needs at least %zu operand%s", required, required == 1 ? "" : "s");
  if (planned->builtin == QF_BUILTIN_RESHAPE && imported == 1 && count == 2 && qf_has_attr(op, "qf.new_shape"))
    count = 1;
  while (imported >= 0 && count > imported && !qf_operand(op, count - 1).ptr) count--;
  planned->operand_count = count;
  return QF_OK;
}

static QfStatus plan_intermediates(QfExporter *exporter, QfExportedGraph *graph, QfExportedOp *planned) {
  MlirAttribute infos = qf_attr(planned->op, QF_INTERMEDIATES_ATTR), types[QF_LSTM_INTERMEDIATE_COUNT] = {0};
  intptr_t count = qf_item_count(infos);
  for (int i = 0; i < QF_LSTM_INTERMEDIATE_COUNT && qf_op_form(planned->builtin).has_lstm_intermediates; i++) {
    types[i] = qf_attr(planned->op, qf_lstm_intermediates[i]);
    if (types[i].ptr) count = QF_LSTM_INTERMEDIATE_COUNT;
  }
  for (intptr_t i = 0; i < count; i++) {
    QfExportedTensor *tensor;
    QF_TRY(qf_plan_described(exporter, graph, qf_item(infos, i),
                             i < QF_LSTM_INTERMEDIATE_COUNT ? types[i] : (MlirAttribute){0}, &tensor));
    QF_PUSH(&exporter->arena, &planned->intermediates, tensor);
  }
  return QF_OK;
}

static QfStatus plan_operator(QfExporter *exporter, QfExportedGraph *graph, QfExportedOp planned,
                              const QfMap *output_names) {
  MlirOperation op = planned.op;
  QF_TRY(count_operands(&planned));
  for (intptr_t i = 0; i < planned.operand_count; i++) {
    QF_TRY(qf_plan_use(exporter, graph, qf_operand(op, i), i < 64 && qf_op_form(planned.builtin).state >> i & 1));
  }
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    MlirValue result = qf_result(op, i);
    QF_TRY(qf_plan_definition(exporter, graph, result, qf_map_get(output_names, QF_KEY(result))));
  }
  QF_TRY(plan_intermediates(exporter, graph, &planned));
  QF_TRY(qf_plan_code(exporter, &planned));
  MlirAttribute large_options = qf_entry(qf_attr(op, QF_OPERATOR_ATTR), "large_custom_options");
  if (large_options.ptr) {
    QfBytes bytes;
    QF_TRY(qf_raw_bytes_of(large_options, &bytes));
    planned.large_options = qf_buffers_add_unlisted(&exporter->buffers, bytes);
  }
  QF_PUSH(&exporter->arena, &graph->ops, planned);
  return QF_OK;
}

// The result is its operand's tensor, which gets the range.
static QfStatus plan_statistics(QfExporter *exporter, QfExportedGraph *graph, MlirOperation op) {
  QF_TRY(qf_plan_use(exporter, graph, qf_operand(op, 0), false));
  QfExportedTensor *tensor = qf_map_get(&graph->by_value, QF_KEY(qf_operand(op, 0)));
  tensor->range = qf_attr(op, "layerStats");
  qf_map_put(&exporter->arena, &graph->by_value, QF_KEY(qf_result(op, 0)), tensor);
  return QF_OK;
}

static QfStatus plan_op(QfExporter *exporter, QfExportedGraph *graph, MlirOperation op, const QfMap *output_names) {
  exporter->culprit = op;
  if (qf_has_attr(op, QF_FOLD)) return QF_OK;  // Like a constant, it becomes a tensor when it is read.
  int builtin = qf_builtin_of_op(&exporter->arena, &exporter->builtins, op);
  if (builtin >= 0)
    return plan_operator(exporter, graph, (QfExportedOp){.op = op, .builtin = (QfTfliteBuiltinOperator)builtin},
                         output_names);
  if (qf_is_constant_op(op) || qf_is_no_value(op) || qf_op_is(op, QF_OPAQUE_OP)) return QF_OK;
  if (is_statistics(op)) return plan_statistics(exporter, graph, op);
  if (!qf_is_return(op)) return qf_error("a .tflite file has no such op");
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    if (!qf_operand(op, i).ptr) return qf_error("a function must return tensors");
    QF_TRY(qf_plan_use(exporter, graph, qf_operand(op, i), false));
  }
  return QF_OK;
}

QfStatus qf_plan_graph(QfExporter *exporter, QfExportedGraph *graph) {
  exporter->culprit = graph->function;
  MlirBlock body = qf_op_block(graph->function, 0);
  MlirOperation terminator = qf_function_return(graph->function);
  if (!terminator.ptr || mlirBlockGetNextInRegion(body).ptr)
    return qf_error("a subgraph must be one block that ends in func.return");
  QfMap output_names = plan_interface(exporter, graph, terminator);
  QF_TRY(plan_arguments(exporter, graph, body));
  QF_EACH_OP (op, body) QF_TRY(plan_op(exporter, graph, op, &output_names));

  exporter->culprit = graph->function;
  MlirAttribute unused = qf_attr(graph->function, QF_UNUSED_TENSORS_ATTR);
  for (intptr_t i = 0; i < qf_item_count(unused); i++) {
    QfExportedTensor *tensor;
    QF_TRY(qf_plan_described(exporter, graph, qf_item(unused, i), (MlirAttribute){0}, &tensor));
  }
  qf_number_tensors(graph);
  return QF_OK;
}

static void write_interface(QfExporter *exporter, const QfExportedGraph *graph, QfFbRecord *record) {
  MlirBlock body = qf_op_block(graph->function, 0);
  MlirOperation terminator = qf_function_return(graph->function);
  size_t inputs = (size_t)mlirBlockGetNumArguments(body), outputs = (size_t)mlirOperationGetNumOperands(terminator);
  int32_t *indices = QF_NEW(&exporter->arena, int32_t, QF_MAX(inputs, outputs));
  for (size_t i = 0; i < inputs; i++) indices[i] = qf_index_of(graph, mlirBlockGetArgument(body, (intptr_t)i));
  qf_set_indices(exporter, record, QF_FB_SUB_GRAPH_INPUTS, indices, inputs);
  for (size_t i = 0; i < outputs; i++) indices[i] = qf_index_of(graph, qf_operand(terminator, (intptr_t)i));
  qf_set_indices(exporter, record, QF_FB_SUB_GRAPH_OUTPUTS, indices, outputs);
}

QfStatus qf_write_graph(QfExporter *exporter, const QfExportedGraph *graph, QfFbRef *out_table) {
  QfFbRecord record = {.schema = &qf_sub_graph_schema};
  QfFbRef *tables = QF_NEW(&exporter->arena, QfFbRef, QF_MAX(graph->tensors.count, graph->ops.count));
  exporter->culprit = graph->function;
  for (size_t i = graph->tensors.count; i-- > 0;)
    QF_TRY(qf_write_tensor(exporter, graph, graph->tensors.items[i], &tables[i]));
  qf_set_tables(exporter, &record, QF_FB_SUB_GRAPH_TENSORS, tables, graph->tensors.count);
  for (size_t i = graph->ops.count; i-- > 0;) {
    exporter->culprit = graph->ops.items[i].op;
    QF_TRY(qf_write_operator(exporter, graph, &graph->ops.items[i], &tables[i]));
  }
  qf_set_tables(exporter, &record, QF_FB_SUB_GRAPH_OPERATORS, tables, graph->ops.count);

  exporter->culprit = graph->function;
  write_interface(exporter, graph, &record);
  MlirAttribute kept = qf_attr(graph->function, QF_SUBGRAPH_ATTR);
  if (!kept.ptr)
    QF_TRY(qf_set_field(&exporter->writer, &record, QF_FB_SUB_GRAPH_NAME, qf_attr(graph->function, "sym_name")));
  QF_TRY(qf_set_fields(&exporter->writer, &record, kept, 0));
  *out_table = qf_fb_add_table(&exporter->writer, &record);
  return QF_OK;
}
