// Reads an output as predictions: rows of scores, one for each class or token.
#ifndef QF_SCORE_PREDICTIONS_H
#define QF_SCORE_PREDICTIONS_H

#include "execute/runner.h"

// A run's output as real numbers. `{0}` is empty; the caller frees `values`.
typedef struct {
  float *values;
  size_t count, capacity;
  size_t rows, classes;  // `classes` is the size of the last axis.
} QfScores;

void qf_scores_read(QfScores *scores, const QfRun *run, size_t output);

// If the output looks like a language model's logits, with a row for each token of an input, gives that input.
const QfArray *qf_tokens_behind(const QfScores *scores, const QfRun *run, size_t output, const QfModelInputs *inputs,
                                const QfSample *sample);
int64_t qf_token_at(const QfArray *tokens, size_t position);

// For each entry of `original`, the positions of its outputs in the same entry of `other`. Lives in the arena.
QfStatus qf_match_outputs(QfArena *arena, const QfInterface *original, const QfInterface *other,
                          size_t ***out_positions);

// Makes the next run of two sessions that go in step. Both runs are NULL after the last.
QfStatus qf_next_runs(QfSession *const sessions[2], const QfObserver *observers, const QfRun *out_runs[2]);

#endif
