// Reads a run's output as rows of real numbers, one for each class or token, and finds each row's right class.
#ifndef QF_SCORE_OUTPUT_ROWS_H
#define QF_SCORE_OUTPUT_ROWS_H

#include "execute/runner.h"

// Pairs are for the float model and then the quantized one.
enum { QF_ORIGINAL, QF_QUANTIZED, QF_SIDES };

// `{0}` is empty; the caller frees `values`.
typedef struct {
  float *values;
  size_t count, capacity;
  QfDims dims;
  size_t rows, classes;  // `classes` is the size of the last axis.
  bool is_real;          // Stored as floats or with a scale, unlike indices and counts.
} QfOutputRows;

void qf_output_rows_read(QfOutputRows *output, const QfRun *run, size_t position);

// The right class of each row, as far as it is known.
typedef struct {
  const int32_t *labels;  // The user's.
  bool one_hot;
  const QfArray *tokens;  // A language model's input: each row predicts the token after its own.
  bool has_next_token;    // After a decode step.
  int32_t next_token;
} QfAnswers;

// The answers that a language model's own input holds, if `output`, read from that run and position, is its logits.
QfAnswers qf_token_answers(const QfOutputRows *output, const QfRun *run, size_t position, const QfModelInputs *inputs,
                           const QfSample *sample);
// Negative if there is none.
int64_t qf_answer_for_row(const QfAnswers *answers, size_t row, size_t rows, size_t classes);

// Rows of one output of both models.
typedef struct {
  size_t entry, position;  // In the float model.
  const QfDims *dims;      // Of the whole output.
  const float *values[QF_SIDES];
  size_t rows, classes;
  size_t whole_rows, row_step;  // The rows are every so-manyth of the whole output's, and end with its last.
  bool is_real;
  QfAnswers answers;
} QfOutputPair;

static inline size_t qf_whole_row(const QfOutputPair *pair, size_t row) {
  return pair->whole_rows - 1 - (pair->rows - 1 - row) * pair->row_step;
}

#endif
