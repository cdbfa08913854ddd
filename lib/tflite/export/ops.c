// Writes operators' tables, with their options.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tflite/compiled_code.h"
#include "tflite/export/exporter.h"
#include "tflite/flatbuffer/flexbuffer.h"

// What is between the brackets of `#tfl<MNEMONIC ...>`, after the mnemonic; no `data` for any other attribute.
static QfBytes tfl_attr_text(MlirAttribute attribute, const char *mnemonic) {
  if (!mlirAttributeIsAOpaque(attribute) || !qf_ref_is(mlirOpaqueAttrGetDialectNamespace(attribute), "tfl"))
    return (QfBytes){0};
  MlirStringRef text = mlirOpaqueAttrGetData(attribute);
  size_t at = strlen(mnemonic);
  if (text.length < at || memcmp(text.data, mnemonic, at) != 0) return (QfBytes){0};
  while (at < text.length && (text.data[at] == ' ' || text.data[at] == ':')) at++;
  return (QfBytes){(const uint8_t *)text.data + at, text.length - at};
}

static int hex_value(uint8_t digit) { return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10; }

static QfStatus write_custom_options(QfExporter *exporter, MlirOperation op, QfFbRecord *record) {
  MlirAttribute attribute = qf_attr(op, "custom_option");
  if (!attribute.ptr) return QF_OK;
  QfBytes text = tfl_attr_text(attribute, "const_bytes");
  bool is_valid =
      text.size >= 4 && text.size % 2 == 0 && memcmp(text.data, "\"0x", 3) == 0 && text.data[text.size - 1] == '"';
  for (size_t i = 3; is_valid && i + 1 < text.size; i++) is_valid = isxdigit(text.data[i]);
  if (!is_valid) return qf_error("'custom_option' must be #tfl<const_bytes : \"0x...\">");
  size_t size = (text.size - 4) / 2;
  uint8_t *bytes = qf_alloc(size, 1);
  for (size_t i = 0; i < size; i++)
    bytes[i] = (uint8_t)(hex_value(text.data[3 + 2 * i]) << 4 | hex_value(text.data[4 + 2 * i]));
  QfWrittenBytes written = {size ? qf_fb_add_vector(&exporter->writer, bytes, size, 1) : 0, size};
  free(bytes);
  qf_fb_set_ref(record, QF_FB_OPERATOR_CUSTOM_OPTIONS, written.vector);
  if (size && strcmp(qf_as_string(qf_attr(op, "custom_code"), ""), QF_DISPATCH_OP) == 0)
    QF_PUSH(&exporter->arena, &exporter->dispatch_options, written);
  return QF_OK;
}

// A negative number stands for no subgraph.
static QfStatus subgraph_index(const QfExporter *exporter, MlirAttribute name, MlirAttribute *out_index) {
  *out_index = name;
  if (qf_as_int(name, 0) < 0) return QF_OK;
  const QfExportedGraph *graph;
  QF_TRY(qf_find_graph(exporter, name, &graph));
  *out_index = qf_int_attr(exporter->context, 32, (int64_t)graph->index);
  return QF_OK;
}

static QfStatus subgraph_indices(QfExporter *exporter, MlirAttribute *value) {
  if (!mlirAttributeIsAArray(*value)) return subgraph_index(exporter, *value, value);
  intptr_t count = qf_item_count(*value);
  MlirAttribute *items = QF_NEW(&exporter->arena, MlirAttribute, (size_t)count);
  for (intptr_t i = 0; i < count; i++) QF_TRY(subgraph_index(exporter, qf_item(*value, i), &items[i]));
  *value = mlirArrayAttrGet(exporter->context, count, items);
  return QF_OK;
}

// The function that a loop's region calls, if that is all it does.
static MlirAttribute region_callee(MlirOperation loop, intptr_t region) {
  MlirBlock block = qf_op_block(loop, region);
  MlirOperation call = qf_first_op(block), yield = qf_next_op(call);
  bool only_calls = qf_is_call(call) && qf_op_is(yield, "tfl.yield") && !qf_next_op(yield).ptr &&
                    mlirOperationGetNumOperands(call) == mlirBlockGetNumArguments(block) &&
                    mlirOperationGetNumOperands(yield) == mlirOperationGetNumResults(call);
  for (intptr_t i = 0; only_calls && i < mlirOperationGetNumOperands(call); i++) {
    only_calls = mlirValueEqual(mlirOperationGetOperand(call, i), mlirBlockGetArgument(block, i));
  }
  for (intptr_t i = 0; only_calls && i < mlirOperationGetNumOperands(yield); i++) {
    only_calls = mlirValueEqual(mlirOperationGetOperand(yield, i), qf_result(call, i));
  }
  return only_calls ? qf_attr(call, "callee") : (MlirAttribute){0};
}

// Turns the converter's spelling of an option into the plain one.
static QfStatus to_plain(QfExporter *exporter, QfFieldForm form, MlirAttribute *value) {
  if (qf_names_subgraph(form)) return subgraph_indices(exporter, value);
  if (form.style == QF_FIELD_ENUM && tfl_attr_text(*value, form.mnemonic).data) {
    *value = qf_bytes_attr(exporter->context, tfl_attr_text(*value, form.mnemonic));
  }
  int type = form.style == QF_FIELD_TYPE && mlirAttributeIsAType(*value)
                 ? qf_tflite_type_of(&exporter->types, mlirTypeAttrGetValue(*value))
                 : -1;
  if (type >= 0) *value = qf_string_attr(exporter->context, qf_tensor_type_schema.items[type].name);
  return QF_OK;
}

// `is_optional`: the imported op had no options, so nothing is missing and nothing is derived.
static QfStatus write_option(QfExporter *exporter, const QfExportedOp *op, bool is_optional, QfFbRecord *options,
                             int slot) {
  const QfFbField *field = &options->schema->fields[slot];
  QfFieldForm form = qf_field_form(field);
  MlirAttribute value = qf_attr(op->op, form.attribute);
  if (op->builtin == QF_BUILTIN_WHILE && mlirOperationGetNumRegions(op->op)) {
    value = region_callee(op->op, slot);
    if (!value.ptr)
      return qf_error("each of its two regions must only pass its arguments to a func.call, and yield the results");
  }
  if (form.style == QF_FIELD_FLEXBUFFER && qf_has_attr(op->op, form.field)) {
    QF_TRY(qf_status_within(qf_flexbuffer_of(qf_attr(op->op, form.field), &value), "'%s'", form.field));
  }
  if (value.ptr) {
    QF_TRY(to_plain(exporter, form, &value));
    return qf_set_field(&exporter->writer, options, slot, value);
  }
  if (is_optional) return QF_OK;
  int derived = form.style == QF_FIELD_TYPE_OF ? form.type_of(&exporter->types, op->op) : -1;
  if (derived >= 0) qf_fb_set(options, slot, derived);
  bool is_required = !field->vector && (form.style == QF_FIELD_REQUIRED || qf_names_subgraph(form));
  return is_required ? qf_error("it lacks the attribute '%s'", form.attribute) : QF_OK;
}

static QfStatus options_schema(const QfExportedOp *op, const QfFbSchema **out_schema) {
  MlirAttribute given = qf_attr(op->op, QF_OPTIONS_ATTR);
  *out_schema = qf_builtins[op->builtin].table;
  if (!given.ptr) return QF_OK;
  const QfFbChoices *unions[] = {&qf_builtin_options_schema, &qf_builtin_options_2_schema};
  for (size_t i = 0; i < QF_COUNT(unions); i++) {
    int tag = qf_fb_find_choice(unions[i], qf_attr_bytes(given));
    if (tag > 0) *out_schema = unions[i]->items[tag].table;
    if (tag >= 0) return QF_OK;
  }
  return qf_error(QF_OPTIONS_ATTR " must name a table of options");
}

static QfStatus write_options(QfExporter *exporter, const QfExportedOp *op, QfFbRecord *record) {
  QfFbRecord options = {0};
  QF_TRY(options_schema(op, &options.schema));
  if (!options.schema) return QF_OK;
  bool is_optional = strcmp(qf_as_string(qf_attr(op->op, QF_OPTIONS_ATTR), ""), "NONE") == 0;
  bool tag_only = qf_entry(qf_attr(op->op, QF_OPERATOR_ATTR), "only_options_type").ptr;
  for (int slot = 0; slot < options.schema->count; slot++)
    QF_TRY(write_option(exporter, op, is_optional || tag_only, &options, slot));
  if (is_optional && !options.present) return QF_OK;

  int tag = qf_fb_find_member(&qf_builtin_options_schema, options.schema);
  int slot = tag < 0 ? QF_FB_OPERATOR_BUILTIN_OPTIONS_2 : QF_FB_OPERATOR_BUILTIN_OPTIONS;
  qf_fb_set(record, slot - 1, tag < 0 ? qf_fb_find_member(&qf_builtin_options_2_schema, options.schema) : tag);
  if (!tag_only || options.present) qf_fb_set_ref(record, slot, qf_fb_add_table(&exporter->writer, &options));
  return QF_OK;
}

static void write_tensor_lists(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedOp *op,
                               QfFbRecord *record) {
  size_t inputs = (size_t)op->operand_count, outputs = (size_t)mlirOperationGetNumResults(op->op);
  int32_t *indices = qf_alloc(inputs + outputs + op->intermediates.count, sizeof *indices);
  for (size_t i = 0; i < inputs; i++) indices[i] = qf_index_of(graph, qf_operand(op->op, (intptr_t)i));
  qf_set_indices(exporter, record, QF_FB_OPERATOR_INPUTS, indices, inputs);
  for (size_t i = 0; i < outputs; i++) indices[i] = qf_index_of(graph, qf_result(op->op, (intptr_t)i));
  qf_set_indices(exporter, record, QF_FB_OPERATOR_OUTPUTS, indices, outputs);
  for (size_t i = 0; i < op->intermediates.count; i++) indices[i] = op->intermediates.items[i]->index;
  if (op->intermediates.count)
    qf_set_indices(exporter, record, QF_FB_OPERATOR_INTERMEDIATES, indices, op->intermediates.count);
  free(indices);
}

QfStatus qf_write_operator(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedOp *op,
                           QfFbRef *out_table) {
  bool may_have_regions =
      op->builtin == QF_BUILTIN_WHILE || (op->builtin == QF_BUILTIN_LSTM && !qf_op_block(op->op, 0).ptr);
  if (mlirOperationGetNumRegions(op->op) && !may_have_regions)
    return qf_error("its regions have no form in a .tflite file");
  QfFbRecord record = {.schema = &qf_operator_schema};
  qf_fb_set(&record, QF_FB_OPERATOR_OPCODE_INDEX, (int64_t)op->code);
  QF_TRY(write_options(exporter, op, &record));
  if (op->builtin == QF_BUILTIN_CUSTOM) QF_TRY(write_custom_options(exporter, op->op, &record));
  write_tensor_lists(exporter, graph, op, &record);
  QF_TRY(qf_set_fields(&exporter->writer, &record, qf_attr(op->op, QF_OPERATOR_ATTR),
                       QF_SLOT(QF_FB_OPERATOR_OPCODE_INDEX)));
  *out_table = op->large_options
                   ? qf_buffers_add_pointing_table(&exporter->buffers, &exporter->writer, &record,
                                                   QF_FB_OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET, op->large_options)
                   : qf_fb_add_table(&exporter->writer, &record);
  return QF_OK;
}
