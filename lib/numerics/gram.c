// Gathers rows into batches, and adds each batch's XᵀX.
#include "numerics/gram.h"

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

// Each product goes once through the sum's memory, which costs as much as multiplying some dozens of rows.
enum { BATCH_ROWS = 256 };

struct QfGram {
  size_t groups, columns, rows;
  double *sums;
  float *products;
  float *batch;
  size_t batch_rows;
};

size_t qf_gram_bytes(size_t groups, size_t columns) {
  return groups * columns * (columns + BATCH_ROWS) * sizeof(float);
}

QfGram *qf_gram_create(size_t groups, size_t columns) {
  QfGram *gram = qf_alloc(1, sizeof *gram);
  *gram = (QfGram){.groups = groups, .columns = columns, .sums = qf_alloc(groups * columns, sizeof(double))};
  return gram;
}

void qf_gram_destroy(QfGram *gram) {
  if (!gram) return;
  free(gram->sums);
  free(gram->products);
  free(gram->batch);
  free(gram);
}

static void add_batch(QfGram *gram, const QfBlas *blas) {
  size_t columns = gram->columns, width = gram->groups * columns;
  if (!gram->products) gram->products = qf_blas_alloc(width * columns, sizeof(float));
  for (size_t group = 0; group < gram->groups; group++)
    qf_blas_add_square(blas, gram->batch_rows, (QfMatrixColumns){gram->batch + group * columns, columns, width},
                       gram->products + group * columns * columns);
  gram->batch_rows = 0;
}

void qf_gram_add(QfGram *gram, const QfBlas *blas, const float *x, size_t rows) {
  size_t width = gram->groups * gram->columns;
  for (size_t row = 0; row < rows; row++, x += width) {
    if (!gram->batch) gram->batch = qf_blas_alloc(BATCH_ROWS * width, sizeof(float));
    for (size_t i = 0; i < width; i++) gram->sums[i] += x[i];
    memcpy(gram->batch + gram->batch_rows++ * width, x, width * sizeof *x);
    if (gram->batch_rows == BATCH_ROWS) add_batch(gram, blas);
  }
  gram->rows += rows;
}

void qf_gram_finish(QfGram *gram, const QfBlas *blas) {
  if (gram->batch_rows) add_batch(gram, blas);
  free(gram->batch);
  gram->batch = NULL;
}

QfMoments qf_gram_moments(const QfGram *gram, size_t group) {
  size_t columns = gram->columns;
  return (QfMoments){gram->rows, columns, gram->sums + group * columns,
                     gram->products ? gram->products + group * columns * columns : NULL};
}
