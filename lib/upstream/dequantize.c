// Turns an int8 weight back into floats before its op, which then stays as it is.
#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <string.h>

#include "upstream/forms.h"

static MlirValue constant(const QfBuilder *b, const char *op, const char *name, MlirAttribute elements) {
  MlirType type = mlirAttributeGetType(elements);
  return qf_build_value(b, (QfOpSpec){op, .results = QF_TYPES(type), .attributes = QF_ATTRS(qf_named(name, elements))});
}

static MlirValue dequantize_in_tosa(const QfBuilder *b, const QfInt8Weight *weight, MlirAttribute stored,
                                    MlirType type) {
  int64_t shape[QF_MAX_TENSOR_RANK], one = 1;
  for (int i = 0; i < weight->type.rank; i++) shape[i] = i == weight->axis ? weight->type.shape[i] : 1;
  MlirValue integers = constant(b, "tosa.const", "values", stored);
  MlirValue scales = constant(b, "tosa.const", "values", qf_int8_weight_scales(weight, weight->type.rank, shape));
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

static MlirValue dequantize_in_linalg(const QfBuilder *b, const QfInt8Weight *weight, MlirAttribute stored,
                                      MlirType type) {
  int rank = weight->type.rank;
  MlirType f32 = weight->type.element, i8 = mlirIntegerTypeGet(b->context, 8);
  MlirValue integers = constant(b, "arith.constant", "value", stored);
  MlirValue scales = constant(b, "arith.constant", "value",
                              qf_int8_weight_scales(weight, weight->axis >= 0, (int64_t[]){(int64_t)weight->count}));
  MlirValue empty = qf_build_value(b, (QfOpSpec){"tensor.empty", .results = QF_TYPES(type)});
  MlirAttribute iterators[QF_MAX_TENSOR_RANK];
  for (int i = 0; i < rank; i++)
    iterators[i] = mlirAttributeParseGet(b->context, qf_ref("#linalg.iterator_type<parallel>"));
  MlirNamedAttribute attributes[] = {
      qf_named("indexing_maps", indexing_maps(b->context, rank, weight->axis)),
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

MlirValue qf_build_dequantized_weight(const QfInt8Weight *weight, const QfWeightUse *use) {
  QfBuilder builder = qf_builder_after_value(use->value);
  MlirType type = mlirValueGetType(use->value);
  MlirAttribute stored = qf_elements_take(qf_with_element(type, mlirIntegerTypeGet(builder.context, 8)),
                                          weight->integers, (size_t)weight->type.count, weight->integers_name);
  bool in_tosa = !strncmp(qf_op_name(use->op), "tosa.", 5);
  return (in_tosa ? dequantize_in_tosa : dequantize_in_linalg)(&builder, weight, stored, type);
}
