// The tables of ops and fields whose form in the IR is not the plain one.
#include "tflite/forms.h"

#include <string.h>
#include <xxhash.h>

#include "support/named_rows.h"

static int input_type(const QfElementTypes *types, MlirOperation op) {
  return qf_tflite_type_of_value(types, qf_operand(op, 0));
}

static int output_type(const QfElementTypes *types, MlirOperation op) {
  return qf_tflite_type_of_value(types, qf_result(op, 0));
}

static int second_output_type(const QfElementTypes *types, MlirOperation op) {
  return qf_tflite_type_of_value(types, qf_result(op, 1));
}

// Unless they are told, int16 kernels read their bias as int64.
static int bias_type(const QfElementTypes *types, MlirOperation op) {
  (void)types;
  return qf_has_narrow_bias(op) ? QF_TFLITE_INT32 : -1;
}

#define PLAIN(name, style_) {.field = (name), .attribute = (name), .style = (style_)}
#define HIDDEN(name) {.field = (name), .attribute = "qf." name, .style = QF_FIELD_HIDDEN}
#define TYPE_OF(name, function) \
  {.field = (name), .attribute = "qf." name, .style = QF_FIELD_TYPE_OF, .type_of = (function)}
#define FUNCTION(name, as) {.field = (name), .attribute = (as), .style = QF_FIELD_FUNCTION}

// Sorted by field.
static const QfFieldForm field_forms[] = {
    PLAIN("alpha", QF_FIELD_REQUIRED),
    PLAIN("axis", QF_FIELD_REQUIRED),
    PLAIN("beta", QF_FIELD_REQUIRED),
    PLAIN("block_size", QF_FIELD_REQUIRED),
    FUNCTION("body_subgraph_index", "body"),
    PLAIN("boundaries", QF_FIELD_ITEMS),
    FUNCTION("branch_subgraph_indices", "branches"),
    FUNCTION("called_computations", "called_computations"),
    FUNCTION("comparator_subgraph_index", "comparator"),
    {.field = "composite_attributes", .attribute = "qf.composite_attributes", .style = QF_FIELD_FLEXBUFFER},
    HIDDEN("composite_attributes_format"),
    FUNCTION("cond_subgraph_index", "cond"),
    FUNCTION("decomposition_subgraph_index", "decomposition"),
    FUNCTION("else_subgraph_index", "else_branch"),
    PLAIN("filter_height", QF_FIELD_REQUIRED),
    PLAIN("filter_width", QF_FIELD_REQUIRED),
    TYPE_OF("idx_out_type", second_output_type),
    TYPE_OF("in_data_type", input_type),
    {.field = "init_subgraph_index", .attribute = "session_init_function", .style = QF_FIELD_FUNCTION_NAME},
    {.field = "kernel_type", .attribute = "kernel_type", .style = QF_FIELD_ENUM, .mnemonic = "lstm_kernel_type_attr"},
    PLAIN("key_dtype", QF_FIELD_TYPE),
    {.field = "mode", .attribute = "mode", .style = QF_FIELD_ENUM, .mnemonic = "mirror_pad_attr"},
    HIDDEN("new_height"),
    HIDDEN("new_shape"),
    HIDDEN("new_width"),
    PLAIN("num", QF_FIELD_REQUIRED),
    PLAIN("num_splits", QF_FIELD_REQUIRED),
    TYPE_OF("out_data_type", output_type),
    TYPE_OF("out_type", output_type),
    TYPE_OF("output_type", output_type),
    PLAIN("padding", QF_FIELD_REQUIRED),
    HIDDEN("pot_scale_int16"),
    TYPE_OF("quantized_bias_type", bias_type),
    PLAIN("squeeze_dims", QF_FIELD_ITEMS),
    PLAIN("stride_d", QF_FIELD_REQUIRED),
    PLAIN("stride_h", QF_FIELD_REQUIRED),
    PLAIN("stride_w", QF_FIELD_REQUIRED),
    FUNCTION("subgraph", "callee"),
    FUNCTION("then_subgraph_index", "then_branch"),
    FUNCTION("update_computation_subgraph_index", "update_computation"),
    PLAIN("value_dtype", QF_FIELD_TYPE),
    PLAIN("values_count", QF_FIELD_REQUIRED),
};

QfFieldForm qf_field_form(const QfFbField *field) {
  const QfFieldForm *form = QF_FIND_NAMED_ROW(field->name, field_forms, QF_COUNT(field_forms));
  return form ? *form : (QfFieldForm)PLAIN(field->name, QF_FIELD_PLAIN);
}

const char *const qf_lstm_intermediates[QF_LSTM_INTERMEDIATE_COUNT] = {
    "input_to_input_intermediate", "input_to_forget_intermediate", "input_to_cell_intermediate",
    "input_to_output_intermediate", "effective_hidden_scale_intermediate"};

#define BITS(mask, first) ((uint64_t)(mask) << (first))

static const QfOpForm op_forms[QF_BUILTIN_COUNT] = {
    [QF_BUILTIN_CONV_2D] = {.operands = 3, .required = 2},
    [QF_BUILTIN_CONV_3D] = {.operands = 3, .required = 2},
    [QF_BUILTIN_DEPTHWISE_CONV_2D] = {.operands = 3, .required = 2},
    [QF_BUILTIN_FULLY_CONNECTED] = {.operands = 3, .required = 2},
    [QF_BUILTIN_TRANSPOSE_CONV] = {.operands = 4, .required = 3},
    [QF_BUILTIN_CONV_3D_TRANSPOSE] = {.operands = 4, .required = 3},
    [QF_BUILTIN_LSTM] = {.operands = 24, .required = 5, .state = BITS(3, 18), .has_lstm_intermediates = true},
    [QF_BUILTIN_UNIDIRECTIONAL_SEQUENCE_LSTM] = {.operands = 24,
                                                 .required = 20,
                                                 .state = BITS(3, 18),
                                                 .has_lstm_intermediates = true},
    [QF_BUILTIN_BIDIRECTIONAL_SEQUENCE_LSTM] = {.operands = 48, .required = 39, .state = BITS(15, 35)},
    [QF_BUILTIN_RNN] = {.required = 5, .state = BITS(1, 4)},
    [QF_BUILTIN_UNIDIRECTIONAL_SEQUENCE_RNN] = {.required = 5, .state = BITS(1, 4)},
    [QF_BUILTIN_BIDIRECTIONAL_SEQUENCE_RNN] = {.required = 9, .state = BITS(1, 4) | BITS(1, 8)},
    [QF_BUILTIN_SVDF] = {.required = 5, .state = BITS(1, 4)},
    [QF_BUILTIN_ADD] = {.required = 2},
    [QF_BUILTIN_SUB] = {.required = 2},
    [QF_BUILTIN_MUL] = {.required = 2},
    [QF_BUILTIN_DIV] = {.required = 2},
    [QF_BUILTIN_BATCH_MATMUL] = {.required = 2},
    [QF_BUILTIN_EMBEDDING_LOOKUP] = {.required = 2},
    [QF_BUILTIN_GATHER] = {.required = 2},
    [QF_BUILTIN_AVERAGE_POOL_2D] = {.required = 1},
    [QF_BUILTIN_MAX_POOL_2D] = {.required = 1},
    [QF_BUILTIN_SOFTMAX] = {.required = 1},
    [QF_BUILTIN_QUANTIZE] = {.required = 1},
    [QF_BUILTIN_DEQUANTIZE] = {.required = 1},
};

QfOpForm qf_op_form(QfTfliteBuiltinOperator builtin) { return op_forms[builtin]; }

static const QfFbChoice *find_builtin(const char *name) {
  if (strcmp(name, "tfl.basic_lstm") == 0) return &qf_builtins[QF_BUILTIN_LSTM];
  const QfFbChoice *row = qf_builtins;
  while (row < qf_builtins + QF_BUILTIN_COUNT && strcmp(row->name, name) != 0) row++;
  return row;
}

int qf_builtin_of_op(QfArena *arena, QfBuiltinCache *cache, MlirOperation op) {
  uint64_t key = QF_KEY(mlirOperationGetName(op));
  const QfFbChoice *row = qf_map_get(&cache->known, key);
  if (!row) {
    row = find_builtin(qf_op_name(op));
    qf_map_put(arena, &cache->known, key, row);
  }
  return row < qf_builtins + QF_BUILTIN_COUNT ? (int)(row - qf_builtins) : -1;
}

uint64_t qf_code_key(QfTfliteBuiltinOperator builtin, QfBytes custom_code) {
  return builtin == QF_BUILTIN_CUSTOM ? XXH3_64bits(custom_code.data, custom_code.size) : (uint64_t)builtin;
}

bool qf_is_metadata_key(QfBytes name, int64_t buffer) {
  return buffer && name.size && !memchr(name.data, 0, name.size);
}
