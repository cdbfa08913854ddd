// Samples that a language model writes itself, from a fixed seed.
#ifndef QF_EXECUTE_SELF_SAMPLES_H
#define QF_EXECUTE_SELF_SAMPLES_H

#include "execute/runner.h"

#define QF_SELF_SAMPLES "the model's own text"

typedef struct {
  QfRunner *runner;  // Has no samples yet. Its inputs are `qf_token_inputs` if the model has caches.
  const QfProgram *program;
  MlirModule module;
  size_t windows, window_tokens;
  int32_t start;  // The token that begins every text, or -1.
} QfAuthor;

// For a model with a `decode` signature, and for a plain decoder. The caller closes the source.
QfStatus qf_write_samples(const QfAuthor *author, QfSampleSource **out_source);

#endif
