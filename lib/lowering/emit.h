// Builds the scalar ops of `arith` in a line each.
//
// Nothing here checks types. C leaves the order of a call's arguments open, so let at most one of them build an op: the
// IR must not depend on the compiler.
#ifndef QF_LOWERING_EMIT_H
#define QF_LOWERING_EMIT_H

#include <mlir-c/BuiltinTypes.h>

#include "ir/builder.h"

// An op with no attributes and one result.
MlirValue qf_emit(const QfBuilder *b, const char *name, const MlirValue *operands, int count, MlirType result);

// A builder for a new block, which `qf_body_end` must hand to an op.
QfBuilder qf_body_begin(const QfBuilder *b);
// Ends the block with `terminator` of `element`, and makes it the region of the op of `result`, which it returns.
MlirValue qf_body_end(const QfBuilder *body, const char *terminator, MlirValue element, MlirValue result);

MlirType qf_integer_type(const QfBuilder *b, int bits);
int qf_integer_bits(MlirValue value);

MlirValue qf_constant(const QfBuilder *b, MlirAttribute value);
// `type` is an integer or the index type.
MlirValue qf_int(const QfBuilder *b, MlirType type, int64_t value);
MlirValue qf_index(const QfBuilder *b, int64_t value);
MlirValue qf_float(const QfBuilder *b, MlirType type, double value);
// Either of those, as the type says.
MlirValue qf_number(const QfBuilder *b, MlirType type, double value);

// `name` is that of an op of `arith` without the dialect: "addi".
MlirValue qf_arith(const QfBuilder *b, const char *name, MlirValue left, MlirValue right);
MlirValue qf_arith_by(const QfBuilder *b, const char *name, MlirValue left, int64_t right);
MlirValue qf_convert(const QfBuilder *b, const char *name, MlirValue value, MlirType type);

// Adds a constant, unless it is zero.
MlirValue qf_offset(const QfBuilder *b, MlirValue value, int64_t offset);
// Extends or truncates an integer, unless it has that width.
MlirValue qf_resize(const QfBuilder *b, MlirValue value, bool is_signed, int bits);
MlirValue qf_clamp(const QfBuilder *b, MlirValue value, int64_t min, int64_t max);

typedef enum { QF_IS_EQUAL, QF_IS_LESS, QF_IS_GREATER, QF_IS_AT_LEAST } QfPredicate;

// Integers compare as signed. A NaN compares false.
MlirValue qf_is(const QfBuilder *b, MlirValue left, QfPredicate predicate, MlirValue right);
MlirValue qf_is_negative(const QfBuilder *b, MlirValue number);
MlirValue qf_select(const QfBuilder *b, MlirValue condition, MlirValue then, MlirValue otherwise);

#endif
