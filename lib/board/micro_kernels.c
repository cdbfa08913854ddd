// The rows of Micro's kernels, from its op resolver and each kernel's Prepare.
#include "board/micro_kernels.h"

#include <ctype.h>
#include <string.h>

#include "tflite/element_types.h"

enum {
  ALIGNMENT = 16,
  USUAL_BYTES = 104,           // An op's node, options and state; no op without a row needs more.
  MULTIPLIER_BYTES = 8,        // For each channel: a multiplier and a shift.
  SOFTMAX_TABLE_BYTES = 1040,  // Each of the int16 kernel's two.
  AXES_BYTES = 32,
  USUAL_DETECTIONS = 10,
};

typedef struct {
  QfFbVector tensors;
  QfFbTable op;
} Call;

static QfFbTable tensor_at(const Call *call, int list, size_t at) {
  QfFbVector indices = qf_fb_vector(call->op, list);
  bool is_there = at < indices.count && qf_fb_int_at(indices, at) >= 0;
  return is_there ? qf_fb_table_at(call->tensors, (size_t)qf_fb_int_at(indices, at))
                  : (QfFbTable){.schema = &qf_tensor_schema};
}

static QfFbTable operand(const Call *call, size_t at) { return tensor_at(call, QF_FB_OPERATOR_INPUTS, at); }
static QfFbTable result(const Call *call) { return tensor_at(call, QF_FB_OPERATOR_OUTPUTS, 0); }
static int64_t type_of(QfFbTable tensor) { return qf_fb_int(tensor, QF_FB_TENSOR_TYPE); }
static uint64_t elements(QfFbTable tensor) { return tensor.at ? (uint64_t)QF_MAX(qf_tensor_elements(tensor), 0) : 0; }

static uint64_t size_along(QfFbTable tensor, size_t axis) {
  QfFbVector shape = qf_fb_vector(tensor, QF_FB_TENSOR_SHAPE);
  return axis < shape.count ? (uint64_t)QF_MAX(qf_fb_int_at(shape, axis), 0) : 0;
}

static bool has_option(const Call *call, const char *name) {
  QfFbTable options = qf_operator_options(call->op);
  int slot = options.schema ? qf_fb_find_slot(options.schema, name) : -1;
  return slot >= 0 && qf_fb_int(options, slot);
}

static uint64_t aligned(uint64_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

uint64_t qf_micro_tensor_bytes(QfFbTable tensor) {
  return aligned(qf_stored_size((int)type_of(tensor), (int64_t)elements(tensor)));
}

size_t qf_scale_count(QfFbTable tensor) {
  return qf_fb_vector(qf_fb_table(tensor, QF_FB_TENSOR_QUANTIZATION), QF_FB_QUANTIZATION_PARAMETERS_SCALE).count;
}

// int4 weights are unpacked whole each time that the op runs.
static QfKernelMemory layer(const Call *call, uint64_t channels) {
  bool is_packed = type_of(operand(call, 1)) == QF_TFLITE_INT4;
  return (QfKernelMemory){2 * aligned(channels * MULTIPLIER_BYTES / 2),
                          .scratch = {is_packed ? elements(operand(call, 1)) : 0}};
}

static QfKernelMemory convolution(const Call *call) { return layer(call, size_along(result(call), 3)); }

static QfKernelMemory dense(const Call *call) {
  size_t scales = qf_scale_count(operand(call, 1));
  return layer(call, scales > 1 ? scales : 0);
}

static QfKernelMemory transposed_convolution(const Call *call) {
  QfKernelMemory memory = convolution(call);
  int64_t type = type_of(result(call));
  memory.scratch[1] = elements(result(call)) * (type == QF_TFLITE_INT16 ? 8 : type == QF_TFLITE_INT8 ? 4 : 0);
  return memory;
}

// The kernel keeps a transposed copy of each operand whose rows it cannot read as they lie.
static QfKernelMemory product(const Call *call) {
  uint64_t left = has_option(call, "adj_x") ? qf_micro_tensor_bytes(operand(call, 0)) : 0;
  return (QfKernelMemory){.kept = left + (has_option(call, "adj_y") ? 0 : qf_micro_tensor_bytes(operand(call, 1)))};
}

static QfKernelMemory reduction(const Call *call) {
  return (QfKernelMemory){
      .scratch = {AXES_BYTES, AXES_BYTES, qf_scale_count(result(call)) ? 4 * elements(result(call)) : 0}};
}

static QfKernelMemory walk_of_axes(const Call *call) {
  (void)call;
  return (QfKernelMemory){.scratch = {AXES_BYTES, AXES_BYTES}};
}

static QfKernelMemory softmax(const Call *call) {
  return (QfKernelMemory){.kept = type_of(operand(call, 0)) == QF_TFLITE_INT16 ? 2 * SOFTMAX_TABLE_BYTES : 0};
}

static QfKernelMemory lstm(const Call *call) {
  uint64_t cells = qf_micro_tensor_bytes(operand(call, 19));
  return (QfKernelMemory){.scratch = {cells, cells, cells, cells}};
}

static QfKernelMemory svdf(const Call *call) {
  uint64_t filters = size_along(operand(call, 0), 0) * size_along(operand(call, 1), 0);
  return (QfKernelMemory){.scratch = {4 * filters, 4 * elements(result(call))}};
}

// Eleven buffers, of which three grow with the number of detections.
static QfKernelMemory detection(const Call *call) {
  uint64_t boxes = size_along(operand(call, 0), 1), scores = elements(operand(call, 1));
  uint64_t detections = QF_MAX(size_along(result(call), 1), USUAL_DETECTIONS);
  uint64_t buffer = QF_MAX(size_along(operand(call, 1), 2), detections);
  return (QfKernelMemory){
      .scratch = {boxes * (29 + 12 * detections + 8 * buffer) + 4 * scores + 11 * (uint64_t)ALIGNMENT}};
}

typedef struct {
  const char *name;  // The builtin's, or the custom code.
  uint64_t bytes;    // In place of USUAL_BYTES; 0 for that.
  QfKernelMemory (*more)(const Call *call);
  const char *registration;  // After "Add"; NULL if it is the name in camel case.
} Row;

// clang-format off
static const Row builtins[] = {
    {"ADD", .bytes = 136},
    {"ADD_N", .bytes = 136},
    {"AVERAGE_POOL_2D", .bytes = 136},
    {"BATCH_MATMUL", 272, product, "BatchMatMul"},
    {"CONCATENATION", .bytes = 152},
    {"CONV_2D", 176, .more = convolution},
    {"CUMSUM", 136, .registration = "CumSum"},
    {"DEPTHWISE_CONV_2D", 176, .more = convolution},
    {"ELU", .bytes = 320},
    {"FULLY_CONNECTED", 176, .more = dense},
    {"L2_POOL_2D", .bytes = 136},
    {"MAX_POOL_2D", .bytes = 136},
    {"MEAN", 136, .more = reduction},
    {"MIRROR_PAD", 120, .more = walk_of_axes},
    {"MUL", .bytes = 120},
    {"PAD", .bytes = 128},
    {"PADV2", 128, .registration = "PadV2"},
    {"REDUCE_ALL", 136, .more = walk_of_axes},
    {"REDUCE_MAX", 136, .more = walk_of_axes},
    {"REDUCE_MIN", 136, .more = walk_of_axes},
    {"SOFTMAX", 152, .more = softmax},
    {"SQUARED_DIFFERENCE", .bytes = 176},
    {"STRIDED_SLICE", .bytes = 184},
    {"SUB", .bytes = 136},
    {"SUM", 136, .more = reduction},
    {"SVDF", 136, .more = svdf},
    {"TRANSPOSE_CONV", 184, .more = transposed_convolution},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", 800, lstm, "UnidirectionalSequenceLSTM"},
};

static const Row customs[] = {
    {"CIRCULAR_BUFFER", USUAL_BYTES, .registration = "CircularBuffer"},
    {"TFLM_DECODE", .registration = "Decode"},
    {"TFLite_Detection_PostProcess", 256, detection, "DetectionPostprocess"},
    {"ethos-u", .registration = "EthosU"},
};
// clang-format on

static bool is_custom(QfFbTable code) { return qf_builtin_of(code) == QF_BUILTIN_CUSTOM; }

static Row row_of(QfFbTable code) {
  const char *name = is_custom(code) ? qf_fb_string(code, QF_FB_OPERATOR_CODE_CUSTOM_CODE)
                                     : qf_builtin_operator_schema.items[qf_builtin_of(code)].name;
  const Row *rows = is_custom(code) ? customs : builtins;
  for (size_t i = 0; i < (is_custom(code) ? QF_COUNT(customs) : QF_COUNT(builtins)); i++) {
    if (!strcmp(rows[i].name, name)) return rows[i];
  }
  return (Row){.name = name};
}

// The signal library's ops are registered under their names less this.
static const char *signal_op(const char *name) {
  if (strncmp(name, "Signal", strlen("Signal")) != 0) return NULL;
  const char *rest = name + strlen("Signal"), *end = rest;
  while (isalpha((unsigned char)*end)) end++;
  return end > rest && !*end ? rest : NULL;
}

const char *qf_micro_registration(QfArena *arena, QfFbTable code) {
  Row row = row_of(code);
  const char *known = row.registration ? row.registration : is_custom(code) ? signal_op(row.name) : NULL;
  if (known || is_custom(code)) return known ? qf_arena_format(arena, "Add%s", known) : NULL;
  char *method = qf_arena_format(arena, "Add%s", row.name), *to = method + strlen("Add");
  for (const char *at = row.name; *at; at++) {
    if (*at != '_') *to++ = (char)(at > row.name && isalpha((unsigned char)at[-1]) ? tolower(*at) : *at);
  }
  *to = '\0';
  return method;
}

QfKernelMemory qf_micro_kernel_memory(const QfModel *model, QfFbTable subgraph, QfFbTable op) {
  Row row = row_of(qf_operator_code(model, op));
  QfKernelMemory memory =
      row.more ? row.more(&(Call){qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS), op}) : (QfKernelMemory){0};
  memory.is_partial = is_custom(qf_operator_code(model, op)) && !row.bytes;
  memory.kept += row.bytes ? row.bytes : USUAL_BYTES;
  for (size_t i = 0; i < QF_MICRO_MAX_SCRATCH; i++) memory.scratch[i] = aligned(memory.scratch[i]);
  return memory;
}
