// Measures XᵀX of the activations that weights are multiplied with.
#ifndef QF_CALIBRATE_INPUT_GRAMS_H
#define QF_CALIBRATE_INPUT_GRAMS_H

#include "execute/runner.h"
#include "passes/rounding/compensate.h"

// Runs all samples through `model`, whose probes are ignored, and adds every row that the inputs take.
QfStatus qf_measure_grams(QfRunner *runner, const QfBlas *blas, QfProgramSource model, const QfGramRequest *requests,
                          size_t count);

#endif
