// GPTQ's factorization and its rounding of a tile of rows.
#include "numerics/gptq.h"

#include <math.h>
#include <stdlib.h>

#include "support/memory.h"

// What is added to H's diagonal: a share of each entry, which grows with the columns for each row; and a share of the
// mean entry, for columns that were quiet on the samples and may not be on other data.
static const double least_doubt = 0.01, doubt_by_columns = 0.1, least_energy = 0.01;
// The tokens of one text or picture are alike, so this many tell as much as one row from a sample of its own.
static const double tokens_to_a_row = 3;
// The correlation that is assumed between two taps of one input channel.
static const double tap_likeness = 0.5;
// A little of the mean stays in H even with a bias: it is only an estimate, and float sums cannot be centred exactly.
static const double most_centring = 0.99;

// Fewer columns pass their errors on one by one, and more in a product.
enum { PANEL = 8 };

typedef struct {
  double energy;
  size_t column;
} Ranked;

static int by_energy(const void *first, const void *second) {
  const Ranked *a = first, *b = second;
  if (a->energy != b->energy) return a->energy < b->energy ? -1 : 1;
  return (a->column > b->column) - (a->column < b->column);
}

// Also gives the mean of the energies.
static Ranked *rank_columns(const QfMoments *moments, double centring, double *out_mean) {
  size_t n = moments->columns;
  Ranked *ranked = qf_alloc(n, sizeof *ranked);
  *out_mean = 0;
  for (size_t i = 0; i < n; i++) {
    double mean = qf_mean(moments, i);
    ranked[i] = (Ranked){qf_mean_product(moments, i, i) - centring * mean * mean, i};
    *out_mean += ranked[i].energy / (double)n;
  }
  if (isfinite(*out_mean)) qsort(ranked, n, sizeof *ranked, by_energy);
  return ranked;
}

// Few rows show correlations that other data lacks. So H is pulled toward what balanced rounding assumes: that the
// taps of one input channel are alike, and that the other columns are unrelated.
static void fill_products(const QfMoments *moments, QfGptqUse use, double centring, const Ranked *ranked,
                          double mean_energy, QfGptqPlan *plan) {
  size_t n = plan->columns;
  double distinct_rows = (double)moments->rows / (use.has_sequences ? tokens_to_a_row : 1);
  double doubt = least_doubt + doubt_by_columns * (double)n / distinct_rows;
  double floor = use.has_other_use ? 1 : least_energy;
  size_t *channels = qf_alloc(n, sizeof *channels);
  for (size_t i = 0; i < n; i++) channels[i] = plan->order[i] % use.width;
  for (size_t i = 0; i < n; i++) {
    float *row = plan->feedback + i * n;
    for (size_t j = 0; j < i; j++) {
      double entry =
          qf_mean_product(moments, plan->order[i], plan->order[j]) - centring * plan->means[i] * plan->means[j];
      if (channels[i] == channels[j]) entry += doubt * tap_likeness * sqrt(ranked[i].energy * ranked[j].energy);
      row[j] = (float)(entry / mean_energy);
    }
    row[i] = (float)(ranked[i].energy / mean_energy * (1 + doubt) + floor);
  }
  free(channels);
}

static void divide_by_diagonal(float *factor, size_t n) {
  float *inverses = qf_alloc(n, sizeof *inverses);
  for (size_t i = 0; i < n; i++) {
    inverses[i] = 1 / factor[i * n + i];
    for (size_t j = 0; j < i; j++) factor[i * n + j] *= inverses[j];
  }
  free(inverses);
}

bool qf_gptq_plan(const QfBlas *blas, const QfMoments *moments, QfGptqUse use, QfGptqPlan *out_plan) {
  *out_plan = (QfGptqPlan){0};
  if (!moments->rows) return false;
  size_t n = moments->columns;
  double centring = use.has_bias ? most_centring * (double)moments->rows / (double)(moments->rows + 1) : 0, mean_energy;
  Ranked *ranked = rank_columns(moments, centring, &mean_energy);
  bool factored = mean_energy > 0 && isfinite(mean_energy);
  if (factored) {
    *out_plan =
        (QfGptqPlan){n, qf_alloc(n, sizeof(size_t)), qf_blas_alloc(n * n, sizeof(float)), qf_alloc(n, sizeof(float))};
    for (size_t i = 0; i < n; i++) {
      out_plan->order[i] = ranked[i].column;
      out_plan->means[i] = (float)qf_mean(moments, ranked[i].column);
    }
    fill_products(moments, use, centring, ranked, mean_energy, out_plan);
    factored = qf_blas_cholesky(blas, n, out_plan->feedback);
  }
  free(ranked);
  if (factored)
    divide_by_diagonal(out_plan->feedback, n);
  else
    qf_gptq_plan_free(out_plan);
  return factored;
}

void qf_gptq_plan_free(QfGptqPlan *plan) {
  free(plan->order);
  free(plan->feedback);
  free(plan->means);
  *plan = (QfGptqPlan){0};
}

// A tile with its columns in the plan's order, each as a run of `rows` values.
typedef struct {
  const QfBlas *blas;
  const QfGptqPlan *plan;
  size_t rows;
  float min, max;
  float *errors;   // The values, until their column is rounded.
  float *targets;  // The values with what they make up for; then their levels.
  float *scales;
} Columns;

static void round_column(const Columns *c, float *restrict errors, float *restrict targets,
                         const float *restrict scales) {
  const float whole = 0x1.8p23f, min = c->min, max = c->max;  // Floats of this size have no fraction.
  for (size_t row = 0; row < c->rows; row++) {
    // Rounding before the tests lets the compiler use vectors. A NaN gives the lowest level.
    float level = (targets[row] / scales[row] + whole) - whole;
    level = level > min ? level : min;
    level = level < max ? level : max;
    targets[row] = errors[row] == 0 ? 0 : level;
  }
  for (size_t row = 0; row < c->rows; row++) errors[row] -= targets[row] * scales[row];
}

static void add_multiple(float *restrict sums, const float *restrict errors, float factor, size_t count) {
  for (size_t i = 0; i < count; i++) sums[i] += factor * errors[i];
}

// The errors of the later half reach the earlier one in a single product.
static void round_columns(const Columns *c, size_t begin, size_t end) {
  size_t n = c->plan->columns, rows = c->rows;
  if (end - begin > PANEL) {
    size_t middle = begin + ((end - begin) / 2 + PANEL - 1) / PANEL * PANEL;
    round_columns(c, middle, end);
    qf_blas_add_cross(c->blas, end - middle,
                      (QfMatrixColumns){c->plan->feedback + middle * n + begin, middle - begin, n},
                      (QfMatrixColumns){c->errors + middle * rows, rows, rows}, c->targets + begin * rows);
    round_columns(c, begin, middle);
    return;
  }
  for (size_t k = end; k-- > begin;) {
    round_column(c, c->errors + k * rows, c->targets + k * rows, c->scales + k * rows);
    for (size_t j = begin; j < k; j++)
      add_multiple(c->targets + j * rows, c->errors + k * rows, c->plan->feedback[k * n + j], rows);
  }
}

// A few rows at a time, so that both sides of the transposition stay in the cache.
enum { STRIP = 16 };

static void gather(const Columns *c, const QfGptqTile *tile) {
  for (size_t first = 0; first < c->rows; first += STRIP)
    for (size_t k = 0; k < c->plan->columns; k++)
      for (size_t row = first, end = QF_MIN(first + STRIP, c->rows); row < end; row++) {
        size_t from = row * tile->row_stride + c->plan->order[k] * tile->column_stride, to = k * c->rows + row;
        c->errors[to] = c->targets[to] = tile->values[from];
        c->scales[to] = tile->scales[from];
      }
}

static void scatter(const Columns *c, const QfGptqTile *tile) {
  for (size_t row = 0; row < c->rows; row++) tile->out_shifts[row] = 0;
  for (size_t first = 0; first < c->rows; first += STRIP)
    for (size_t k = 0; k < c->plan->columns; k++)
      for (size_t row = first, end = QF_MIN(first + STRIP, c->rows); row < end; row++) {
        size_t to = row * tile->row_stride + c->plan->order[k] * tile->column_stride, from = k * c->rows + row;
        tile->out_shifts[row] -= (double)c->errors[from] * c->plan->means[k];
        tile->out_levels[to] = (int8_t)c->targets[from];
      }
}

void qf_gptq_round(const QfBlas *blas, const QfGptqPlan *plan, const QfNumberFormat *format, const QfGptqTile *tile) {
  size_t count = plan->columns * tile->rows;
  float *room = qf_blas_alloc(3 * count, sizeof(float));
  const Columns columns = {blas, plan,         tile->rows,      (float)format->min, (float)format->max,
                           room, room + count, room + 2 * count};
  gather(&columns, tile);
  round_columns(&columns, 0, plan->columns);
  scatter(&columns, tile);
  free(room);
}
