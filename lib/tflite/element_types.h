// The file's tensor types as MLIR element types, and back.
#ifndef QF_TFLITE_ELEMENT_TYPES_H
#define QF_TFLITE_ELEMENT_TYPES_H

#include "ir/types.h"
#include "tflite/schema_tables.h"

// Indexed by QfTfliteTensorType.
typedef struct {
  MlirType items[QF_TFLITE_COUNT];
} QfElementTypes;

QfElementTypes qf_element_types(MlirContext context);
// Takes a tensor or element type; a quantized one gives its storage. -1 if the file has no such type.
int qf_tflite_type_of(const QfElementTypes *types, MlirType type);
// The type in which a value is stored. -1 for a null value.
int qf_tflite_type_of_value(const QfElementTypes *types, MlirValue value);

// The bits of an element in a buffer; 0 for strings, resources and variants.
int qf_stored_bits(int type);
static inline uint64_t qf_stored_size(int type, int64_t count) {
  return ((uint64_t)count * (uint64_t)qf_stored_bits(type) + 7) / 8;
}

#endif
