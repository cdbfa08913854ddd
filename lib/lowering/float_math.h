// Float32 formulas as scalar IR. Those built on `qf_exp` call no library, so they give the same bits on every CPU.
#ifndef QF_LOWERING_FLOAT_MATH_H
#define QF_LOWERING_FLOAT_MATH_H

#include "lowering/emit.h"

MlirValue qf_float_by(const QfBuilder *b, const char *name, MlirValue left, double right);
// An op of `math` with one operand, without the dialect: "sqrt".
MlirValue qf_math(const QfBuilder *b, const char *name, MlirValue value);
// Either bound may be infinite. A NaN stays one.
MlirValue qf_clamp_float(const QfBuilder *b, MlirValue value, double low, double high);

typedef MlirValue QfFloatFunction(const QfBuilder *b, MlirValue x);
QfFloatFunction qf_exp, qf_exp_minus_one, qf_logistic, qf_tanh, qf_gelu, qf_approximate_gelu;

#endif
