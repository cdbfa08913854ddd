// Measures XᵀX of the activations that weights are multiplied with.
#ifndef QF_CALIBRATE_INPUT_GRAMS_H
#define QF_CALIBRATE_INPUT_GRAMS_H

#include "execute/runner.h"
#include "passes/rounding/sampler.h"

// Runs the samples through `model`, whose probes are ignored, and fills and finishes each request's sums.
QfStatus qf_measure_grams(QfRunner *runner, QfThreads *threads, const QfBlas *blas, QfProgramSource model,
                          const QfGramRequest *requests, size_t count);

#endif
