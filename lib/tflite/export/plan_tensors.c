// Decides which tensor each value is, with its index, name and buffer.
#include <stdlib.h>
#include <string.h>

#include "ir/tensors.h"
#include "tflite/export/exporter.h"

static int64_t wanted_buffer(const QfExportedTensor *tensor) { return qf_as_int(qf_entry(tensor->info, "buffer"), 0); }

static QfStatus set_bytes(QfExporter *exporter, QfExportedTensor *tensor, MlirAttribute resource) {
  QfBytes bytes;
  QF_TRY(qf_raw_bytes_of(resource, &bytes));
  return qf_buffers_add(&exporter->buffers, qf_raw_content(bytes), wanted_buffer(tensor), &tensor->buffer);
}

static void derive_name(QfExporter *exporter, const QfExportedGraph *graph, QfExportedTensor *tensor, const char *stem,
                        const char *role) {
  const char *name =
      qf_arena_format(&exporter->arena, "%.1000s%s%s_%zu", stem, *stem ? "/" : "", role, graph->tensors.count - 1);
  tensor->name = (QfBytes){(const uint8_t *)name, strlen(name)};
  tensor->stem = stem;
}

// Passes copy dictionaries, so several values may ask for one index. The interface comes first, since callers know
// it by name; the others get a derived name. `value` may be null.
static QfStatus add_tensor(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, MlirType type,
                           MlirAttribute info, QfExportedTensor **out_tensor) {
  int64_t index = qf_as_int(qf_entry(info, "index"), -1);
  QfExportedTensor *holder = index < 0 ? NULL : qf_map_get(&graph->by_imported_index, (uint64_t)index);
  if (holder && qf_entry(info, "alias").ptr && mlirTypeEqual(holder->type, type)) {
    *out_tensor = holder;
    return QF_OK;
  }
  QfExportedTensor *tensor = *out_tensor = QF_NEW(&exporter->arena, QfExportedTensor, 1);
  *tensor = (QfExportedTensor){.index = (int32_t)graph->tensors.count,
                               .imported_index = QF_MAX(index, -1),
                               .type = type,
                               .stored_type = value.ptr ? qf_tflite_type_of_value(&exporter->types, value)
                                                        : qf_tflite_type_of(&exporter->types, type),
                               .info = info,
                               .shape = qf_entry(info, "shape"),
                               .name = qf_attr_bytes(qf_entry(info, "name")),
                               .stem = qf_as_string(qf_entry(info, "name"), "")};
  QF_PUSH(&exporter->arena, &graph->tensors, tensor);
  if (!mlirTypeIsATensor(type) || tensor->stored_type < 0) return qf_error("a .tflite file has no tensor of its type");
  if (mlirShapedTypeHasRank(type) && qf_tensor_type(type).rank < 0)
    return qf_error("its rank is over the limit of %d", QF_MAX_TENSOR_RANK);

  const void *owner = index < 0 ? NULL : qf_map_get(&graph->interface_owners, (uint64_t)index);
  if (holder || (owner && owner != value.ptr)) {
    tensor->imported_index = -1;
    derive_name(exporter, graph, tensor, tensor->stem, "copy");
  } else if (index >= 0) {
    qf_map_put(&exporter->arena, &graph->by_imported_index, (uint64_t)index, tensor);
  }
  return qf_entry(info, "data").ptr ? set_bytes(exporter, tensor, qf_entry(info, "data")) : QF_OK;
}

static bool needs_name(const QfExportedTensor *tensor) { return !tensor->name.data && tensor->imported_index < 0; }

QfStatus qf_plan_described(QfExporter *exporter, QfExportedGraph *graph, MlirAttribute info, MlirAttribute type,
                           QfExportedTensor **out_tensor) {
  if (!type.ptr) type = qf_entry(info, "type");
  if (!type.ptr || !mlirAttributeIsAType(type)) return qf_error("an intermediate or unused tensor has no type");
  QF_TRY(add_tensor(exporter, graph, (MlirValue){0}, mlirTypeAttrGetValue(type), info, out_tensor));
  if (needs_name(*out_tensor)) derive_name(exporter, graph, *out_tensor, "", "intermediate");
  return QF_OK;
}

static bool same_shape(MlirType a, MlirType b) {
  QfTensorType left = qf_tensor_type(a), right = qf_tensor_type(b);
  return left.rank == right.rank && memcmp(left.shape, right.shape, sizeof left.shape) == 0;
}

QfStatus qf_plan_definition(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, const char *fallback_name) {
  MlirOperation op = qf_producer(value);
  if (op.ptr && mlirTypeIsANone(mlirValueGetType(value))) return QF_OK;
  QfExportedTensor *tensor;
  QF_TRY(add_tensor(exporter, graph, value, mlirValueGetType(value), qf_tensor_info(value), &tensor));
  qf_map_put(&exporter->arena, &graph->by_value, QF_KEY(value), tensor);

  const QfExportedTensor *input = qf_map_get(&graph->by_value, QF_KEY(qf_operand(op, 0)));
  if (input && !tensor->shape.ptr && tensor->imported_index < 0 && same_shape(input->type, tensor->type))
    tensor->shape = input->shape;
  if (!needs_name(tensor)) return QF_OK;
  if (fallback_name) {
    tensor->name = (QfBytes){(const uint8_t *)fallback_name, strlen(fallback_name)};
    tensor->stem = fallback_name;
    return QF_OK;
  }
  const char *kind = op.ptr ? strchr(qf_op_name(op), '.') : NULL;
  derive_name(exporter, graph, tensor,
              input ? input->stem : qf_tensor_name(qf_is_deferred(value) ? qf_operand(op, 0) : value),
              kind ? kind + 1 : "input");
  return QF_OK;
}

static QfStatus plan_block_scales(QfExporter *exporter, QfExportedGraph *graph, MlirOperation op,
                                  const QfBlocks *blocks, QfExportedTensor *weights) {
  MlirAttribute elements = qf_attr(op, QF_BLOCK_SCALES);
  QfExportedTensor *scales;
  QF_TRY(add_tensor(exporter, graph, (MlirValue){0}, mlirAttributeGetType(elements), qf_entry(weights->info, "scales"),
                    &scales));
  if (needs_name(scales)) derive_name(exporter, graph, scales, weights->stem, "scales");
  weights->block_scales = scales;
  weights->block_size = (int64_t)blocks->size;

  QfBytes bytes = {(const uint8_t *)blocks->scales, blocks->count * sizeof *blocks->scales};
  if (mlirAttributeIsADenseResourceElements(elements)) QF_TRY(qf_raw_bytes_of(elements, &bytes));
  QfWeight content = qf_raw_content(bytes);
  QfBuffer *shared = weights->buffer ? weights->buffer->block_scales : NULL;  // Tied weights have equal scales.
  if (shared && !wanted_buffer(scales) && qf_same_bytes(&shared->content, &content)) {
    scales->buffer = shared;
    return QF_OK;
  }
  QF_TRY(qf_buffers_add(&exporter->buffers, content, wanted_buffer(scales), &scales->buffer));
  if (weights->buffer) weights->buffer->block_scales = scales->buffer;
  return QF_OK;
}

static QfStatus plan_content(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, QfExportedTensor *tensor) {
  MlirOperation op = qf_producer(value);
  MlirAttribute elements = qf_attr(op, "value");
  bool is_resource = elements.ptr && mlirAttributeIsADenseResourceElements(elements) && !qf_is_deferred(value);
  if (is_resource) QF_TRY(set_bytes(exporter, tensor, elements));  // All of it: a buffer may be longer than its tensor.
  QfWeight weight;
  QF_TRY(qf_weight_of(&exporter->arena, value, &weight));
  if ((int)weight.bits != qf_stored_bits(tensor->stored_type))
    return qf_error("the constant's value does not match its type");
  if (!is_resource) QF_TRY(qf_buffers_add(&exporter->buffers, weight, wanted_buffer(tensor), &tensor->buffer));
  return weight.blocks.size ? plan_block_scales(exporter, graph, op, &weight.blocks, tensor) : QF_OK;
}

QfStatus qf_plan_use(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, bool is_state) {
  if (!value.ptr || qf_map_get(&graph->by_value, QF_KEY(value))) return QF_OK;
  MlirOperation op = qf_producer(value), user = exporter->culprit;
  bool is_opaque = qf_op_is(op, QF_OPAQUE_OP);
  if (!is_opaque && !qf_is_constant_op(op) && !qf_is_deferred(value))
    return qf_error("it reads a value that is not defined before it");
  exporter->culprit = op;
  QF_TRY(qf_plan_definition(exporter, graph, value, NULL));
  QfExportedTensor *tensor = qf_map_get(&graph->by_value, QF_KEY(value));
  if (!tensor) return qf_error("a constant must be a tensor");
  // The converter marks only its float variables.
  tensor->is_variable |= qf_has_attr(op, QF_VARIABLE) || qf_has_attr(op, "tfl.is_variable") ||
                         (is_state && !exporter->is_imported && !tensor->info.ptr);
  if (!is_opaque && !tensor->is_variable) QF_TRY(plan_content(exporter, graph, value, tensor));
  exporter->culprit = user;
  return QF_OK;
}

// Imported tensors keep their order, and new ones follow in the order of their planning.
static int compare_tensors(const void *a, const void *b) {
  const QfExportedTensor *left = *(QfExportedTensor *const *)a, *right = *(QfExportedTensor *const *)b;
  if (left->imported_index != right->imported_index)
    return (uint64_t)left->imported_index < (uint64_t)right->imported_index ? -1 : 1;
  return left->index - right->index;
}

void qf_number_tensors(QfExportedGraph *graph) {
  if (graph->tensors.count)
    qsort((void *)graph->tensors.items, graph->tensors.count, sizeof(QfExportedTensor *), compare_tensors);
  for (size_t i = 0; i < graph->tensors.count; i++) graph->tensors.items[i]->index = (int32_t)i;
}
