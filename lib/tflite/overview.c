// Counts what a model holds.
#include "tflite/overview.h"

#include <ctype.h>
#include <stdlib.h>

#include "support/map.h"
#include "tflite/element_types.h"

enum { LARGEST_COUNT = 10 };

static json_t *count_json(uint64_t count) { return json_integer((json_int_t)count); }

static json_t *type_name(int64_t type) {
  char name[32] = {0};
  const char *upper = qf_tensor_type_schema.items[type].name;
  for (size_t i = 0; upper[i]; i++) name[i] = (char)tolower(upper[i]);
  return json_string(name);
}

static json_t *shape_json(QfFbTable tensor) {
  QfFbVector shape = qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE_SIGNATURE);
  if (!shape.count) shape = qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE);
  json_t *sizes = json_array();
  for (size_t i = 0; i < shape.count; i++) json_array_append_new(sizes, json_integer(qf_fb_int_at(shape, i)));
  return sizes;
}

static json_t *quantization_json(QfFbTable tensor) {
  QfFbTable parameters = qf_fb_table(tensor, QF_FB_TENSOR_QUANTIZATION);
  QfFbTable details = qf_fb_table(parameters, QF_FB_QUANTIZATION_PARAMETERS_DETAILS);
  QfFbVector scales = qf_fb_vector(parameters, QF_FB_QUANTIZATION_PARAMETERS_SCALE);
  QfFbVector zero_points = qf_fb_vector(parameters, QF_FB_QUANTIZATION_PARAMETERS_ZERO_POINT);
  if (details.schema == &qf_blockwise_quantization_schema) {
    return json_pack("{s:s, s:I}", "kind", "blockwise", "block_size",
                     (json_int_t)qf_fb_int(details, QF_FB_BLOCKWISE_QUANTIZATION_BLOCK_SIZE));
  }
  if (details.schema)
    return json_pack("{s:s}", "kind", details.schema == &qf_custom_quantization_schema ? "custom" : "multi-axis");
  if (scales.count > 1) {
    return json_pack("{s:s, s:I}", "kind", "per-channel", "axis",
                     (json_int_t)qf_fb_int(parameters, QF_FB_QUANTIZATION_PARAMETERS_QUANTIZED_DIMENSION));
  }
  if (!scales.count) return json_null();
  return json_pack("{s:s, s:o, s:I}", "kind", "per-tensor", "scale", qf_json_number(qf_fb_float_at(scales, 0)),
                   "zero_point", (json_int_t)(zero_points.count ? qf_fb_int_at(zero_points, 0) : 0));
}

static json_t *tensor_json(const char *name, QfFbTable tensor) {
  return json_pack("{s:o, s:o, s:o, s:o}", "name", qf_json_string(name), "type",
                   type_name(qf_fb_int(tensor, QF_FB_TENSOR_TYPE)), "shape", shape_json(tensor), "quantization",
                   quantization_json(tensor));
}

// Where each tensor stands among the inputs, or the outputs, of its subgraph.
typedef struct {
  const QfModel *model;
  QfArena *arena;
  QfMap positions;
} Interfaces;

static uint64_t interface_key(size_t subgraph, int side, int64_t tensor) {
  return (2 * (uint64_t)subgraph + (uint64_t)side) << 32 | (uint64_t)tensor;
}

static void index_interfaces(Interfaces *interfaces) {
  for (size_t s = 0; s < interfaces->model->subgraphs.count; s++) {
    for (int side = 0; side < 2; side++) {
      QfFbVector list = qf_fb_vector(qf_fb_table_at(interfaces->model->subgraphs, s), QF_FB_SUB_GRAPH_INPUTS + side);
      for (size_t i = list.count; i-- > 0;) {
        qf_map_put(interfaces->arena, &interfaces->positions, interface_key(s, side, qf_fb_int_at(list, i)),
                   qf_arena_copy(interfaces->arena, &i, sizeof i));
      }
    }
  }
}

// Side 0 is the inputs. Without a signature, it lists the subgraph's tensors under their own names.
static json_t *side_json(const Interfaces *interfaces, QfFbTable signature, size_t index, int side) {
  QfFbTable subgraph = qf_fb_table_at(interfaces->model->subgraphs, index);
  QfFbVector tensors = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS);
  QfFbVector list = signature.at ? qf_fb_vector(signature, QF_FB_SIGNATURE_DEF_INPUTS + side)
                                 : qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_INPUTS + side);
  json_t *items = json_array();
  for (size_t i = 0; i < list.count; i++) {
    QfFbTable entry = signature.at ? qf_fb_table_at(list, i) : signature;
    int64_t number = entry.at ? qf_fb_int(entry, QF_FB_TENSOR_MAP_TENSOR_INDEX) : qf_fb_int_at(list, i);
    QfFbTable tensor = qf_fb_table_at(tensors, (size_t)number);
    json_t *item = tensor_json(
        entry.at ? qf_fb_string(entry, QF_FB_TENSOR_MAP_NAME) : qf_fb_string(tensor, QF_FB_TENSOR_NAME), tensor);
    const size_t *position = qf_map_get(&interfaces->positions, interface_key(index, side, number));
    json_object_set_new(item, "position", position ? count_json(*position) : json_null());
    json_array_append_new(items, item);
  }
  return items;
}

static json_t *signature_json(const Interfaces *interfaces, QfFbTable signature) {
  size_t index = (size_t)qf_fb_int(signature, QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX);
  const char *name = signature.at ? qf_fb_string(signature, QF_FB_SIGNATURE_DEF_SIGNATURE_KEY) : NULL;
  return json_pack("{s:o, s:o, s:o, s:o}", "name", qf_json_string(name), "subgraph", count_json(index), "inputs",
                   side_json(interfaces, signature, index, 0), "outputs", side_json(interfaces, signature, index, 1));
}

// A model without signatures is called through its first subgraph, which is listed with no name.
static json_t *signatures_json(QfArena *arena, const QfModel *model) {
  Interfaces interfaces = {.model = model, .arena = arena};
  index_interfaces(&interfaces);
  QfFbVector signatures = qf_fb_vector(model->root, QF_FB_MODEL_SIGNATURE_DEFS);
  json_t *list = json_array();
  for (size_t i = 0; i < signatures.count; i++)
    json_array_append_new(list, signature_json(&interfaces, qf_fb_table_at(signatures, i)));
  if (!signatures.count)
    json_array_append_new(list, signature_json(&interfaces, (QfFbTable){.schema = &qf_signature_def_schema}));
  return list;
}

typedef struct {
  size_t code, count;
} CodeUse;

typedef struct {
  size_t subgraph, index, size;
  QfFbTable table;
} Constant;

typedef struct {
  CodeUse *codes;
  bool *is_counted;  // For each buffer, so that tied weights count once.
  struct {
    size_t tensors, constants;
    uint64_t bytes;
  } types[QF_TFLITE_COUNT];
  Constant largest[LARGEST_COUNT + 1];
} Census;

static void count_tensor(const QfModel *model, Census *census, Constant tensor) {
  int64_t type = qf_fb_int(tensor.table, QF_FB_TENSOR_TYPE), buffer = qf_fb_int(tensor.table, QF_FB_TENSOR_BUFFER);
  tensor.size = qf_model_tensor_data(model, tensor.table).size;
  census->types[type].tensors++;
  census->types[type].constants += tensor.size > 0;
  if (!tensor.size || census->is_counted[buffer]) return;
  census->is_counted[buffer] = true;
  census->types[type].bytes += tensor.size;
  size_t place = LARGEST_COUNT;
  for (; place > 0 && census->largest[place - 1].size < tensor.size; place--)
    census->largest[place] = census->largest[place - 1];
  census->largest[place] = tensor;
}

static void take_census(const QfModel *model, Census *census) {
  for (size_t i = 0; i < model->codes.count; i++) census->codes[i].code = i;
  for (size_t s = 0; s < model->subgraphs.count; s++) {
    QfFbTable subgraph = qf_fb_table_at(model->subgraphs, s);
    QfFbVector tensors = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS),
               ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
    for (size_t i = 0; i < tensors.count; i++)
      count_tensor(model, census, (Constant){s, i, 0, qf_fb_table_at(tensors, i)});
    for (size_t i = 0; i < ops.count; i++)
      census->codes[qf_fb_int(qf_fb_table_at(ops, i), QF_FB_OPERATOR_OPCODE_INDEX)].count++;
  }
}

static int most_used_first(const void *a, const void *b) {
  const CodeUse *left = a, *right = b;
  return left->count != right->count ? (left->count < right->count ? 1 : -1) : (left->code < right->code ? -1 : 1);
}

static json_t *ops_json(const QfModel *model, Census *census) {
  qsort(census->codes, model->codes.count, sizeof *census->codes, most_used_first);
  json_t *ops = json_array();
  for (size_t i = 0; i < model->codes.count && census->codes[i].count; i++) {
    QfFbTable code = qf_fb_table_at(model->codes, census->codes[i].code);
    json_t *op = json_pack("{s:s, s:I, s:o}", "name", qf_builtin_operator_schema.items[qf_builtin_of(code)].name,
                           "version", (json_int_t)qf_fb_int(code, QF_FB_OPERATOR_CODE_VERSION), "count",
                           count_json(census->codes[i].count));
    if (qf_builtin_of(code) == QF_BUILTIN_CUSTOM)
      json_object_set_new(op, "custom_code", qf_json_string(qf_fb_string(code, QF_FB_OPERATOR_CODE_CUSTOM_CODE)));
    json_array_append_new(ops, op);
  }
  return ops;
}

static json_t *types_json(const Census *census) {
  json_t *types = json_array();
  for (int type = 0; type < QF_TFLITE_COUNT; type++) {
    if (!census->types[type].tensors) continue;
    json_array_append_new(
        types, json_pack("{s:o, s:o, s:o, s:o}", "type", type_name(type), "tensors",
                         count_json(census->types[type].tensors), "constants",
                         count_json(census->types[type].constants), "bytes", count_json(census->types[type].bytes)));
  }
  return types;
}

static json_t *largest_json(const Census *census) {
  json_t *list = json_array();
  for (const Constant *constant = census->largest; constant < census->largest + LARGEST_COUNT && constant->size;
       constant++) {
    json_t *tensor = tensor_json(qf_fb_string(constant->table, QF_FB_TENSOR_NAME), constant->table);
    json_object_update_new(tensor, json_pack("{s:o, s:o, s:o}", "subgraph", count_json(constant->subgraph), "index",
                                             count_json(constant->index), "bytes", count_json(constant->size)));
    json_array_append_new(list, tensor);
  }
  return list;
}

static QfBytes metadata_content(const QfModel *model, QfFbTable entry) {
  return qf_model_buffer(model, (size_t)qf_fb_int(entry, QF_FB_METADATA_BUFFER));
}

static json_t *metadata_json(const QfModel *model) {
  QfFbVector entries = qf_fb_vector(model->root, QF_FB_MODEL_METADATA);
  json_t *list = json_array();
  for (size_t i = 0; i < entries.count; i++) {
    QfFbTable entry = qf_fb_table_at(entries, i);
    json_array_append_new(
        list, json_pack("{s:o, s:o}", "name", qf_json_string(qf_fb_string(entry, QF_FB_METADATA_NAME)), "bytes",
                        count_json(metadata_content(model, entry).size)));
  }
  return list;
}

json_t *qf_model_overview(const QfModel *model) {
  QfArena arena = {0};
  Census census = {.codes = QF_NEW(&arena, CodeUse, model->codes.count),
                   .is_counted = QF_NEW(&arena, bool, model->buffers.count)};
  take_census(model, &census);
  QfFbTable runtime = qf_model_find_metadata(model, "min_runtime_version");
  QfBytes version = runtime.at ? metadata_content(model, runtime) : (QfBytes){0};

  json_t *overview = json_object();
  json_object_set_new(overview, "bytes", count_json(model->bytes.size));
  json_object_set_new(overview, "description",
                      qf_json_string((const char *)qf_fb_bytes(model->root, QF_FB_MODEL_DESCRIPTION).data));
  json_object_set_new(overview, "min_runtime_version",
                      qf_json_string(version.size ? qf_arena_copy(&arena, version.data, version.size) : NULL));
  json_object_set_new(overview, "subgraphs", count_json(model->subgraphs.count));
  json_object_set_new(overview, "signatures", signatures_json(&arena, model));
  json_object_set_new(overview, "ops", ops_json(model, &census));
  json_object_set_new(overview, "types", types_json(&census));
  json_object_set_new(overview, "largest_tensors", largest_json(&census));
  json_object_set_new(overview, "metadata", metadata_json(model));
  json_object_set_new(overview, "appended_bytes", count_json(model->trailer.size));
  qf_arena_free(&arena);
  return overview;
}
