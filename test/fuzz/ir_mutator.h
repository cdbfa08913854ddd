// Spoils the unregistered ops of a module in ways that MLIR's verifier cannot see.
#ifndef QF_TEST_FUZZ_IR_MUTATOR_H
#define QF_TEST_FUZZ_IR_MUTATOR_H

#include <stdlib.h>
#include <string.h>

#include "constants/constant.h"
#include "ir/bridge.h"
#include "ops/table.h"

typedef struct {
  MlirContext context;
  unsigned state;
  QfOps ops;  // All that the module has.
} Mutator;

static size_t below(Mutator *m, size_t count) { return count ? (size_t)rand_r(&m->state) % count : 0; }
#define PICK(m, array) (array)[below(m, QF_COUNT(array))]

static MlirType parse_type(Mutator *m, const char *text) { return mlirTypeParseGet(m->context, qf_ref(text)); }

static MlirType spoil_type(Mutator *m, MlirType type) {
  static const char *const others[] = {"none",
                                       "f32",
                                       "index",
                                       "tensor<*xf32>",
                                       "tensor<f32>",
                                       "vector<2xf32>",
                                       "memref<2xf32>",
                                       "tensor<2x!tf_type.string>",
                                       "tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x2xf32>"};
  static const char *const elements[] = {"f32",
                                         "f16",
                                         "bf16",
                                         "f64",
                                         "i1",
                                         "i4",
                                         "i8",
                                         "ui8",
                                         "i32",
                                         "i64",
                                         "i128",
                                         "index",
                                         "complex<f32>",
                                         "!quant.uniform<i8:f32, 0.5:-3>",
                                         "!quant.uniform<u8:f32, 1.0e-30:255>",
                                         "!quant.uniform<i16:f32, 1.0e30>",
                                         "!quant.uniform<i32:f32, 0.25>",
                                         "!quant.uniform<i4:f32, 1.0>",
                                         "!quant.uniform<i3:f16, 1.0:1000>",
                                         "!quant.uniform<i8:f32:0, {1.0, 2.0}>",
                                         "!quant.uniform<i8:f32:3, {1.0}>",
                                         "!quant.any<i8:f32>",
                                         "!quant.calibrated<f32<-1.0:1.0>>"};
  static const int64_t sizes[] = {-1, 0, 1, 2, 3, 32, INT32_MAX, INT64_C(1) << 40};
  QfTensorType tensor = qf_tensor_type(type);
  size_t kind = below(m, 8);
  if (!tensor.element.ptr || !kind) return parse_type(m, PICK(m, others));
  if (kind <= 3) return qf_with_element(type, parse_type(m, PICK(m, elements)));
  if (kind == 4) tensor.rank = (int)below(m, 7) - 1;
  if (tensor.rank > 0) tensor.shape[below(m, (size_t)tensor.rank)] = PICK(m, sizes);
  return qf_tensor_type_get(tensor.rank, tensor.shape, tensor.element);
}

// A small constant of the type if there can be one, or else the result of an unknown op.
static MlirValue new_value(Mutator *m, MlirOperation before, MlirType type) {
  static const uint8_t fills[] = {0x00, 0x01, 0x3F, 0x7F, 0x80, 0xFF};
  QfBuilder builder = qf_builder_before(before);
  QfTensorType tensor = qf_tensor_type(type);
  bool is_plain = tensor.kind != QF_ELEMENT_OTHER &&
                  (tensor.bits == 8 || tensor.bits == 16 || tensor.bits == 32 || tensor.bits == 64);
  if (!is_plain || tensor.count < 1 || tensor.count > 64 || !below(m, 4))
    return qf_build_value(&builder, (QfOpSpec){"test.source", .results = QF_TYPES(type)});
  uint8_t data[64 * 8] = {0};
  size_t width = (size_t)tensor.bits / 8;
  for (size_t i = 0; i < (size_t)tensor.count; i++) memset(data + i * width, PICK(m, fills), below(m, 2) ? width : 1);
  MlirType stored = qf_with_element(type, qf_storage_type(tensor.element));
  return qf_build_constant(&builder, type, qf_elements_copy(stored, data, (size_t)tensor.count * width, "fuzz"));
}

static void spoil_attribute(Mutator *m, MlirOperation op) {
  static const char *const values[] = {"0 : i32",
                                       "-1 : i32",
                                       "1 : i32",
                                       "3 : i32",
                                       "2147483647 : i32",
                                       "-9223372036854775808",
                                       "true",
                                       "unit",
                                       "\"\"",
                                       "\"SAME\"",
                                       "\"RELU6\"",
                                       "\"main\"",
                                       "0x7FC00000 : f32",
                                       "-1.0 : f32",
                                       "[]",
                                       "[{}]",
                                       "[{index = 0 : i32}]",
                                       "{}",
                                       "f32",
                                       "tensor<0xf32>",
                                       "@main",
                                       "@absent",
                                       "dense<0.0> : tensor<2xf32>",
                                       "dense<[1.0, -1.0]> : tensor<2xf32>",
                                       "dense<0x7F800000> : tensor<2xf32>",
                                       "dense<1> : tensor<2xi8>",
                                       "dense<1.0> : tensor<2x1xf16>",
                                       "dense<\"a\"> : tensor<2x!tf_type.string>",
                                       "dense_resource<__elided__> : tensor<2x2xf32>"};
  static const char *const names[] = {"qf.fold",       "qf.variable",     "qf.int64",   "qf.integer",
                                      "qf.block_size", "qf.block_scales", "qf.tensors", "axis"};
  qf_move_attrs_to_properties(op);
  MlirAttribute own = qf_bridge_properties(op);
  size_t count = own.ptr && mlirAttributeIsADictionary(own) ? (size_t)mlirDictionaryAttrGetNumElements(own) : 0;
  const char *name = PICK(m, names);
  if (count && below(m, 4))
    name = mlirIdentifierStr(mlirDictionaryAttrGetElement(own, (intptr_t)below(m, count)).name).data;
  qf_set_attr(op, name, below(m, 5) ? mlirAttributeParseGet(m->context, qf_ref(PICK(m, values))) : (MlirAttribute){0});
}

static void spoil_operands(Mutator *m, MlirOperation op) {
  MlirValue operands[64];
  size_t count = QF_MIN((size_t)mlirOperationGetNumOperands(op), QF_COUNT(operands) - 1), at = below(m, count);
  for (size_t i = 0; i < count; i++) operands[i] = mlirOperationGetOperand(op, (intptr_t)i);
  size_t kind = count ? below(m, 6) : 0;
  if (kind == 0) operands[count++] = new_value(m, op, parse_type(m, "tensor<2xf32>"));
  if (kind == 1) count = at;
  if (kind == 2) operands[at] = operands[below(m, count)];
  if (kind == 3) operands[at] = new_value(m, op, mlirValueGetType(operands[at]));
  if (kind >= 4) operands[at] = new_value(m, op, spoil_type(m, mlirValueGetType(operands[at])));
  mlirOperationSetOperands(op, (intptr_t)count, operands);
}

// Puts another op, or the same with another number of results, in the op's place.
static void rebuild(Mutator *m, MlirOperation op) {
  const char *names[] = {qf_op_name(op), qf_op_rows[below(m, qf_op_row_count)].name,
                         qf_op_name(m->ops.items[below(m, m->ops.count)])};
  QfOpSpec spec = {PICK(m, names), .regions = !below(m, 16)};
  if (strncmp(spec.name, "tfl.", 4) != 0) spec.name = names[0];
  MlirValue operands[64];
  MlirType results[4] = {0};
  size_t had = (size_t)mlirOperationGetNumResults(op);
  spec.operands.items = operands;
  spec.operands.count = QF_MIN((size_t)mlirOperationGetNumOperands(op), QF_COUNT(operands));
  spec.results.items = results;
  spec.results.count = below(m, 3) ? QF_MIN(had, QF_COUNT(results)) : below(m, QF_COUNT(results));
  for (size_t i = 0; i < spec.operands.count; i++) operands[i] = mlirOperationGetOperand(op, (intptr_t)i);
  for (size_t i = 0; i < spec.results.count; i++)
    results[i] = i < had ? mlirValueGetType(qf_result(op, (intptr_t)i)) : parse_type(m, "tensor<2xf32>");
  QfBuilder builder = qf_builder_before(op);
  MlirOperation built = qf_build(&builder, spec);
  qf_move_attrs_to_properties(op);
  qf_bridge_set_properties(built, qf_bridge_properties(op));
  for (intptr_t i = 0; i < (intptr_t)had; i++) {
    MlirValue old = qf_result(op, i), replacement = qf_result(built, i);
    mlirValueReplaceAllUsesOfWith(old, replacement.ptr ? replacement : new_value(m, op, mlirValueGetType(old)));
  }
  mlirOperationDestroy(op);
}

// One change. The module may then fail to verify.
static void mutate(Mutator *m) {
  MlirOperation op = {0};
  for (int tries = 0; tries < 32 && m->ops.count && !op.ptr; tries++) {
    op = m->ops.items[below(m, m->ops.count)];
    if (!mlirTypeIDIsNull(mlirOperationGetTypeID(op))) op.ptr = NULL;
  }
  if (!op.ptr) return;
  MlirOperation function = qf_function_of(op);
  MlirValue result = qf_result(op, 0);
  size_t kind = below(m, 8);
  if (kind < 3) spoil_operands(m, op);
  if (kind == 3 || kind == 4) spoil_attribute(m, op);
  if ((kind == 5 || kind == 6) && result.ptr) mlirValueSetType(result, spoil_type(m, mlirValueGetType(result)));
  if (kind == 7) rebuild(m, op);
  qf_function_update_type(function);
}

#endif
