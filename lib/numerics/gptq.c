// GPTQ's factorization and its rounding of a tile of rows.
#include "numerics/gptq.h"

#include <stdlib.h>

#include "support/memory.h"

enum { ROWS = QF_GPTQ_TILE_ROWS, PANEL = 32 };

typedef struct {
  double energy;
  size_t column;
} Ranked;

static int by_energy(const void *first, const void *second) {
  const Ranked *a = first, *b = second;
  if (a->energy != b->energy) return a->energy < b->energy ? -1 : 1;
  return (a->column > b->column) - (a->column < b->column);
}

static size_t *rising_order(const QfGram *gram) {
  size_t columns = qf_gram_columns(gram), *order = qf_alloc(columns, sizeof *order);
  Ranked *ranked = qf_alloc(columns, sizeof *ranked);
  for (size_t i = 0; i < columns; i++) ranked[i] = (Ranked){qf_gram_entry(gram, i, i), i};
  qsort(ranked, columns, sizeof *ranked, by_energy);
  for (size_t i = 0; i < columns; i++) order[i] = ranked[i].column;
  free(ranked);
  return order;
}

bool qf_gptq_plan(const QfBlas *blas, const QfGram *gram, double damping, QfGptqPlan *out_plan) {
  size_t n = qf_gram_columns(gram), *order = rising_order(gram);
  double *factor = qf_blas_alloc(n * n, sizeof *factor), trace = 0;
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j <= i; j++) factor[i * n + j] = qf_gram_entry(gram, order[i], order[j]);
    trace += factor[i * n + i];
  }
  for (size_t i = 0; i < n; i++) factor[i * n + i] += damping * trace / (double)n;
  bool factored = qf_blas_cholesky(blas, n, factor);
  *out_plan = (QfGptqPlan){n, order, factored ? qf_blas_alloc(n * n, sizeof(float)) : NULL};
  for (size_t i = 0; factored && i < n; i++)
    for (size_t j = 0; j < i; j++) out_plan->feedback[i * n + j] = (float)(factor[i * n + j] / factor[j * n + j]);
  free(factor);
  if (!factored) qf_gptq_plan_free(out_plan);
  return factored;
}

void qf_gptq_plan_free(QfGptqPlan *plan) {
  free(plan->order);
  free(plan->feedback);
  *plan = (QfGptqPlan){0};
}

static void add_multiple(float *restrict sums, const float *restrict errors, float factor) {
  for (size_t row = 0; row < ROWS; row++) sums[row] += factor * errors[row];
}

void qf_gptq_round(const QfBlas *blas, const QfGptqPlan *plan, const QfNumberFormat *format, const float *values,
                   const float *scales, size_t rows, int8_t *out_levels) {
  size_t n = plan->columns;
  float min = (float)format->min, max = (float)format->max;
  // Both hold a column of the tile in each of their rows.
  float *errors = qf_blas_alloc(n * ROWS, sizeof(float)), *shifts = qf_blas_alloc(PANEL * ROWS, sizeof(float));
  for (size_t end = n, begin; end > 0; end = begin) {
    begin = end > PANEL ? end - PANEL : 0;
    // The errors of all earlier panels reach this one in a single product; those within it, one by one.
    if (end < n)
      qf_blas_cross(blas, n - end, (QfMatrixColumns){plan->feedback + end * n + begin, end - begin, n},
                    (QfMatrixColumns){errors + end * ROWS, ROWS, ROWS}, shifts);
    for (size_t k = end; k-- > begin;) {
      for (size_t row = 0, at = plan->order[k]; row < rows; row++, at += n) {
        float level = qf_nearest_level((values[at] + shifts[(k - begin) * ROWS + row]) / scales[at], min, max);
        out_levels[at] = (int8_t)level;
        errors[k * ROWS + row] = values[at] - level * scales[at];
      }
      for (size_t j = begin; j < k; j++)
        add_multiple(shifts + (j - begin) * ROWS, errors + k * ROWS, plan->feedback[k * n + j]);
    }
  }
  free(errors);
  free(shifts);
}
