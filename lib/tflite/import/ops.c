// Imports operators and their options.
#include <stdlib.h>
#include <string.h>

#include "constants/constant.h"
#include "ir/bridge.h"
#include "ir/tensors.h"
#include "support/text.h"
#include "tflite/import/importer.h"

// An op's own attributes are gathered and set at once, since each change makes a dictionary that is never freed.
typedef struct {
  QfGraphImporter *graph;
  QfImporter *importer;
  QfFbTable table, options;
  QfTfliteBuiltinOperator builtin;
  MlirOperation op;
  QfEntries properties;
} Operator;

static MlirAttribute tfl_attr(MlirContext context, QfText *text) {
  MlirAttribute attribute =
      mlirOpaqueAttrGet(context, qf_ref("tfl"), (intptr_t)text->size, text->data, mlirNoneTypeGet(context));
  qf_text_free(text);
  return attribute;
}

static MlirAttribute const_bytes_attr(MlirContext context, QfBytes bytes) {
  QfText text = {0};
  qf_text_add(&text, "const_bytes : \"0x");
  for (size_t i = 0; i < bytes.size; i++) {
    qf_text_add_bytes(&text, (char[]){"0123456789ABCDEF"[bytes.data[i] >> 4], "0123456789ABCDEF"[bytes.data[i] & 15]},
                      2);
  }
  qf_text_add(&text, "\"");
  return tfl_attr(context, &text);
}

static MlirAttribute function_attr(const QfImporter *importer, QfFieldForm form, int64_t index) {
  if (index < 0) return qf_int_attr(importer->context, 32, index);
  MlirAttribute name = importer->function_names[index];
  return form.style == QF_FIELD_FUNCTION_NAME
             ? name
             : mlirFlatSymbolRefAttrGet(importer->context, mlirStringAttrGetValue(name));
}

static MlirAttribute array_attr(QfImporter *importer, QfFieldForm form, QfFbVector vector) {
  if (!vector.data) return (MlirAttribute){0};
  MlirAttribute *items = QF_NEW(&importer->arena, MlirAttribute, vector.count);
  for (size_t i = 0; i < vector.count; i++) {
    if (qf_names_subgraph(form)) {
      items[i] = function_attr(importer, form, qf_fb_int_at(vector, i));
    } else if (vector.field->kind == QF_FB_FLOAT32) {
      items[i] = qf_f32_attr(importer->context, qf_fb_float_at(vector, i));
    } else {
      items[i] = qf_int_attr(importer->context, 64, qf_fb_int_at(vector, i));
    }
  }
  return mlirArrayAttrGet(importer->context, (intptr_t)vector.count, items);
}

// Null if export needs no attribute to restore the field.
static MlirAttribute option_attr(const Operator *o, int slot, QfFieldForm form) {
  QfImporter *importer = o->importer;
  const QfFbField *field = &o->options.schema->fields[slot];
  MlirAttribute none = {0};
  int64_t value = qf_fb_is_scalar(field) ? qf_fb_int(o->options, slot) : 0;
  bool is_default = qf_fb_is_scalar(field) && value == field->default_value;
  QfText text = {0};
  switch (form.style) {
    case QF_FIELD_TYPE_OF: {
      int derived = o->options.at ? form.type_of(&importer->types, o->op) : -1;
      return is_default && (derived < 0 || derived == value) ? none
                                                             : qf_field_attr(importer->context, o->options, slot);
    }
    case QF_FIELD_HIDDEN:
      return is_default ? none : qf_field_attr(importer->context, o->options, slot);
    case QF_FIELD_TYPE:
      return mlirTypeAttrGet(importer->types.items[value]);
    case QF_FIELD_ENUM:
      qf_text_add(&text, "%s %s", form.mnemonic, field->choices->items[value].name);
      return tfl_attr(importer->context, &text);
    case QF_FIELD_ITEMS:
    case QF_FIELD_FUNCTION:
    case QF_FIELD_FUNCTION_NAME:
      if (field->vector) return array_attr(importer, form, qf_fb_vector(o->options, slot));
      return o->options.at ? function_attr(importer, form, value) : none;
    default:
      return qf_field_attr(importer->context, o->options, slot);
  }
}

static void import_options(Operator *o) {
  MlirContext context = o->importer->context;
  const QfFbSchema *usual = qf_builtins[o->builtin].table;
  if (o->options.schema != usual) {
    qf_set_attr(o->op, QF_OPTIONS_ATTR, qf_string_attr(context, o->options.schema ? o->options.schema->name : "NONE"));
  }
  if (!o->options.schema) o->options.schema = usual;  // The converter's op has the attributes all the same.
  if (!o->options.schema || (o->builtin == QF_BUILTIN_WHILE && mlirOperationGetNumRegions(o->op))) return;
  for (int slot = 0; slot < o->options.schema->count; slot++) {
    QfFieldForm form = qf_field_form(&o->options.schema->fields[slot]);
    MlirAttribute value = option_attr(o, slot, form);
    if (!strchr(form.attribute, '.')) {
      qf_entries_add(&o->properties, form.attribute, value);
    } else if (value.ptr) {
      qf_set_attr(o->op, form.attribute, value);
    }
  }
}

static void import_intermediates(Operator *o) {
  QfImporter *importer = o->importer;
  QfFbVector indices = qf_fb_vector(o->table, QF_FB_OPERATOR_INTERMEDIATES);
  if (!indices.count) return;
  bool named = qf_op_form(o->builtin).has_lstm_intermediates && indices.count == QF_LSTM_INTERMEDIATE_COUNT;
  MlirAttribute *infos = QF_NEW(&importer->arena, MlirAttribute, indices.count);
  for (size_t i = 0; i < indices.count; i++) {
    QfDefinition definition = qf_import_definition(o->graph, (size_t)qf_fb_int_at(indices, i));
    MlirAttribute type = mlirTypeAttrGet(definition.type);
    if (named) qf_entries_add(&o->properties, qf_lstm_intermediates[i], type);
    infos[i] = named ? definition.info : qf_with_entry(importer->context, definition.info, "type", type);
  }
  qf_set_attr(o->op, QF_INTERMEDIATES_ATTR, mlirArrayAttrGet(importer->context, (intptr_t)indices.count, infos));
}

// What is left of the operator's table goes in `qf.operator`.
static void import_rest(Operator *o, size_t position) {
  QfImporter *importer = o->importer;
  QfEntries rest = {.context = importer->context};
  uint32_t handled = QF_STRUCTURAL_OPERATOR_SLOTS;
  if (o->builtin == QF_BUILTIN_CUSTOM) {
    QfFbTable code = qf_operator_code(&importer->model, o->table);
    qf_entries_add(&o->properties, "custom_code",
                   qf_bytes_attr(importer->context, qf_fb_bytes(code, QF_FB_OPERATOR_CODE_CUSTOM_CODE)));
    qf_entries_add(&o->properties, "custom_option",
                   const_bytes_attr(importer->context, qf_fb_bytes(o->table, QF_FB_OPERATOR_CUSTOM_OPTIONS)));
    handled |= QF_SLOT(QF_FB_OPERATOR_CUSTOM_OPTIONS);
  }
  QfBytes large = qf_model_large_options(&importer->model, o->table);
  if (large.data) {
    qf_entries_add(&rest, "large_custom_options", qf_import_raw_bytes(importer, large));
    handled |= QF_SLOT(QF_FB_OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET) | QF_SLOT(QF_FB_OPERATOR_LARGE_CUSTOM_OPTIONS_SIZE);
  }
  qf_entries_add_fields(&rest, o->table, handled);
  if (qf_operator_options(o->table).schema && !o->options.at)
    qf_entries_add(&rest, "only_options_type", mlirUnitAttrGet(importer->context));
  int64_t code = qf_fb_int(o->table, QF_FB_OPERATOR_OPCODE_INDEX);
  if (!importer->code_is_first[code]) qf_entries_add(&rest, "opcode_index", qf_int_attr(importer->context, 32, code));
  if (importer->numbers_ops) qf_entries_add(&rest, "position", qf_int_attr(importer->context, 32, (int64_t)position));
  if (rest.count) qf_set_attr(o->op, QF_OPERATOR_ATTR, qf_entries_dictionary(&rest));
}

// An old RESHAPE has its shape only in its options.
static MlirValue import_new_shape(const Operator *o) {
  QfFbVector shape = qf_fb_vector(o->options, 0);
  MlirType type = qf_tensor_type_get(1, &(int64_t){(int64_t)shape.count}, o->importer->types.items[QF_TFLITE_INT32]);
  return qf_build_constant(&o->graph->builder, type,
                           mlirDenseElementsAttrRawBufferGet(type, 4 * shape.count, shape.data));
}

static QfValues import_operands(const Operator *o, QfArena *arena, bool is_padded) {
  QfFbVector inputs = qf_fb_vector(o->table, QF_FB_OPERATOR_INPUTS);
  QfValues operands = {0};
  for (size_t i = 0; i < QF_MAX(inputs.count, is_padded ? qf_op_form(o->builtin).operands : 0); i++) {
    MlirValue operand = qf_import_operand(o->graph, i < inputs.count ? qf_fb_int_at(inputs, i) : -1);
    QF_PUSH(arena, &operands, operand);
  }
  if (o->builtin == QF_BUILTIN_RESHAPE && inputs.count == 1 && o->options.schema == &qf_reshape_options_schema &&
      qf_fb_has(o->options, 0)) {
    MlirValue shape = import_new_shape(o);
    QF_PUSH(arena, &operands, shape);
  }
  return operands;
}

// A loop gets regions if they can pass its values on to the two subgraphs.
static bool has_regions(const Operator *o) {
  if (o->builtin != QF_BUILTIN_WHILE || o->options.schema != &qf_while_options_schema || !o->options.at) return false;
  size_t count = qf_fb_vector(o->table, QF_FB_OPERATOR_INPUTS).count;
  for (int slot = 0; slot < 2; slot++) {
    if (qf_fb_int(o->options, slot) < 0) return false;
    QfFbTable callee = qf_fb_table_at(o->importer->model.subgraphs, (size_t)qf_fb_int(o->options, slot));
    if (qf_fb_vector(callee, QF_FB_SUB_GRAPH_INPUTS).count != count) return false;
    if (qf_fb_vector(callee, QF_FB_SUB_GRAPH_OUTPUTS).count != (slot ? count : 1)) return false;
  }
  return true;
}

static void build_operator(Operator *o) {
  QfGraphImporter *graph = o->graph;
  QfArena *arena = &o->importer->arena;
  MlirContext context = o->importer->context;
  bool is_basic_lstm = o->builtin == QF_BUILTIN_LSTM && o->options.schema == &qf_lstm_options_schema &&
                       qf_fb_int(o->options, qf_fb_find_slot(o->options.schema, "kernel_type"));
  QfValues operands = import_operands(o, arena, !is_basic_lstm);

  QfFbVector outputs = qf_fb_vector(o->table, QF_FB_OPERATOR_OUTPUTS);
  MlirType *types = QF_NEW(arena, MlirType, outputs.count);
  MlirAttribute *infos = QF_NEW(arena, MlirAttribute, outputs.count);
  QfBuilder builder = graph->builder;
  for (size_t i = 0; i < outputs.count; i++) {
    int64_t index = qf_fb_int_at(outputs, i);
    QfDefinition definition = index < 0
                                  ? (QfDefinition){mlirNoneTypeGet(context), mlirDictionaryAttrGet(context, 0, NULL)}
                                  : qf_import_definition(graph, (size_t)index);
    types[i] = definition.type;
    infos[i] = definition.info;
    if (i == 0 && index >= 0) builder.location = qf_import_location(graph, (size_t)index);
  }
  size_t regions = has_regions(o) ? 2 : o->builtin == QF_BUILTIN_LSTM && !is_basic_lstm;
  o->op = qf_build(&builder, (QfOpSpec){.name = is_basic_lstm ? "tfl.basic_lstm" : qf_builtins[o->builtin].name,
                                        .operands = {operands.items, operands.count},
                                        .results = {types, outputs.count},
                                        .regions = regions});
  if (outputs.count) qf_set_attr(o->op, QF_TENSORS, mlirArrayAttrGet(context, (intptr_t)outputs.count, infos));
  for (size_t i = 0; i < outputs.count; i++) {
    if (qf_fb_int_at(outputs, i) >= 0) graph->tensors[qf_fb_int_at(outputs, i)].value = qf_result(o->op, (intptr_t)i);
  }
  size_t given = qf_fb_vector(o->table, QF_FB_OPERATOR_INPUTS).count;
  if (given != operands.count || given < qf_op_form(o->builtin).required) {
    qf_set_attr(o->op, QF_OPERAND_COUNT_ATTR, qf_int_attr(context, 32, (int64_t)given));
  }
  if (regions == 2) {
    QfImportedLoop loop = {o->op, {(size_t)qf_fb_int(o->options, 0), (size_t)qf_fb_int(o->options, 1)}};
    QF_PUSH(arena, &o->importer->loops, loop);
  }
}

void qf_import_operator(QfGraphImporter *graph, QfFbTable op, size_t position) {
  QfImporter *importer = graph->importer;
  Operator o = {.graph = graph,
                .importer = importer,
                .table = op,
                .options = qf_operator_options(op),
                .builtin = qf_builtin_of(qf_operator_code(&importer->model, op)),
                .properties = {.context = importer->context}};
  build_operator(&o);
  import_options(&o);
  import_intermediates(&o);
  import_rest(&o, position);
  if (o.builtin == QF_BUILTIN_QUANTIZE && mlirOperationGetNumResults(o.op)) {
    qf_entries_add(&o.properties, "qtype", mlirTypeAttrGet(mlirValueGetType(qf_result(o.op, 0))));
  }
  if (o.builtin == QF_BUILTIN_IF)
    qf_entries_add(&o.properties, "is_stateless", mlirBoolAttrGet(importer->context, false));
  if (o.properties.count) qf_bridge_set_properties(o.op, qf_entries_dictionary(&o.properties));
}

static void fill_region(MlirOperation loop, intptr_t region, MlirOperation callee) {
  MlirType type = mlirTypeAttrGetValue(qf_attr(callee, "function_type"));
  size_t inputs = (size_t)mlirFunctionTypeGetNumInputs(type), results = (size_t)mlirFunctionTypeGetNumResults(type);
  MlirType *types = qf_alloc(inputs + results, sizeof *types);
  MlirValue *values = qf_alloc(inputs + results, sizeof *values);
  for (size_t i = 0; i < inputs; i++) types[i] = mlirFunctionTypeGetInput(type, (intptr_t)i);
  for (size_t i = 0; i < results; i++) types[inputs + i] = mlirFunctionTypeGetResult(type, (intptr_t)i);

  QfBuilder builder = qf_builder_at_end(qf_add_block(loop, region, types, inputs), mlirOperationGetLocation(loop));
  for (size_t i = 0; i < inputs; i++) values[i] = mlirBlockGetArgument(builder.block, (intptr_t)i);
  MlirAttribute symbol = mlirFlatSymbolRefAttrGet(builder.context, mlirStringAttrGetValue(qf_attr(callee, "sym_name")));
  MlirOperation call = qf_build(&builder, (QfOpSpec){.name = "func.call",
                                                     .operands = {values, inputs},
                                                     .results = {types + inputs, results},
                                                     .attributes = QF_ATTRS(qf_named("callee", symbol))});
  for (size_t i = 0; i < results; i++) values[i] = qf_result(call, (intptr_t)i);
  qf_build(&builder, (QfOpSpec){.name = "tfl.yield", .operands = {values, results}});
  free(types);
  free(values);
}

void qf_import_loop_regions(const QfImporter *importer, const QfOps *functions) {
  QF_EACH (loop, &importer->loops) {
    for (int region = 0; region < 2; region++) fill_region(loop->op, region, functions->items[loop->callees[region]]);
  }
}
