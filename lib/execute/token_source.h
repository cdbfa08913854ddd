// Samples for a language model: windows of token ids, from a text or from arrays.
#ifndef QF_EXECUTE_TOKEN_SOURCE_H
#define QF_EXECUTE_TOKEN_SOURCE_H

#include "runtime/worker.h"
#include "samples/samples.h"

// What such a source gives: one signature with one nameless int32 input.
extern const QfModelInputs qf_token_inputs;

typedef struct {
  const char *path;
  size_t windows, window_tokens;  // What to take from a text, or from one long list of ids.
  QfTokenizer tokenizer;
  QfWorker *worker;  // Runs the tokenizer.
} QfTokenData;

// A sample of such a source. It borrows the name, the tokens, and `array`, which it fills in.
QfSample qf_token_window(const char *name, QfArray *array, const int32_t *tokens, size_t count);

// Whether a language model reads the path as text, and not as arrays.
bool qf_is_text_path(const char *path);

// An array with a row for each window is taken as it is. The caller closes the source.
QfStatus qf_token_source_open(const QfTokenData *data, QfSampleSource **out_source);

#endif
