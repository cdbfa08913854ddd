// The one view through which passes read constants, and the making of new ones.
#ifndef QF_CONSTANTS_CONSTANT_H
#define QF_CONSTANTS_CONSTANT_H

#include "ir/builder.h"
#include "ir/types.h"

// Marks a constant op that stands for a variable tensor.
#define QF_VARIABLE "qf.variable"

// A splat or a sparse tensor costs its author a few bytes. With more elements, it would take minutes to spell out.
enum { QF_MAX_EXPANDED = 1 << 28 };

// How the values of a derived constant follow from the stored ones; see derived.h. All 0 for any other.
typedef struct {
  MlirAttribute stored, sparsity, permutation, factors;
  int bits;     // Of a stored element.
  size_t size;  // Of them all, in bytes.
} QfDerivation;

typedef struct {
  MlirOperation op;
  QfTensorType type;  // Of the result, so it may be quantized. Its shape is static.
  // Lives as long as the context, and is equal for constants that share a buffer. It may not be aligned.
  const uint8_t *data;
  size_t size;  // In bytes; 0 if it is derived, since `data` then does not hold its elements.
  bool splat;   // `data` is one element.
  bool packed;  // Elements narrower than a byte share bytes; otherwise each has its own.
  QfDerivation derivation;
} QfConstant;

static inline bool qf_is_derived(const QfConstant *constant) { return constant->derivation.bits; }

// `arith.constant`, `stablehlo.constant`, `tfl.pseudo_const` and the like, whatever they hold; variables too.
bool qf_is_constant_op(MlirOperation op);
// The attribute with the elements of such an op, or null.
MlirAttribute qf_constant_elements(MlirOperation op);
// False for all but a constant with numbers for each element: a variable, a sparse, string or elided one, any other op.
bool qf_constant_of(MlirValue value, QfConstant *out_constant);

// The stored value of one element, with no scale applied.
int64_t qf_constant_int(const QfConstant *constant, int64_t index);
double qf_constant_float(const QfConstant *constant, int64_t index);
// All elements of a small integer constant, such as a shape. False if it is not one, or has more than `capacity`.
bool qf_constant_ints(MlirValue value, int64_t *out_items, size_t capacity, size_t *out_count);

// An elements attribute that takes over `data`, which comes from `qf_alloc` and holds the elements as a .tflite file
// does. `type` has a plain element type. Large data becomes a resource, named after `name`.
MlirAttribute qf_elements_take(MlirType type, void *data, size_t size, const char *name);
// The same from a copy.
MlirAttribute qf_elements_copy(MlirType type, const void *data, size_t size, const char *name);
// A resource name for what replaces `value`: `kind` (a word), its function, and its tensor's index.
const char *qf_resource_name(QfArena *arena, MlirValue value, const char *kind);

// `tfl.pseudo_qconst` if `type` is quantized, or else `tfl.pseudo_const`.
MlirValue qf_build_constant(const QfBuilder *builder, MlirType type, MlirAttribute elements);

#endif
