// The sums of X and of XᵀX over the rows that a layer's weights are multiplied with.
#ifndef QF_NUMERICS_GRAM_H
#define QF_NUMERICS_GRAM_H

#include "numerics/blas.h"

// A row is `groups` runs of `columns` values, and each group has sums of its own. The last bits depend on the order
// of the rows. One thread at a time may add.
typedef struct QfGram QfGram;

// The memory that such sums take.
size_t qf_gram_bytes(size_t groups, size_t columns);
// The caller destroys it.
QfGram *qf_gram_create(size_t groups, size_t columns);
// Takes NULL.
void qf_gram_destroy(QfGram *gram);

// `x` has finite values.
void qf_gram_add(QfGram *gram, const QfBlas *blas, const float *x, size_t rows);
// Call it after the last rows, and before the functions below.
void qf_gram_finish(QfGram *gram, const QfBlas *blas);

// The sums of one group. They belong to the gram.
typedef struct {
  size_t rows, columns;
  const double *sums;
  const float *products;  // Only the lower triangle is filled in.
} QfMoments;

QfMoments qf_gram_moments(const QfGram *gram, size_t group);

static inline double qf_mean(const QfMoments *moments, size_t i) { return moments->sums[i] / (double)moments->rows; }
static inline double qf_mean_product(const QfMoments *moments, size_t i, size_t j) {
  return moments->products[i > j ? i * moments->columns + j : j * moments->columns + i] / (double)moments->rows;
}

#endif
