// Adds each batch's XᵀX, computed in fixed tiles, to a triangle of 128-bit integers.
#include "numerics/gram.h"

#include <pthread.h>
#include <stdlib.h>

#include "support/memory.h"

__extension__ typedef __int128 Fixed;

// A unit is 2^-46, and one batch adds at most 2^56 to an entry. That suits activations from 1e-6 to 1e7 with no need to
// know their size beforehand, and leaves room for 2^25 batches at the limit.
#define UNIT 0x1p-46
#define MOST 0x1p56f
enum { LOW_BITS = 52, STRIP = 128 };

struct QfGram {
  pthread_mutex_t lock;  // Guards the rest.
  size_t columns, rows;
  Fixed *entries;  // The lower triangle, row by row.
};

static size_t row_start(size_t row) { return row * (row + 1) / 2; }

size_t qf_gram_bytes(size_t columns) { return row_start(columns) * sizeof(Fixed); }

QfGram *qf_gram_create(size_t columns) {
  QfGram *gram = qf_alloc(1, sizeof *gram);
  *gram = (QfGram){PTHREAD_MUTEX_INITIALIZER, columns, 0, qf_alloc(row_start(columns), sizeof(Fixed))};
  return gram;
}

void qf_gram_destroy(QfGram *gram) {
  if (gram) free(gram->entries);
  free(gram);
}

// In two halves, because the CPU converts only to 64 bits.
static Fixed to_fixed(float value) {
  const double low_units = (double)(INT64_C(1) << LOW_BITS);
  if (!(value > -MOST && value < MOST)) value = value > 0 ? MOST : value < 0 ? -MOST : 0;
  double scaled = value * (1 / UNIT / low_units);
  int64_t high = (int64_t)scaled;
  return (Fixed)high * (INT64_C(1) << LOW_BITS) + (int64_t)((scaled - (double)high) * low_units);
}

void qf_gram_add(QfGram *gram, const QfBlas *blas, const float *x, size_t rows) {
  size_t columns = gram->columns;
  float *strip = qf_blas_alloc(STRIP * columns, sizeof(float));
  for (size_t first = 0; first < columns; first += STRIP) {
    size_t height = QF_MIN(STRIP, columns - first), width = first + height;
    qf_blas_cross(blas, rows, (QfMatrixColumns){x + first, height, columns}, (QfMatrixColumns){x, width, columns},
                  strip);
    pthread_mutex_lock(&gram->lock);
    for (size_t i = 0; i < height; i++) {
      Fixed *entries = gram->entries + row_start(first + i);
      for (size_t j = 0; j <= first + i; j++) entries[j] += to_fixed(strip[i * width + j]);
    }
    pthread_mutex_unlock(&gram->lock);
  }
  free(strip);
  pthread_mutex_lock(&gram->lock);
  gram->rows += rows;
  pthread_mutex_unlock(&gram->lock);
}

size_t qf_gram_columns(const QfGram *gram) { return gram->columns; }

size_t qf_gram_rows(const QfGram *gram) { return gram->rows; }

double qf_gram_entry(const QfGram *gram, size_t i, size_t j) {
  return (double)gram->entries[row_start(QF_MAX(i, j)) + QF_MIN(i, j)] * UNIT;
}
