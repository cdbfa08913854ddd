// Loads OpenBLAS and calls it.
#include "numerics/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

// The wheel carries a library of its own.
#ifndef QF_BLAS_LIBRARY
#define QF_BLAS_LIBRARY "libopenblas.so.0"
#endif

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112, MATRIX_ALIGNMENT = 64 };

// A serial OpenBLAS hands out its work buffers with no lock, so two calls at once may get the same one and return wrong
// numbers. The buffers belong to the process, and so must this.
static pthread_mutex_t one_call_at_a_time = PTHREAD_MUTEX_INITIALIZER;

struct QfBlas {
  void *library;
  void (*set_threads)(int count);
  void (*sgemm)(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int a_stride,
                const float *b, int b_stride, float beta, float *c, int c_stride);
  void (*dpotrf)(const char *triangle, const int *size, double *matrix, const int *stride, int *info, size_t length);
};

static bool find(void *library, const char *name, void *out_function) {
  void *address = dlsym(library, name);
  memcpy(out_function, &address, sizeof address);
  return address;
}

QfStatus qf_blas_open(QfBlas **out_blas) {
  QfBlas *blas = *out_blas = qf_alloc(1, sizeof *blas);
  blas->library = dlopen(QF_BLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (blas->library && find(blas->library, "openblas_set_num_threads", &blas->set_threads) &&
      find(blas->library, "cblas_sgemm", &blas->sgemm) && find(blas->library, "dpotrf_", &blas->dpotrf)) {
    blas->set_threads(1);
    return QF_OK;
  }
  QfStatus status = qf_error("int4 with samples needs OpenBLAS (Debian: libopenblas0-serial): %s", dlerror());
  qf_blas_close(blas);
  *out_blas = NULL;
  return status;
}

void qf_blas_close(QfBlas *blas) {
  if (blas && blas->library) dlclose(blas->library);
  free(blas);
}

void *qf_blas_alloc(size_t count, size_t size) {
  size_t bytes = (count * size / MATRIX_ALIGNMENT + 1) * MATRIX_ALIGNMENT;
  void *block = aligned_alloc(MATRIX_ALIGNMENT, bytes);
  if (!block) abort();  // As qf_alloc does.
  return memset(block, 0, bytes);
}

void qf_blas_cross(const QfBlas *blas, size_t rows, QfMatrixColumns a, QfMatrixColumns b, float *out) {
  pthread_mutex_lock(&one_call_at_a_time);
  blas->sgemm(ROW_MAJOR, TRANSPOSED, AS_IS, (int)a.columns, (int)b.columns, (int)rows, 1, a.data, (int)a.stride, b.data,
              (int)b.stride, 0, out, (int)b.columns);
  pthread_mutex_unlock(&one_call_at_a_time);
}

bool qf_blas_cholesky(const QfBlas *blas, size_t size, double *matrix) {
  int order = (int)size, info = 0;
  pthread_mutex_lock(&one_call_at_a_time);
  blas->dpotrf("U", &order, matrix, &order, &info, 1);  // LAPACK is column-major: its upper triangle is our lower one.
  pthread_mutex_unlock(&one_call_at_a_time);
  return info == 0;
}
