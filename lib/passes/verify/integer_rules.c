// qf-verify's rules for ops with integer activations.
#include "constants/constant.h"
#include "constants/deferred.h"
#include "ir/attributes.h"
#include "passes/verify/verify.h"
#include "targets/hybrid.h"

typedef struct {
  QfPassRun *run;
  MlirOperation op;
  const QfOpRow *row;
  QfKernel kernel;
  QfAffine input;  // The activation that selects the kernel.
  bool is_unsigned;
} Checking;

// 0 bits unless the value has one scale.
static QfAffine affine_of(MlirValue value) {
  QfAffine affine = {0};
  if (qf_scale_of(value, &affine.scale, &affine.zero_point)) affine.bits = (unsigned)qf_type_of(value).bits;
  affine.scale = (float)affine.scale;
  return affine;
}

static void breach(const Checking *c, MlirValue value, const char *rule) {
  qf_breach(c->run, c->op, value, rule, NULL);
}

static void mismatch(const Checking *c, MlirValue value, const char *rule, QfAffine wanted) {
  QfAffine found = affine_of(value);
  qf_breach(c->run, c->op, value, rule,
            qf_arena_format(&c->run->arena, "scale %g and zero point %d, for %g and %d", found.scale,
                            (int)found.zero_point, wanted.scale, (int)wanted.zero_point));
}

static bool is_close(double a, double b, double tolerance) { return fabs(a - b) <= tolerance * fabs(b); }

static bool is_power_of_two(double scale) { return is_close(scale, exp2(round(log2(scale))), 1e-3); }

static bool agrees(QfAffine a, QfAffine b, double tolerance) {
  return a.bits == b.bits && a.zero_point == b.zero_point && is_close(a.scale, b.scale, tolerance);
}

static void check_activation(const Checking *c, MlirValue value) {
  QfTensorType type = qf_type_of(value);
  QfAffine affine = affine_of(value);
  if (type.kind == QF_ELEMENT_FLOAT) breach(c, value, "a kernel cannot mix float and integer activations");
  if (!type.quantized) return;
  if (!affine.bits) {
    breach(c, value, "the kernel reads only the first of this operand's scales");
    return;
  }
  // An int8 softmax may give unsigned 16-bit probabilities, which its kernel writes as they are.
  if (c->row->arithmetic == QF_EXPONENTIALS && c->input.bits == 8 && affine.bits == 16) return;
  if (affine.bits == 16 && affine.zero_point) breach(c, value, "int16 kernels need a zero point of 0");
  if (c->kernel.traits & QF_NO_ZERO_POINT && affine.zero_point) breach(c, value, "the kernel ignores the zero point");
  if (c->kernel.traits & QF_COARSE && affine.scale >= qf_scale_limits(c->kernel.target)->max_compared)
    qf_breach(c->run, c->op, value, "the kernel compares wrongly at so large a scale",
              qf_arena_format(&c->run->arena, "%g, and must be below %g", affine.scale,
                              qf_scale_limits(c->kernel.target)->max_compared));
  bool rescales = c->kernel.traits & QF_COARSE || (c->kernel.traits & QF_UINT8_RESCALES && c->is_unsigned);
  if (c->kernel.traits & QF_SAME_SCALE && !rescales && !agrees(affine, c->input, 1e-6))
    mismatch(c, value, "the kernel takes one scale and zero point for all its values", c->input);
}

// False if the operand is absent or is not quantized.
static bool operand_quant(const Checking *c, int operand, QfQuant *out_quant) {
  MlirValue value = qf_operand(c->op, operand);
  return value.ptr && qf_quant_of(&c->run->arena, mlirValueGetType(value), out_quant);
}

static void check_weights(const Checking *c, int operand, QfRole role) {
  MlirValue value = qf_operand(c->op, operand);
  QfQuant quant;
  if (!operand_quant(c, operand, &quant)) {
    if (qf_is_f32(value)) breach(c, value, "integer activations need integer weights");
    return;
  }
  if (role == QF_ROLE_WIDE_WEIGHTS && quant.bits != 16 && qf_has_role(c->row, QF_ROLE_CELL_STATE))
    breach(c, value, "the integer LSTM reads peepholes and layer norms as int16");
  if (role == QF_ROLE_WEIGHTS && quant.bits > 8 && !(c->kernel.traits & QF_ANY_WEIGHTS))
    breach(c, value, "the kernel reads these weights as int8");
  if (quant.count > 1 && !(c->row->traits & QF_FILTERS))
    breach(c, value, "the kernel reads only the first of this operand's scales");
  else if (quant.count > 1 && quant.axis != qf_channel_axis(c->row, c->op, operand))
    breach(c, value, "the kernel reads the weights' scales along another axis");
  const QfKernelCall call = {c->row, c->op, qf_integer_trait(c->input.bits), operand, qf_form_of(value)};
  const char *fault = qf_kernel_fault(c->kernel.target, &call, QF_WRONG);
  if (fault) breach(c, value, fault);
  // Of the kernels that sum products, only the fully connected one with one scale subtracts a zero point.
  bool subtracts = c->is_unsigned || !c->row->weights || (quant.count == 1 && c->kernel.traits & QF_ANY_WEIGHTS);
  for (size_t i = 0; i < quant.count && !subtracts; i++) {
    if (!quant.zero_points[i]) continue;
    breach(c, value, "weights need a zero point of 0");
    return;
  }
}

static unsigned stored_bits(const Checking *c, MlirValue value) {
  QfWeight weight;
  QfStatus status = qf_weight_of(&c->run->arena, value, &weight);
  qf_status_free(status);
  return status ? 0 : weight.bits;
}

static void check_bias_width(const Checking *c, MlirValue bias) {
  unsigned bits = stored_bits(c, bias);
  const char *option = qf_as_string(qf_attr(c->op, "qf.quantized_bias_type"), "");
  if (bits && c->input.bits == 8 && bits != 32) breach(c, bias, "int8 kernels read the bias as int32");
  if (bits && c->input.bits == 16 && bits != 64 && !qf_ref_is(qf_ref(option), "INT32"))
    breach(c, bias, "int16 kernels read the bias as int64 unless quantized_bias_type says otherwise");
}

static double hidden_scale(const Checking *c) {
  MlirAttribute type = qf_attr(c->op, qf_intermediate_names[QF_HIDDEN_INTERMEDIATE]);
  QfQuant quant;
  bool found =
      type.ptr && mlirAttributeIsAType(type) && qf_quant_of(&c->run->arena, mlirTypeAttrGetValue(type), &quant);
  return found ? quant.scales[0] : 0;
}

static void check_bias(const Checking *c, int operand, QfOperandRule rule) {
  MlirValue value = qf_operand(c->op, operand);
  if (qf_is_f32(value)) {
    breach(c, value, "integer activations need an integer bias");
    return;
  }
  check_bias_width(c, value);
  bool has_norm = rule.norm && qf_operand(c->op, rule.norm).ptr;
  QfQuant bias, weights;
  if (!operand_quant(c, operand, &bias) || !operand_quant(c, has_norm ? rule.norm : rule.weights, &weights)) return;
  double factor = has_norm                  ? QF_NORM_BIAS_FACTOR
                  : rule.input == QF_HIDDEN ? hidden_scale(c)
                                            : affine_of(qf_operand(c->op, rule.input)).scale;
  for (size_t i = 0; i < QF_MAX(bias.count, weights.count); i++) {
    double found = bias.scales[i % bias.count], wanted = factor * weights.scales[i % weights.count];
    if (is_close(found, wanted, 0.01)) continue;
    qf_breach(c->run, c->op, value, "the kernel takes the bias's scale to be the input's times the weights'",
              qf_arena_format(&c->run->arena, "%g, for %g", found, wanted));
    return;
  }
}

static void check_state(const Checking *c, MlirValue value, QfRole role) {
  QfAffine state = affine_of(value), result = affine_of(qf_result(c->op, 0));
  if (role == QF_ROLE_OUTPUT_STATE && !agrees(state, result, 1e-6))
    mismatch(c, value, "an LSTM's output state needs its result's scale and zero point", result);
  if (role != QF_ROLE_CELL_STATE) return;
  if (state.bits != 16 || !is_power_of_two(state.scale) || state.scale < QF_MIN_CELL_SCALE * 0.99 ||
      state.scale > QF_MAX_CELL_SCALE * 1.01)
    breach(c, value, "an LSTM's cell state must be int16, with a power of two from 2^-15 to 2^-9 as its scale");
  if (hidden_scale(c) == 0) breach(c, (MlirValue){0}, "the integer LSTM needs the scale of its hidden value");
}

static double largest_scale(const Checking *c, int operand) {
  QfQuant quant;
  double largest = 0;
  if (operand_quant(c, operand, &quant))
    for (size_t i = 0; i < quant.count; i++) largest = fmax(largest, quant.scales[i]);
  return largest;
}

static void check_result_scale(const Checking *c) {
  MlirValue value = qf_result(c->op, 0);
  QfAffine result = affine_of(value), fixed = qf_fixed_result(&c->kernel, result.bits);
  if (!result.bits) return;
  if (c->is_unsigned) fixed.zero_point += 128;
  bool is_free = c->kernel.traits & QF_INT8_ANY_RESULT && result.bits == 8;
  if (fixed.bits && !is_free && result.bits == c->input.bits && !agrees(result, fixed, 1e-3))
    mismatch(c, value, "the kernel fixes the scale and zero point of its result", fixed);
  int first = c->row->input, second = c->row->traits & QF_FILTERS ? __builtin_ctzll(c->row->weights) : 1;
  const QfScaleLimits *limits = qf_scale_limits(c->kernel.target);
  QfScaleLimit limit =
      limits->result(c->row->arithmetic, c->input.bits, largest_scale(c, first), largest_scale(c, second));
  if (limit.failure && result.scale <= limit.scale)
    qf_breach(c->run, c->op, value, limit.failure,
              qf_arena_format(&c->run->arena, "%g, and must be above %g", result.scale, limit.scale));
  if (c->row->arithmetic == QF_OVER &&
      largest_scale(c, first) < limits->least_dividend(c->input.bits, largest_scale(c, second), result.scale))
    breach(c, value, "with these scales the kernel's shift overflows, and small dividends give the largest quotient");
  bool all_powers = is_power_of_two(result.scale) && is_power_of_two(largest_scale(c, first)) &&
                    is_power_of_two(largest_scale(c, second));
  if (c->kernel.traits & QF_POT_OPTION && result.bits == 16 && all_powers &&
      qf_as_bool(qf_attr(c->op, "qf.pot_scale_int16"), true))
    breach(c, value, "with pot_scale_int16 on, these scales select an old kernel that can refuse them");
}

// The first quantized value that stands for activations, or null. Beside float ones, a constant is a hybrid weight.
static MlirValue first_integer_activation(MlirOperation op, const QfOpRow *row) {
  if (row->weights && !(row->traits & QF_LOOKS_UP)) {
    MlirValue input = qf_operand(op, row->input);
    return qf_type_of(input).quantized && !qf_is_f32(qf_result(op, 0)) ? input : (MlirValue){0};
  }
  if (row->weights && qf_is_f32(qf_result(op, 0))) return (MlirValue){0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (qf_type_of(qf_operand(op, i)).quantized) return qf_operand(op, i);
  return (MlirValue){0};
}

// Why the target has no kernel for the op at its width, or none that is right; or NULL.
static const char *kernel_fault(const Checking *c) {
  const QfKernelCall call = {.row = c->row, .op = c->op, .kernel = qf_integer_trait(c->input.bits)};
  const char *usual = c->kernel.traits & QF_INT8 ? "it has no int16 kernel" : "it has no kernel that reads scales";
  const char *fault = qf_kernel_lacks(&c->kernel, c->is_unsigned ? QF_ANY_INTEGER : call.kernel, usual);
  return fault ? fault : qf_kernel_fault(c->kernel.target, &call, QF_WRONG);
}

// A loop's operand, its result, and so the arguments of its functions, are copied into each other as bytes.
static void check_loop(QfPassRun *run, MlirOperation op) {
  MlirOperation yield = qf_next_op(qf_first_op(qf_op_block(op, 1)));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    QfAffine result = affine_of(qf_result(op, i));
    bool body_agrees = !qf_operand(yield, i).ptr || qf_affine_equal(affine_of(qf_operand(yield, i)), result);
    if (!body_agrees || !qf_affine_equal(affine_of(qf_operand(op, i)), result))
      qf_breach(run, op, qf_result(op, i), "a loop copies the values that it carries, so each needs one scale", NULL);
  }
}

void qf_verify_static_op(QfPassRun *run, MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  if (row && row->link == QF_LINK_LOOP) check_loop(run, op);
  if (!row || row->link) return;
  MlirValue input = first_integer_activation(op, row);
  if (!input.ptr) return;
  const Checking c = {run,
                      op,
                      row,
                      qf_kernel(qf_job_target(run->job), op),
                      affine_of(input),
                      qf_type_of(input).kind == QF_ELEMENT_UINT};
  if (!c.kernel.name || !qf_integer_trait(c.input.bits)) return;
  const char *fault = kernel_fault(&c);
  if (fault) {
    breach(&c, (MlirValue){0}, fault);
    return;
  }
  for (int i = 0; i < mlirOperationGetNumOperands(op); i++) {
    QfOperandRule rule = qf_operand_rule(row, i);
    MlirValue value = qf_operand(op, i);
    if (!value.ptr) continue;
    if (rule.role == QF_ROLE_ACTIVATION)
      check_activation(&c, value);
    else if (rule.role == QF_ROLE_WEIGHTS || rule.role == QF_ROLE_WIDE_WEIGHTS)
      check_weights(&c, i, rule.role);
    else if (rule.role == QF_ROLE_BIAS)
      check_bias(&c, i, rule);
    else
      check_state(&c, value, rule.role);
  }
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) check_activation(&c, qf_result(op, i));
  check_result_scale(&c);
}
