// Writes tensors' tables: shapes from their types, quantization, and what their dictionaries keep.
#include <inttypes.h>
#include <mlir-c/Dialect/Quant.h>
#include <string.h>

#include "tflite/export/exporter.h"

QfStatus qf_remap_tensor(const QfExportedGraph *graph, MlirAttribute imported_index, int32_t *out_index) {
  int64_t index = qf_as_int(imported_index, 0);
  const QfExportedTensor *tensor = index < 0 ? NULL : qf_map_get(&graph->by_imported_index, (uint64_t)index);
  *out_index = tensor ? tensor->index : (int32_t)index;
  return tensor || index < 0 ? QF_OK : qf_error("it refers to tensor %" PRId64 ", which is gone", index);
}

// A unit attribute stands for an absent field.
static bool is_absent(MlirAttribute field) { return field.ptr && mlirAttributeIsAUnit(field); }

// A dictionary may have been copied to a value of another shape.
static bool fits(MlirAttribute shape, const QfTensorType *type) {
  if (is_absent(shape)) return type->rank <= 0;
  bool same = qf_list_count(shape) == type->rank;
  for (int i = 0; i < type->rank; i++)
    same = same && (type->shape[i] < 0 || type->shape[i] == qf_list_int(shape, i, -1));
  return same;
}

static QfStatus write_shape(QfExporter *exporter, const QfExportedTensor *tensor, QfFbRecord *record) {
  QfTensorType type = qf_tensor_type(tensor->type);
  size_t rank = (size_t)QF_MAX(type.rank, 0);
  int32_t shape[QF_MAX_TENSOR_RANK], signature[QF_MAX_TENSOR_RANK];
  bool is_dynamic = false;
  for (size_t i = 0; i < rank; i++) {
    if (type.shape[i] > INT32_MAX) return qf_error("a size of %" PRId64 " does not fit in 32 bits", type.shape[i]);
    signature[i] = (int32_t)type.shape[i];
    shape[i] = signature[i] < 0 ? 1 : signature[i];
    is_dynamic |= signature[i] < 0;
  }
  qf_fb_set(record, QF_FB_TENSOR_HAS_RANK, type.rank >= 0 && qf_as_bool(qf_entry(tensor->info, "has_rank"), true));

  if (!tensor->shape.ptr || !fits(tensor->shape, &type)) {
    qf_fb_set_ref(record, QF_FB_TENSOR_SHAPE, qf_fb_add_shared_vector(&exporter->writer, shape, rank, sizeof *shape));
  } else if (!is_absent(tensor->shape)) {
    QF_TRY(qf_set_field(&exporter->writer, record, QF_FB_TENSOR_SHAPE, tensor->shape));
  }
  MlirAttribute given = qf_entry(tensor->info, "shape_signature");
  if (given.ptr)
    return is_absent(given) ? QF_OK : qf_set_field(&exporter->writer, record, QF_FB_TENSOR_SHAPE_SIGNATURE, given);
  if (is_dynamic)
    qf_fb_set_ref(record, QF_FB_TENSOR_SHAPE_SIGNATURE,
                  qf_fb_add_shared_vector(&exporter->writer, signature, rank, sizeof *signature));
  return QF_OK;
}

static QfStatus write_uniform(QfExporter *exporter, QfArena *arena, MlirType type, QfFbRecord *record) {
  QfQuant quant;
  if (!qf_quant_of(arena, type, &quant))
    return qf_error("its type must be quantized per tensor, or with a scale for each index of an axis");
  float *scales = QF_NEW(arena, float, quant.count);
  for (size_t i = 0; i < quant.count; i++) scales[i] = (float)quant.scales[i];
  qf_fb_set_ref(record, QF_FB_QUANTIZATION_PARAMETERS_ZERO_POINT,
                qf_fb_add_shared_vector(&exporter->writer, quant.zero_points, quant.count, sizeof(int64_t)));
  qf_fb_set_ref(record, QF_FB_QUANTIZATION_PARAMETERS_SCALE,
                qf_fb_add_vector(&exporter->writer, scales, quant.count, sizeof *scales));
  qf_fb_set(record, QF_FB_QUANTIZATION_PARAMETERS_QUANTIZED_DIMENSION, QF_MAX(quant.axis, 0));
  return QF_OK;
}

static void write_blockwise(QfExporter *exporter, const QfExportedTensor *tensor, QfFbRecord *record) {
  QfFbRecord details = {.schema = &qf_blockwise_quantization_schema};
  qf_fb_set(&details, QF_FB_BLOCKWISE_QUANTIZATION_SCALES, tensor->block_scales->index);
  qf_fb_set(&details, QF_FB_BLOCKWISE_QUANTIZATION_ZERO_POINTS, -1);
  qf_fb_set(&details, QF_FB_BLOCKWISE_QUANTIZATION_BLOCK_SIZE, tensor->block_size);
  qf_fb_set(record, QF_FB_QUANTIZATION_PARAMETERS_DETAILS_TYPE,
            qf_fb_find_member(&qf_quantization_details_schema, details.schema));
  qf_fb_set_ref(record, QF_FB_QUANTIZATION_PARAMETERS_DETAILS, qf_fb_add_table(&exporter->writer, &details));
}

// Details that the IR has no form for still name other tensors by index.
static QfStatus remap_details(QfExporter *exporter, const QfExportedGraph *graph, MlirAttribute *parameters) {
  MlirAttribute details = qf_entry(*parameters, "details");
  if (!details.ptr ||
      strcmp(qf_as_string(qf_entry(*parameters, "details_type"), ""), qf_custom_quantization_schema.name) == 0)
    return QF_OK;
  static const char *const keys[] = {"scales", "zero_points"};
  for (size_t i = 0; i < QF_COUNT(keys); i++) {
    int32_t index;
    QF_TRY(qf_remap_tensor(graph, qf_entry(details, keys[i]), &index));
    details = qf_with_entry(exporter->context, details, keys[i], qf_int_attr(exporter->context, 32, index));
  }
  *parameters = qf_with_entry(exporter->context, *parameters, "details", details);
  return QF_OK;
}

// The converter keeps a range in a `quantfork.stats` op, or in the type of an intermediate.
static void write_range(QfExporter *exporter, const QfExportedTensor *tensor, MlirType element, QfFbRecord *record) {
  float range[2];
  QfTensorType stats = qf_tensor_type(tensor->range.ptr && mlirAttributeIsADenseFPElements(tensor->range)
                                          ? mlirAttributeGetType(tensor->range)
                                          : (MlirType){0});
  if (stats.count == 2 && mlirTypeIsAF32(stats.element)) {
    for (int i = 0; i < 2; i++) range[i] = mlirDenseElementsAttrGetFloatValue(tensor->range, i);
  } else if (mlirTypeIsACalibratedQuantizedType(element)) {
    range[0] = (float)mlirCalibratedQuantizedTypeGetMin(element);
    range[1] = (float)mlirCalibratedQuantizedTypeGetMax(element);
  } else {
    return;
  }
  for (int i = 0; i < 2; i++)
    qf_fb_set_ref(record, QF_FB_QUANTIZATION_PARAMETERS_MIN + i,
                  qf_fb_add_vector(&exporter->writer, &range[i], 1, sizeof(float)));
}

static QfStatus write_quantization(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedTensor *tensor,
                                   QfFbRef *out_table) {
  QfTensorType type = qf_tensor_type(tensor->type);
  MlirAttribute kept = qf_entry(tensor->info, "quantization"), imported_type = qf_entry(tensor->info, "imported_type");
  // Parameters that the type could not hold are valid as long as no pass has changed the type.
  bool is_verbatim = imported_type.ptr && mlirAttributeIsAType(imported_type) &&
                     mlirTypeEqual(mlirTypeAttrGetValue(imported_type), type.element);
  QfFbRecord record = {.schema = &qf_quantization_parameters_schema};
  write_range(exporter, tensor, type.element, &record);
  if (tensor->block_scales) {
    write_blockwise(exporter, tensor, &record);
  } else if (is_verbatim) {
    QF_TRY(remap_details(exporter, graph, &kept));
  } else if (type.quantized) {
    QfArena arena = {0};
    QfStatus status = write_uniform(exporter, &arena, tensor->type, &record);
    qf_arena_free(&arena);
    QF_TRY(status);
    QfLateScales late = {(QfFbRef)qf_fb_get(&record, QF_FB_QUANTIZATION_PARAMETERS_SCALE), tensor->buffer};
    if (tensor->buffer && tensor->buffer->content.has_late_scales)
      QF_PUSH(&exporter->arena, &exporter->buffers.late_scales, late);
  }
  QF_TRY(qf_set_fields(&exporter->writer, &record, kept, is_verbatim ? 0 : QF_UNIFORM_SLOTS | QF_DETAILS_SLOTS));
  *out_table = kept.ptr || record.present ? qf_fb_add_table(&exporter->writer, &record) : 0;
  return QF_OK;
}

static QfStatus write_fields(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedTensor *tensor,
                             QfFbRecord *record) {
  QfFbRef quantization = 0;
  QF_TRY(write_quantization(exporter, graph, tensor, &quantization));
  qf_fb_set_ref(record, QF_FB_TENSOR_QUANTIZATION, quantization);
  QF_TRY(write_shape(exporter, tensor, record));
  if (tensor->name.data) qf_fb_set_ref(record, QF_FB_TENSOR_NAME, qf_fb_add_string(&exporter->writer, tensor->name));
  qf_fb_set(record, QF_FB_TENSOR_TYPE, tensor->stored_type);
  qf_fb_set(record, QF_FB_TENSOR_IS_VARIABLE, tensor->is_variable);
  size_t buffer = tensor->buffer
                      ? tensor->buffer->index
                      : qf_buffers_empty_slot(&exporter->buffers, qf_as_int(qf_entry(tensor->info, "buffer"), 0));
  qf_fb_set(record, QF_FB_TENSOR_BUFFER, (int64_t)buffer);
  return qf_set_fields(&exporter->writer, record, tensor->info,
                       ~(QF_SLOT(QF_FB_TENSOR_IS_VARIABLE) | QF_SLOT(QF_FB_TENSOR_SPARSITY) |
                         QF_SLOT(QF_FB_TENSOR_VARIANT_TENSORS) | QF_SLOT(QF_FB_TENSOR_EXTERNAL_BUFFER)));
}

QfStatus qf_write_tensor(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedTensor *tensor,
                         QfFbRef *out_table) {
  QfFbRecord record = {.schema = &qf_tensor_schema};
  QF_TRY(qf_status_within(write_fields(exporter, graph, tensor, &record), "tensor '%.200s'",
                          tensor->name.data ? (const char *)tensor->name.data : ""));
  *out_table = qf_fb_add_table(&exporter->writer, &record);
  return QF_OK;
}
