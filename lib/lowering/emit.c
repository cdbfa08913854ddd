// Builds the scalar ops of `arith`.
#include "lowering/emit.h"

#include <stdio.h>

MlirValue qf_emit(const QfBuilder *b, const char *name, const MlirValue *operands, int count, MlirType result) {
  return qf_build_value(b,
                        (QfOpSpec){.name = name, .operands = {operands, (size_t)count}, .results = QF_TYPES(result)});
}

QfBuilder qf_body_begin(const QfBuilder *b) { return qf_builder_at_end(mlirBlockCreate(0, NULL, NULL), b->location); }

MlirValue qf_body_end(const QfBuilder *body, const char *terminator, MlirValue element, MlirValue result) {
  qf_build(body, (QfOpSpec){.name = terminator, .operands = QF_VALUES(element)});
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(qf_producer(result), 0), body->block);
  return result;
}

static MlirValue emit_arith(const QfBuilder *b, const char *name, const MlirValue *operands, int count,
                            MlirType result) {
  char full_name[32];
  snprintf(full_name, sizeof full_name, "arith.%s", name);
  return qf_emit(b, full_name, operands, count, result);
}

MlirType qf_integer_type(const QfBuilder *b, int bits) { return mlirIntegerTypeGet(b->context, (unsigned)bits); }

int qf_integer_bits(MlirValue value) { return (int)mlirIntegerTypeGetWidth(mlirValueGetType(value)); }

MlirValue qf_constant(const QfBuilder *b, MlirAttribute value) {
  return qf_build_value(b, (QfOpSpec){.name = "arith.constant",
                                      .results = QF_TYPES(mlirAttributeGetType(value)),
                                      .attributes = QF_ATTRS(qf_named("value", value))});
}

MlirValue qf_int(const QfBuilder *b, MlirType type, int64_t value) {
  return qf_constant(b, mlirIntegerAttrGet(type, value));
}

MlirValue qf_index(const QfBuilder *b, int64_t value) { return qf_int(b, mlirIndexTypeGet(b->context), value); }

MlirValue qf_float(const QfBuilder *b, MlirType type, double value) {
  return qf_constant(b, mlirFloatAttrDoubleGet(b->context, type, value));
}

MlirValue qf_number(const QfBuilder *b, MlirType type, double value) {
  if (mlirTypeIsAFloat(type)) return qf_float(b, type, value);
  return qf_int(b, type, value < 0x1p63 ? (int64_t)value : INT64_MAX);
}

MlirValue qf_arith(const QfBuilder *b, const char *name, MlirValue left, MlirValue right) {
  return emit_arith(b, name, (MlirValue[]){left, right}, 2, mlirValueGetType(left));
}

MlirValue qf_arith_by(const QfBuilder *b, const char *name, MlirValue left, int64_t right) {
  return qf_arith(b, name, left, qf_int(b, mlirValueGetType(left), right));
}

MlirValue qf_convert(const QfBuilder *b, const char *name, MlirValue value, MlirType type) {
  return emit_arith(b, name, &value, 1, type);
}

MlirValue qf_offset(const QfBuilder *b, MlirValue value, int64_t offset) {
  return offset ? qf_arith_by(b, "addi", value, offset) : value;
}

MlirValue qf_resize(const QfBuilder *b, MlirValue value, bool is_signed, int bits) {
  if (bits == qf_integer_bits(value)) return value;
  const char *extend = is_signed ? "extsi" : "extui";
  return qf_convert(b, bits < qf_integer_bits(value) ? "trunci" : extend, value, qf_integer_type(b, bits));
}

MlirValue qf_clamp(const QfBuilder *b, MlirValue value, int64_t min, int64_t max) {
  return qf_arith_by(b, "minsi", qf_arith_by(b, "maxsi", value, min), max);
}

MlirValue qf_is(const QfBuilder *b, MlirValue left, QfPredicate predicate, MlirValue right) {
  static const struct {
    int of_integers, of_floats;
  } predicates[] = {
      [QF_IS_EQUAL] = {0, 1},     // eq, oeq
      [QF_IS_LESS] = {2, 4},      // slt, olt
      [QF_IS_GREATER] = {4, 2},   // sgt, ogt
      [QF_IS_AT_LEAST] = {5, 3},  // sge, oge
  };
  bool floats = mlirTypeIsAFloat(mlirValueGetType(left));
  int code = floats ? predicates[predicate].of_floats : predicates[predicate].of_integers;
  MlirValue result = emit_arith(b, floats ? "cmpf" : "cmpi", (MlirValue[]){left, right}, 2, qf_integer_type(b, 1));
  qf_set_attr(qf_producer(result), "predicate", qf_int_attr(b->context, 64, code));
  return result;
}

MlirValue qf_is_negative(const QfBuilder *b, MlirValue number) {
  return qf_is(b, number, QF_IS_LESS, qf_number(b, mlirValueGetType(number), 0));
}

MlirValue qf_select(const QfBuilder *b, MlirValue condition, MlirValue then, MlirValue otherwise) {
  return emit_arith(b, "select", (MlirValue[]){condition, then, otherwise}, 3, mlirValueGetType(then));
}
