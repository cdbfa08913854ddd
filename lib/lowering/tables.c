// Fills tables with the runtime's own roundings.
#include "lowering/tables.h"

#include <math.h>

#include "lowering/arithmetic.h"

enum { STEPS = 512, STEP_BITS = 7 };

static double rounded(QfTabulated function, double real) { return function.is_float64 ? real : (float)real; }

static double evaluate(QfTabulated function, double x, double low, double high) {
  if (function.end_for_non_positive && x <= 0) return function.end_for_non_positive < 0 ? low : high;
  return rounded(function, function.at(x));
}

static MlirValue map_bytes(const QfBuilder *b, const QfOperand *x, const QfFormat *result, QfTabulated function) {
  float inverse = 1 / result->scale, low = (float)(result->min - result->zero_point) * result->scale;
  int64_t table[256];
  for (int i = 0; i < 256; i++) {
    float real = x->format.scale * (float)(x->format.min + i - x->format.zero_point);
    float stored = roundf((float)evaluate(function, real, low, INFINITY) * inverse) + (float)result->zero_point;
    table[i] = (int64_t)fminf(fmaxf(stored, (float)result->min), (float)result->max);
  }
  return qf_map_bytes(b, x, table);
}

// Each entry moves by half of what the interpolation would miss by at the middle of its step.
MlirValue qf_interpolation_table(const QfBuilder *b, QfTabulated function, double input_scale, int64_t input_zero_point,
                                 double result_scale) {
#define R(real) rounded(function, real)
  double first = R(input_scale * (double)(INT16_MIN - input_zero_point));
  double last = R(input_scale * (double)(INT16_MAX - input_zero_point)), step = R(last - first) / STEPS;
  double low = R(result_scale * INT16_MIN), high = R(result_scale * INT16_MAX), inverse = R(65536 / R(high - low));
  int64_t table[STEPS + 1];
  for (int i = 0; i <= STEPS; i++) {
    double x = i < STEPS ? R(first + R(i * step)) : last, entry = round(R(evaluate(function, x, low, high) * inverse));
    if (i < STEPS) {
      double next = R(evaluate(function, R(first + R((i + 1) * step)), low, high) * inverse);
      double middle = round(R(evaluate(function, R(x + step / 2), low, high) * inverse));
      double miss = round(R(round(R(next + entry) / 2) - middle) / 2);
      entry = isfinite(miss) ? R(entry - miss) : entry;
    }
    table[i] = (int64_t)fmin(fmax(entry, INT16_MIN), INT16_MAX);
  }
  return qf_int_vector(b, 16, table, STEPS + 1);
#undef R
}

MlirValue qf_interpolate(QfLoop *loop, MlirValue table, MlirValue stored) {
  const QfBuilder *b = &loop->body;
  MlirValue index = qf_offset(b, qf_arith_by(b, "shrsi", stored, STEP_BITS), STEPS / 2);
  MlirValue base = qf_loop_look_up(loop, table, index);
  MlirValue slope = qf_arith(b, "subi", qf_loop_look_up(loop, table, qf_offset(b, index, 1)), base);
  MlirValue within = qf_arith_by(b, "andi", stored, (1 << STEP_BITS) - 1);
  MlirValue rise = qf_shift_ties_up(b, qf_arith(b, "muli", qf_resize(b, slope, true, 32), within), STEP_BITS);
  return qf_resize(b, qf_arith(b, "addi", base, qf_resize(b, rise, true, 16)), true, 32);
}

MlirValue qf_map_by_table(const QfBuilder *b, const QfOperand *x, const QfFormat *result, QfTabulated function) {
  if (result->bits == 8) return map_bytes(b, x, result, function);
  MlirValue table = qf_interpolation_table(b, function, x->format.scale, x->format.zero_point, result->scale);
  QfLoop loop = qf_loop_begin(b, &x->shape);
  MlirValue stored = qf_resize(&loop.body, qf_loop_read(&loop, x->value), true, 32);
  return qf_loop_end(&loop, qf_resize(&loop.body, qf_interpolate(&loop, table, stored), true, 16));
}

// In steps of 1/24.
static double sigmoid_at(double step) { return 65536 / (1 + exp(-step / 24)); }

static MlirValue sigmoid_table(const QfBuilder *b) {
  int64_t table[256] = {[255] = UINT16_MAX};
  for (int i = 0; i < 255; i++)
    table[i] = llround(sigmoid_at(i) + (sigmoid_at(i + 0.5) - (sigmoid_at(i) + sigmoid_at(i + 1)) / 2) / 2);
  return qf_int_vector(b, 32, table, 256);
}

// To steps of 1/(3 * 4096). The kernels have a short way for one or two powers of two.
static QfMultiplier sigmoid_multiplier(float scale, bool is_tanh) {
  int exponent;
  if (qf_is_power_of_two(scale, &exponent) && (exponent == -12 || (is_tanh && exponent == -11)))
    return (QfMultiplier){.factor = 3 << (exponent + 12)};
  double real = fmin(scale * 4096.0 * 3, INT32_MAX);
  int shift = 0;
  while (ldexp(real, shift) <= INT16_MAX / 2.0 && shift <= 30) shift++;
  return (QfMultiplier){.factor = (int64_t)ldexp(real, shift), .shift = shift};
}

MlirValue qf_map_by_sigmoid(const QfBuilder *outer, const QfOperand *x, bool is_tanh) {
  int bits = is_tanh ? 8 : 9;  // Of the position within a step.
  MlirValue table = sigmoid_table(outer);
  QfLoop loop = qf_loop_begin(outer, &x->shape);
  const QfBuilder *b = &loop.body;
  MlirValue scaled = qf_multiply(b, qf_loop_centered(&loop, x, 64), sigmoid_multiplier(x->format.scale, is_tanh));
  scaled = qf_resize(b, qf_clamp(b, scaled, -(255 << bits), 255 << bits), true, 32);
  MlirValue size = qf_absolute(b, scaled), index = qf_arith_by(b, "shrsi", size, bits);
  MlirValue base = qf_loop_look_up(&loop, table, index);
  MlirValue next = qf_loop_look_up(&loop, table, qf_arith_by(b, "minsi", qf_offset(b, index, 1), 255));
  MlirValue within = qf_arith_by(b, "andi", size, (1 << bits) - 1);
  MlirValue rise = qf_arith(b, "muli", within, qf_arith(b, "subi", next, base));
  MlirValue level = qf_arith(b, "addi", qf_arith_by(b, "shli", base, bits), rise);
  MlirValue is_past = qf_is(b, index, QF_IS_EQUAL, qf_int(b, mlirValueGetType(index), 255));
  level = qf_select(b, is_past, qf_int(b, mlirValueGetType(level), is_tanh ? 0xFFFF << 8 : 0x7FFF << 10), level);
  // The function is mirrored about (0, 1/2). Ties go away from there.
  MlirValue mirrored = qf_arith(b, "subi", qf_int(b, mlirValueGetType(level), (65536 << bits) - 1), level);
  level = qf_select(b, qf_is_negative(b, scaled), mirrored, level);
  level = is_tanh ? qf_shift_ties_up(b, qf_offset(b, level, -(1 << 23)), 8) : qf_shift_ties_up(b, level, 10);
  return qf_loop_end(&loop, qf_resize(b, level, true, 16));
}
