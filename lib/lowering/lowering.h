// The lowering of one op: what it is given, and the checked reading of its operands and attributes.
#ifndef QF_LOWERING_LOWERING_H
#define QF_LOWERING_LOWERING_H

#include "constants/constant.h"
#include "lowering/emit_linalg.h"
#include "support/map.h"

typedef enum { QF_ROUND_AS_LITERT, QF_ROUND_AS_PYTORCH, QF_ROUND_BY_TRUNCATING } QfRoundingConvention;

typedef struct {
  QfRoundingConvention rounding;
  bool count_include_pad, rescale, keep_unsupported;
} QfLoweringOptions;

// What the elements of a tensor mean.
typedef struct {
  MlirType storage;  // A signless integer or a float.
  int bits;
  bool is_float, is_signed, is_quantized;
  int64_t min, max;  // Of the storage type: the kernels know nothing of narrow ranges.
  int64_t channels;  // 1 with one scale.
  int axis;
  const double *scales;  // Rounded to float32, as a model file holds them.
  const int64_t *zero_points;
  float scale;  // The first of each.
  int64_t zero_point;
} QfFormat;

typedef struct {
  MlirValue value;  // A tensor of the storage type; null for an absent operand.
  QfExtents shape;
  QfFormat format;
} QfOperand;

// A lowering builds into a block of its own, so it may refuse its op at any time but while a loop is open.
typedef struct {
  const QfBuilder *b;
  QfArena *arena;
  const QfLoweringOptions *options;
  const QfMap *lowered;  // From the values of earlier ops to their new MlirValue.
  MlirOperation op;
  int position;      // Of the result to lower. An op with several is lowered once for each.
  QfFormat format;   // Of that result.
  MlirValue result;  // What the lowering sets: a tensor of the storage type, whose shape the pass checks.
} QfLowering;

// The tensor type with a signless integer in place of its quantized type. Any other type comes back as it is.
MlirType qf_lowered_type(MlirType type);
// The value's replacement, or else the value cast to its lowered type.
MlirValue qf_lowered_value(const QfBuilder *b, const QfMap *lowered, MlirValue value);

// The integers of a constant of fewer than 8 bits, as elements of a type of 2 to 8 bits with a byte for each.
MlirAttribute qf_unpacked_elements(QfArena *arena, const QfConstant *constant, MlirType element);

// Every error below is the reason that the op cannot be lowered, and leaves naming the op to the pass.

QfStatus qf_read_format(QfArena *arena, MlirValue value, QfFormat *out_format);
// Refuses a shape that is empty, or so large that sums and products of its sizes could overflow.
QfStatus qf_check_extents(const QfExtents *shape);
// Refuses all but 8- and 16-bit quantized types. `what` is "operand 1" or "the result".
QfStatus qf_check_quantized(const QfFormat *format, const char *what);
// The same, with one scale.
QfStatus qf_check_activation(const QfFormat *format, const char *what);
// That, or float32.
QfStatus qf_check_number(const QfFormat *format, const char *what);

enum { QF_ANY_RANK = -1 };

// A constant of fewer than 8 bits comes as int8.
QfStatus qf_read_operand(QfLowering *l, int index, int rank, QfOperand *out_operand);
// An operand that is stored as the result is, whatever its scale.
QfStatus qf_read_like_result(QfLowering *l, int index, int rank, QfOperand *out_operand);
// The same, where both are 8- or 16-bit activations.
QfStatus qf_read_activation(QfLowering *l, int index, int rank, QfOperand *out_operand);
// The same, or where both are float32.
QfStatus qf_read_number(QfLowering *l, int index, int rank, QfOperand *out_operand);

typedef struct {
  int count;
  int64_t items[2 * QF_MAX_LOWERED_RANK];  // Each fits 32 bits.
} QfIndices;

// A constant operand of integers. `count` may be QF_ANY_RANK.
QfStatus qf_read_indices(QfLowering *l, int index, int count, QfIndices *out_indices);
// An integer attribute from `least` to INT32_MAX.
QfStatus qf_read_int(QfLowering *l, const char *name, int64_t least, int64_t *out_value);
// A finite float32 attribute.
QfStatus qf_read_float(QfLowering *l, const char *name, float *out_value);
bool qf_read_flag(QfLowering *l, const char *name);
// An attribute as it is printed; "" if it is absent.
const char *qf_read_text(QfLowering *l, const char *name);
// Counts a negative axis from the end.
QfStatus qf_resolve_axis(int64_t axis, int rank, int *out_axis);
QfStatus qf_broadcast_extents(const QfExtents *left, const QfExtents *right, QfExtents *out_shape);
// Reshapes the operand, so that it has an axis of size 1 at that position.
QfStatus qf_insert_axis(QfLowering *l, int64_t position, QfOperand *operand);

// The stored integers, or the floats, that a result may take.
typedef struct {
  double min, max;
} QfBounds;

QfBounds qf_whole_range(const QfFormat *format);
// Those of real numbers from `low` to `high`, either of which may be infinite.
QfBounds qf_bounds_of(const QfFormat *format, float low, float high);
// Those that `fused_activation_function` allows.
QfStatus qf_read_fused_bounds(QfLowering *l, QfBounds *out_bounds);

#endif
