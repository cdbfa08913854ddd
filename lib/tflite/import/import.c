// Imports a model: a function for each subgraph, and the rest as attributes of the module.
#include "ir/tensors.h"
#include "support/text.h"
#include "tflite/digest.h"
#include "tflite/import/importer.h"
#include "tflite/tflite.h"

static void name_functions(QfImporter *importer) {
  QfMap taken = {0};
  importer->function_names = QF_NEW(&importer->arena, MlirAttribute, importer->model.subgraphs.count);
  for (size_t i = 0; i < importer->model.subgraphs.count; i++) {
    const char *given = qf_fb_string(qf_fb_table_at(importer->model.subgraphs, i), QF_FB_SUB_GRAPH_NAME);
    const char *name = qf_arena_format(&importer->arena, "%.128s", *given ? given : i ? "subgraph" : "main");
    while (!qf_map_add(&importer->arena, &taken, QF_KEY(qf_string_attr(importer->context, name)))) {
      name = qf_arena_format(&importer->arena, "%s_%zu", name, i);
    }
    importer->function_names[i] = qf_string_attr(importer->context, name);
  }
}

static void find_first_codes(QfImporter *importer) {
  QfMap seen = {0};
  importer->code_is_first = QF_NEW(&importer->arena, bool, importer->model.codes.count);
  for (size_t i = 0; i < importer->model.codes.count; i++) {
    QfFbTable code = qf_fb_table_at(importer->model.codes, i);
    QfBytes custom = qf_fb_bytes(code, QF_FB_OPERATOR_CODE_CUSTOM_CODE);
    importer->code_is_first[i] = qf_map_add(&importer->arena, &seen, qf_code_key(qf_builtin_of(code), custom));
  }
}

static void mark_tensors(QfGraphImporter *graph, QfFbVector indices, bool is_written) {
  for (size_t i = 0; i < indices.count; i++) {
    if (qf_fb_int_at(indices, i) < 0) continue;
    QfImportedTensor *tensor = &graph->tensors[qf_fb_int_at(indices, i)];
    *(is_written ? &tensor->is_written : &tensor->is_read) = true;
  }
}

static void mark_uses(QfGraphImporter *graph, QfFbTable subgraph) {
  mark_tensors(graph, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_INPUTS), true);
  mark_tensors(graph, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OUTPUTS), false);
  QfFbVector ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
  for (size_t i = 0; i < ops.count; i++) {
    QfFbTable op = qf_fb_table_at(ops, i);
    mark_tensors(graph, qf_fb_vector(op, QF_FB_OPERATOR_INPUTS), false);
    mark_tensors(graph, qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS), true);
    mark_tensors(graph, qf_fb_vector(op, QF_FB_OPERATOR_INTERMEDIATES), true);
  }
}

static void import_arguments(QfGraphImporter *graph, MlirOperation function, QfFbVector inputs) {
  MlirContext context = graph->importer->context;
  MlirAttribute *attributes = QF_NEW(&graph->importer->arena, MlirAttribute, inputs.count);
  for (size_t i = 0; i < inputs.count; i++) {
    size_t index = (size_t)qf_fb_int_at(inputs, i);
    QfDefinition definition = qf_import_definition(graph, index);
    graph->tensors[index].value =
        mlirBlockAddArgument(graph->builder.block, definition.type, qf_import_location(graph, index));
    attributes[i] = qf_with_entry(context, (MlirAttribute){0}, QF_TENSOR, definition.info);
  }
  if (inputs.count) qf_set_attr(function, "arg_attrs", mlirArrayAttrGet(context, (intptr_t)inputs.count, attributes));
}

static void import_return(QfGraphImporter *graph, QfFbVector outputs) {
  MlirValue *values = QF_NEW(&graph->importer->arena, MlirValue, outputs.count);
  for (size_t i = 0; i < outputs.count; i++) values[i] = qf_import_operand(graph, qf_fb_int_at(outputs, i));
  qf_build(&graph->builder, (QfOpSpec){.name = "func.return", .operands = {values, outputs.count}});
}

static void import_unused_tensors(QfGraphImporter *graph, MlirOperation function) {
  QfImporter *importer = graph->importer;
  QF_VEC(MlirAttribute) infos = {0};
  for (size_t i = 0; i < graph->tables.count; i++) {
    if (graph->tensors[i].type.ptr) continue;
    QfDefinition definition = qf_import_definition(graph, i);
    QF_PUSH(&importer->arena, &infos,
            qf_with_entry(importer->context, definition.info, "type", mlirTypeAttrGet(definition.type)));
  }
  if (infos.count)
    qf_set_attr(function, QF_UNUSED_TENSORS_ATTR,
                mlirArrayAttrGet(importer->context, (intptr_t)infos.count, infos.items));
}

// The converter's list of the names of a function's inputs and outputs.
static MlirAttribute entry_function_attr(const QfGraphImporter *graph, QfFbTable subgraph) {
  QfEntries entries = {.context = graph->importer->context};
  for (int slot = QF_FB_SUB_GRAPH_INPUTS; slot <= QF_FB_SUB_GRAPH_OUTPUTS; slot++) {
    QfFbVector indices = qf_fb_vector(subgraph, slot);
    QfText names = {0};
    for (size_t i = 0; i < indices.count; i++) {
      QfFbTable tensor = qf_fb_table_at(graph->tables, (size_t)qf_fb_int_at(indices, i));
      qf_text_add(&names, "%s%s", i ? "," : "", qf_fb_string(tensor, QF_FB_TENSOR_NAME));
    }
    if (indices.count)
      qf_entries_add(&entries, indices.field->name, qf_string_attr(entries.context, qf_text_string(&names)));
    qf_text_free(&names);
  }
  return qf_entries_dictionary(&entries);
}

static MlirOperation import_subgraph(QfImporter *importer, const QfBuilder *builder, size_t index) {
  QfFbTable subgraph = qf_fb_table_at(importer->model.subgraphs, index);
  MlirOperation function =
      qf_build(builder, (QfOpSpec){.name = "func.func",
                                   .attributes = QF_ATTRS(qf_named("sym_name", importer->function_names[index])),
                                   .regions = 1});
  QfGraphImporter graph = {.importer = importer,
                           .builder = qf_builder_at_end(qf_add_block(function, 0, NULL, 0), builder->location),
                           .tables = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS)};
  graph.tensors = QF_NEW(&importer->arena, QfImportedTensor, graph.tables.count);
  mark_uses(&graph, subgraph);
  import_arguments(&graph, function, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_INPUTS));
  QfFbVector ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
  for (size_t i = 0; i < ops.count; i++) qf_import_operator(&graph, qf_fb_table_at(ops, i), i);
  import_return(&graph, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OUTPUTS));
  qf_function_update_type(function);
  import_unused_tensors(&graph, function);

  QfEntries rest = {.context = importer->context};
  qf_entries_add_fields(&rest, subgraph,
                        ~(QF_SLOT(QF_FB_SUB_GRAPH_NAME) | QF_SLOT(QF_FB_SUB_GRAPH_DEBUG_METADATA_INDEX)));
  qf_set_attr(function, QF_SUBGRAPH_ATTR, qf_entries_dictionary(&rest));
  qf_set_attr(function, "tf.entry_function", entry_function_attr(&graph, subgraph));
  return function;
}

// The converter's dictionary of contents. An entry that it cannot hold, for its name, leaves its buffer as unused.
static MlirAttribute import_metadata(QfImporter *importer) {
  QfFbVector entries = qf_fb_vector(importer->model.root, QF_FB_MODEL_METADATA);
  QF_VEC(MlirNamedAttribute) contents = {0};
  QfMap names = {0};
  bool *is_needed_elsewhere = QF_NEW(&importer->arena, bool, importer->model.buffers.count + 1);
  for (size_t i = 0; i < entries.count; i++) {
    QfFbTable entry = qf_fb_table_at(entries, i);
    QfBytes name = qf_fb_bytes(entry, QF_FB_METADATA_NAME);
    size_t buffer = (size_t)qf_fb_int(entry, QF_FB_METADATA_BUFFER);
    MlirAttribute key = qf_bytes_attr(importer->context, name);
    bool fits = qf_is_metadata_key(name, (int64_t)buffer) && qf_map_add(&importer->arena, &names, QF_KEY(key));
    is_needed_elsewhere[buffer] |= !fits;
    importer->buffer_used[buffer] = !is_needed_elsewhere[buffer];
    if (!fits) continue;
    MlirAttribute content = qf_bytes_attr(importer->context, qf_model_buffer(&importer->model, buffer));
    QF_PUSH(&importer->arena, &contents, qf_named((const char *)name.data, content));
  }
  return contents.count ? mlirDictionaryAttrGet(importer->context, (intptr_t)contents.count, contents.items)
                        : (MlirAttribute){0};
}

static int32_t buffer_flags(QfFbTable buffer) {
  QfBytes data = qf_fb_bytes(buffer, QF_FB_BUFFER_DATA);
  uint64_t offset = (uint64_t)qf_fb_int(buffer, QF_FB_BUFFER_OFFSET);
  if (offset > 1 && !data.size) return QF_BUFFER_OUTSIDE;
  return (data.data && !data.size ? QF_BUFFER_EMPTY_VECTOR : 0) | (offset == 1 ? QF_BUFFER_OFFSET_ONE : 0) |
         (qf_fb_int(buffer, QF_FB_BUFFER_SIZE) == 1 ? QF_BUFFER_SIZE_ONE : 0);
}

static void import_buffers(QfImporter *importer, MlirOperation module) {
  MlirContext context = importer->context;
  QfFbVector buffers = importer->model.buffers;
  int32_t *flags = QF_NEW(&importer->arena, int32_t, buffers.count);
  QF_VEC(MlirAttribute) unused = {0};
  for (size_t i = 0; i < buffers.count; i++) {
    flags[i] = buffer_flags(qf_fb_table_at(buffers, i));
    QfBytes data = qf_model_buffer(&importer->model, i);
    if (importer->buffer_used[i] || !data.size) continue;
    QfEntries entries = {.context = context};
    qf_entries_add(&entries, "buffer", qf_int_attr(context, 32, (int64_t)i));
    qf_entries_add(&entries, "data", qf_import_raw_bytes(importer, data));
    QF_PUSH(&importer->arena, &unused, qf_entries_dictionary(&entries));
  }
  qf_set_attr(module, QF_BUFFERS_ATTR, mlirDenseI32ArrayGet(context, (intptr_t)buffers.count, flags));
  if (unused.count)
    qf_set_attr(module, QF_UNUSED_BUFFERS_ATTR, mlirArrayAttrGet(context, (intptr_t)unused.count, unused.items));
}

static void import_model_attributes(QfImporter *importer, MlirOperation module) {
  MlirContext context = importer->context;
  const QfModel *model = &importer->model;
  qf_set_attr(module, QF_VERSION_ATTR, qf_int_attr(context, 32, QF_IR_VERSION));
  qf_set_attr(module, "tfl.schema_version", qf_int_attr(context, 32, QF_SCHEMA_VERSION));
  qf_set_attr(module, "tfl.description", qf_field_attr(context, model->root, QF_FB_MODEL_DESCRIPTION));
  qf_set_attr(module, "tfl.metadata", import_metadata(importer));
  import_buffers(importer, module);

  QfEntries rest = {.context = context};
  qf_entries_add_fields(&rest, model->root, QF_STRUCTURAL_MODEL_SLOTS);
  qf_set_attr(module, QF_MODEL_ATTR, qf_entries_dictionary(&rest));
  if (model->trailer.size) {
    QfEntries trailer = {.context = context};
    qf_entries_add(&trailer, "data", qf_import_raw_bytes(importer, model->trailer));
    qf_entries_add(&trailer, "offset", qf_int_attr(context, 64, model->trailer.data - model->bytes.data));
    qf_set_attr(module, QF_TRAILER_ATTR, qf_entries_dictionary(&trailer));
  }
}

QfStatus qf_tflite_import(MlirContext context, QfBytes bytes, MlirModule *out_module) {
  *out_module = (MlirModule){0};
  QfImporter importer = {.context = context};
  QF_TRY(qf_model_open(bytes, &importer.model));
  importer.types = qf_element_types(context);
  importer.buffer_used = QF_NEW(&importer.arena, bool, importer.model.buffers.count + 1);
  importer.numbers_ops = qf_model_find_metadata(&importer.model, QF_CONTROL_DEPENDENCIES).at;
  name_functions(&importer);
  find_first_codes(&importer);

  MlirLocation location = mlirLocationUnknownGet(context);
  *out_module = mlirModuleCreateEmpty(location);
  MlirOperation module = mlirModuleGetOperation(*out_module);
  QfBuilder builder = qf_builder_at_end(mlirModuleGetBody(*out_module), location);
  QfOps functions = {0};
  for (size_t i = 0; i < importer.model.subgraphs.count; i++) {
    MlirOperation function = import_subgraph(&importer, &builder, i);
    QF_PUSH(&importer.arena, &functions, function);
  }
  qf_import_loop_regions(&importer, &functions);
  qf_set_attr(module, QF_SIGNATURES_ATTR, qf_import_signatures(&importer, &functions));
  if (qf_has_attr(module, QF_SIGNATURES_ATTR)) qf_mark(module, "tf_saved_model.semantics");
  if (functions.count) qf_import_port_metadata(&importer, functions.items[0]);
  import_model_attributes(&importer, module);
  qf_set_attr(module, QF_DIGEST_ATTR,
              qf_int_attr(context, 64, qf_ops_digest(&importer.arena, &importer.types, &functions)));
  qf_arena_free(&importer.arena);
  return QF_OK;
}
