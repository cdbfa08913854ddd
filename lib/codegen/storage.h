// The flat arrays that generated code reads and writes.
#ifndef QF_CODEGEN_STORAGE_H
#define QF_CODEGEN_STORAGE_H

#include "constants/constant.h"

// An index counts as a 64-bit integer.
typedef struct {
  int bits;
  bool is_float;
} QfElement;

static inline QfElement qf_integer_element(int bits) { return (QfElement){bits, false}; }
// False unless it is an index, a signless integer of 1, 8, 16, 32 or 64 bits, or an IEEE float.
bool qf_element_from_type(MlirType type, QfElement *out_element);
MlirType qf_element_type(MlirContext context, QfElement element);

// Integers count as signed, but a boolean is 0 or 1.
typedef struct {
  int64_t min, max;
} QfIntRange;

QfIntRange qf_range_of_bits(int bits);
static inline bool qf_range_within(QfIntRange range, int64_t min, int64_t max) {
  return range.min >= min && range.max <= max;
}
bool qf_range_fits(QfIntRange range, int bits);

// How an array of bytes is kept, so that a dot product can read it as it is. Every other load and store converts.
typedef enum {
  QF_KEPT_PLAIN,
  QF_KEPT_UNSIGNED,  // Plus 128.
  QF_KEPT_WIDE,      // In 16 bits.
} QfKeeping;

typedef struct {
  QfElement element;  // A boolean takes a byte.
  int64_t count;
  uint8_t *data;     // Only a constant has it. It may not be aligned.
  QfIntRange range;  // Of a constant's integers.
  int port;          // Its place among the function's inputs and then outputs, from 1; or 0.
  QfKeeping keeping;
  int slack;  // Elements after the end that may be read, to be multiplied by zero.
} QfStorage;

// All of these live in the arena.
QfStorage *qf_storage_create(QfArena *arena, QfElement element, int64_t count);
// A constant of zeros, to be filled in.
QfStorage *qf_storage_create_constant(QfArena *arena, QfElement element, int64_t count);
// A constant in the narrowest type that holds the values.
QfStorage *qf_storage_of_ints(QfArena *arena, const int64_t *values, int64_t count);
// Shares the constant's data where it can. A splat has one element.
QfStorage *qf_storage_of_constant(QfArena *arena, const QfConstant *constant, QfElement element);
// Sets a constant's range from its data.
void qf_storage_measure(QfStorage *storage);

// Of a float, these give and take the bits.
int64_t qf_storage_get(const QfStorage *storage, int64_t index);
void qf_storage_set(QfStorage *storage, int64_t index, int64_t value);
double qf_storage_float(const QfStorage *storage, int64_t index);

// The type of the elements in memory.
QfElement qf_storage_kept_element(const QfStorage *storage);

#endif
