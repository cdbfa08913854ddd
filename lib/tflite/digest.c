// Tells whether the ops of a model have changed since its import.
#include "tflite/digest.h"

#include <xxhash.h>

#include "constants/deferred.h"
#include "targets/versions.h"

static uint64_t mix(uint64_t digest, int64_t number) { return XXH3_64bits_withSeed(&number, sizeof number, digest); }

static uint64_t mix_value(uint64_t digest, const QfElementTypes *types, MlirValue value) {
  return value.ptr ? mix(digest, qf_type_of(value).count * QF_TFLITE_COUNT + qf_tflite_type_of_value(types, value))
                   : digest;
}

int64_t qf_ops_digest(QfArena *arena, const QfElementTypes *types, const QfOps *functions) {
  QfBuiltinCache cache = {0};
  uint64_t digest = 0;
  QF_EACH (function, functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) {
      if (qf_has_attr(op, QF_FOLD)) return QF_NO_DIGEST;  // Import makes no such op, so there is no need to go on.
      int builtin = qf_builtin_of_op(arena, &cache, op);
      if (builtin < 0) continue;  // Constants may move or merge.
      digest = mix(mix(digest, builtin), qf_op_version(qf_builtins[builtin].name, op).version);
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
        digest = mix_value(digest, types, qf_operand(op, i));
      for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) digest = mix_value(digest, types, qf_result(op, i));
    }
  }

  return (int64_t)(digest >> 1);
}
