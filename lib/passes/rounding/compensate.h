// qf-compensate, and what it needs of the samples.
#ifndef QF_PASSES_ROUNDING_COMPENSATE_H
#define QF_PASSES_ROUNDING_COMPENSATE_H

#include "ir/pass.h"
#include "numerics/gram.h"

extern const QfPass qf_compensate;

typedef struct {
  QfValues inputs;  // Float tensors, each read as rows of the sum's columns.
  QfGram *gram;     // Borrowed.
} QfGramRequest;

// A job's way to run samples, since passes cannot run a model themselves.
typedef struct QfSampler {
  // Runs all samples through the module, and adds every row that each request's inputs take to its sum.
  QfStatus (*measure_grams)(const void *context, MlirModule module, const QfBlas *blas, const QfGramRequest *requests,
                            size_t count);
  const void *context;
} QfSampler;

#endif
