// Finds, for the tensors of a quantized model, the float model's tensors that they stand for.
#include "compare/tensor_matches.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "constants/constant.h"
#include "ir/tensors.h"

// Reals match reals however they are stored; anything else must keep its type.
static bool could_match(MlirValue original, MlirValue quantized) {
  QfTensorType a = qf_type_of(original), b = qf_type_of(quantized);
  if (!a.element.ptr || a.kind == QF_ELEMENT_OTHER || a.rank != b.rank) return false;
  for (int axis = 0; axis < a.rank; axis++) {
    if (a.shape[axis] >= 0 && b.shape[axis] >= 0 && a.shape[axis] != b.shape[axis]) return false;
  }
  double scale;
  int64_t zero_point;
  return mlirTypeEqual(a.element, b.element) || (qf_is_f32(original) && qf_scale_of(quantized, &scale, &zero_point));
}

static void pair(QfArena *arena, QfMatchedFunctions *functions, MlirValue original, MlirValue quantized) {
  if (!original.ptr || !quantized.ptr) return;
  quantized = qf_look_through(quantized, QF_VIEW_CONVERSION);
  if (qf_counterpart(&functions->to_quantized, original).ptr || qf_counterpart(&functions->to_original, quantized).ptr)
    return;
  if (qf_is_constant_op(qf_producer(qf_look_through(original, QF_VIEW_CONVERSION))) ||
      qf_is_constant_op(qf_producer(quantized)))
    return;
  if (!could_match(original, quantized)) return;
  qf_map_put(arena, &functions->to_quantized, QF_KEY(original), quantized.ptr);
  qf_map_put(arena, &functions->to_original, QF_KEY(quantized), original.ptr);
}

static QfValues values_of(QfArena *arena, MlirBlock block) {
  QfValues values = {0};
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(block); i++)
    QF_PUSH(arena, &values, mlirBlockGetArgument(block, i));
  QF_EACH_OP (op, block) {
    for (intptr_t i = 0; !qf_is_constant_op(op) && qf_result(op, i).ptr; i++) QF_PUSH(arena, &values, qf_result(op, i));
  }
  return values;
}

static uint64_t hash_of(const char *string, uint64_t seed) {
  return XXH3_64bits_withSeed(string, strlen(string), seed);
}

// The values that share a key, in order.
typedef struct {
  QfValues original, quantized;
} Namesakes;

static Namesakes *namesakes_of(QfArena *arena, QfMap *map, MlirValue value, bool by_op) {
  uint64_t key = hash_of(qf_tensor_name(value), by_op ? hash_of(qf_op_name(qf_producer(value)), 1) : 0);
  if (!qf_map_get(map, key)) qf_map_put(arena, map, key, QF_NEW(arena, Namesakes, 1));
  return qf_map_get(map, key);
}

// Names may repeat or be empty. Such tensors pair up in order, if both models have as many of that name and op.
static void pair_by_name(QfArena *arena, QfMatchedFunctions *functions, const QfValues *original,
                         const QfValues *quantized, bool by_op) {
  QfMap map = {0};
  QF_EACH (value, original) {
    Namesakes *namesakes = namesakes_of(arena, &map, *value, by_op);
    QF_PUSH(arena, &namesakes->original, *value);
  }
  QF_EACH (value, quantized) {
    Namesakes *namesakes = namesakes_of(arena, &map, *value, by_op);
    QF_PUSH(arena, &namesakes->quantized, *value);
  }
  QF_EACH (value, original) {
    Namesakes *namesakes = namesakes_of(arena, &map, *value, by_op);
    size_t count = namesakes->original.count;
    if (count != namesakes->quantized.count || (count > 1 && !by_op)) continue;
    for (size_t i = 0; i < count; i++)
      pair(arena, functions, namesakes->original.items[i], namesakes->quantized.items[i]);
    namesakes->original.count = 0;
  }
}

static void pair_values(QfArena *arena, QfMatchedFunctions *functions) {
  MlirBlock original = qf_op_block(functions->original, 0), quantized = qf_op_block(functions->quantized, 0);
  QfValues original_values = values_of(arena, original), quantized_values = values_of(arena, quantized);
  pair_by_name(arena, functions, &original_values, &quantized_values, false);
  for (intptr_t i = 0; i < QF_MIN(mlirBlockGetNumArguments(original), mlirBlockGetNumArguments(quantized)); i++) {
    pair(arena, functions, mlirBlockGetArgument(original, i), mlirBlockGetArgument(quantized, i));
  }
  MlirOperation returns[] = {qf_function_return(functions->original), qf_function_return(functions->quantized)};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(returns[0]); i++) {
    pair(arena, functions, qf_operand(returns[0], i), qf_operand(returns[1], i));
  }
  pair_by_name(arena, functions, &original_values, &quantized_values, true);
}

static uint64_t function_key(MlirOperation function) {
  return hash_of(qf_as_string(qf_attr(function, "sym_name"), ""), 0);
}

QfTensorMatches qf_match_tensors(QfArena *arena, MlirModule original, MlirModule quantized) {
  QfOps originals = qf_functions(arena, mlirModuleGetOperation(original));
  QfOps candidates = qf_functions(arena, mlirModuleGetOperation(quantized));
  QfMap by_name = {0};
  QF_EACH (function, &candidates) qf_map_put(arena, &by_name, function_key(*function), function->ptr);
  QfTensorMatches all = {0};
  for (size_t i = 0; i < originals.count; i++) {
    QfMatchedFunctions functions = {.original = originals.items[i], .subgraph = (int32_t)i};
    functions.quantized = candidates.count == originals.count
                              ? candidates.items[i]
                              : (MlirOperation){qf_map_get(&by_name, function_key(functions.original))};
    if (!functions.quantized.ptr || !qf_function_return(functions.original).ptr ||
        !qf_function_return(functions.quantized).ptr) {
      continue;
    }
    pair_values(arena, &functions);
    QF_PUSH(arena, &all, functions);
  }
  return all;
}
