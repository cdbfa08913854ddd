// Writes signatures: those in `qf.signatures`, and what the converter's attributes add to them.
#include "tflite/export/exporter.h"

typedef QF_VEC(QfFbRef) Tables;

// Null if there is no such input or output.
static MlirValue interface_value(const QfExportedGraph *graph, int side, int64_t position) {
  if (side == QF_FB_SIGNATURE_DEF_OUTPUTS) return qf_operand(qf_function_return(graph->function), (intptr_t)position);
  MlirBlock body = qf_op_block(graph->function, 0);
  return position >= 0 && position < mlirBlockGetNumArguments(body) ? mlirBlockGetArgument(body, (intptr_t)position)
                                                                    : (MlirValue){0};
}

static QfStatus add_entry(QfExporter *exporter, MlirAttribute name, int32_t tensor, Tables *tables) {
  if (tensor < 0) return qf_error("a signature names an input or output that its function lacks");
  QfFbRecord record = {.schema = &qf_tensor_map_schema};
  QF_TRY(qf_set_field(&exporter->writer, &record, QF_FB_TENSOR_MAP_NAME, name));
  qf_fb_set(&record, QF_FB_TENSOR_MAP_TENSOR_INDEX, tensor);
  QF_PUSH(&exporter->arena, tables, qf_fb_add_table(&exporter->writer, &record));
  return QF_OK;
}

// With `adds_paths`, an input or output that is not listed joins if it has an index path.
static QfStatus write_side(QfExporter *exporter, const QfExportedGraph *graph, MlirAttribute listed, bool adds_paths,
                           QfFbRecord *record, int side) {
  Tables tables = {0};
  QfMap positions = {0};
  for (intptr_t i = 0; i < qf_item_count(listed); i++) {
    MlirAttribute entry = qf_item(listed, i);
    int64_t position = qf_as_int(qf_entry(entry, "position"), -1);
    int32_t tensor = qf_index_of(graph, interface_value(graph, side, position));
    if (position < 0) QF_TRY(qf_remap_tensor(graph, qf_entry(entry, "tensor_index"), &tensor));
    qf_map_add(&exporter->arena, &positions, (uint64_t)position);
    QF_TRY(add_entry(exporter, qf_entry(entry, "name"), tensor, &tables));
  }
  MlirAttribute attributes = qf_attr(graph->function, side == QF_FB_SIGNATURE_DEF_INPUTS ? "arg_attrs" : "res_attrs");
  for (intptr_t i = 0; adds_paths && i < qf_item_count(attributes); i++) {
    MlirAttribute name = qf_item(qf_entry(qf_item(attributes, i), QF_INDEX_PATH_ATTR), 0);
    if (!name.ptr || !qf_map_add(&exporter->arena, &positions, (uint64_t)i)) continue;
    QF_TRY(add_entry(exporter, name, qf_index_of(graph, interface_value(graph, side, i)), &tables));
  }
  qf_set_tables(exporter, record, side, tables.items, tables.count);
  return QF_OK;
}

static QfStatus add_signature(QfExporter *exporter, const QfExportedGraph *graph, MlirAttribute signature,
                              bool adds_paths, Tables *tables) {
  QfFbRecord record = {.schema = &qf_signature_def_schema};
  for (int side = QF_FB_SIGNATURE_DEF_INPUTS; side <= QF_FB_SIGNATURE_DEF_OUTPUTS; side++) {
    QF_TRY(
        write_side(exporter, graph, qf_entry(signature, record.schema->fields[side].name), adds_paths, &record, side));
  }
  qf_fb_set(&record, QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX, (int64_t)graph->index);
  QF_TRY(qf_set_fields(&exporter->writer, &record, signature, QF_SLOT(QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX)));
  QF_PUSH(&exporter->arena, tables, qf_fb_add_table(&exporter->writer, &record));
  return QF_OK;
}

QfStatus qf_write_signatures(QfExporter *exporter, QfFbRecord *model) {
  Tables tables = {0};
  bool *is_listed = QF_NEW(&exporter->arena, bool, exporter->graphs.count);
  MlirAttribute signatures = qf_attr(exporter->module, QF_SIGNATURES_ATTR);
  for (intptr_t i = 0; i < qf_item_count(signatures); i++) {
    const QfExportedGraph *graph;
    QF_TRY(qf_status_within(qf_find_graph(exporter, qf_entry(qf_item(signatures, i), "function"), &graph),
                            QF_SIGNATURES_ATTR));
    QF_TRY(add_signature(exporter, graph, qf_item(signatures, i), !is_listed[graph->index], &tables));
    is_listed[graph->index] = true;
  }
  QF_EACH (graph, &exporter->graphs) {
    MlirAttribute key = qf_item(qf_attr(graph->function, QF_EXPORTED_NAMES_ATTR), 0);
    if (!key.ptr || is_listed[graph->index]) continue;
    QF_TRY(add_signature(exporter, graph, qf_with_entry(exporter->context, (MlirAttribute){0}, "signature_key", key),
                         true, &tables));
  }
  qf_set_tables(exporter, model, QF_FB_MODEL_SIGNATURE_DEFS, tables.items, tables.count);
  return QF_OK;
}
