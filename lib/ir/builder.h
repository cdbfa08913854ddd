// Building ops in one call.
#ifndef QF_IR_BUILDER_H
#define QF_IR_BUILDER_H

#include "ir/attributes.h"

// Where new ops go, and the location that they get. Ops come out in the order in which they are built.
typedef struct {
  MlirContext context;
  MlirLocation location;
  MlirBlock block;
  MlirOperation before;  // Null for the end of the block.
} QfBuilder;

QfBuilder qf_builder_before(MlirOperation op);
QfBuilder qf_builder_after(MlirOperation op);
// After the value's op, or at the start of its block for an argument.
QfBuilder qf_builder_after_value(MlirValue value);
QfBuilder qf_builder_at_end(MlirBlock block, MlirLocation location);

#define QF_SPAN_OF(Type) \
  struct {               \
    const Type *items;   \
    size_t count;        \
  }
#define QF_LIST_OF(Type, ...) {(const Type[]){__VA_ARGS__}, sizeof((const Type[]){__VA_ARGS__}) / sizeof(Type)}
#define QF_VALUES(...) QF_LIST_OF(MlirValue, __VA_ARGS__)
#define QF_TYPES(...) QF_LIST_OF(MlirType, __VA_ARGS__)
#define QF_ATTRS(...) QF_LIST_OF(MlirNamedAttribute, __VA_ARGS__)

typedef struct {
  const char *name;
  QF_SPAN_OF(MlirValue) operands;
  QF_SPAN_OF(MlirType) results;
  QF_SPAN_OF(MlirNamedAttribute) attributes;  // Placed as `qf_set_attr` does.
  size_t regions;                             // Each starts with no block.
} QfOpSpec;

// qf_build(b, (QfOpSpec){.name = "tfl.add", .operands = QF_VALUES(x, y), .results = QF_TYPES(type)})
MlirOperation qf_build(const QfBuilder *builder, QfOpSpec spec);
// The first result of `qf_build`.
MlirValue qf_build_value(const QfBuilder *builder, QfOpSpec spec);
// Adds a block with arguments of these types to a region of the op.
MlirBlock qf_add_block(MlirOperation op, intptr_t region, const MlirType *arguments, size_t count);

// `tfl.quantize` to a tensor of the value's shape and this element type.
MlirValue qf_build_quantize(const QfBuilder *builder, MlirValue value, MlirType element);
// `tfl.dequantize` to float32.
MlirValue qf_build_dequantize(const QfBuilder *builder, MlirValue value);
// `tfl.no_value`, the absent operand.
MlirValue qf_build_no_value(const QfBuilder *builder);

#endif
