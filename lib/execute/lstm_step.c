// Time steps of a fused LSTM in plain ops, whose gates and cell are then tensors that can be observed.
#include "execute/lstm_step.h"

#include <string.h>

#include "constants/constant.h"
#include "ops/table.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE };
// Operands. Those of a gate are the first of four, in the order above.
enum {
  INPUT_WEIGHTS = 1,
  RECURRENT_WEIGHTS = 5,
  BIAS = 12,
  PROJECTION = 16,
  PROJECTION_BIAS,
  OUTPUT_STATE,
  CELL_STATE,
  NORM
};
static const int peepholes[] = {[INPUT_GATE] = 9, [FORGET_GATE] = 10, [CELL_GATE] = -1, [OUTPUT_GATE] = 11};

// Each invocation costs far more than a small LSTM's step, so it does up to this many.
enum { MAX_SPAN = 32 };

static const float norm_epsilon = 1e-8f;

static const struct {
  const char *name, *op;
} activations[] = {
    {"NONE", ""},
    {"TANH", "tfl.tanh"},
    {"RELU", "tfl.relu"},
    {"RELU6", "tfl.relu6"},
    {"RELU_N1_TO_1", "tfl.relu_n1_to_1"},
};

// "" for none; NULL if it is unknown.
static const char *activation_op(MlirOperation op) {
  const char *name = qf_as_string(qf_attr(op, "fused_activation_function"), "NONE");
  for (size_t i = 0; i < QF_COUNT(activations); i++) {
    if (!strcmp(name, activations[i].name)) return activations[i].op;
  }
  return NULL;
}

bool qf_lstm_is_parameter(size_t operand) { return operand && operand != OUTPUT_STATE && operand != CELL_STATE; }

static bool has_gate(MlirOperation op, int gate) {
  return qf_operand(op, INPUT_WEIGHTS + gate).ptr && qf_operand(op, RECURRENT_WEIGHTS + gate).ptr &&
         qf_operand(op, BIAS + gate).ptr;
}

bool qf_lstm_describe(MlirOperation op, QfScan *out_scan) {
  const QfOpRow *row = qf_op_row(op);
  if (!row || !qf_has_role(row, QF_ROLE_CELL_STATE)) return false;
  for (int i = 0; i < QF_LSTM_OPERANDS; i++) {
    if (qf_operand(op, i).ptr && !qf_is_f32(qf_operand(op, i))) return false;
  }
  if (!has_gate(op, FORGET_GATE) || !has_gate(op, CELL_GATE) || !has_gate(op, OUTPUT_GATE) || !activation_op(op))
    return false;
  QfTensorType input = qf_type_of(qf_operand(op, 0)), weights = qf_type_of(qf_operand(op, INPUT_WEIGHTS + OUTPUT_GATE));
  QfTensorType projection = qf_type_of(qf_operand(op, PROJECTION));
  if (input.rank < 2 || input.rank > 3 || weights.rank != 2 || weights.count <= 0) return false;
  out_scan->time_major = !(row->traits & QF_SEQUENCE) || qf_as_bool(qf_attr(op, "time_major"), false);
  int64_t time = input.rank == 3 ? input.shape[!out_scan->time_major] : 1;
  out_scan->span = time > 0 ? QF_MIN(time, MAX_SPAN) : 1;
  while (time % out_scan->span) out_scan->span--;
  out_scan->widths[0] = projection.rank == 2 ? projection.shape[0] : weights.shape[0];
  out_scan->widths[1] = weights.shape[0];
  return out_scan->widths[0] > 0;
}

bool qf_probe_has_part(MlirValue value, QfPart part) {
  MlirOperation op = qf_producer(value);
  QfScan scan;
  return part == QF_PART_TENSOR || (part <= QF_PART_CELL && qf_lstm_describe(op, &scan) &&
                                    (part != QF_PART_INPUT_GATE || has_gate(op, INPUT_GATE)));
}

static MlirType rows_of(const QfBuilder *b, int64_t width) {
  return qf_tensor_type_get(2, (const int64_t[]){-1, width}, mlirF32TypeGet(b->context));
}

static MlirValue scalar(const QfBuilder *b, MlirType element, const void *four_bytes) {
  MlirType type = qf_tensor_type_get(1, (const int64_t[]){1}, element);
  return qf_build_constant(b, type, qf_elements_copy(type, four_bytes, 4, "scalar"));
}

static MlirValue number(const QfBuilder *b, float value) { return scalar(b, mlirF32TypeGet(b->context), &value); }

static MlirValue unary(const QfBuilder *b, const char *name, MlirValue x) {
  return *name ? qf_build_value(
                     b, (QfOpSpec){.name = name, .operands = QF_VALUES(x), .results = QF_TYPES(mlirValueGetType(x))})
               : x;
}

// The result has the type of `x`.
static MlirValue binary(const QfBuilder *b, const char *name, MlirValue x, MlirValue y) {
  return qf_build_value(
      b, (QfOpSpec){.name = name, .operands = QF_VALUES(x, y), .results = QF_TYPES(mlirValueGetType(x))});
}

static MlirValue add(const QfBuilder *b, MlirValue x, MlirValue y) { return y.ptr ? binary(b, "tfl.add", x, y) : x; }
static MlirValue mul(const QfBuilder *b, MlirValue x, MlirValue y) { return binary(b, "tfl.mul", x, y); }
static MlirValue sub(const QfBuilder *b, MlirValue x, MlirValue y) { return binary(b, "tfl.sub", x, y); }

// A vector of weights is a diagonal matrix.
static MlirValue transform(const QfBuilder *b, MlirValue x, MlirValue weights) {
  QfTensorType type = qf_type_of(weights);
  if (type.rank != 2) return mul(b, x, weights);
  return qf_build_value(b, (QfOpSpec){.name = "tfl.fully_connected",
                                      .operands = QF_VALUES(x, weights, qf_build_no_value(b)),
                                      .results = QF_TYPES(rows_of(b, type.shape[0]))});
}

static MlirValue row_means(const QfBuilder *b, MlirValue x) {
  MlirValue axis = scalar(b, mlirIntegerTypeGet(b->context, 32), &(int32_t){1});
  return qf_build_value(b,
                        (QfOpSpec){.name = "tfl.mean",
                                   .operands = QF_VALUES(x, axis),
                                   .results = QF_TYPES(rows_of(b, 1)),
                                   .attributes = QF_ATTRS(qf_named("keep_dims", mlirBoolAttrGet(b->context, true)))});
}

static MlirValue normalize(const QfBuilder *b, MlirValue x) {
  MlirValue centred = sub(b, x, row_means(b, x));
  return mul(b, centred,
             unary(b, "tfl.rsqrt", add(b, row_means(b, mul(b, centred, centred)), number(b, norm_epsilon))));
}

static MlirValue clip(const QfBuilder *b, MlirValue x, MlirAttribute limit_attribute) {
  float limit = (float)qf_as_float(limit_attribute, 0);
  return limit > 0 ? binary(b, "tfl.maximum", binary(b, "tfl.minimum", x, number(b, limit)), number(b, -limit)) : x;
}

static MlirValue build_gate(const QfBuilder *b, const QfLstmStep *step, int gate, const char *activation,
                            MlirValue *parts) {
  const MlirValue *operands = step->operands;
  MlirValue norm = operands[NORM + gate], bias = operands[BIAS + gate];
  MlirValue sum = transform(b, step->input, operands[INPUT_WEIGHTS + gate]);
  sum = add(b, sum, transform(b, step->output_state, operands[RECURRENT_WEIGHTS + gate]));
  if (peepholes[gate] >= 0 && operands[peepholes[gate]].ptr)
    sum = add(b, sum, mul(b, step->cell_state, operands[peepholes[gate]]));
  if (!norm.ptr) sum = add(b, sum, bias);
  parts[QF_PART_INPUT_GATE + gate] = sum;
  return unary(b, activation, norm.ptr ? add(b, mul(b, normalize(b, sum), norm), bias) : sum);
}

// The step's input has no time axis here.
static void build_step(const QfBuilder *b, MlirOperation op, QfLstmStep *step, MlirValue out_parts[QF_PART_COUNT]) {
  const char *activation = activation_op(op), *logistic = "tfl.logistic";
  MlirValue forget = build_gate(b, step, FORGET_GATE, logistic, out_parts);
  MlirValue update = build_gate(b, step, CELL_GATE, activation, out_parts);
  // Without an input gate, what is forgotten is let in.
  MlirValue admitted = has_gate(op, INPUT_GATE) ? mul(b, update, build_gate(b, step, INPUT_GATE, logistic, out_parts))
                                                : sub(b, update, mul(b, update, forget));
  step->cell_state = clip(b, add(b, mul(b, step->cell_state, forget), admitted), qf_attr(op, "cell_clip"));
  MlirValue hidden =
      mul(b, build_gate(b, step, OUTPUT_GATE, logistic, out_parts), unary(b, activation, step->cell_state));
  step->output_state = hidden;
  if (step->operands[PROJECTION].ptr) {
    MlirValue projected = add(b, transform(b, hidden, step->operands[PROJECTION]), step->operands[PROJECTION_BIAS]);
    step->output_state = clip(b, projected, qf_attr(op, "proj_clip"));
  }
  out_parts[QF_PART_HIDDEN] = hidden;
  out_parts[QF_PART_CELL] = step->cell_state;
}

static MlirNamedAttribute time_axis(const QfBuilder *b) { return qf_named("axis", qf_int_attr(b->context, 32, 0)); }

static MlirValue stack(const QfBuilder *b, const MlirValue *values, int64_t count) {
  QfTensorType type = qf_type_of(values[0]);
  return qf_build_value(
      b,
      (QfOpSpec){.name = "tfl.pack",
                 .operands = {values, (size_t)count},
                 .results = QF_TYPES(qf_tensor_type_get(3, (const int64_t[]){count, -1, type.shape[1]}, type.element)),
                 .attributes = QF_ATTRS(time_axis(b), qf_named("values_count", qf_int_attr(b->context, 32, count)))});
}

void qf_lstm_build_steps(const QfBuilder *b, MlirOperation op, QfLstmStep *steps, MlirValue out_parts[QF_PART_COUNT]) {
  QfTensorType input = qf_type_of(steps->input);
  int64_t span = input.shape[0];
  MlirType types[MAX_SPAN];
  for (int64_t t = 0; t < span; t++) types[t] = rows_of(b, input.shape[2]);
  MlirOperation inputs =
      qf_build(b, (QfOpSpec){.name = "tfl.unpack",
                             .operands = QF_VALUES(steps->input),
                             .results = {types, (size_t)span},
                             .attributes = QF_ATTRS(time_axis(b), qf_named("num", qf_int_attr(b->context, 32, span)))});
  MlirValue histories[QF_PART_COUNT][MAX_SPAN] = {0};
  for (int64_t t = 0; t < span; t++) {
    MlirValue parts[QF_PART_COUNT] = {0};
    steps->input = qf_result(inputs, t);
    build_step(b, op, steps, parts);
    for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++) histories[part][t] = parts[part];
  }
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++) {
    if (histories[part][0].ptr) out_parts[part] = stack(b, histories[part], span);
  }
}
