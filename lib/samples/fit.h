// Decides which array feeds which input of a model, and what its axes mean.
#ifndef QF_SAMPLES_FIT_H
#define QF_SAMPLES_FIT_H

#include "samples/samples.h"

typedef struct {
  const char *name;  // "arr_0" if it has none.
  QfDims dims;
  const char *fault;  // Why it cannot be read, or NULL. That matters only if an input needs it.
} QfFoundArray;

// How one input reads one array.
typedef struct {
  size_t array;
  bool stacked;  // The first axis counts samples; otherwise the array is one sample.
  size_t count;
  bool is_sequence;
  size_t steps;
  QfDims dims;  // Of one step, as the model takes it.
} QfInputFit;

typedef struct {
  size_t signature;
  size_t count;  // Of samples.
  bool is_sequence;
  size_t steps;
  QfInputFit *inputs;
} QfSignatureFit;

typedef QF_VEC(QfSignatureFit) QfSignatureFits;

// Gives a fit for each signature that has arrays, in the arena. A model with one input gets one for each array in a
// series of unnamed ones. An error shows what was found and what the model takes.
QfStatus qf_fit_arrays(QfArena *arena, const QfModelInputs *model, const QfFoundArray *arrays, size_t array_count,
                       QfSignatureFits *out_fits);
// Whether an array that was not taken looks like more of the one that was.
bool qf_looks_alike(const QfFoundArray *array, const QfFoundArray *taken);

// "'ids' (int32 1x?), 'mask' (bool 1x?)", under the names that arrays should have.
void qf_text_add_model_inputs(QfText *text, const QfModelInputs *model);

#endif
