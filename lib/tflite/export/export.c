// Exports a module: lays the whole file out, writes its large buffers on the threads, and then its tables.
#include <inttypes.h>

#include "ir/context.h"
#include "tflite/digest.h"
#include "tflite/export/exporter.h"
#include "tflite/tflite.h"

QfStatus qf_find_graph(const QfExporter *exporter, MlirAttribute name, const QfExportedGraph **out_graph) {
  if (name.ptr && mlirAttributeIsAFlatSymbolRef(name))
    name = mlirStringAttrGet(exporter->context, mlirFlatSymbolRefAttrGetValue(name));
  *out_graph = qf_map_get(&exporter->graphs_by_name, QF_KEY(name));
  return *out_graph ? QF_OK : qf_error("the module has no function '%s'", qf_as_string(name, ""));
}

void qf_set_indices(QfExporter *exporter, QfFbRecord *record, int slot, const int32_t *items, size_t count) {
  if (count || !exporter->is_imported)
    qf_fb_set_ref(record, slot, qf_fb_add_vector(&exporter->writer, items, count, sizeof *items));
}

void qf_set_tables(QfExporter *exporter, QfFbRecord *record, int slot, const QfFbRef *items, size_t count) {
  if (count || !exporter->is_imported) qf_fb_set_ref(record, slot, qf_fb_add_refs(&exporter->writer, items, count));
}

static QfStatus list_graphs(QfExporter *exporter) {
  QfOps functions = {0};
  QF_EACH_OP (op, qf_op_block(exporter->module, 0)) {
    exporter->culprit = op;
    if (!qf_is_function(op)) return qf_error("a model's module holds only functions");
    QF_PUSH(&exporter->arena, &exporter->graphs, (QfExportedGraph){.function = op, .index = functions.count});
    QF_PUSH(&exporter->arena, &functions, op);
  }
  exporter->culprit = (MlirOperation){0};
  if (!functions.count) return qf_error("the module has no function");
  QF_EACH (graph, &exporter->graphs)
    qf_map_put(&exporter->arena, &exporter->graphs_by_name, QF_KEY(qf_attr(graph->function, "sym_name")), graph);

  int64_t version = qf_as_int(qf_attr(exporter->module, QF_VERSION_ATTR), 0);
  exporter->is_imported = qf_has_attr(exporter->module, QF_VERSION_ATTR);
  if (exporter->is_imported && version != QF_IR_VERSION) {
    return qf_error("its qf.* attributes have version %" PRId64 ", and only %d is known; import the model again",
                    version, QF_IR_VERSION);
  }
  int64_t digest = qf_as_int(qf_attr(exporter->module, QF_DIGEST_ATTR), QF_NO_DIGEST);
  exporter->is_changed =
      digest == QF_NO_DIGEST || digest != qf_ops_digest(&exporter->arena, &exporter->types, &functions);
  return QF_OK;
}

static QfStatus restore_unused_buffers(QfExporter *exporter) {
  MlirAttribute unused = qf_attr(exporter->module, QF_UNUSED_BUFFERS_ATTR);
  for (intptr_t i = 0; i < qf_item_count(unused); i++) {
    QfBytes bytes;
    QF_TRY(qf_raw_bytes_of(qf_entry(qf_item(unused, i), "data"), &bytes));
    QF_TRY(qf_buffers_restore(&exporter->buffers, bytes, qf_as_int(qf_entry(qf_item(unused, i), "buffer"), -1)));
  }
  return QF_OK;
}

static QfStatus plan(QfExporter *exporter, QfMetadataEntries *out_metadata) {
  QF_TRY(list_graphs(exporter));
  QF_TRY(qf_restore_codes(exporter));
  QF_TRY(qf_status_within(restore_unused_buffers(exporter), QF_UNUSED_BUFFERS_ATTR));
  QF_EACH (graph, &exporter->graphs) QF_TRY(qf_plan_graph(exporter, graph));
  exporter->culprit = (MlirOperation){0};
  qf_drop_unused_codes(exporter);
  qf_buffers_choose_places(&exporter->buffers);
  return qf_plan_metadata(exporter, out_metadata);
}

static QfStatus build_tables(QfExporter *exporter, const QfMetadataEntries *metadata, QfBytes *out_tables) {
  QfFbWriter *writer = &exporter->writer;
  QfFbRecord model = {.schema = &qf_model_schema};
  QfFbRef buffers = qf_buffers_add_tables(&exporter->buffers, writer);
  if (exporter->buffers.slots.count) qf_fb_set_ref(&model, QF_FB_MODEL_BUFFERS, buffers);
  QfFbRef *graphs = QF_NEW(&exporter->arena, QfFbRef, exporter->graphs.count);
  for (size_t i = exporter->graphs.count; i-- > 0;)
    QF_TRY(qf_write_graph(exporter, &exporter->graphs.items[i], &graphs[i]));
  qf_set_tables(exporter, &model, QF_FB_MODEL_SUBGRAPHS, graphs, exporter->graphs.count);

  exporter->culprit = (MlirOperation){0};
  qf_fb_set(&model, QF_FB_MODEL_VERSION, QF_SCHEMA_VERSION);
  QF_TRY(qf_write_codes(exporter, &model));
  QF_TRY(qf_write_signatures(exporter, &model));
  QF_TRY(qf_write_metadata(exporter, metadata, &model));
  QF_TRY(qf_set_field(writer, &model, QF_FB_MODEL_DESCRIPTION, qf_attr(exporter->module, "tfl.description")));
  QF_TRY(qf_set_fields(writer, &model, qf_attr(exporter->module, QF_MODEL_ATTR), 0));
  *out_tables = qf_fb_finish(writer, qf_fb_add_table(writer, &model), "TFL3");
  return qf_fb_size(writer) <= QF_FB_MAX_SIZE ? QF_OK
                                              : qf_error("the model's tables are over the format's limit of 2 GB");
}

// Puts the op's name and location before an error.
static QfStatus blame(QfStatus status, MlirOperation op) {
  if (!status || !op.ptr) return status;
  QfDiagnostics diagnostics;
  qf_diagnostics_begin(&diagnostics, mlirOperationGetContext(op), NULL);
  status = qf_status_within(status, "%s", qf_op_name(op));
  mlirEmitError(mlirOperationGetLocation(op), status->message);
  qf_status_free(status);
  return qf_diagnostics_end(&diagnostics);
}

static QfStatus export_model(QfExporter *exporter, QfOutput *output, uint64_t base) {
  QfMetadataEntries metadata = {0};
  QfBytes tables = {0};
  QfStatus status = plan(exporter, &metadata);
  if (!status) status = build_tables(exporter, &metadata, &tables);
  QF_TRY(blame(status, exporter->culprit));

  uint64_t end = qf_buffers_lay_out(&exporter->buffers, &exporter->writer);
  QF_TRY(qf_output_write_at(output, base + end - 1, "", 1));  // The last buffer may be followed by padding.
  QF_TRY(qf_write_trailer(exporter, output, base, end));
  QF_TRY(qf_buffers_write(&exporter->buffers, &exporter->writer, output, base));
  return qf_output_write_at(output, base, tables.data, tables.size);
}

QfStatus qf_tflite_export(MlirModule module, QfOutput *output, QfExportOptions options) {
  QfJob job = {.threads = options.threads, .source = options.source, .console = options.console};
  QfExporter exporter = {.context = mlirModuleGetContext(module), .module = mlirModuleGetOperation(module)};
  exporter.types = qf_element_types(exporter.context);
  qf_buffers_init(&exporter.buffers, &exporter.arena, &job, qf_attr(exporter.module, QF_BUFFERS_ATTR));
  QfStatus status = export_model(&exporter, output, options.base);
  if (!status && !qf_buffers_were_finite(&exporter.buffers)) {
    if (options.out_is_not_finite)
      *options.out_is_not_finite = true;
    else
      status = qf_error("a weight with " QF_LATE_SCALES " is not finite");
  }
  qf_fb_writer_free(&exporter.writer);
  qf_arena_free(&exporter.arena);
  return status;
}
