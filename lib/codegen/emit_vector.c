// Builds the ops of `vector`.
#include "codegen/emit_vector.h"

MlirType qf_vector_type(MlirType element, int lanes) { return mlirVectorTypeGet(1, (int64_t[]){lanes}, element); }

MlirType qf_lanes_type(MlirType element, int lanes) { return lanes > 1 ? qf_vector_type(element, lanes) : element; }

static bool is_vector(MlirValue value) { return mlirTypeIsAVector(mlirValueGetType(value)); }

int qf_lanes_of(MlirValue value) {
  return is_vector(value) ? (int)mlirShapedTypeGetDimSize(mlirValueGetType(value), 0) : 1;
}

MlirType qf_lane_type(MlirValue value) {
  return is_vector(value) ? mlirShapedTypeGetElementType(mlirValueGetType(value)) : mlirValueGetType(value);
}

static int lane_bits(MlirValue value) { return (int)mlirIntegerTypeGetWidth(qf_lane_type(value)); }

MlirValue qf_spread(const QfBuilder *b, MlirValue value, int lanes) {
  if (lanes == 1 || is_vector(value)) return value;
  MlirType type = qf_vector_type(mlirValueGetType(value), lanes);
  if (qf_op_is(qf_producer(value), "arith.constant"))
    return qf_constant(b, mlirDenseElementsAttrSplatGet(type, qf_attr(qf_producer(value), "value")));
  return qf_emit(b, "vector.broadcast", &value, 1, type);
}

MlirValue qf_lanes_by(const QfBuilder *b, const char *name, MlirValue left, int64_t right) {
  MlirAttribute number = mlirIntegerAttrGet(qf_lane_type(left), right);
  if (is_vector(left)) number = mlirDenseElementsAttrSplatGet(mlirValueGetType(left), number);
  return qf_arith(b, name, left, qf_constant(b, number));
}

MlirValue qf_lanes_resize(const QfBuilder *b, MlirValue value, bool is_signed, int bits) {
  if (!is_vector(value)) return qf_resize(b, value, is_signed, bits);
  if (bits == lane_bits(value)) return value;
  const char *extend = is_signed ? "extsi" : "extui";
  return qf_convert(b, bits < lane_bits(value) ? "trunci" : extend, value,
                    qf_vector_type(qf_integer_type(b, bits), qf_lanes_of(value)));
}

MlirValue qf_recut(const QfBuilder *b, MlirValue vector, int bits) {
  if (bits == lane_bits(vector)) return vector;
  return qf_emit(b, "vector.bitcast", &vector, 1,
                 qf_vector_type(qf_integer_type(b, bits), qf_lanes_of(vector) * lane_bits(vector) / bits));
}

MlirValue qf_shuffle(const QfBuilder *b, MlirValue first, MlirValue second, const int64_t *mask, int lanes) {
  MlirValue result =
      qf_emit(b, "vector.shuffle", (MlirValue[]){first, second}, 2, qf_vector_type(qf_lane_type(first), lanes));
  qf_set_attr(qf_producer(result), "mask", mlirDenseI64ArrayGet(b->context, lanes, mask));
  return result;
}

MlirValue qf_take_lanes(const QfBuilder *b, MlirValue vector, int start, int step, int lanes) {
  if (!is_vector(vector) || (!start && step == 1 && lanes == qf_lanes_of(vector))) return vector;
  int64_t mask[QF_MAX_LANES];
  for (int i = 0; i < lanes; i++) mask[i] = start + i * step < qf_lanes_of(vector) ? start + i * step : QF_ANY_LANE;
  return qf_shuffle(b, vector, vector, mask, lanes);
}

MlirValue qf_join_lanes(const QfBuilder *b, MlirValue *vectors, int count) {
  int64_t mask[QF_MAX_LANES];
  for (int i = 0; i < QF_MAX_LANES; i++) mask[i] = i;
  for (; count > 1; count /= 2)
    for (int i = 0; i < count; i += 2)
      vectors[i / 2] = qf_shuffle(b, vectors[i], vectors[i + 1], mask, 2 * qf_lanes_of(vectors[i]));
  return vectors[0];
}

MlirValue qf_lane(const QfBuilder *b, MlirValue value, int lane) {
  if (!is_vector(value)) return value;
  MlirValue result = qf_emit(b, "vector.extract", &value, 1, qf_lane_type(value));
  qf_set_attr(qf_producer(result), "static_position", mlirDenseI64ArrayGet(b->context, 1, (int64_t[]){lane}));
  return result;
}
