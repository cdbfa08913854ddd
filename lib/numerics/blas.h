// The few routines of OpenBLAS that GPTQ needs, loaded when it runs so that no other work pays for the library.
#ifndef QF_NUMERICS_BLAS_H
#define QF_NUMERICS_BLAS_H

#include <stdbool.h>
#include <stddef.h>

#include "support/status.h"

// Every routine runs on its caller's thread alone, and any number of threads may call at once. Matrices are row-major,
// and their sizes fit an int.
typedef struct QfBlas QfBlas;

// The caller closes it.
QfStatus qf_blas_open(QfBlas **out_blas);
// Takes NULL.
void qf_blas_close(QfBlas *blas);

// Zeroed memory for `free`, always aligned alike, since the order of a routine's sums may depend on that.
void *qf_blas_alloc(size_t count, size_t size);

typedef struct {
  const float *data;
  size_t columns, stride;
} QfMatrixColumns;

// Adds aᵀb to `sum`, where a and b have `rows` rows. `sum` has a's columns as rows, and no gaps.
void qf_blas_add_cross(const QfBlas *blas, size_t rows, QfMatrixColumns a, QfMatrixColumns b, float *sum);
// The same for aᵀa, of which it adds only the lower triangle.
void qf_blas_add_square(const QfBlas *blas, size_t rows, QfMatrixColumns a, float *sum);
// Overwrites the lower triangle of a symmetric matrix with L, where LLᵀ is the matrix. False if there is no such L.
bool qf_blas_cholesky(const QfBlas *blas, size_t size, float *matrix);

#endif
