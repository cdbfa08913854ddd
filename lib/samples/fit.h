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
  size_t count;  // Of samples; 0 if the arrays have nothing for this signature.
  bool is_sequence;
  size_t steps;
  QfInputFit *inputs;
} QfSignatureFit;

// Gives one fit for each signature, in the arena. An error shows what was found and what the model takes.
QfStatus qf_fit_arrays(QfArena *arena, const QfModelInputs *model, const QfFoundArray *arrays, size_t array_count,
                       QfSignatureFit **out_fits);

// "'ids' (int32 1x?), 'mask' (bool 1x?)", under the names that arrays should have.
void qf_text_add_model_inputs(QfText *text, const QfModelInputs *model);

#endif
