// Reads a run's output as rows of real numbers, one for each class or token, and finds each row's right class.
#include "score/output_rows.h"

void qf_output_rows_read(QfOutputRows *output, const QfRun *run, size_t position) {
  const QfArray *array = &run->outputs[position];
  const QfPort *port = &run->entry->outputs[position];
  output->count = port->is_supported ? qf_dims_count(&array->dims) : 0;
  output->dims = array->dims;
  output->classes = array->dims.rank && output->count ? (size_t)array->dims.sizes[array->dims.rank - 1] : 1;
  output->rows = output->count / output->classes;
  output->is_real = port->scale != 0 || qf_dtype(port->type)->kind == 'f';
  if (!output->count) return;
  if (output->count > output->capacity) {
    output->capacity = output->count;
    output->values = qf_realloc(output->values, output->capacity, sizeof(float));
  }
  qf_port_decode(port, array, output->values);
}

static int64_t token_at(const QfArray *tokens, size_t position) {
  return tokens->type == QF_DTYPE_INT64 ? ((const int64_t *)tokens->data)[position]
                                        : ((const int32_t *)tokens->data)[position];
}

// Masks and segment ids hold only 0 and 1, and positions count upwards.
static bool could_be_tokens(const QfArray *array, const QfOutputRows *output) {
  if (array->type != QF_DTYPE_INT32 && array->type != QF_DTYPE_INT64) return false;
  if (qf_dims_count(&array->dims) != output->rows) return false;
  bool is_mask = true, counts_up = true;
  for (size_t i = 0; i < output->rows; i++) {
    int64_t token = token_at(array, i);
    if (token < 0 || (uint64_t)token >= output->classes) return false;
    is_mask &= token <= 1;
    counts_up &= token == (int64_t)i;
  }
  return !is_mask && !counts_up;
}

QfAnswers qf_token_answers(const QfOutputRows *output, const QfRun *run, size_t position, const QfModelInputs *inputs,
                           const QfSample *sample) {
  QfAnswers answers = {.has_next_token = run->next_token >= 0 && output->rows == 1, .next_token = run->next_token};
  const QfDims *dims = &run->outputs[position].dims;
  if (dims->rank != 3 || dims->sizes[0] != 1 || output->rows < 2 || sample->is_sequence) return answers;
  for (size_t i = 0; i < inputs->signatures[sample->signature].input_count && !answers.tokens; i++) {
    if (could_be_tokens(&sample->inputs[i], output)) answers.tokens = &sample->inputs[i];
  }
  return answers;
}

int64_t qf_answer_for_row(const QfAnswers *answers, size_t row, size_t rows, size_t classes) {
  if (answers->labels && !answers->one_hot) return answers->labels[row];
  for (size_t i = 0; answers->labels && i < classes; i++) {
    if (answers->labels[row * classes + i]) return (int64_t)i;
  }
  if (answers->tokens && row + 1 < rows) return token_at(answers->tokens, row + 1);
  return answers->has_next_token ? answers->next_token : -1;
}
