// Loads OpenBLAS and calls it.
#include "numerics/blas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

// The wheel carries a library of its own.
#ifndef QF_BLAS_LIBRARY
#define QF_BLAS_LIBRARY "libopenblas.so.0"
#endif

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112, LOWER = 122, ALIGNMENT = 64 };

struct QfBlas {
  void *library;
  int (*is_threaded)(void);
  void (*set_threads)(int count);
  void (*sgemm)(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int a_stride,
                const float *b, int b_stride, float beta, float *c, int c_stride);
  void (*ssyrk)(int order, int triangle, int form, int n, int k, float alpha, const float *a, int a_stride, float beta,
                float *c, int c_stride);
  void (*spotrf)(const char *triangle, const int *size, float *matrix, const int *stride, int *info, size_t length);
};

static bool find(void *library, const char *name, void *out_function) {
  void *address = dlsym(library, name);
  memcpy(out_function, &address, sizeof address);
  return address;
}

// Gives the reason if it fails.
static const char *load(QfBlas *blas) {
  void *library = blas->library = dlopen(QF_BLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library || !find(library, "openblas_get_parallel", &blas->is_threaded) ||
      !find(library, "openblas_set_num_threads", &blas->set_threads) || !find(library, "cblas_sgemm", &blas->sgemm) ||
      !find(library, "cblas_ssyrk", &blas->ssyrk) || !find(library, "spotrf_", &blas->spotrf))
    return dlerror();
  // A serial build hands out its work buffers with no lock, so two calls at once may return wrong numbers.
  if (!blas->is_threaded()) return QF_BLAS_LIBRARY " is a serial build, which threads cannot share";
  blas->set_threads(1);
  return NULL;
}

QfStatus qf_blas_open(QfBlas **out_blas) {
  QfBlas *blas = *out_blas = qf_alloc(1, sizeof *blas);
  const char *fault = load(blas);
  if (!fault) return QF_OK;
  QfStatus status = qf_error(
      "compensating rounding errors needs OpenBLAS (Debian: libopenblas0-pthread), or else --without compensate: %s",
      fault);
  qf_blas_close(blas);
  *out_blas = NULL;
  return status;
}

void qf_blas_close(QfBlas *blas) {
  if (blas && blas->library) dlclose(blas->library);
  free(blas);
}

void *qf_blas_alloc(size_t count, size_t size) {
  size_t bytes = (count * size / ALIGNMENT + 1) * ALIGNMENT;
  void *block = aligned_alloc(ALIGNMENT, bytes);
  if (!block) abort();  // As qf_alloc does.
  return memset(block, 0, bytes);
}

void qf_blas_add_cross(const QfBlas *blas, size_t rows, QfMatrixColumns a, QfMatrixColumns b, float *sum) {
  blas->sgemm(ROW_MAJOR, TRANSPOSED, AS_IS, (int)a.columns, (int)b.columns, (int)rows, 1, a.data, (int)a.stride, b.data,
              (int)b.stride, 1, sum, (int)b.columns);
}

void qf_blas_add_square(const QfBlas *blas, size_t rows, QfMatrixColumns a, float *sum) {
  blas->ssyrk(ROW_MAJOR, LOWER, TRANSPOSED, (int)a.columns, (int)rows, 1, a.data, (int)a.stride, 1, sum,
              (int)a.columns);
}

bool qf_blas_cholesky(const QfBlas *blas, size_t size, float *matrix) {
  int order = (int)size, info = 0;
  blas->spotrf("U", &order, matrix, &order, &info, 1);  // LAPACK is column-major: its upper triangle is our lower one.
  return info == 0;
}
