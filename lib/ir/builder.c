// Building ops in one call.
#include "ir/builder.h"

#include <stdlib.h>

#include "ir/types.h"

QfBuilder qf_builder_before(MlirOperation op) {
  return (QfBuilder){mlirOperationGetContext(op), mlirOperationGetLocation(op), mlirOperationGetBlock(op), op};
}

QfBuilder qf_builder_after(MlirOperation op) {
  QfBuilder builder = qf_builder_before(op);
  builder.before = qf_next_op(op);
  return builder;
}

QfBuilder qf_builder_after_value(MlirValue value) {
  if (qf_producer(value).ptr) return qf_builder_after(qf_producer(value));
  QfBuilder builder = qf_builder_at_end(mlirBlockArgumentGetOwner(value), mlirValueGetLocation(value));
  builder.before = qf_first_op(builder.block);
  return builder;
}

QfBuilder qf_builder_at_end(MlirBlock block, MlirLocation location) {
  return (QfBuilder){.context = mlirLocationGetContext(location), .location = location, .block = block};
}

MlirOperation qf_build(const QfBuilder *builder, QfOpSpec spec) {
  MlirOperationState state = mlirOperationStateGet(qf_ref(spec.name), builder->location);
  if (spec.operands.count) mlirOperationStateAddOperands(&state, (intptr_t)spec.operands.count, spec.operands.items);
  if (spec.results.count) mlirOperationStateAddResults(&state, (intptr_t)spec.results.count, spec.results.items);
  for (size_t i = 0; i < spec.regions; i++)
    mlirOperationStateAddOwnedRegions(&state, 1, (MlirRegion[]){mlirRegionCreate()});
  MlirOperation op = mlirOperationCreate(&state);
  QF_EACH (named, &spec.attributes) qf_set_attr(op, mlirIdentifierStr(named->name).data, named->attribute);
  mlirBlockInsertOwnedOperationBefore(builder->block, builder->before, op);
  return op;
}

MlirValue qf_build_value(const QfBuilder *builder, QfOpSpec spec) { return qf_result(qf_build(builder, spec), 0); }

MlirBlock qf_add_block(MlirOperation op, intptr_t region, const MlirType *arguments, size_t count) {
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  for (size_t i = 0; i < count; i++) mlirBlockAddArgument(block, arguments[i], mlirOperationGetLocation(op));
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(op, region), block);
  return block;
}

MlirValue qf_build_quantize(const QfBuilder *builder, MlirValue value, MlirType element) {
  MlirType type = qf_with_element(mlirValueGetType(value), element);
  MlirNamedAttribute qtype = qf_named("qtype", mlirTypeAttrGet(type));
  return qf_build_value(builder, (QfOpSpec){.name = "tfl.quantize",
                                            .operands = QF_VALUES(value),
                                            .results = QF_TYPES(type),
                                            .attributes = QF_ATTRS(qtype)});
}

MlirValue qf_build_dequantize(const QfBuilder *builder, MlirValue value) {
  MlirType type = qf_with_element(mlirValueGetType(value), mlirF32TypeGet(builder->context));
  return qf_build_value(builder,
                        (QfOpSpec){.name = "tfl.dequantize", .operands = QF_VALUES(value), .results = QF_TYPES(type)});
}

MlirValue qf_build_no_value(const QfBuilder *builder) {
  MlirOperation op =
      qf_build(builder, (QfOpSpec){.name = "tfl.no_value", .results = QF_TYPES(mlirNoneTypeGet(builder->context))});
  qf_mark(op, "value");
  return qf_result(op, 0);
}
