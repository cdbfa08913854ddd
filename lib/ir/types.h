// Tensor types and quantized types as plain structs, checked in both directions.
#ifndef QF_IR_TYPES_H
#define QF_IR_TYPES_H

#include <mlir-c/BuiltinTypes.h>

#include "ir/ops.h"

enum { QF_MAX_TENSOR_RANK = 16 };

typedef enum {
  QF_ELEMENT_OTHER,  // Strings, resources, complex numbers, bfloat16, and all that is not a tensor.
  QF_ELEMENT_FLOAT,  // IEEE binary16, 32 or 64.
  QF_ELEMENT_INT,    // Signless or signed.
  QF_ELEMENT_UINT,
  QF_ELEMENT_BOOL,
} QfElementKind;

typedef struct {
  MlirType element;    // Null if the type is not a tensor.
  QfElementKind kind;  // Of the storage, if quantized.
  int bits;            // Of the storage, if quantized; 0 if not known.
  bool quantized;
  int rank;                           // -1 if unranked, or beyond the limit.
  int64_t shape[QF_MAX_TENSOR_RANK];  // -1 for a dynamic size.
  int64_t count;                      // -1 unless the shape is static, and its size is far from overflow.
} QfTensorType;

// Both take null.
QfTensorType qf_tensor_type(MlirType type);
QfTensorType qf_type_of(MlirValue value);
// Whether the value is a tensor of float32.
bool qf_is_f32(MlirValue value);

// `shape` has -1 for a dynamic size.
MlirType qf_tensor_type_get(int rank, const int64_t *shape, MlirType element);
// The tensor type with another element type.
MlirType qf_with_element(MlirType tensor, MlirType element);

// The parameters of `!quant.uniform`, per tensor or per axis.
typedef struct {
  int bits;
  bool is_unsigned;
  bool narrow;   // The least integer is not used: <-127:127>.
  int axis;      // -1 for one scale.
  size_t count;  // Of scales.
  const double *scales;
  const int64_t *zero_points;  // NULL is all zeros, when making a type.
  int64_t min, max;            // Of the stored integers. Set when reading a type, and ignored when making one.
} QfQuant;

// Takes a tensor or element type. False if it is not uniformly quantized, or its scales do not fit its shape. The
// arrays lie in the arena or the context.
bool qf_quant_of(QfArena *arena, MlirType type, QfQuant *out_quant);
// False unless the value has one scale.
bool qf_scale_of(MlirValue value, double *out_scale, int64_t *out_zero_point);
// The element type, expressing float32. Refuses what MLIR's parser would: a scale that is not positive and finite as a
// float32, a zero point out of range, more than 32 bits.
QfStatus qf_quant_type(MlirContext context, const QfQuant *quant, MlirType *out_element);
// The integer type in which an element type is stored (`ui8` if unsigned); any other type as it is.
MlirType qf_storage_type(MlirType element);

#endif
