// Finds matches for the tensors whose channels quantization has rescaled.
#include "compare/rescaled.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compare/copies.h"
#include "constants/constant.h"
#include "ir/factors.h"
#include "ir/tensors.h"
#include "support/map.h"

// The length of the name without the suffix, which two passes may have added.
static size_t stem_length(const char *name) {
  size_t length = strlen(name), tail = strlen(QF_SCALED_SUFFIX);
  while (length >= tail && memcmp(name + length - tail, QF_SCALED_SUFFIX, tail) == 0) length -= tail;
  return length;
}

bool qf_is_rescaled(MlirValue value) {
  const char *name = qf_tensor_name(value);
  return name[stem_length(name)];
}

static void scale_and_restore(MlirValue value, const QfFactors *factors, const char *name) {
  QfBuilder builder = qf_builder_after_value(value);
  builder.location = mlirLocationUnknownGet(builder.context);  // A location would name the new tensors.
  MlirType type = qf_tensor_type_get(1, &(int64_t){(int64_t)factors->count}, qf_type_of(value).element);
  MlirAttribute elements = qf_elements_copy(type, factors->factors, factors->count * sizeof(float), "factors");
  MlirValue constant = qf_build_constant(&builder, type, elements);
  MlirValue scaled = qf_build_elementwise(&builder, "tfl.mul", value, constant);
  mlirValueReplaceAllUsesExcept(value, qf_build_elementwise(&builder, "tfl.div", scaled, constant), 1,
                                &(MlirOperation){qf_producer(scaled).ptr});
  qf_tensor_set_name(scaled, name, qf_tensor_index(value));
}

static uint64_t place_key(size_t subgraph, int32_t index) { return (uint64_t)subgraph << 32 | (uint32_t)index; }

static uint64_t stem_key(MlirValue value) {
  const char *name = qf_tensor_name(value);
  return XXH3_64bits(name, stem_length(name));
}

// From the hash of a stem to the whole name.
static QfMap find_scaled_names(QfArena *arena, MlirModule quantized) {
  QfMap names = {0};
  QfOps ops = qf_ops_within(arena, mlirModuleGetOperation(quantized));
  QF_EACH (op, &ops) {
    MlirValue result = qf_result(*op, 0);
    if (result.ptr && !qf_is_constant_op(*op) && qf_is_rescaled(result))
      qf_map_put(arena, &names, stem_key(result), qf_tensor_name(result));
  }
  return names;
}

void qf_mirror_rescaling(MlirModule original, MlirModule quantized) {
  QfArena arena = {0};
  QfFactorList list = qf_factors_read(&arena, mlirModuleGetOperation(quantized));
  QfMap by_place = {0}, names = find_scaled_names(&arena, quantized);
  QF_EACH (factors, &list)
    qf_map_put(&arena, &by_place, place_key((uint32_t)factors->subgraph, factors->index), factors);
  QfOps functions = qf_functions(&arena, mlirModuleGetOperation(original));
  for (size_t i = 0; list.count && i < functions.count; i++) {
    QF_EACH_OP (op, qf_op_block(functions.items[i], 0)) {
      MlirValue value = qf_result(op, 0);
      if (!qf_is_f32(value) || qf_is_rescaled(value)) continue;
      const QfFactors *factors = qf_map_get(&by_place, place_key(i, qf_tensor_index(value)));
      const char *name = qf_map_get(&names, stem_key(value));
      QfTensorType type = qf_type_of(value);
      if (factors && name && type.rank > 0 && type.shape[type.rank - 1] == (int64_t)factors->count)
        scale_and_restore(value, factors, name);
    }
  }
  qf_arena_free(&arena);
}
