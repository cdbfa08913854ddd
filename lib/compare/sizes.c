// What a model's shapes say before it runs: how much arithmetic it takes, and how wide its constants are.
#include <math.h>

#include "compare/compare.h"
#include "constants/constant.h"
#include "ops/table.h"

#define SCREENING_MULTIPLICATIONS 1e10
enum { MIN_SCREENING_SAMPLES = 2, MAX_SCREENING_SAMPLES = 32 };

static double multiplications_of(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  if (!row || !row->weights || !qf_is_f32(qf_operand(op, row->input))) return 0;
  QfTensorType result = qf_type_of(qf_result(op, 0));
  double results = 1, products = 0;
  for (int axis = 0; axis < result.rank; axis++) results *= (double)QF_MAX(result.shape[axis], 1);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    if (i == row->input || !qf_operands_have(row->weights, i)) continue;
    QfTensorType weights = qf_type_of(qf_operand(op, i));
    int axis = weights.count > 0 ? qf_channel_axis(row, op, i) : -1;
    if (axis >= 0 && axis < weights.rank) products += results * (double)weights.count / (double)weights.shape[axis];
  }
  return products;
}

size_t qf_screening_samples(MlirModule module) {
  QfArena arena = {0};
  QfOps ops = qf_ops_within(&arena, mlirModuleGetOperation(module));
  double multiplications = 1;
  QF_EACH (op, &ops) multiplications += multiplications_of(*op);
  qf_arena_free(&arena);
  return (size_t)fmin(fmax(SCREENING_MULTIPLICATIONS / multiplications, MIN_SCREENING_SAMPLES), MAX_SCREENING_SAMPLES);
}

// The mean over the elements of its real constants that have several axes. NaN if there are none.
static double bits_per_weight(MlirModule module) {
  QfArena arena = {0};
  QfOps ops = qf_ops_within(&arena, mlirModuleGetOperation(module));
  double bits = 0, count = 0;
  QF_EACH (op, &ops) {
    QfTensorType type = qf_type_of(qf_result(*op, 0));
    bool is_real = type.quantized || type.kind == QF_ELEMENT_FLOAT;
    if (!qf_is_constant_op(*op) || !is_real || type.rank < 2 || type.count <= 0) continue;
    bits += (double)type.count * type.bits;
    count += (double)type.count;
  }
  qf_arena_free(&arena);
  return bits / count;
}

// A float16 model may have its small weights widened, so only a clear difference counts.
bool qf_seem_swapped(const QfComparedModel models[QF_SIDES]) {
  static const double clearly = 1.25;
  return bits_per_weight(models[QF_QUANTIZED].module) > clearly * bits_per_weight(models[QF_ORIGINAL].module) &&
         models[QF_QUANTIZED].size > models[QF_ORIGINAL].size;
}
