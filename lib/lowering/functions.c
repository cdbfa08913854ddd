// Lowers functions of one number. On integers most are tables, and some exist only for floats.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"
#include "lowering/float_math.h"
#include "lowering/tables.h"

QfStatus qf_lower_float_function(QfLowering *l, QfFloatFunction *function) {
  QfOperand x;
  if (!l->format.is_float) return qf_error("only its float form is lowered");
  QF_TRY(qf_read_number(l, 0, QF_ANY_RANK, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  l->result = qf_loop_end(&loop, function(&loop.body, qf_loop_read(&loop, x.value)));
  return QF_OK;
}

static QfStatus lower_tabulated(QfLowering *l, QfFloatFunction *function, QfTabulated table) {
  if (l->format.is_float) return qf_lower_float_function(l, function);
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  l->result = qf_map_by_table(l->b, &x, &l->format, table);
  return QF_OK;
}

static QfStatus lower_sigmoid(QfLowering *l, bool is_tanh) {
  QfOperand x;
  int exponent;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  if (!qf_is_power_of_two(l->format.scale, &exponent) || exponent != -15 || l->format.zero_point)
    return qf_error("the result must have the scale 2^-15, and a zero point of 0");
  l->result = qf_map_by_sigmoid(l->b, &x, is_tanh);
  return QF_OK;
}

static bool is_int16(const QfLowering *l) { return !l->format.is_float && l->format.bits == 16; }

// The runtime fills its tables in float32, so these do too.
static double logistic(double x) { return 1 / (1 + expf((float)-x)); }
static double hyperbolic_tangent(double x) { return tanhf((float)x); }
static double exponential(double x) { return expf((float)x); }
static double logarithm(double x) { return logf((float)x); }
static double inverse_root(double x) { return 1 / sqrtf((float)x); }
static double elu(double x) { return x < 0 ? expm1f((float)x) : x; }
static double gelu(double x) { return 0.5F * (float)x * erfcf((float)x * (float)-M_SQRT1_2); }

static double approximate_gelu(double real) {
  float x = (float)real;
  return 0.5F * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
}

static MlirValue emit_log(const QfBuilder *b, MlirValue x) { return qf_math(b, "log", x); }
static MlirValue emit_sqrt(const QfBuilder *b, MlirValue x) { return qf_math(b, "sqrt", x); }
static MlirValue emit_abs(const QfBuilder *b, MlirValue x) { return qf_math(b, "absf", x); }
static MlirValue emit_neg(const QfBuilder *b, MlirValue x) { return qf_convert(b, "negf", x, mlirValueGetType(x)); }
static MlirValue emit_square(const QfBuilder *b, MlirValue x) { return qf_arith(b, "mulf", x, x); }

static MlirValue emit_rsqrt(const QfBuilder *b, MlirValue x) {
  MlirValue root = emit_sqrt(b, x);
  return qf_arith(b, "divf", qf_float(b, mlirValueGetType(x), 1), root);
}

static MlirValue emit_elu(const QfBuilder *b, MlirValue x) {
  MlirValue is_negative = qf_is_negative(b, x);
  return qf_select(b, is_negative, qf_exp_minus_one(b, x), x);
}

QfStatus qf_lower_logistic(QfLowering *l) {
  return is_int16(l) ? lower_sigmoid(l, false) : lower_tabulated(l, qf_logistic, (QfTabulated){.at = logistic});
}

QfStatus qf_lower_tanh(QfLowering *l) {
  return is_int16(l) ? lower_sigmoid(l, true) : lower_tabulated(l, qf_tanh, (QfTabulated){.at = hyperbolic_tangent});
}

QfStatus qf_lower_exp(QfLowering *l) { return lower_tabulated(l, qf_exp, (QfTabulated){.at = exponential}); }

QfStatus qf_lower_log(QfLowering *l) {
  return lower_tabulated(l, emit_log, (QfTabulated){.at = logarithm, .end_for_non_positive = -1});
}

QfStatus qf_lower_elu(QfLowering *l) {
  if (is_int16(l)) return qf_error("the runtime has no 16-bit form");
  return lower_tabulated(l, emit_elu, (QfTabulated){.at = elu});
}

QfStatus qf_lower_gelu(QfLowering *l) {
  if (qf_read_flag(l, "approximate"))
    return lower_tabulated(l, qf_approximate_gelu, (QfTabulated){.at = approximate_gelu});
  return lower_tabulated(l, qf_gelu, (QfTabulated){.at = gelu});
}

// 1/sqrt(n) for n from 1 to 255, by five Newton steps in Q3.
static QfQ31 fixed_inverse_root(int64_t n) {
  if (n == 1) return (QfQ31){INT32_MAX, 0};
  int pairs = (__builtin_clz((uint32_t)n) - 1) / 2 - 1;
  int64_t half = qf_halve(n << 2 * pairs >> 1, 1), x = 1 << 28;
  for (int i = 0; i < 5; i++) {
    int64_t cube = QF_MIN(qf_q31_product(qf_q31_product(x, x), x) * 64, INT32_MAX);
    x = (qf_q31_product(3 << 27, x) - qf_q31_product(half, cube)) * 8;
  }
  x = qf_q31_product(x, llround(ldexp(M_SQRT1_2, 31)));
  return pairs > 11 ? (QfQ31){x << (pairs - 11), 0} : (QfQ31){x, pairs - 11};
}

// Where the kernel stops at a negative input, this gives what it does for zero.
QfStatus qf_lower_rsqrt(QfLowering *l) {
  if (l->format.bits != 8)
    return lower_tabulated(l, emit_rsqrt, (QfTabulated){.at = inverse_root, .end_for_non_positive = 1});
  enum { FRACTION_BITS = 20 };
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  QfQ31 rescale = qf_q31_of(1.0 / (sqrtf(x.format.scale) * l->format.scale));
  rescale.exponent = QF_MAX(rescale.exponent - FRACTION_BITS, -31);
  int64_t table[256];
  for (int i = 0; i < 256; i++) {
    int64_t steps = x.format.min + i - x.format.zero_point;
    table[i] = l->format.max;
    if (steps <= 0) continue;
    QfQ31 root = fixed_inverse_root(steps);
    root.exponent += FRACTION_BITS;
    int64_t result = qf_multiplier_apply(qf_double_rounding(rescale), qf_multiplier_apply(qf_double_rounding(root), 1));
    table[i] = QF_MIN(result + l->format.zero_point, l->format.max);
  }
  l->result = qf_map_bytes(l->b, &x, table);
  return QF_OK;
}

// The kernel works in float32, and truncates. A negative input, at which it stops, counts as zero.
QfStatus qf_lower_sqrt(QfLowering *l) {
  if (l->format.is_float) return qf_lower_float_function(l, emit_sqrt);
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  const QfBuilder *b = &loop.body;
  MlirValue real =
      qf_convert(b, "sitofp", qf_arith_by(b, "maxsi", qf_loop_centered(&loop, &x, 32), 0), mlirF32TypeGet(b->context));
  real = qf_float_by(b, "divf", emit_sqrt(b, qf_float_by(b, "mulf", real, x.format.scale)), l->format.scale);
  MlirValue steps = qf_convert(b, "fptosi", qf_clamp_float(b, real, -INFINITY, 0x1p20), qf_integer_type(b, 32));
  l->result = qf_loop_end(&loop, qf_store(b, steps, qf_whole_range(&l->format), &l->format));
  return QF_OK;
}

QfStatus qf_lower_abs(QfLowering *l) {
  if (l->format.is_float) return qf_lower_float_function(l, emit_abs);
  QfOperand x;
  QF_TRY(qf_read_activation(l, 0, QF_ANY_RANK, &x));
  QfLoop loop = qf_loop_begin(l->b, &x.shape);
  const QfBuilder *b = &loop.body;
  MlirValue steps = qf_rescale(b, qf_absolute(b, qf_loop_centered(&loop, &x, 64)), x.format.scale / l->format.scale);
  l->result = qf_loop_end(&loop, qf_store(b, steps, qf_whole_range(&l->format), &l->format));
  return QF_OK;
}

QfStatus qf_lower_neg(QfLowering *l) { return qf_lower_float_function(l, emit_neg); }

QfStatus qf_lower_square(QfLowering *l) { return qf_lower_float_function(l, emit_square); }

#define FLOAT_FUNCTION(op, name)                                                              \
  static MlirValue emit_##op(const QfBuilder *b, MlirValue x) { return qf_math(b, name, x); } \
  QfStatus qf_lower_##op(QfLowering *l) { return qf_lower_float_function(l, emit_##op); }

FLOAT_FUNCTION(sin, "sin")
FLOAT_FUNCTION(cos, "cos")
FLOAT_FUNCTION(floor, "floor")
FLOAT_FUNCTION(ceil, "ceil")
