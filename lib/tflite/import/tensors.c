// Imports tensors: their types, their dictionaries, and the ops that stand for constants and variables.
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "constants/deferred.h"
#include "ir/tensors.h"
#include "tflite/import/importer.h"

// Shapes, axes and small biases stay readable; anything larger stays in the file.
enum { MAX_COPIED_BYTES = 256 };

typedef enum { COMPUTED, CONSTANT, VARIABLE, OPAQUE_TENSOR } TensorRole;

typedef struct {
  QfFbTable table;
  int type;
  QfBytes data;
  TensorRole role;
  int rank;  // -1 if it is not known.
  int64_t shape[QF_MAX_TENSOR_RANK];
  QfEntries info;
} Tensor;

static Tensor tensor_at(const QfGraphImporter *graph, size_t index) {
  QfFbTable table = qf_fb_table_at(graph->tables, index);
  return (Tensor){.table = table,
                  .type = (int)qf_fb_int(table, QF_FB_TENSOR_TYPE),
                  .data = qf_model_tensor_data(&graph->importer->model, table),
                  .info = {.context = graph->importer->context}};
}

static MlirAttribute resource(QfImporter *importer, MlirType type, QfBytes bytes) {
  const uintptr_t identity[] = {(uintptr_t)type.ptr, (uintptr_t)bytes.data, bytes.size};
  uint64_t key = XXH3_64bits(identity, sizeof identity);
  MlirAttribute attribute = {qf_map_get(&importer->resources, key)};
  if (attribute.ptr) return attribute;
  char name[32];
  snprintf(name, sizeof name, "buffer_%zu", importer->resource_count++);
  attribute = mlirUnmanagedDenseResourceElementsAttrGet(type, qf_ref(name), (void *)bytes.data, bytes.size,
                                                        QF_FB_DATA_ALIGNMENT, false, NULL, NULL);
  qf_map_put(&importer->arena, &importer->resources, key, attribute.ptr);
  return attribute;
}

MlirAttribute qf_import_raw_bytes(QfImporter *importer, QfBytes bytes) {
  int64_t size = (int64_t)bytes.size;
  return resource(importer, qf_tensor_type_get(1, &size, importer->types.items[QF_TFLITE_UINT8]), bytes);
}

static MlirType stored_type(const QfImporter *importer, const Tensor *tensor) {
  return qf_tensor_type_get(tensor->rank, tensor->shape, importer->types.items[tensor->type]);
}

static MlirAttribute elements_of(QfImporter *importer, const Tensor *tensor) {
  static const uint8_t zero[16];
  MlirType type = stored_type(importer, tensor);
  int64_t count = qf_tensor_elements(tensor->table);
  if (!tensor->data.size || tensor->role == VARIABLE) {
    return mlirDenseElementsAttrRawBufferGet(type, count ? qf_stored_size(tensor->type, 1) : 0, zero);
  }
  bool is_plain = qf_stored_bits(tensor->type) >= 8 && tensor->data.size == qf_stored_size(tensor->type, count);
  if (!is_plain || tensor->data.size > MAX_COPIED_BYTES) return resource(importer, type, tensor->data);
  if (tensor->type != QF_TFLITE_BOOL)
    return mlirDenseElementsAttrRawBufferGet(type, tensor->data.size, tensor->data.data);
  int flags[MAX_COPIED_BYTES];
  for (size_t i = 0; i < tensor->data.size; i++) {
    flags[i] = tensor->data.data[i];
    if (flags[i] > 1) return resource(importer, type, tensor->data);
  }
  return mlirDenseElementsAttrBoolGet(type, count, flags);
}

static TensorRole role_of(const Tensor *tensor, bool is_written) {
  int64_t count = qf_tensor_elements(tensor->table);
  bool is_numeric = qf_stored_bits(tensor->type) && count >= 0 && !qf_fb_has(tensor->table, QF_FB_TENSOR_SPARSITY) &&
                    !qf_fb_int(tensor->table, QF_FB_TENSOR_EXTERNAL_BUFFER);
  if (!is_numeric) return OPAQUE_TENSOR;
  if (qf_fb_int(tensor->table, QF_FB_TENSOR_IS_VARIABLE)) return VARIABLE;
  return !is_written && (tensor->data.size || !count) ? CONSTANT : OPAQUE_TENSOR;
}

// The type takes its dynamic sizes from the shape signature. What export would not derive from it goes in `info`.
static void read_shape(Tensor *tensor) {
  QfFbVector shape = qf_fb_vector(tensor->table, QF_FB_TENSOR_SHAPE);
  QfFbVector signature = qf_fb_vector(tensor->table, QF_FB_TENSOR_SHAPE_SIGNATURE);
  bool is_static = tensor->role == CONSTANT || tensor->role == VARIABLE;
  bool has_rank = qf_fb_int(tensor->table, QF_FB_TENSOR_HAS_RANK);
  bool uses_signature = !is_static && signature.count == shape.count;
  bool shape_follows = true, signature_follows = uses_signature, is_dynamic = false;
  for (size_t i = 0; i < shape.count; i++) {
    int64_t size = qf_fb_int_at(shape, i);
    tensor->shape[i] = size < 0 || (uses_signature && qf_fb_int_at(signature, i) < 0) ? -1 : size;
    is_dynamic |= tensor->shape[i] < 0;
    shape_follows &= tensor->shape[i] >= 0 || size == 1;
    signature_follows = signature_follows && qf_fb_int_at(signature, i) == tensor->shape[i];
  }
  tensor->rank = shape.count || has_rank || is_static ? (int)shape.count : -1;

  MlirContext context = tensor->info.context;
  MlirAttribute absent = mlirUnitAttrGet(context);
  if (!shape.data) qf_entries_add(&tensor->info, "shape", absent);
  if (!shape_follows) qf_entries_add(&tensor->info, "shape", qf_field_attr(context, tensor->table, QF_FB_TENSOR_SHAPE));
  if (is_dynamic ? !signature_follows : signature.data != NULL) {
    qf_entries_add(&tensor->info, "shape_signature",
                   signature.data ? qf_field_attr(context, tensor->table, QF_FB_TENSOR_SHAPE_SIGNATURE) : absent);
  }
  if (!has_rank && tensor->rank >= 0) qf_entries_add(&tensor->info, "has_rank", mlirBoolAttrGet(context, false));
}

static int scale_axis(const Tensor *tensor, int64_t axis, size_t count) {
  if (tensor->rank == 1) axis = 0;  // Old converters gave a bias the axis of its weights.
  return axis >= 0 && axis < tensor->rank && tensor->shape[axis] == (int64_t)count ? (int)axis : -1;
}

// The uniform type nearest to the file's parameters, or null. `out_exact` says whether it holds all of them.
static MlirType uniform_type(const QfImporter *importer, const Tensor *tensor, QfFbTable parameters, bool *out_exact) {
  QfFbVector scales = qf_fb_vector(parameters, QF_FB_QUANTIZATION_PARAMETERS_SCALE);
  QfFbVector zero_points = qf_fb_vector(parameters, QF_FB_QUANTIZATION_PARAMETERS_ZERO_POINT);
  int64_t axis = qf_fb_int(parameters, QF_FB_QUANTIZATION_PARAMETERS_QUANTIZED_DIMENSION);
  *out_exact = !scales.data && !zero_points.data && !axis;
  MlirType storage = importer->types.items[tensor->type], element = {0};
  if (!scales.count || !mlirTypeIsAInteger(storage)) return element;

  double *scale_values = qf_alloc(scales.count, sizeof *scale_values);
  int64_t *zero_values = qf_alloc(scales.count, sizeof *zero_values);
  QfQuant quant = {.bits = (int)mlirIntegerTypeGetWidth(storage),
                   .is_unsigned = mlirIntegerTypeIsUnsigned(storage),
                   .narrow = tensor->role == CONSTANT && tensor->type == QF_TFLITE_INT8,
                   .axis = scales.count == 1 ? -1 : scale_axis(tensor, axis, scales.count),
                   .count = scales.count,
                   .scales = scale_values,
                   .zero_points = zero_values};
  if (tensor->role == CONSTANT && tensor->type == QF_TFLITE_INT64) quant.bits = 32;  // The most that MLIR takes.
  bool exact = zero_points.count == scales.count && axis == QF_MAX(quant.axis, 0);
  for (size_t i = 0; i < scales.count; i++) {
    float scale = qf_fb_float_at(scales, i);
    bool is_valid = scale > 0 && isfinite(scale);
    scale_values[i] = is_valid ? scale : FLT_MIN;
    zero_values[i] = zero_points.count ? qf_fb_int_at(zero_points, QF_MIN(i, zero_points.count - 1)) : 0;
    exact &= is_valid;
    quant.narrow &= !zero_values[i];
  }
  qf_status_free(qf_quant_type(importer->context, &quant, &element));
  free(scale_values);
  free(zero_values);
  *out_exact = exact && element.ptr;
  return element;
}

static bool has_blockwise_format(const QfGraphImporter *graph, const Tensor *tensor) {
  const QfNumberFormat *format = qf_weight_format(qf_stored_bits(tensor->type));
  return format && format->block_size && mlirIntegerTypeIsSignless(graph->importer->types.items[tensor->type]);
}

// The index of the tensor of scales, if the weights are in the blockwise form that the IR has; or -1.
static int64_t block_scales_of(const QfGraphImporter *graph, const Tensor *tensor, QfFbTable details) {
  if (!details.at || details.schema != &qf_blockwise_quantization_schema) return -1;
  int64_t index = qf_fb_int(details, QF_FB_BLOCKWISE_QUANTIZATION_SCALES);
  int64_t size = qf_fb_int(details, QF_FB_BLOCKWISE_QUANTIZATION_BLOCK_SIZE);
  if (tensor->role != CONSTANT || !has_blockwise_format(graph, tensor) || tensor->rank < 1 || index < 0 || size <= 0 ||
      tensor->shape[tensor->rank - 1] % size || qf_fb_int(details, QF_FB_BLOCKWISE_QUANTIZATION_ZERO_POINTS) != -1 ||
      qf_fb_has(details, QF_FB_BLOCKWISE_QUANTIZATION_BLOCK_SHAPE)) {
    return -1;
  }
  Tensor scales = tensor_at(graph, (size_t)index);
  bool fits = scales.type == QF_TFLITE_FLOAT16 && scales.data.size && !graph->tensors[index].is_read &&
              role_of(&scales, graph->tensors[index].is_written) == CONSTANT &&
              qf_tensor_elements(scales.table) == qf_tensor_elements(tensor->table) / size;
  return fits ? index : -1;
}

static MlirType read_quantization(const QfImporter *importer, Tensor *tensor, bool is_blockwise) {
  QfFbTable parameters = qf_fb_table(tensor->table, QF_FB_TENSOR_QUANTIZATION);
  MlirType element = importer->types.items[tensor->type];
  if (!parameters.at) return element;
  bool exact = false;
  MlirType uniform = {0};
  if (is_blockwise) {
    QfQuant unit = {.bits = 4, .axis = -1, .count = 1, .scales = &(double){1}};
    qf_status_free(qf_quant_type(importer->context, &unit, &uniform));
  } else if (!qf_fb_int(parameters, QF_FB_QUANTIZATION_PARAMETERS_DETAILS_TYPE)) {
    uniform = uniform_type(importer, tensor, parameters, &exact);
  }
  if (uniform.ptr) element = uniform;

  QfEntries rest = {.context = importer->context};
  qf_entries_add_fields(&rest, parameters, (exact ? QF_UNIFORM_SLOTS : 0) | (is_blockwise ? QF_DETAILS_SLOTS : 0));
  qf_entries_add(&tensor->info, "quantization", qf_entries_dictionary(&rest));
  if (!exact) qf_entries_add(&tensor->info, "imported_type", mlirTypeAttrGet(element));
  return element;
}

static void read_tensor(QfGraphImporter *graph, size_t index, TensorRole role, Tensor *tensor) {
  QfImporter *importer = graph->importer;
  *tensor = tensor_at(graph, index);
  QfFbTable table = tensor->table;
  tensor->role = role == COMPUTED ? role : role_of(tensor, graph->tensors[index].is_written);
  read_shape(tensor);

  int64_t buffer = qf_fb_int(table, QF_FB_TENSOR_BUFFER);
  qf_entries_add(&tensor->info, "index", qf_int_attr(importer->context, 32, (int64_t)index));
  if (buffer) {
    qf_entries_add(&tensor->info, "buffer", qf_int_attr(importer->context, 32, buffer));
    importer->buffer_used[buffer] = true;
  }
  if (tensor->data.size && tensor->role != CONSTANT) {
    qf_entries_add(&tensor->info, "data", qf_import_raw_bytes(importer, tensor->data));
  }
  if (qf_fb_int(table, QF_FB_TENSOR_IS_VARIABLE) && tensor->role != VARIABLE) {
    qf_entries_add(&tensor->info, "is_variable", mlirBoolAttrGet(importer->context, true));
  }
  static const int verbatim[] = {QF_FB_TENSOR_NAME, QF_FB_TENSOR_SPARSITY, QF_FB_TENSOR_VARIANT_TENSORS,
                                 QF_FB_TENSOR_EXTERNAL_BUFFER};
  for (size_t i = 0; i < QF_COUNT(verbatim); i++) {
    if (!qf_fb_has(table, verbatim[i])) continue;
    qf_entries_add(&tensor->info, table.schema->fields[verbatim[i]].name,
                   qf_field_attr(importer->context, table, verbatim[i]));
  }
}

static QfDefinition define(QfGraphImporter *graph, size_t index, Tensor *tensor, bool is_blockwise) {
  MlirType element = read_quantization(graph->importer, tensor, is_blockwise);
  QfImportedTensor *imported = &graph->tensors[index];
  imported->type = qf_tensor_type_get(tensor->rank, tensor->shape, element);
  imported->info = qf_entries_dictionary(&tensor->info);
  return (QfDefinition){imported->type, imported->info};
}

// Only the first definition of a tensor needs all that is known of it.
static MlirAttribute alias_of(const QfGraphImporter *graph, size_t index) {
  MlirContext context = graph->importer->context;
  QfEntries entries = {.context = context};
  qf_entries_add(&entries, "alias", mlirUnitAttrGet(context));
  qf_entries_add(&entries, "index", qf_entry(graph->tensors[index].info, "index"));
  qf_entries_add(&entries, "name", qf_entry(graph->tensors[index].info, "name"));
  return qf_entries_dictionary(&entries);
}

QfDefinition qf_import_definition(QfGraphImporter *graph, size_t index) {
  if (graph->tensors[index].type.ptr) return (QfDefinition){graph->tensors[index].type, alias_of(graph, index)};
  Tensor tensor;
  read_tensor(graph, index, COMPUTED, &tensor);
  return define(graph, index, &tensor, false);
}

MlirLocation qf_import_location(const QfGraphImporter *graph, size_t index) {
  QfBytes name = qf_fb_bytes(qf_fb_table_at(graph->tables, index), QF_FB_TENSOR_NAME);
  if (!name.size) return mlirLocationUnknownGet(graph->importer->context);
  return mlirLocationNameGet(graph->importer->context, mlirStringRefCreate((const char *)name.data, name.size),
                             (MlirLocation){0});
}

// Gives `qf.block_scales`, and puts the dictionary of their tensor in that of the weights.
static MlirAttribute import_block_scales(QfGraphImporter *graph, size_t index, Tensor *weights) {
  QfImporter *importer = graph->importer;
  if (graph->tensors[index].type.ptr) {
    qf_entries_add(&weights->info, "scales", alias_of(graph, index));
  } else {
    Tensor scales;
    read_tensor(graph, index, CONSTANT, &scales);
    qf_entries_add(&weights->info, "scales", define(graph, index, &scales, false).info);
  }
  return resource(importer, graph->tensors[index].type,
                  qf_model_tensor_data(&importer->model, qf_fb_table_at(graph->tables, index)));
}

static MlirValue import_source(QfGraphImporter *graph, size_t index) {
  QfBuilder builder = graph->builder;
  builder.location = qf_import_location(graph, index);
  Tensor tensor;
  read_tensor(graph, index, CONSTANT, &tensor);
  QfFbTable details =
      qf_fb_table(qf_fb_table(tensor.table, QF_FB_TENSOR_QUANTIZATION), QF_FB_QUANTIZATION_PARAMETERS_DETAILS);
  int64_t scales_index = block_scales_of(graph, &tensor, details);
  MlirAttribute scales =
      scales_index < 0 ? (MlirAttribute){0} : import_block_scales(graph, (size_t)scales_index, &tensor);
  QfDefinition definition = define(graph, index, &tensor, scales.ptr);

  MlirValue value =
      tensor.role == OPAQUE_TENSOR
          ? qf_build_value(&builder, (QfOpSpec){.name = QF_OPAQUE_OP, .results = QF_TYPES(definition.type)})
          : qf_build_constant(&builder, definition.type, elements_of(graph->importer, &tensor));
  MlirOperation op = qf_producer(value);
  qf_set_attr(op, QF_TENSORS, mlirArrayAttrGet(builder.context, 1, &definition.info));
  if (tensor.role == VARIABLE) qf_mark(op, QF_VARIABLE);
  if (scales.ptr) {
    qf_set_attr(op, QF_BLOCK_SIZE, qf_field_attr(builder.context, details, QF_FB_BLOCKWISE_QUANTIZATION_BLOCK_SIZE));
    qf_set_attr(op, QF_BLOCK_SCALES, scales);
  }
  return value;
}

MlirValue qf_import_operand(QfGraphImporter *graph, int64_t index) {
  if (index < 0) {
    if (!graph->no_value.ptr) graph->no_value = qf_build_no_value(&graph->builder);
    return graph->no_value;
  }
  QfImportedTensor *tensor = &graph->tensors[index];
  if (tensor->value.ptr) return tensor->value;
  if (!tensor->type.ptr) return tensor->value = import_source(graph, (size_t)index);
  // So far it was only an op's intermediate.
  tensor->value = qf_build_value(&graph->builder, (QfOpSpec){.name = QF_OPAQUE_OP, .results = QF_TYPES(tensor->type)});
  qf_tensor_set_info(tensor->value, alias_of(graph, (size_t)index));
  return tensor->value;
}
