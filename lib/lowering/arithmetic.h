// The steps that quantized kernels share, as scalar IR in the body of a loop.
#ifndef QF_LOWERING_ARITHMETIC_H
#define QF_LOWERING_ARITHMETIC_H

#include "lowering/float_math.h"
#include "lowering/lowering.h"
#include "lowering/multiplier.h"

// The operand's current element less its zero point, in that many bits. A float stays as it is.
MlirValue qf_loop_centered(QfLoop *loop, const QfOperand *operand, int bits);
// Clamps a stored integer, and truncates it to the storage type. A float is only clamped.
MlirValue qf_saturate(const QfBuilder *b, MlirValue stored, QfBounds bounds, const QfFormat *format);
// The same for a count of steps from the zero point.
MlirValue qf_store(const QfBuilder *b, MlirValue steps, QfBounds bounds, const QfFormat *format);

// The real numbers of a quantized operand, as a tensor of float32.
MlirValue qf_dequantized(const QfBuilder *b, const QfOperand *operand);
// Reads the weights of a float op, which may be quantized.
QfStatus qf_read_weights_as_floats(QfLowering *l, int index, int rank, QfOperand *out_weights);
MlirValue qf_absolute(const QfBuilder *b, MlirValue integer);

// These take and give i64.
// The position of the highest set bit of a positive number.
MlirValue qf_top_bit(const QfBuilder *b, MlirValue value);
MlirValue qf_shift_ties_up(const QfBuilder *b, MlirValue value, int64_t shift);
MlirValue qf_shift_ties_away(const QfBuilder *b, MlirValue value, int64_t shift);
MlirValue qf_multiply(const QfBuilder *b, MlirValue value, QfMultiplier multiplier);
// `qf_multiply` by `real` in its double-rounding form, which is what most kernels do.
MlirValue qf_rescale(const QfBuilder *b, MlirValue value, double real);
// With a multiplier for each index of the loop's last axis.
MlirValue qf_multiply_channels(QfLoop *loop, MlirValue value, const QfMultiplier *multipliers, int64_t count);

typedef enum { QF_TIES_AWAY, QF_TIES_TO_EVEN } QfTies;

// The i32 nearest to a float. Beyond ±2^20, where every stored type has saturated, it is ±2^20; a NaN is negative.
MlirValue qf_round_float(const QfBuilder *b, MlirValue real, QfTies ties);

// Applies `table`, whose 256 entries are the results for the operand's stored integers from the least on.
MlirValue qf_map_bytes(const QfBuilder *b, const QfOperand *operand, const int64_t *table);

#endif
