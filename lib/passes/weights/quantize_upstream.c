// qf-quantize-weights: stores the weights of linalg and TOSA ops as int8, and dequantizes them in the same dialect.
#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Tensor.h>
#include <string.h>

#include "passes/weights/plan.h"

typedef struct {
  int64_t min_elements;
  bool per_channel;
} Options;

static const QfOption options[] = {
    QF_INT_OPTION(Options, min_elements, "min-elements-for-weights", 1024, "The smallest weight to quantize"),
    QF_BOOL_OPTION(Options, per_channel, "per-channel", true,
                   "A scale for each output channel, not one for the weight"),
    {0},
};

// A weight in int8.
typedef struct {
  QfTensorType type;  // Of the float weight.
  int axis;
  MlirAttribute integers;
  float *scales;
  size_t count;  // Of scales.
  const char *scales_name;
} Stored;

static QfStatus store(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, Stored *out_stored) {
  MlirType element;
  QfQuant quant;
  QF_TRY(qf_planned_type(run, plan, use, &element));
  qf_quant_of(&run->arena, element, &quant);
  Stored stored = {qf_type_of(use->value), quant.axis, .scales = QF_NEW(&run->arena, float, quant.count),
                   .count = quant.count, .scales_name = qf_resource_name(&run->arena, use->value, "scales")};
  for (size_t i = 0; i < quant.count; i++) stored.scales[i] = (float)quant.scales[i];
  QfWeight weight = {use->range->constant,
                     QF_TO_GRID,
                     8,
                     (size_t)stored.type.count,
                     (size_t)stored.type.count,
                     .grid = {quant.count, 1, quant.scales, .min = quant.min, .max = quant.max, .bits = 8}};
  for (int i = quant.axis + 1; i < stored.type.rank; i++) weight.grid.inner *= (size_t)stored.type.shape[i];
  void *bytes = qf_alloc(weight.size, 1);
  QfStatus status = qf_weight_read(run->job, &weight, bytes);
  MlirType type = qf_with_element(mlirValueGetType(use->value), mlirIntegerTypeGet(run->context, 8));
  stored.integers = qf_elements_take(type, bytes, weight.size, qf_resource_name(&run->arena, use->value, "int8"));
  *out_stored = stored;
  return status;
}

static MlirValue constant(const QfBuilder *b, const char *op, const char *name, MlirAttribute elements) {
  MlirType type = mlirAttributeGetType(elements);
  return qf_build_value(b, (QfOpSpec){op, .results = QF_TYPES(type), .attributes = QF_ATTRS(qf_named(name, elements))});
}

static MlirAttribute scales_of(const Stored *stored, int rank, const int64_t *shape) {
  MlirType type = qf_tensor_type_get(rank, shape, stored->type.element);
  return qf_elements_copy(type, stored->scales, stored->count * sizeof(float), stored->scales_name);
}

static MlirValue dequantize_in_tosa(const QfBuilder *b, const Stored *stored, MlirType type) {
  int64_t shape[QF_MAX_TENSOR_RANK], one = 1;
  for (int i = 0; i < stored->type.rank; i++) shape[i] = i == stored->axis ? stored->type.shape[i] : 1;
  MlirValue integers = constant(b, "tosa.const", "values", stored->integers);
  MlirValue scales = constant(b, "tosa.const", "values", scales_of(stored, stored->type.rank, shape));
  MlirType shift_type = qf_tensor_type_get(1, &one, mlirIntegerTypeGet(b->context, 8));
  MlirValue shift = constant(b, "tosa.const", "values", mlirDenseElementsAttrInt8SplatGet(shift_type, 0));
  MlirValue floats = qf_build_value(b, (QfOpSpec){"tosa.cast", QF_VALUES(integers), .results = QF_TYPES(type)});
  return qf_build_value(b, (QfOpSpec){"tosa.mul", QF_VALUES(floats, scales, shift), .results = QF_TYPES(type)});
}

static MlirAttribute indexing_maps(MlirContext context, int rank, int axis) {
  MlirAffineExpr channel = mlirAffineDimExprGet(context, QF_MAX(axis, 0));
  MlirAttribute all = mlirAffineMapAttrGet(mlirAffineMapMultiDimIdentityGet(context, rank));
  MlirAttribute maps[] = {all, mlirAffineMapAttrGet(mlirAffineMapGet(context, rank, 0, axis >= 0, &channel)), all};
  return mlirArrayAttrGet(context, QF_COUNT(maps), maps);
}

static MlirValue dequantize_in_linalg(const QfBuilder *b, const Stored *stored, MlirType type) {
  int rank = stored->type.rank;
  MlirType f32 = stored->type.element, i8 = mlirIntegerTypeGet(b->context, 8);
  MlirValue integers = constant(b, "arith.constant", "value", stored->integers);
  MlirValue scales =
      constant(b, "arith.constant", "value", scales_of(stored, stored->axis >= 0, (int64_t[]){(int64_t)stored->count}));
  MlirValue empty = qf_build_value(b, (QfOpSpec){"tensor.empty", .results = QF_TYPES(type)});
  MlirAttribute iterators[QF_MAX_TENSOR_RANK];
  for (int i = 0; i < rank; i++)
    iterators[i] = mlirAttributeParseGet(b->context, qf_ref("#linalg.iterator_type<parallel>"));
  MlirNamedAttribute attributes[] = {
      qf_named("indexing_maps", indexing_maps(b->context, rank, stored->axis)),
      qf_named("iterator_types", mlirArrayAttrGet(b->context, rank, iterators)),
      qf_named("operandSegmentSizes", mlirDenseI32ArrayGet(b->context, 2, (int32_t[]){2, 1})),
  };
  MlirOperation generic = qf_build(b, (QfOpSpec){"linalg.generic",
                                                 QF_VALUES(integers, scales, empty),
                                                 QF_TYPES(type),
                                                 {attributes, QF_COUNT(attributes)},
                                                 .regions = 1});
  MlirBlock body = qf_add_block(generic, 0, (MlirType[]){i8, f32, f32}, 3);
  QfBuilder in = qf_builder_at_end(body, b->location);
  MlirValue level = qf_build_value(
      &in, (QfOpSpec){"arith.sitofp", QF_VALUES(mlirBlockGetArgument(body, 0)), .results = QF_TYPES(f32)});
  MlirValue real = qf_build_value(
      &in, (QfOpSpec){"arith.mulf", QF_VALUES(level, mlirBlockGetArgument(body, 1)), .results = QF_TYPES(f32)});
  qf_build(&in, (QfOpSpec){"linalg.yield", .operands = QF_VALUES(real)});
  return qf_result(generic, 0);
}

typedef struct {
  QfMap replacements;  // By a constant or a view of one, and the constant's axis.
  QfOps replaced;      // Each after the op that it reads.
  QfMap seen;
} Rewrite;

static QfStatus dequantize(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, MlirValue *out_value) {
  Stored stored;
  QF_TRY(store(run, plan, use, &stored));
  QfBuilder builder = qf_builder_after_value(use->value);
  bool in_tosa = !strncmp(qf_op_name(use->op), "tosa.", 5);
  *out_value = (in_tosa ? dequantize_in_tosa : dequantize_in_linalg)(&builder, &stored, mlirValueGetType(use->value));
  return QF_OK;
}

// A view's other users keep the float weight, so it is copied.
static MlirValue copy_view(MlirOperation view, MlirValue source) {
  MlirOperation copy = mlirOperationClone(view);
  mlirBlockInsertOwnedOperationAfter(mlirOperationGetBlock(view), view, copy);
  mlirOperationSetOperand(copy, 0, source);
  return qf_result(copy, 0);
}

// What takes the place of `value`, which is the use's constant or a view of it.
static QfStatus replacement_for(QfPassRun *run, const QfWeightPlan *plan, Rewrite *rewrite, const QfWeightUse *use,
                                MlirValue value, MlirValue *out_value) {
  uint64_t key = QF_KEY(value) * 32 + (uint64_t)(use->form.axis + 1);
  out_value->ptr = qf_map_get(&rewrite->replacements, key);
  if (out_value->ptr) return QF_OK;
  MlirOperation op = qf_producer(value);
  if (mlirValueEqual(value, use->value)) {
    QF_TRY(dequantize(run, plan, use, out_value));
  } else {
    QF_TRY(replacement_for(run, plan, rewrite, use, qf_operand(op, 0), out_value));
    *out_value = copy_view(op, *out_value);
  }
  qf_map_put(&run->arena, &rewrite->replacements, key, out_value->ptr);
  if (qf_map_add(&run->arena, &rewrite->seen, QF_KEY(op))) QF_PUSH(&run->arena, &rewrite->replaced, op);
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  const Options *given = run->options;
  QfRecipe recipe = {.fallback = {QF_SCHEME_WEIGHT_INT8, !given->per_channel, .min_elements = given->min_elements}};
  QfWeightPlan plan = {.policy = &qf_upstream_policy, .recipe = &recipe};
  QF_TRY(qf_plan_weights(run, &plan));
  Rewrite rewrite = {0};
  QF_EACH (use, &plan.uses) {
    if (use->verdict != QF_USE_QUANTIZED) continue;
    MlirValue weight;
    QF_TRY(replacement_for(run, &plan, &rewrite, use, qf_operand(use->op, use->operand), &weight));
    mlirOperationSetOperand(use->op, use->operand, weight);
  }
  for (size_t i = rewrite.replaced.count; i-- > 0;) qf_erase_if_unused(rewrite.replaced.items[i]);
  return QF_OK;
}

const QfPass qf_quantize_weights = {
    .name = "qf-quantize-weights",
    .summary = "Store the constant weights of linalg and TOSA ops as int8",
    .description =
        "For the float32 weights, dense or `dense_resource`, of matmuls and convolutions, also behind transposes, "
        "reshapes and broadcasts. Each becomes symmetric int8 with a scale for each output channel, and is dequantized "
        "by a `linalg.generic`, or for a TOSA op by `tosa.cast` and `tosa.mul`. No unregistered op is read or made. "
        "[Lowering](lowering.md#weights-of-linalg-and-tosa) shows it with IREE.",
    .options = options,
    .options_size = sizeof(Options),
    .dialects = {mlirGetDialectHandle__arith__, mlirGetDialectHandle__tensor__},
    .nests = true,
    .run = run,
};
