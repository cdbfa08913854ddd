// What qf-compensate needs of the samples.
#ifndef QF_PASSES_ROUNDING_SAMPLER_H
#define QF_PASSES_ROUNDING_SAMPLER_H

#include "numerics/gram.h"
#include "passes/rounding/rounded_weights.h"

typedef struct {
  const QfWeightReader *readers;  // Their inputs are float, and their patches are the rows of the sums.
  size_t reader_count;
  size_t row_size;
  size_t wanted_rows;  // About so many are enough.
  QfGram *gram;        // Borrowed.
} QfGramRequest;

// Compensated weights that outlive a run of the pipeline. `{0}` is empty.
typedef struct {
  QfArena arena;
  QfMap by_content;
} QfCompensationCache;

// A job's way to run samples, since passes cannot run a model themselves.
typedef struct QfSampler {
  // Runs the samples through the module, and fills and finishes each request's sums. May be NULL.
  QfStatus (*measure_grams)(const void *context, MlirModule module, const QfBlas *blas, const QfGramRequest *requests,
                            size_t count);
  const void *context;
  // May be NULL. A run that measures adds to it, and one that cannot takes its weights from it.
  QfCompensationCache *cache;
} QfSampler;

#endif
