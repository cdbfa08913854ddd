// Checks a .tflite file beyond its flatbuffer: indices, sizes, calls and limits.
#include "tflite/model.h"

#include <inttypes.h>
#include <string.h>

#include "tflite/element_types.h"
#include "tflite/foreign.h"
#include "tflite/forms.h"
#include "tflite/limits.h"

const char *qf_fb_string(QfFbTable table, int slot) {
  const uint8_t *string = qf_fb_bytes(table, slot).data;
  return string ? (const char *)string : "";
}

// A pair of offset and size fields. The offset counts only if it is above 1.
static QfBytes outside_bytes(const QfModel *model, QfFbTable table, int offset_slot) {
  uint64_t offset = (uint64_t)qf_fb_int(table, offset_slot);
  return offset > 1 ? (QfBytes){model->bytes.data + offset, (size_t)qf_fb_int(table, offset_slot + 1)} : (QfBytes){0};
}

QfBytes qf_model_buffer(const QfModel *model, size_t index) {
  if (index >= model->buffers.count) return (QfBytes){0};  // Buffer 0 need not exist.
  QfFbTable buffer = qf_fb_table_at(model->buffers, index);
  QfBytes data = qf_fb_bytes(buffer, QF_FB_BUFFER_DATA);
  return data.size ? data : outside_bytes(model, buffer, QF_FB_BUFFER_OFFSET);
}

QfBytes qf_model_tensor_data(const QfModel *model, QfFbTable tensor) {
  size_t index = (size_t)qf_fb_int(tensor, QF_FB_TENSOR_BUFFER);
  return index ? qf_model_buffer(model, index) : (QfBytes){0};
}

QfBytes qf_model_large_options(const QfModel *model, QfFbTable op) {
  return outside_bytes(model, op, QF_FB_OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET);
}

QfFbTable qf_model_find_metadata(const QfModel *model, const char *name) {
  QfFbVector entries = qf_fb_vector(model->root, QF_FB_MODEL_METADATA);
  for (size_t i = 0; i < entries.count; i++) {
    QfFbTable entry = qf_fb_table_at(entries, i);
    if (strcmp(qf_fb_string(entry, QF_FB_METADATA_NAME), name) == 0) return entry;
  }
  return (QfFbTable){.schema = &qf_metadata_schema};
}

QfFbTable qf_operator_code(const QfModel *model, QfFbTable op) {
  return qf_fb_table_at(model->codes, (size_t)qf_fb_int(op, QF_FB_OPERATOR_OPCODE_INDEX));
}

QfTfliteBuiltinOperator qf_builtin_of(QfFbTable code) {
  return (QfTfliteBuiltinOperator)QF_MAX(qf_fb_int(code, QF_FB_OPERATOR_CODE_DEPRECATED_BUILTIN_CODE),
                                         qf_fb_int(code, QF_FB_OPERATOR_CODE_BUILTIN_CODE));
}

QfFbTable qf_operator_options(QfFbTable op) {
  QfFbTable options = qf_fb_table(op, QF_FB_OPERATOR_BUILTIN_OPTIONS);
  return options.schema ? options : qf_fb_table(op, QF_FB_OPERATOR_BUILTIN_OPTIONS_2);
}

int64_t qf_tensor_elements(QfFbTable tensor) {
  QfFbVector shape = qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE);
  int64_t count = 1;
  for (size_t i = 0; i < shape.count; i++) {
    if (qf_fb_int_at(shape, i) < 0) return -1;
    count *= qf_fb_int_at(shape, i);
  }
  return count;
}

typedef struct {
  const QfModel *model;
  uint64_t end;  // Of the last byte that belongs to the model.
  uint64_t outside_bytes, constant_bytes, repeated, signature_names;
  QfArena arena;
  struct Caller {
    QF_VEC(size_t) callees;
    int depth;  // Of the calls below it, from 1; 0 until it is known.
    bool active;
  } *callers;
} Checker;

static QfStatus check_index(int64_t index, size_t count, const char *what) {
  if (index >= 0 && (size_t)index < count) return QF_OK;
  return qf_error("%s %" PRId64 " does not exist (there are %zu); the file is damaged", what, index, count);
}

static QfStatus check_limit(uint64_t count, uint64_t limit, const char *what) {
  return count <= limit ? QF_OK : qf_error("%" PRIu64 " %s are over the limit of %" PRIu64, count, what, limit);
}

static QfStatus check_outside(Checker *c, QfFbTable table, int offset_slot) {
  uint64_t offset = (uint64_t)qf_fb_int(table, offset_slot), size = (uint64_t)qf_fb_int(table, offset_slot + 1);
  size_t file_size = c->model->bytes.size;
  if (offset <= 1) return QF_OK;
  if (offset > file_size || size > file_size - offset) {
    return qf_error("the file is truncated or damaged: %" PRIu64 " bytes at %" PRIu64 " lie outside its %zu bytes",
                    size, offset, file_size);
  }
  c->end = QF_MAX(c->end, offset + size);
  c->outside_bytes += size;
  return check_limit(c->outside_bytes, qf_unfolding_limit(file_size), "bytes of overlapping buffers");
}

static QfStatus check_shape(QfFbVector shape) {
  QF_TRY(check_limit(shape.count, QF_MAX_TENSOR_RANK, "dimensions"));
  int64_t count = 1;
  for (size_t i = 0; i < shape.count; i++) {
    int64_t size = QF_MAX(qf_fb_int_at(shape, i), 1);
    if (size > QF_MAX_TENSOR_ELEMENTS / count) return qf_error("its shape is over the limit of 2^48 elements");
    count *= size;
  }
  return QF_OK;
}

static QfStatus check_details(QfFbTable details, size_t tensor_count) {
  if (!details.at || details.schema == &qf_custom_quantization_schema) return QF_OK;
  // Blockwise and multi-axis tables start with the same two fields.
  for (int slot = QF_FB_BLOCKWISE_QUANTIZATION_SCALES; slot <= QF_FB_BLOCKWISE_QUANTIZATION_ZERO_POINTS; slot++) {
    if (qf_fb_int(details, slot) >= 0) QF_TRY(check_index(qf_fb_int(details, slot), tensor_count, "tensor"));
  }
  return QF_OK;
}

static QfStatus check_tensor(Checker *c, QfFbTable tensor, size_t tensor_count) {
  QF_TRY(check_shape(qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE)));
  QF_TRY(check_shape(qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE_SIGNATURE)));
  QF_TRY(check_index(qf_fb_int(tensor, QF_FB_TENSOR_BUFFER), QF_MAX(c->model->buffers.count, 1), "buffer"));
  QfFbTable quantization = qf_fb_table(tensor, QF_FB_TENSOR_QUANTIZATION);
  QF_TRY(check_details(qf_fb_table(quantization, QF_FB_QUANTIZATION_PARAMETERS_DETAILS), tensor_count));

  size_t size = qf_model_tensor_data(c->model, tensor).size;
  uint64_t needed = qf_stored_size((int)qf_fb_int(tensor, QF_FB_TENSOR_TYPE), QF_MAX(qf_tensor_elements(tensor), 0));
  if (size && size < needed && !qf_fb_has(tensor, QF_FB_TENSOR_SPARSITY)) {
    return qf_error("its shape needs %" PRIu64 " bytes, but its buffer holds %zu; the file is damaged", needed, size);
  }
  c->constant_bytes += size;
  return check_limit(c->constant_bytes, QF_MAX_CONSTANT_REUSE * (uint64_t)c->model->bytes.size + QF_MAX_EXPANSION,
                     "bytes of constants that share buffers");
}

// The IR repeats a tensor's scales at each use, and its name at each definition.
static QfStatus add_repeated(Checker *c, size_t amount) {
  c->repeated += amount;
  return check_limit(c->repeated, QF_MAX_REPETITION * (uint64_t)c->model->bytes.size + (1 << 20),
                     "repeated scales and bytes of names");
}

static QfStatus check_tensor_list(Checker *c, QfFbVector list, QfFbVector tensors, bool optional) {
  for (size_t i = 0; i < list.count; i++) {
    int64_t index = qf_fb_int_at(list, i);
    if (optional && index == -1) continue;
    QF_TRY(check_index(index, tensors.count, "tensor"));
    QfFbTable tensor = qf_fb_table_at(tensors, (size_t)index);
    QfFbTable quantization = qf_fb_table(tensor, QF_FB_TENSOR_QUANTIZATION);
    QF_TRY(add_repeated(c, 1 + qf_fb_vector(quantization, QF_FB_QUANTIZATION_PARAMETERS_SCALE).count +
                               qf_fb_bytes(tensor, QF_FB_TENSOR_NAME).size));
  }
  return QF_OK;
}

static QfStatus check_interface(Checker *c, QfFbTable subgraph) {
  for (int slot = QF_FB_SUB_GRAPH_INPUTS; slot <= QF_FB_SUB_GRAPH_OUTPUTS; slot++) {
    QfFbVector list = qf_fb_vector(subgraph, slot);
    QF_TRY(check_limit(list.count, QF_MAX_INTERFACE, list.field->name));
    QF_TRY(check_tensor_list(c, list, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS), false));
  }
  return QF_OK;
}

static QfStatus add_call(Checker *c, size_t caller, QfFbTable options, int64_t callee) {
  if (callee < 0) return QF_OK;  // A composite may have no decomposition.
  QF_TRY(check_index(callee, c->model->subgraphs.count, "subgraph"));
  QF_PUSH(&c->arena, &c->callers[caller].callees, (size_t)callee);
  // A loop's regions repeat the types of its subgraphs' inputs and outputs.
  return options.schema == &qf_while_options_schema
             ? check_interface(c, qf_fb_table_at(c->model->subgraphs, (size_t)callee))
             : QF_OK;
}

static QfStatus add_calls(Checker *c, size_t caller, QfFbTable options) {
  for (int slot = 0; options.at && slot < options.schema->count; slot++) {
    const QfFbField *field = &options.schema->fields[slot];
    if (!qf_names_subgraph(qf_field_form(field))) continue;
    QfFbVector callees = field->vector ? qf_fb_vector(options, slot) : (QfFbVector){0};
    for (size_t i = 0; i < callees.count; i++) QF_TRY(add_call(c, caller, options, qf_fb_int_at(callees, i)));
    if (!field->vector) QF_TRY(add_call(c, caller, options, qf_fb_int(options, slot)));
  }
  return QF_OK;
}

static QfStatus check_operator(Checker *c, size_t subgraph, QfFbTable op, QfFbVector tensors) {
  QF_TRY(check_index(qf_fb_int(op, QF_FB_OPERATOR_OPCODE_INDEX), c->model->codes.count, "operator code"));
  QF_TRY(add_repeated(c, qf_fb_bytes(qf_operator_code(c->model, op), QF_FB_OPERATOR_CODE_CUSTOM_CODE).size));
  QF_TRY(check_tensor_list(c, qf_fb_vector(op, QF_FB_OPERATOR_INPUTS), tensors, true));
  QF_TRY(check_tensor_list(c, qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS), tensors, true));
  QF_TRY(check_tensor_list(c, qf_fb_vector(op, QF_FB_OPERATOR_INTERMEDIATES), tensors, false));
  QF_TRY(check_outside(c, op, QF_FB_OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET));
  if (qf_fb_int(op, QF_FB_OPERATOR_BUILTIN_OPTIONS_TYPE) && qf_fb_int(op, QF_FB_OPERATOR_BUILTIN_OPTIONS_2_TYPE)) {
    return qf_error("it has both builtin_options and builtin_options_2; the file is damaged");
  }
  return add_calls(c, subgraph, qf_operator_options(op));
}

static QfStatus check_subgraph(Checker *c, size_t index) {
  QfFbTable subgraph = qf_fb_table_at(c->model->subgraphs, index);
  QfFbVector tensors = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS);
  QfFbVector ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
  for (size_t i = 0; i < tensors.count; i++) {
    QfFbTable tensor = qf_fb_table_at(tensors, i);
    QF_TRY(qf_status_within(check_tensor(c, tensor, tensors.count), "tensor %zu '%.200s'", i,
                            qf_fb_string(tensor, QF_FB_TENSOR_NAME)));
  }
  QF_TRY(check_interface(c, subgraph));
  for (size_t i = 0; i < ops.count; i++) {
    QF_TRY(qf_status_within(check_operator(c, index, qf_fb_table_at(ops, i), tensors), "op %zu", i));
  }
  return QF_OK;
}

static QfStatus check_calls(Checker *c, size_t index, int above) {
  struct Caller *caller = &c->callers[index];
  if (caller->active) return qf_error("subgraph %zu calls itself, directly or through others", index);
  QF_TRY(check_limit((uint64_t)above + (uint64_t)QF_MAX(caller->depth, 1), QF_MAX_CALL_DEPTH, "nested subgraphs"));
  if (caller->depth) return QF_OK;
  caller->active = true;
  caller->depth = 1;
  QF_EACH (callee, &caller->callees) {
    QF_TRY(check_calls(c, *callee, above + 1));
    caller->depth = QF_MAX(caller->depth, c->callers[*callee].depth + 1);
  }
  caller->active = false;
  return QF_OK;
}

static QfStatus check_signature(Checker *c, QfFbTable signature) {
  const QfModel *model = c->model;
  int64_t index = qf_fb_int(signature, QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX);
  QF_TRY(check_index(index, model->subgraphs.count, "subgraph"));
  size_t tensors = qf_fb_vector(qf_fb_table_at(model->subgraphs, (size_t)index), QF_FB_SUB_GRAPH_TENSORS).count;
  for (int slot = QF_FB_SIGNATURE_DEF_INPUTS; slot <= QF_FB_SIGNATURE_DEF_OUTPUTS; slot++) {
    QfFbVector entries = qf_fb_vector(signature, slot);
    c->signature_names += entries.count;
    for (size_t i = 0; i < entries.count; i++) {
      QF_TRY(check_index(qf_fb_int(qf_fb_table_at(entries, i), QF_FB_TENSOR_MAP_TENSOR_INDEX), tensors, "tensor"));
    }
  }
  return check_limit(++c->signature_names, QF_MAX_NAMES, "names in signatures");
}

static QfStatus check_metadata(Checker *c) {
  const QfModel *model = c->model;
  if (qf_model_find_metadata(model, "COMPRESSION_METADATA").at) {
    return qf_error("its weights are compressed (COMPRESSION_METADATA); use the model from before the compression");
  }
  QfFbVector entries = qf_fb_vector(model->root, QF_FB_MODEL_METADATA);
  uint64_t size = 0;
  for (size_t i = 0; i < entries.count; i++) {
    int64_t buffer = qf_fb_int(qf_fb_table_at(entries, i), QF_FB_METADATA_BUFFER);
    QF_TRY(qf_status_within(check_index(buffer, QF_MAX(model->buffers.count, 1), "buffer"), "metadata %zu", i));
    size += qf_model_buffer(model, (size_t)buffer).size;
  }
  return check_limit(size, qf_unfolding_limit(model->bytes.size), "bytes of metadata that shares buffers");
}

static QfStatus check_counts(const QfModel *model) {
  if (!model->subgraphs.count) return qf_error("the model has no subgraph");
  QF_TRY(check_limit(model->subgraphs.count, QF_MAX_SUBGRAPHS, "subgraphs"));
  QF_TRY(check_limit(model->codes.count, QF_MAX_NAMES, "operator codes"));
  QF_TRY(check_limit(qf_fb_vector(model->root, QF_FB_MODEL_METADATA).count, QF_MAX_NAMES, "metadata entries"));
  uint64_t tensors = 0, ops = 0;
  for (size_t i = 0; i < model->subgraphs.count; i++) {
    tensors += qf_fb_vector(qf_fb_table_at(model->subgraphs, i), QF_FB_SUB_GRAPH_TENSORS).count;
    ops += qf_fb_vector(qf_fb_table_at(model->subgraphs, i), QF_FB_SUB_GRAPH_OPERATORS).count;
  }
  QF_TRY(check_limit(ops, QF_MAX_OPERATORS, "ops"));
  return check_limit(tensors, QF_MAX_TENSORS, "tensors");
}

static QfStatus check_model(Checker *c) {
  const QfModel *model = c->model;
  int64_t version = qf_fb_int(model->root, QF_FB_MODEL_VERSION);
  if (version != QF_SCHEMA_VERSION) return qf_error("it has schema version %" PRId64 ", and only 3 is known", version);
  QF_TRY(check_counts(model));
  for (size_t i = 0; i < model->buffers.count; i++) {
    QF_TRY(check_outside(c, qf_fb_table_at(model->buffers, i), QF_FB_BUFFER_OFFSET));
  }
  QF_TRY(check_metadata(c));
  c->callers = QF_NEW(&c->arena, struct Caller, model->subgraphs.count);
  for (size_t i = 0; i < model->subgraphs.count; i++) QF_TRY(qf_status_within(check_subgraph(c, i), "subgraph %zu", i));
  for (size_t i = 0; i < model->subgraphs.count; i++) QF_TRY(check_calls(c, i, 0));
  QfFbVector signatures = qf_fb_vector(model->root, QF_FB_MODEL_SIGNATURE_DEFS);
  for (size_t i = 0; i < signatures.count; i++) {
    QF_TRY(qf_status_within(check_signature(c, qf_fb_table_at(signatures, i)), "signature %zu", i));
  }
  return QF_OK;
}

// A few zeros are only padding.
static QfBytes trailer_after(QfBytes bytes, size_t end) {
  static const uint8_t padding[256];
  QfBytes trailer = {bytes.data + end, bytes.size - end};
  return trailer.size <= sizeof padding && memcmp(trailer.data, padding, trailer.size) == 0 ? (QfBytes){0} : trailer;
}

QfStatus qf_model_open(QfBytes bytes, QfModel *out_model) {
  *out_model = (QfModel){.bytes = bytes};
  size_t end = 0;
  QF_TRY(qf_check_tflite_identity(bytes));
  QF_TRY(qf_fb_verify(bytes, &qf_model_schema, &out_model->root, &end));
  out_model->codes = qf_fb_vector(out_model->root, QF_FB_MODEL_OPERATOR_CODES);
  out_model->subgraphs = qf_fb_vector(out_model->root, QF_FB_MODEL_SUBGRAPHS);
  out_model->buffers = qf_fb_vector(out_model->root, QF_FB_MODEL_BUFFERS);
  Checker checker = {.model = out_model, .end = end};
  QfStatus status = check_model(&checker);
  out_model->trailer = trailer_after(bytes, checker.end);
  qf_arena_free(&checker.arena);
  return status;
}
