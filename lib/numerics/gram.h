// The sum of XᵀX over batches of activations, kept in fixed point so that the batches' order cannot change it.
#ifndef QF_NUMERICS_GRAM_H
#define QF_NUMERICS_GRAM_H

#include "numerics/blas.h"

typedef struct QfGram QfGram;

// The memory that a sum with this many columns takes.
size_t qf_gram_bytes(size_t columns);
// The caller destroys it.
QfGram *qf_gram_create(size_t columns);
// Takes NULL.
void qf_gram_destroy(QfGram *gram);

// `x` has finite values, `rows` by the sum's columns, and comes from `qf_blas_alloc`. Thread-safe.
void qf_gram_add(QfGram *gram, const QfBlas *blas, const float *x, size_t rows);

size_t qf_gram_columns(const QfGram *gram);
// Of all batches so far.
size_t qf_gram_rows(const QfGram *gram);
double qf_gram_entry(const QfGram *gram, size_t i, size_t j);

#endif
