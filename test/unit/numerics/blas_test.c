// Several threads may use the BLAS at once.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "numerics/blas.h"
#include "support/threads.h"

enum { THREADS = 4, SIZE = 16, ENTRIES = SIZE * SIZE, REPEATS = 100000 };

// Each thread has a matrix of its own number, so a product that takes in another thread's values shows.
static QfStatus multiply_often(void *blas, size_t item, size_t thread) {
  (void)thread;
  float *x = qf_blas_alloc(ENTRIES, sizeof *x), *product = qf_blas_alloc(ENTRIES, sizeof *product);
  for (size_t i = 0; i < ENTRIES; i++) x[i] = (float)item;
  QfMatrixColumns columns = {x, SIZE, SIZE};
  size_t wrong = 0;
  for (size_t repeat = 0; repeat < REPEATS; repeat++) {
    product[repeat % ENTRIES] = 0;
    qf_blas_add_cross(blas, SIZE, columns, columns, product);
    wrong += product[repeat % ENTRIES] != (float)(SIZE * item * item);
  }
  free(x);
  free(product);
  return wrong ? qf_error("%zu products are wrong", wrong) : QF_OK;
}

static void threads_do_not_disturb_each_other(void **state) {
  (void)state;
  QfBlas *blas;
  assert_null(qf_blas_open(&blas));
  QfThreads *threads = qf_threads_create(THREADS);
  assert_null(qf_parallel_for(threads, THREADS, multiply_often, blas));
  qf_threads_destroy(threads);
  qf_blas_close(blas);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_do_not_disturb_each_other)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
