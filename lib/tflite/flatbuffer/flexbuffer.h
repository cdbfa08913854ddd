// FlexBuffers, the schemaless format of a composite's attributes.
#ifndef QF_TFLITE_FLATBUFFER_FLEXBUFFER_H
#define QF_TFLITE_FLATBUFFER_FLEXBUFFER_H

#include "ir/attributes.h"

// A value's type is stored with the width of its items: `type << 2 | log2(bytes)`.
enum {
  QF_FLEX_INT = 1,
  QF_FLEX_UINT,
  QF_FLEX_FLOAT,
  QF_FLEX_STRING = 5,
  QF_FLEX_MAP = 9,
  QF_FLEX_VECTOR,
  QF_FLEX_BOOL = 26
};

// Encodes a dictionary of booleans, numbers, strings, and arrays and dictionaries of them, as a string attribute.
QfStatus qf_flexbuffer_of(MlirAttribute dictionary, MlirAttribute *out_bytes);

#endif
