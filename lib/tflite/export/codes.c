// Keeps the list of operator codes, and raises their versions.
#include "targets/versions.h"
#include "tflite/export/exporter.h"

// Ops with one key can share a code.
static uint64_t key_of(const QfExporter *exporter, const QfExportedCode *code) {
  bool stands_alone = exporter->is_changed && qf_is_exclusive_version(qf_builtins[code->builtin].name, code->version);
  return qf_code_key(code->builtin, qf_attr_bytes(code->custom_code)) ^ (uint64_t)stands_alone << 63;
}

static size_t add_code(QfExporter *exporter, QfExportedCode code) {
  QF_PUSH(&exporter->arena, &exporter->codes, code);
  size_t position = exporter->codes.count - 1;
  if (!qf_map_get(&exporter->codes_by_key, key_of(exporter, &code))) {
    qf_map_put(&exporter->arena, &exporter->codes_by_key, key_of(exporter, &code),
               qf_arena_copy(&exporter->arena, &position, sizeof position));
  }
  return position;
}

QfStatus qf_restore_codes(QfExporter *exporter) {
  MlirAttribute codes = qf_entry(qf_attr(exporter->module, QF_MODEL_ATTR), "operator_codes");
  for (intptr_t i = 0; i < qf_item_count(codes); i++) {
    MlirAttribute code = qf_item(codes, i), name = qf_entry(code, "builtin_code");
    int64_t builtin = name.ptr ? qf_fb_find_choice(&qf_builtin_operator_schema, qf_attr_bytes(name)) : 0;
    if (builtin >= 0) builtin = QF_MAX(builtin, qf_as_int(qf_entry(code, "deprecated_builtin_code"), 0));
    if (builtin < 0 || builtin >= QF_BUILTIN_COUNT)
      return qf_error("operator code %zd of " QF_MODEL_ATTR " names no op", i);
    add_code(exporter, (QfExportedCode){code, (QfTfliteBuiltinOperator)builtin, qf_entry(code, "custom_code"),
                                        qf_as_int(qf_entry(code, "version"), 1)});
  }
  return QF_OK;
}

QfStatus qf_plan_code(QfExporter *exporter, QfExportedOp *op) {
  QfOpVersion needs = {.version = 1};
  if (exporter->is_changed) needs = qf_op_version(qf_builtins[op->builtin].name, op->op);
  QfExportedCode wanted = {.builtin = op->builtin, .version = needs.version};
  if (op->builtin == QF_BUILTIN_CUSTOM) {
    wanted.custom_code = qf_attr(op->op, "custom_code");
    if (!qf_attr_bytes(wanted.custom_code).data) return qf_error("it lacks the string 'custom_code'");
  }
  uint64_t imported = (uint64_t)qf_as_int(qf_entry(qf_attr(op->op, QF_OPERATOR_ATTR), "opcode_index"), -1);
  const size_t *first = qf_map_get(&exporter->codes_by_key, key_of(exporter, &wanted));
  bool is_kept = imported < exporter->codes.count &&
                 key_of(exporter, &exporter->codes.items[imported]) == key_of(exporter, &wanted);
  op->code = is_kept ? (size_t)imported : first ? *first : add_code(exporter, wanted);
  if (!exporter->is_changed) return QF_OK;

  QfExportedCode *code = &exporter->codes.items[op->code];
  code->version = QF_MAX(code->version, needs.version);
  exporter->runtime = QF_MAX(exporter->runtime, needs.runtime);
  return QF_OK;
}

void qf_drop_unused_codes(QfExporter *exporter) {
  if (!exporter->is_changed) return;
  size_t *positions = QF_NEW(&exporter->arena, size_t, exporter->codes.count), kept = 0;
  QF_EACH (graph, &exporter->graphs)
    QF_EACH (op, &graph->ops) positions[op->code] = 1;
  for (size_t i = 0; i < exporter->codes.count; i++) {
    if (!positions[i]) continue;
    positions[i] = kept;
    exporter->codes.items[kept++] = exporter->codes.items[i];
  }
  exporter->codes.count = kept;
  QF_EACH (graph, &exporter->graphs)
    QF_EACH (op, &graph->ops) op->code = positions[op->code];
}

QfStatus qf_write_codes(QfExporter *exporter, QfFbRecord *model) {
  QfFbRef *tables = QF_NEW(&exporter->arena, QfFbRef, exporter->codes.count);
  for (size_t i = 0; i < exporter->codes.count; i++) {
    const QfExportedCode *code = &exporter->codes.items[i];
    QfFbRecord record = {.schema = &qf_operator_code_schema};
    qf_fb_set(&record, QF_FB_OPERATOR_CODE_VERSION, code->version);
    QF_TRY(qf_set_field(&exporter->writer, &record, QF_FB_OPERATOR_CODE_CUSTOM_CODE, code->custom_code));
    QF_TRY(qf_set_fields(&exporter->writer, &record, code->imported, QF_SLOT(QF_FB_OPERATOR_CODE_VERSION)));
    if (!code->imported.ptr) {
      qf_fb_set(&record, QF_FB_OPERATOR_CODE_DEPRECATED_BUILTIN_CODE,
                QF_MIN(code->builtin, QF_BUILTIN_PLACEHOLDER_FOR_GREATER_OP_CODES));
      qf_fb_set(&record, QF_FB_OPERATOR_CODE_BUILTIN_CODE, code->builtin);
    }
    tables[i] = qf_fb_add_table(&exporter->writer, &record);
  }
  qf_set_tables(exporter, model, QF_FB_MODEL_OPERATOR_CODES, tables, exporter->codes.count);
  return QF_OK;
}
