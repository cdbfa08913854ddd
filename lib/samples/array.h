// Element types and shapes of the arrays that hold samples, and the conversions between them.
#ifndef QF_SAMPLES_ARRAY_H
#define QF_SAMPLES_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  QF_DTYPE_BOOL,
  QF_DTYPE_INT8,
  QF_DTYPE_INT16,
  QF_DTYPE_INT32,
  QF_DTYPE_INT64,
  QF_DTYPE_UINT8,
  QF_DTYPE_UINT16,
  QF_DTYPE_UINT32,
  QF_DTYPE_UINT64,
  QF_DTYPE_FLOAT16,
  QF_DTYPE_FLOAT32,
  QF_DTYPE_FLOAT64,
  QF_DTYPE_COUNT,
} QfDtype;

typedef struct {
  const char *name;  // NumPy's.
  char kind;         // NumPy's: b, i, u or f.
  size_t size;
} QfDtypeTraits;

const QfDtypeTraits *qf_dtype(QfDtype type);

enum { QF_DIMS_MAX = 16 };

typedef struct {
  int rank;
  int64_t sizes[QF_DIMS_MAX];  // In a model's input, -1 is a dynamic size.
} QfDims;

// The number of elements, or SIZE_MAX if a size is dynamic or the product is beyond any real array.
size_t qf_dims_count(const QfDims *dims);

// A view of row-major elements in the machine's byte order.
typedef struct {
  QfDtype type;
  QfDims dims;
  const void *data;
} QfArray;

// Converts `count` elements. Floats are rounded, but an integer or boolean type takes only values that it holds
// exactly: for any other the result is false, and the value is in `out_misfit`.
bool qf_dtype_convert(QfDtype from, const void *source, QfDtype to, void *target, size_t count, double *out_misfit);

#endif
