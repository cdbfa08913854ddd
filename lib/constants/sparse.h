// Where the stored values of a sparse tensor belong, by the `sparsity` dictionary of its file.
#ifndef QF_CONSTANTS_SPARSE_H
#define QF_CONSTANTS_SPARSE_H

#include "ir/attributes.h"
#include "ir/types.h"

// Keys of a sparse tensor's dictionary: the file's table, and the bytes of its stored values.
#define QF_SPARSITY "sparsity"
#define QF_STORED_BYTES "data"

// A vector of indices, in any of the file's three widths.
typedef struct {
  MlirAttribute items;
  const uint8_t *bytes;  // If they have 8 bits.
  int64_t count;
  int width;  // Of an item in the file, in bytes.
} QfIndexList;

// An axis, or the part of one within a block.
typedef struct {
  int64_t size, stride;
  int64_t reach;  // How far the levels below it extend, in elements.
  bool is_sparse;
  QfIndexList segments, indices;
} QfSparseLevel;

typedef struct {
  QfSparseLevel levels[2 * QF_MAX_TENSOR_RANK];
  int count;
} QfSparseLayout;

// False if the dictionary does not fit the type. It reads no index, so the others must survive wrong ones.
bool qf_sparse_layout(MlirAttribute sparsity, const QfTensorType *type, QfSparseLayout *out_layout);
// The number of stored values; -1 unless every index is in range and in ascending order.
int64_t qf_sparse_count(const QfSparseLayout *layout);
// What the indices take in a file.
size_t qf_sparse_index_bytes(const QfSparseLayout *layout);

typedef struct {
  size_t first, end;  // The elements of the dense tensor that are wanted.
  void (*visit)(void *context, size_t stored, size_t element);
  void *context;
} QfSparseWalk;

// Visits the stored values among the wanted elements. Thread-safe.
void qf_sparse_walk(const QfSparseLayout *layout, const QfSparseWalk *walk);

#endif
