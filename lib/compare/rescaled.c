// Finds matches for the tensors whose channels quantization has rescaled.
#include "compare/rescaled.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "constants/deferred.h"
#include "ir/tensors.h"
#include "ops/table.h"

static const char suffix[] = "/scaled";

typedef struct {
  const float *items;
  size_t count;
} Factors;

typedef struct {
  QfArena *arena;
  QfMap results_by_name;  // Of the float function.
  QfMap factors;          // Of the quantized function's values.
} Mirror;

// The length of the name without the suffix; SIZE_MAX if it has none.
static size_t stem_length(MlirValue value) {
  const char *name = qf_tensor_name(value);
  size_t length = strlen(name), tail = sizeof suffix - 1;
  return length >= tail && strcmp(name + length - tail, suffix) == 0 ? length - tail : SIZE_MAX;
}

bool qf_is_rescaled(MlirValue value) { return stem_length(value) != SIZE_MAX; }

// No factors if the value is not rescaled. False if it is, by unknown ones.
static bool factors_of(const Mirror *mirror, MlirValue value, Factors *out_factors) {
  *out_factors = (Factors){0};
  while (value.ptr && stem_length(value = qf_look_through(value, QF_VIEW_CONVERSION)) != SIZE_MAX) {
    const Factors *known = qf_map_get(&mirror->factors, QF_KEY(value));
    if (known) *out_factors = *known;
    const QfOpRow *row = qf_producer(value).ptr ? qf_op_row(qf_producer(value)) : NULL;
    if (known || !row || row->weights || row->arithmetic == QF_TIMES) return known;
    value = qf_operand(qf_producer(value), 0);
  }
  return true;
}

// The caller frees them. NULL if they are not a constant with so many elements.
static float *read_weights(QfArena *arena, MlirValue value, int64_t count) {
  QfWeight weight;
  if (!value.ptr || count <= 0 || qf_type_of(value).count != count) return NULL;
  float *values = NULL;
  QfStatus status = qf_weight_of(arena, qf_look_through(value, QF_VIEW_CONVERSION), &weight);
  if (!status && weight.count == (size_t)count) {
    values = qf_alloc(weight.count, sizeof *values);
    status = qf_weight_read_floats(&(QfJob){0}, &weight, values);
  }
  if (status) free(values);
  qf_status_free(status);
  return status ? NULL : values;
}

// Least squares for each output channel. The input's channels lie along the weights' last axis, and were divided out.
static Factors fit_factors(QfArena *arena, const float *original, const float *quantized, const QfTensorType *type,
                           int axis, Factors inputs) {
  size_t channels = (size_t)type->shape[axis], inner = 1;
  for (int d = axis + 1; d < type->rank; d++) inner *= (size_t)type->shape[d];
  double *products = QF_NEW(arena, double, channels), *squares = QF_NEW(arena, double, channels);
  for (size_t i = 0; i < (size_t)type->count; i++) {
    double expected = original[i] / (inputs.count ? inputs.items[i % inputs.count] : 1);
    products[i / inner % channels] += expected * quantized[i];
    squares[i / inner % channels] += expected * expected;
  }
  float *factors = QF_NEW(arena, float, channels);
  for (size_t c = 0; c < channels; c++) {
    float factor = (float)(products[c] / squares[c]);
    factors[c] = factor > 0 && isnormal(factor) ? factor : 1;
  }
  return (Factors){factors, channels};
}

static Factors find_factors(Mirror *mirror, MlirOperation original, MlirOperation quantized) {
  const QfOpRow *row = qf_op_row(original);
  Factors inputs, factors = {0};
  if (!row || !row->weights || !qf_op_is(quantized, qf_op_name(original))) return factors;
  if (!factors_of(mirror, qf_operand(quantized, row->input), &inputs)) return factors;
  intptr_t operand = 63 - __builtin_clzll(row->weights);
  QfTensorType type = qf_type_of(qf_operand(original, operand)), result = qf_type_of(qf_result(original, 0));
  int axis = qf_channel_axis(row, original, operand);
  if (axis < 0 || axis >= type.rank || result.rank < 1 || result.shape[result.rank - 1] != type.shape[axis])
    return factors;
  if (inputs.count && (row->axis_rule != QF_AXIS_FIXED || type.shape[type.rank - 1] != (int64_t)inputs.count))
    return factors;
  float *before = read_weights(mirror->arena, qf_operand(original, operand), type.count);
  float *after = read_weights(mirror->arena, qf_operand(quantized, operand), type.count);
  if (before && after) factors = fit_factors(mirror->arena, before, after, &type, axis, inputs);
  free(before);
  free(after);
  return factors;
}

static MlirValue build_by_channel(const QfBuilder *builder, const char *op, MlirValue value, MlirValue factors) {
  MlirNamedAttribute activation = qf_named("fused_activation_function", qf_string_attr(builder->context, "NONE"));
  return qf_build_value(builder, (QfOpSpec){.name = op,
                                            .operands = QF_VALUES(value, factors),
                                            .results = QF_TYPES(mlirValueGetType(value)),
                                            .attributes = QF_ATTRS(activation)});
}

static void scale_and_restore(MlirValue value, Factors factors, const char *name) {
  QfBuilder builder = qf_builder_after_value(value);
  builder.location = mlirLocationUnknownGet(builder.context);  // A location would name the new tensors.
  MlirType type = qf_tensor_type_get(1, &(int64_t){(int64_t)factors.count}, qf_type_of(value).element);
  MlirAttribute elements = qf_elements_copy(type, factors.items, factors.count * sizeof(float), "factors");
  MlirValue constant = qf_build_constant(&builder, type, elements);
  MlirValue scaled = build_by_channel(&builder, "tfl.mul", value, constant);
  mlirValueReplaceAllUsesExcept(value, build_by_channel(&builder, "tfl.div", scaled, constant), 1,
                                &(MlirOperation){qf_producer(scaled).ptr});
  qf_tensor_set_name(scaled, name, qf_tensor_index(value));
}

bool qf_mirror_rescaling(QfArena *arena, const QfMatchedFunctions *functions) {
  Mirror mirror = {.arena = arena};
  QF_EACH_OP (op, qf_op_block(functions->original, 0)) {
    MlirValue result = qf_result(op, 0);
    if (!qf_is_f32(result) || qf_is_constant_op(op) || qf_counterpart(&functions->to_quantized, result).ptr) continue;
    const char *name = qf_tensor_name(result);
    if (*name) qf_map_put(arena, &mirror.results_by_name, XXH3_64bits(name, strlen(name)), result.ptr);
  }
  QF_EACH_OP (op, qf_op_block(functions->quantized, 0)) {
    MlirValue result = qf_result(op, 0);
    if (!result.ptr || stem_length(result) == SIZE_MAX) continue;
    MlirValue original = {
        qf_map_get(&mirror.results_by_name, XXH3_64bits(qf_tensor_name(result), stem_length(result)))};
    Factors factors = original.ptr ? find_factors(&mirror, qf_producer(original), op) : (Factors){0};
    if (!factors.count) continue;
    qf_map_put(arena, &mirror.factors, QF_KEY(result), qf_arena_copy(arena, &factors, sizeof factors));
    scale_and_restore(original, factors, qf_tensor_name(result));
  }
  return mirror.factors.count > 0;
}
